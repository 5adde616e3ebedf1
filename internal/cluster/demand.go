package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// growthPatience is how long jobs wait for the first node of a cluster that grows on demand,
// which may have to get a machine first.
const growthPatience = 10 * time.Minute

// ceiling is the most slots that the cluster would grow to, or 0 if it does not grow.
func (c *cluster) ceiling() (slots int) {
	for _, m := range c.members {
		slots = max(slots, m.Ceiling)
	}
	return slots
}

// reportDemand keeps telling the members that scale the cluster what the program needs.
func (c *cluster) reportDemand() {
	d := c.driver
	var starved time.Time
	for rpc.Sleep(c.ctx, rpc.DemandInterval) == nil {
		d.Mu.Lock()
		demand := rpc.Demand{Program: c.program.ID}
		demand.Tasks, demand.Holds = d.Scheduler.Demand()
		members := c.members
		switch {
		case demand.Tasks == 0 || c.slots > 0 || c.ceiling() == 0:
			starved = time.Time{}
		case starved.IsZero():
			starved = time.Now()
			d.Notify("waiting for the cluster to start compute nodes")
		case time.Since(starved) > growthPatience:
			d.FailJobs(fmt.Errorf("the cluster has started no compute node in %v; the log of its store nodes may say why", growthPatience))
		}
		d.Mu.Unlock()

		ctx, cancel := context.WithTimeout(c.ctx, 2*rpc.DemandInterval)
		var wg sync.WaitGroup
		for _, m := range members {
			if m.Ceiling > 0 {
				wg.Go(func() { _, _ = rpc.Ask[bool](ctx, c.client, m.Address, rpc.RouteDemand, demand) }) // the next follows soon
			}
		}
		wg.Wait()
		cancel()
	}
}
