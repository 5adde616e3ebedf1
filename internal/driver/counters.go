package driver

import (
	"runtime"
	"sync"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Counters adds up what tasks counted. Each partition of each node counts once, however
// often it is computed.
type Counters struct {
	mu      sync.Mutex
	values  map[string]int64
	counted map[plan.ID]map[int]counted
}

type counted struct {
	whole bool
	sums  map[string]int64 // unless whole: what to take back when more is known
}

// Value is a counter's total.
func (c *Counters) Value(name string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values[name]
}

func (c *Counters) add(report exec.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, tally := range report.Tallies {
		// A whole tally counts even if its task failed later: its rows may have been cached.
		if tally.Whole || report.Err == nil {
			c.count(tally)
		}
	}
}

func (c *Counters) count(tally exec.Tally) {
	if c.values == nil {
		c.values, c.counted = map[string]int64{}, map[plan.ID]map[int]counted{}
	}
	parts := c.counted[tally.Node.ID]
	if parts == nil {
		parts = map[int]counted{}
		c.counted[tally.Node.ID] = parts
		runtime.AddCleanup(tally.Node, c.forget, tally.Node.ID)
	}
	before := parts[tally.Part]
	if before.whole {
		return
	}
	for name, n := range before.sums {
		c.values[name] -= n
	}
	for name, n := range tally.Sums {
		c.values[name] += n
	}
	if parts[tally.Part] = (counted{whole: true}); !tally.Whole {
		parts[tally.Part] = counted{sums: tally.Sums}
	}
}

func (c *Counters) forget(id plan.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.counted, id)
}
