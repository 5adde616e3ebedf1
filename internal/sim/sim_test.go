package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

const ms = time.Millisecond

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestRandomRunsKeepEveryPromise(t *testing.T) {
	for seed := range uint64(3000) {
		c := Random(seed)
		must(t, c.Run())
		if slices.ContainsFunc(c.workers, func(w *Worker) bool { return w.Broken }) {
			continue // they may be all that a task can be tried on
		}
		for _, j := range c.jobs {
			if j.Err != nil && !errors.Is(j.Err, context.Canceled) && !buggy(j.root) {
				t.Errorf("seed %d: job %d failed: %v", seed, j.id, j.Err)
			}
		}
	}
}

func buggy(n *plan.Node) bool { return n.Op.(Op).Fails || slices.ContainsFunc(n.Deps, buggy) }

func TestSameSeedSameTrace(t *testing.T) {
	trace := func(seed uint64) uint64 {
		c, h := Random(seed), fnv.New64()
		c.Observe = func(now time.Duration, _ sched.Event, actions []sched.Action) {
			for _, a := range actions {
				if l, ok := a.(sched.Launch); ok {
					fmt.Fprint(h, l.Node.ID)
					l.Node = nil
					a = l
				}
				fmt.Fprintf(h, "%v %T%v", now, a, a)
			}
		}
		must(t, c.Run())
		return h.Sum64()
	}
	for seed := range uint64(500) {
		if first, second := trace(seed), trace(seed); first != second {
			t.Fatalf("seed %d gives two traces", seed)
		}
	}
}

func TestMapReduceSurvivesLosses(t *testing.T) {
	const maps = 10_000
	c := New(Config{Workers: 100, Slots: 4, Noise: 0.2, Detection: time.Second})
	j := c.MapReduce(maps, 250, 10)
	must(t, c.Run(), j.Err)
	if n := c.Scheduler.Stats().Recomputed; n == 0 || n > maps*12/100 {
		t.Errorf("a tenth of the workers were lost, and %d of %d map tasks were redone", n, maps)
	}
}

func TestBackupsOutrunASlowWorker(t *testing.T) {
	for _, e := range []Stragglers{
		{Jobs: 1, Tasks: 4, Cost: time.Second},
		{Jobs: 1, Tasks: 8, Cost: time.Second},
		{Jobs: 10, Tasks: 4, Cost: 30 * ms, Cached: true},
		{Jobs: 10, Tasks: 8, Cost: 30 * ms, Cached: true},
	} {
		e.Slowdown, e.Noise = 10, 0.1
		speedup, _, err := e.Measure(20)
		if must(t, err); speedup < 3 {
			t.Errorf("%+v is only %.2f times faster with backups", e, speedup)
		}
	}
}

func TestBackupsAreRareWithoutASlowWorker(t *testing.T) {
	for _, test := range []struct {
		Stragglers
		most float64
	}{
		{Stragglers{Tasks: 4, Cost: 200 * ms, Noise: 0.3}, 0.05},
		{Stragglers{Tasks: 16, Cost: 200 * ms, Noise: 0.3, Cached: true}, 0.05},
		{Stragglers{Tasks: 4, Cost: 3 * ms, Noise: 0.5, Cached: true}, 0},
	} {
		test.Jobs, test.Slowdown = 20, 1
		_, extra, err := test.Measure(20)
		if must(t, err); extra > test.most {
			t.Errorf("%+v has %.1f%% more tasks with backups", test.Stragglers, 100*extra)
		}
	}
}

func TestShortIterationsStayLocal(t *testing.T) {
	c := New(Config{Workers: 4, Slots: 2, Noise: 0.4})
	var p Plans
	data := p.Cache(p.Source(32, 20*ms), ms)
	_, err := c.Loop(50, func(int) *plan.Node { return p.Map(p.Shuffle(p.Map(data, 3*ms), 32, 4), ms) })
	if must(t, err); c.Fetched > 50*32/100 {
		t.Errorf("%d partitions were read from another worker", c.Fetched)
	}
}

func TestALossRecomputesOnlyThatWorkersPartitions(t *testing.T) {
	run := func(lose bool) (time.Duration, sched.Stats) {
		c := New(Config{Workers: 4, Slots: 1, Noise: 0.02, Detection: 10 * ms})
		var p Plans
		data := p.Cache(p.Source(16, 200*ms), 5*ms)
		took, err := c.Loop(10, func(i int) *plan.Node {
			if lose && i == 5 {
				c.After(20*ms, c.Worker(2).Die)
			}
			return p.Map(data, 50*ms)
		})
		must(t, err)
		return took, c.Scheduler.Stats()
	}
	calm, _ := run(false)
	took, stats := run(true)
	if stats.Recomputed != 4 || stats.Backups > 0 || took > calm*14/10 {
		t.Errorf("took %v against %v, with %+v", took, calm, stats)
	}
}

func TestJobsGetPastOneBadWorker(t *testing.T) {
	for name, spoil := range map[string]func(*Worker){"broken": func(w *Worker) { w.Broken = true }, "isolated": (*Worker).Isolate} {
		for seed := range uint64(200) {
			c := New(Config{Seed: seed, Workers: 2 + int(seed%5), Slots: 1 + int(seed%3), Noise: 0.3})
			c.After(time.Duration(seed)*ms, func() { spoil(c.Worker(1)) })
			var p Plans
			_, err := c.Loop(3, func(int) *plan.Node {
				return p.Map(p.Shuffle(p.Map(p.Shuffle(p.Source(12, 20*ms), 12, 8), 20*ms), 8, 8), 20*ms)
			})
			if err != nil {
				t.Fatalf("%s, seed %d: %v", name, seed, err)
			}
		}
	}
}

// Work that grew with the square of a lineage's length would show in the allocations.
func TestLongLineagesStayLinear(t *testing.T) {
	allocations := func(stages int) float64 {
		return testing.AllocsPerRun(1, func() {
			c := New(Config{Workers: 3, Slots: 1})
			var p Plans
			shared := p.Shuffle(p.Source(2, ms), 2, 2)
			x := p.Cache(p.Source(2, ms), 0)
			for range 60 {
				x = p.Node(Op{}, plan.Same, 2, x, x)
			}
			for range stages {
				x = p.Shuffle(p.Node(Op{Cost: ms}, plan.Same, 2, x, x, shared), 2, 2)
			}
			j := c.Submit(p.Map(x, ms), nil)
			c.After(time.Duration(stages)*ms, c.Worker(0).Die)
			c.After(time.Duration(stages)*ms, c.Worker(1).Die)
			must(t, c.Run(), j.Err)
			if c.Scheduler.Stats().Recomputed < stages {
				t.Errorf("the losses did not reach back through the lineage: %+v", c.Scheduler.Stats())
			}
		})
	}
	if short, long := allocations(1000), allocations(10_000); long > 12*short {
		t.Errorf("%.0f allocations for 1,000 stages, and %.0f for 10,000", short, long)
	}
}
