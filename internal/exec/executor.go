// Package exec runs tasks, and keeps what they store: shuffle output and cached partitions.
//
// A task is a function of its node and index. It leaves nothing behind unless it ends
// well, it reports whatever else happened as plain data, and no panic gets out of it.
package exec

import (
	"context"
	"sync"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/spool"
)

// Shares divides a memory budget. What they leave is for the Go heap.
type Shares struct {
	Slots   int
	Slot    int64 // the sorters, tables and buffers of one task
	Storage int64 // shuffles, caches and results
}

// Divide shares a budget between at most the given number of slots.
func Divide(budget int64, slots int) Shares {
	slots = min(slots, max(2, int(budget/(8<<20))))
	slot := min(budget/100*45/int64(slots), 1<<30)
	return Shares{Slots: slots, Slot: slot, Storage: budget/100*85 - slot*int64(slots)}
}

// An Executor is one process's share of an engine.
type Executor struct {
	Store *spool.Store
	Spill *spool.Group
	// Node is the address of the process's node, if it has one.
	Node string
	// Shuffles may be replaced before the first task.
	Shuffles Shuffles
	// Origin is asked about cache nodes that came without their input.
	Origin func(t *Task, n *plan.Node, part int) Origin
	// Secret asks the driver for one of its Secrets. It is nil in the driver's own process.
	Secret func(ctx context.Context, name string) ([]byte, error)

	pool   *mem.Pool
	dir    *scratch.Dir
	shares Shares
	// Rows pass through short-lived buffers. With next to nothing else on the heap, the
	// collector would run for every few of them. This is never touched, so it takes no memory.
	ballast []byte

	mu         sync.Mutex
	broadcasts map[plan.ID]*broadcast
	caches     map[plan.ID]*cache
	residents  residents
}

// New returns an Executor that spills under tempDir, or the system's if that is empty.
func New(shares Shares, tempDir string) *Executor {
	pool := mem.NewPool(shares.Storage + shares.Slot*int64(shares.Slots))
	dir := scratch.Open(tempDir)
	store := spool.NewStore(pool, dir, shares.Storage)
	return &Executor{
		Store: store, Spill: store.NewGroup(spool.Spare), pool: pool, dir: dir, shares: shares,
		Shuffles: &localShuffles{store: store, shuffles: map[plan.ID]*localShuffle{}},
		ballast:  make([]byte, 8<<20), broadcasts: map[plan.ID]*broadcast{}, caches: map[plan.ID]*cache{},
	}
}

// Drop frees what is stored of a shuffle or a cache. A cache may fill again.
func (x *Executor) Drop(id plan.ID) {
	x.Shuffles.Drop(id)
	x.mu.Lock()
	defer x.mu.Unlock()
	if b := x.broadcasts[id]; b != nil {
		b.index.Drop()
		delete(x.broadcasts, id)
	}
	x.caches[id].empty()
}

// Trim gives idle memory back to the system.
func (x *Executor) Trim() { x.pool.Trim() }

// RemoveFiles removes the temporary files. Tasks that still need them fail.
func (x *Executor) RemoveFiles() error { return x.dir.Close() }

// FreeMemory ends the Executor. No task may run, and no spool be read, any more.
func (x *Executor) FreeMemory() { x.pool.Close() }
