package main

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const (
	// A task is many short sleeps, so that nodes do not compete for processors, and so that a
	// process that is stopped falls behind: one long sleep would pass while it stood still.
	steps, step = 150, time.Millisecond
	// The slow executor is stopped but for a share 1/slowdown of each period.
	slowdown, period = 10, 100 * time.Millisecond
)

// The gain that is possible falls as a job has more tasks, since without backups the other nodes
// take all but one of them anyway.
var jobSizes = []int{nodes, 2 * nodes, 4 * nodes}

// waitingJobs runs a job for each number of tasks in args[1:]. The tasks' lengths differ by up to
// args[0] percent either way.
func waitingJobs(ctx context.Context, e *brasa.Engine, args []string) (last event, err error) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		if numbers[i], err = strconv.Atoi(arg); err != nil {
			return last, err
		}
	}
	began := time.Now()
	for job, tasks := range numbers[1:] {
		spread := steps * numbers[0] / 100
		got, err := e.Range(tasks, tasks).MapPartitions(func(t *brasa.Task, items iter.Seq[int], emit func(int)) error {
			began, r := time.Now(), rand.New(rand.NewPCG(uint64(job), uint64(t.Partition())))
			for range steps - spread + r.IntN(2*spread+1) {
				if !testbed.Sleep(t.Context(), step) {
					return t.Context().Err()
				}
			}
			for i := range items {
				emit(i)
			}
			return announce(event{Kind: taskEnded, Node: os.Getppid(), Seconds: time.Since(began).Seconds()})
		}).Collect(ctx)
		if err != nil {
			return last, err
		}
		want := make([]int, tasks)
		for i := range want {
			want[i] = i
		}
		if !slices.Equal(got, want) {
			return last, fmt.Errorf("got %v, want %v", got, want)
		}
	}
	last.Seconds = time.Since(began).Seconds()
	return last, nil
}

// throttle slows processes down until ctx ends.
func throttle(ctx context.Context, f testbed.Freezer) {
	for ctx.Err() == nil {
		began := time.Now()
		// A sleep that was pending ends at the thaw, which gives one step for nothing.
		time.Sleep(period/slowdown - step)
		ran := time.Since(began) + step
		f.Freeze()
		testbed.Sleep(ctx, (slowdown-1)*ran+step)
		f.Thaw()
	}
}

// taskTimes has the seconds of finished tasks, on the slow node and elsewhere.
type taskTimes struct{ slow, usual []float64 }

// slowedJob times a job in a new driver, whose scheduler has yet to learn which node is slow.
func (b *benchmark) slowedJob(ctx context.Context, tasks int, backups bool, times *taskTimes) (seconds float64, _ error) {
	var wg sync.WaitGroup
	defer wg.Wait()
	slowed, release := context.WithCancel(ctx)
	defer release()
	env := []string{fmt.Sprint("BRASA_BACKUP_TASKS=", backups)}
	last, err := b.watch(ctx, env, []string{"wait", "0", strconv.Itoa(tasks)}, func(e event) error {
		switch {
		case e.Kind == ready:
			executors := b.victim().Executors()
			wg.Go(func() { throttle(slowed, executors) })
		case e.Kind == result:
			release()
		case e.Node == b.victim().PID():
			times.slow = append(times.slow, e.Seconds)
		default:
			times.usual = append(times.usual, e.Seconds)
		}
		return nil
	})
	return last.Seconds, err
}

func (b *benchmark) straggler(ctx context.Context) error {
	var times taskTimes
	for _, tasks := range jobSizes {
		seconds := map[bool][]float64{}
		for range b.runs {
			for _, backups := range []bool{false, true} {
				took, err := b.slowedJob(ctx, tasks, backups, &times)
				if err != nil {
					return err
				}
				seconds[backups] = append(seconds[backups], took)
			}
		}
		without, with := median(seconds[false]), median(seconds[true])
		// At best the other nodes run all the tasks, in whole waves, while the slow one runs one.
		best := float64(slowdown) / float64((tasks+nodes-2)/(nodes-1))
		verdict := fmt.Sprintf("ideal %.1fx", best)
		if best >= 3 {
			verdict = goal("at least 3x", without/with >= 3) + "; " + verdict
		}
		row("straggler", fmt.Sprintf("%d tasks, without and with backups", tasks),
			fmt.Sprintf("%.2f s, %.2f s, %.1fx", without, with, without/with), verdict)
	}
	if len(times.slow) == 0 {
		return fmt.Errorf("%v finished no task", b.victim())
	}
	usual, slow := median(times.usual), median(times.slow)
	row("straggler", "a task, elsewhere and on the slow node", fmt.Sprintf("%.2f s, %.2f s, %.1fx", usual, slow, slow/usual), "")
	return b.evenCluster(ctx)
}

// evenCluster counts backups among tasks of uneven length, since equal ones would tempt no scheduler.
func (b *benchmark) evenCluster(ctx context.Context) error {
	args := []string{"wait", "30"}
	for _, tasks := range slices.Repeat(jobSizes, 2*b.runs) {
		args = append(args, strconv.Itoa(tasks))
	}
	last, err := b.watch(ctx, nil, args, func(event) error { return nil })
	if err == nil {
		extraTasks("straggler", []event{last})
	}
	return err
}
