package driver

import (
	"maps"
	"runtime"
	"slices"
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
	skipped map[string][]*exec.Error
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

// Values is all totals.
func (c *Counters) Values() map[string]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.values)
}

// Add takes a task's tallies.
func (c *Counters) Add(report exec.Report) {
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
	if before.sums == nil {
		c.keepSkipped(tally.Skipped)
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

// MaxSkipped is how many failures are kept for each counter of skipped rows.
const MaxSkipped = 10

func (c *Counters) keepSkipped(skips []exec.Skip) {
	for _, skip := range skips {
		if c.skipped == nil {
			c.skipped = map[string][]*exec.Error{}
		}
		if len(c.skipped[skip.Counter]) < MaxSkipped {
			c.skipped[skip.Counter] = append(c.skipped[skip.Counter], skip.Err)
		}
	}
}

// Skipped returns the first failures of each counter of skipped rows.
func (c *Counters) Skipped() map[string][]*exec.Error {
	c.mu.Lock()
	skipped := map[string][]*exec.Error{}
	for name, errs := range c.skipped {
		skipped[name] = slices.Clone(errs)
	}
	c.mu.Unlock()
	for _, errs := range skipped {
		for _, err := range errs {
			exec.Locate(err)
		}
	}
	return skipped
}

func (c *Counters) forget(id plan.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.counted, id)
}
