package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const (
	// drivers run at once, so that programs share the nodes and few faults find the cluster idle.
	drivers = 2
	// overtime is how long further jobs are started for the sake of faults that have yet to fire.
	overtime = time.Minute
	// jobsPerError is the least number of jobs for each that may end in an error.
	jobsPerError = 20
)

// A trial is one run of the soak.
type trial struct {
	config
	out     io.Writer
	bed     *testbed.Bed
	nemesis *nemesis

	mu                   sync.Mutex
	begun                int
	enoughAt             time.Time // when the last of the jobs asked for began
	right, failed, wrong int
	recovered            int // right, after a task failed or was recomputed
	tasks                brasa.TaskCounts
}

func soak(ctx context.Context, c config, out io.Writer) error {
	if c.partitions {
		if err := testbed.CanIsolate(); err != nil {
			return fmt.Errorf("%w\n-partitions=false runs the other faults on loopback", err)
		}
	}
	fmt.Fprintf(out, "seed %d: at least %d jobs on %d nodes\n", c.seed, c.jobs, c.nodes)
	flags := []string{"--slots", "2", "--memory", "128MiB", "--timeout", c.heartbeat.String()}
	return testbed.With(ctx, testbed.Config{Nodes: c.nodes, Flags: flags, Isolated: c.partitions}, func(bed *testbed.Bed) error {
		t := &trial{config: c, out: out, bed: bed, nemesis: newNemesis(bed, c)}
		err := t.run(ctx)
		if errors.Is(err, testbed.ErrHang) {
			bed.Dump()
		}
		return err
	})
}

func (t *trial) run(ctx context.Context) error {
	processes, err := t.attach(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	group, groupCtx := errgroup.WithContext(ctx)
	working, done := context.WithCancel(groupCtx)
	defer done()
	group.Go(func() error { return t.nemesis.run(groupCtx, working) })
	group.Go(func() error {
		defer done()
		feeders, ctx := errgroup.WithContext(groupCtx)
		for _, p := range processes {
			feeders.Go(func() error { return t.feed(ctx, p) })
		}
		return feeders.Wait()
	})
	err = group.Wait()
	t.report(time.Since(began))
	for _, p := range processes {
		if err == nil {
			err = p.Wait(ctx)
		}
	}
	if err != nil {
		return err
	}
	return t.verdict()
}

// attach returns the drivers once they are ready for jobs.
func (t *trial) attach(ctx context.Context) (processes []*testbed.Process, _ error) {
	binary, err := t.bed.Build(ctx, "./test/soak")
	if err != nil {
		return nil, err
	}
	for range drivers {
		// The nodes share a disk, by which a reader would get round a partition.
		p, err := t.bed.Driver([]string{"BRASA_LOCAL_READS=0"}, binary, "-driver")
		if err == nil {
			_, err = t.await(ctx, p)
		}
		if err != nil {
			return nil, fmt.Errorf("starting a driver: %w", err)
		}
		processes = append(processes, p)
	}
	return processes, nil
}

func (t *trial) await(ctx context.Context, p *testbed.Process) (o outcome, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.hang, fmt.Errorf("no answer in %v: %w", t.hang, testbed.ErrHang))
	defer cancel()
	err = p.Receive(ctx, &o)
	return o, err
}

// feed gives a driver one job after another.
func (t *trial) feed(ctx context.Context, p *testbed.Process) error {
	for seed, more := t.next(); more; seed, more = t.next() {
		name := fmt.Sprintf("job %d (%s)", seed, jobOf(seed).name)
		t.bed.Log.Print(name, " begins")
		if err := p.Send(seed); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		ended := t.nemesis.track(seed)
		o, err := t.await(ctx, p)
		if ended(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		t.bed.Log.Printf("%s ends: %+v", name, o)
		t.record(name, o)
	}
	return nil
}

// next returns the seed of a job, if another is needed.
func (t *trial) next() (seed uint64, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begun >= t.jobs && (len(t.nemesis.unfired()) == 0 || time.Since(t.enoughAt) > overtime) {
		return 0, false
	}
	if t.begun++; t.begun == t.jobs {
		t.enoughAt = time.Now()
	}
	return t.seed*1e6 + uint64(t.begun), true
}

func (t *trial) record(name string, o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tasks = addTasks(t.tasks, o.Tasks, 1)
	switch {
	case o.Wrong:
		t.wrong++
		fmt.Fprintf(t.out, "WRONG: %s: %s\n", name, o.Err)
	case o.Err != "":
		t.failed++
		fmt.Fprintf(t.out, "error: %s: %s\n", name, o.Err)
	default:
		if t.right++; o.Tasks.Failed+o.Tasks.Recomputed > 0 {
			t.recovered++
		}
	}
	if ended := t.ended(); ended%50 == 0 {
		fmt.Fprintf(t.out, "%d jobs have ended\n", ended)
	}
}

func (t *trial) ended() int { return t.right + t.failed + t.wrong }

func (t *trial) report(took time.Duration) {
	fmt.Fprintln(t.out)
	t.nemesis.report(t.out)
	fmt.Fprintf(t.out, "\n%d jobs in %.0f s: %d right (%d of them after a recovery), %d ended in an error, %d wrong\n",
		t.ended(), took.Seconds(), t.right, t.recovered, t.failed, t.wrong)
	fmt.Fprintf(t.out, "%d tasks: %d recomputed, %d failed, %d backups\n",
		t.tasks.Launched, t.tasks.Recomputed, t.tasks.Failed, t.tasks.Backups)
}

func (t *trial) verdict() error {
	switch unfired := t.nemesis.unfired(); {
	case t.wrong > 0:
		return fmt.Errorf("%d wrong answers", t.wrong)
	case t.failed > max(t.ended()/jobsPerError, 1):
		return fmt.Errorf("%d of %d jobs ended in an error", t.failed, t.ended())
	case len(unfired) > 0:
		return fmt.Errorf("these faults never fired: %q", unfired)
	case t.tasks.Recomputed == 0:
		return errors.New("no task was recomputed, so the faults have shown nothing")
	}
	return nil
}
