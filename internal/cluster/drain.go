package cluster

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/sched"
)

const (
	// copies is how many files a draining node hands over at once.
	copies = 4
	// handOverTries is how many rounds of copying may fail.
	handOverTries = 5
)

// drain gives the node no more tasks, has the others copy its shuffle files, and leaves it once
// no running stage needs it.
func (w *worker) drain(ctx context.Context, leave func()) {
	d := w.cluster.driver
	d.Mu.Lock()
	defer d.Mu.Unlock()
	defer leave()
	if w.cluster.workers[w.id] == w {
		w.cluster.addSlots(-w.slots)
		w.slots = 0
		d.Step(sched.WorkerDraining{Worker: w.id})
	}
	for failures := 0; ctx.Err() == nil; {
		heirs := slices.DeleteFunc(slices.Collect(maps.Values(w.cluster.workers)), func(h *worker) bool { return h.slots == 0 })
		outputs := d.Scheduler.Outputs(w.id)
		if len(outputs) == 0 || len(heirs) == 0 || failures == handOverTries {
			if outputs = nil; !d.Scheduler.Needed(w.id) {
				return
			}
		}
		d.Mu.Unlock()
		err := w.handOver(ctx, outputs, heirs)
		_ = rpc.Sleep(ctx, 20*time.Millisecond)
		if d.Mu.Lock(); err != nil && ctx.Err() == nil {
			if failures++; failures == handOverTries {
				d.Notify(fmt.Sprintf("node %s could not hand over all its shuffle files: %v", w.member.Address, err))
			}
		}
	}
}

// handOver spreads outputs over heirs, and returns the last failure.
func (w *worker) handOver(ctx context.Context, outputs []sched.Output, heirs []*worker) (failure error) {
	var wg sync.WaitGroup
	var mu sync.Mutex
	for first := range min(copies, len(outputs)) {
		wg.Go(func() {
			for i := first; i < len(outputs); i += copies {
				if err := w.pass(ctx, outputs[i], heirs[i%len(heirs)]); err != nil {
					mu.Lock()
					failure = err
					mu.Unlock()
				}
			}
		})
	}
	wg.Wait()
	return failure
}

func (w *worker) pass(ctx context.Context, o sched.Output, heir *worker) error {
	c, d := w.cluster, w.cluster.driver
	d.Mu.Lock()
	defer d.Mu.Unlock()
	out := stateOf(o.Node).outputs[o.Index]
	current := func() bool { return d.Scheduler.Owns(w.id, o) && c.workers[heir.id] == heir }
	if !current() || heir.slots == 0 {
		return nil
	}
	d.Mu.Unlock()
	path, err := rpc.Ask[string](ctx, c.client, heir.member.Address, rpc.RouteAdopt, rpc.Adoption{
		Program: heir.program, From: w.member.Address, File: rpc.File{Program: w.program, Name: filepath.Base(out.Place.Path)},
	})
	if d.Mu.Lock(); !current() {
		err = nil
	} else if err != nil {
		return err
	} else {
		out.Place = heir.place(path)
		stateOf(o.Node).outputs[o.Index] = out
		c.epoch++
	}
	d.Step(sched.Moved{Output: o, From: w.id, To: heir.id})
	return err
}
