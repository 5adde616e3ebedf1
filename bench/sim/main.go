// Sim measures the scheduler on simulated clusters: its cost per event at three sizes, and
// what backup tasks gain and cost.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/sim"
)

const (
	maps  = 200_000
	slots = 4
	seeds = 100
)

func main() {
	if err := errors.Join(scale(), backups()); err != nil {
		fmt.Fprintln(os.Stderr, "sim:", err)
		os.Exit(1)
	}
}

func table(title, heading string) *tabwriter.Writer {
	fmt.Println(title)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, heading)
	return w
}

type step struct {
	now   time.Duration
	event sched.Event
}

func scale() error {
	w := table(fmt.Sprintf("One job of %d map tasks, on nodes of %d slots, of which 10%% are lost", maps, slots),
		"nodes\treducers\tevents\trecomputed\tns/event\tevents/s\tlongest event\tpeak heap\t")
	defer w.Flush()
	for _, size := range []struct{ nodes, reducers int }{{20, 5000}, {200, 5000}, {2000, 5000}, {2000, 50_000}} {
		var steps []step
		c := sim.New(sim.Config{Seed: 1, Workers: size.nodes, Slots: slots, Noise: 0.2, Detection: time.Second,
			Observe: func(now time.Duration, event sched.Event, _ []sched.Action) { steps = append(steps, step{now, event}) }})
		job := c.MapReduce(maps, size.reducers, size.nodes/10)
		if err := errors.Join(c.Run(), job.Err); err != nil {
			return err
		}
		recomputed := c.Scheduler.Stats().Recomputed
		each := min(replay(steps), replay(steps), replay(steps)) / time.Duration(len(steps))
		longest, heap := extremes(steps)
		fmt.Fprintf(w, "%d\t%d\t%d\t%d\t%d\t%d\t%v\t%.1f MiB\t\n", size.nodes, size.reducers, len(steps), recomputed,
			each.Nanoseconds(), time.Second/each, longest.Round(time.Millisecond), float64(heap)/(1<<20))
	}
	return nil
}

// replay times a new scheduler on recorded events, which leaves the simulator's own work out.
func replay(steps []step) time.Duration {
	runtime.GC()
	s, start := sched.New(), time.Now()
	for _, step := range steps {
		s.Step(step.now, step.event)
	}
	return time.Since(start)
}

// extremes replays events to find the longest, and the most memory that the scheduler holds.
func extremes(steps []step) (longest time.Duration, heap int64) {
	const samples = 20
	base, s := liveHeap(), sched.New()
	for i, step := range steps {
		start := time.Now()
		s.Step(step.now, step.event)
		longest = max(longest, time.Since(start))
		if _, submit := step.event.(sched.Submit); submit || i%(len(steps)/samples) == 0 {
			heap = max(heap, liveHeap()-base)
		}
	}
	return longest, heap
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func backups() error {
	w := table(fmt.Sprintf("\nBackup tasks on 4 nodes of 1 slot, in simulated time, over %d seeds", seeds),
		"one node slower\tnoise\tjobs\ttasks a job\ttask\tcached\tspeed-up\tmore tasks\t")
	defer w.Flush()
	const ms = time.Millisecond
	for _, e := range []sim.Stragglers{
		{Slowdown: 10, Noise: 0.1, Jobs: 1, Tasks: 4, Cost: 1000 * ms},
		{Slowdown: 10, Noise: 0.1, Jobs: 1, Tasks: 8, Cost: 1000 * ms},
		{Slowdown: 10, Noise: 0.1, Jobs: 1, Tasks: 16, Cost: 1000 * ms},
		{Slowdown: 10, Noise: 0.1, Jobs: 10, Tasks: 4, Cost: 30 * ms, Cached: true},
		{Slowdown: 10, Noise: 0.1, Jobs: 10, Tasks: 8, Cost: 30 * ms, Cached: true},
		{Slowdown: 1, Noise: 0.1, Jobs: 20, Tasks: 4, Cost: 200 * ms},
		{Slowdown: 1, Noise: 0.3, Jobs: 20, Tasks: 4, Cost: 200 * ms},
		{Slowdown: 1, Noise: 0.3, Jobs: 20, Tasks: 16, Cost: 200 * ms, Cached: true},
		{Slowdown: 1, Noise: 0.5, Jobs: 20, Tasks: 4, Cost: 200 * ms},
		{Slowdown: 1, Noise: 0.5, Jobs: 20, Tasks: 4, Cost: 3 * ms, Cached: true},
	} {
		speedup, extra, err := e.Measure(seeds)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%gx\t%g\t%d\t%d\t%v\t%v\t%.2fx\t%.1f%%\t\n",
			e.Slowdown, e.Noise, e.Jobs, e.Tasks, e.Cost, e.Cached, speedup, 100*extra)
	}
	return nil
}
