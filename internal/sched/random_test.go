package sched_test

import (
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/sim"
)

func checkRandomRun(t *testing.T, seed uint64) {
	c := sim.Random(seed)
	c.Observe = func(now time.Duration, event sched.Event, _ []sched.Action) {
		if err := c.Scheduler.Check(); err != nil {
			t.Fatalf("seed %d, at %v, after %#v: %v", seed, now, event, err)
		}
	}
	if err := c.Run(); err != nil {
		t.Fatal(err)
	}
	for id := range plan.ID(100) {
		c.Scheduler.Step(c.Now(), sched.Forget{Node: id})
	}
	if n := c.Scheduler.Leftovers(); n > 0 {
		t.Fatalf("seed %d: %d things are left when all is forgotten", seed, n)
	}
}

func TestInvariantsHoldInRandomRuns(t *testing.T) {
	for seed := range uint64(1500) {
		checkRandomRun(t, seed)
	}
}

func FuzzRandomRuns(f *testing.F) { f.Fuzz(checkRandomRun) }
