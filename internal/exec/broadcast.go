package exec

import (
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/table"
)

// A broadcast is a process's index of one shuffle.
type broadcast struct {
	index   *table.Index  // guarded by the Executor's mutex
	builder chan struct{} // full while a task opens or builds the index
}

// Broadcast opens an index of all partitions of a shuffle. The first task to ask builds
// it for the process, and it stays until it is evicted or the shuffle is dropped.
func (t *Task) Broadcast(n *plan.Node) *table.Probe {
	x := t.executor
	source := table.Source{Each: func(emit func(record.Record)) { t.readShuffle(n, 0, n.Parts, emit) }}
	source.Records, source.Bytes = x.Shuffles.Size(t, n)
	x.mu.Lock()
	b := x.broadcasts[n.ID]
	if b == nil {
		b = &broadcast{builder: make(chan struct{}, 1)}
		x.broadcasts[n.ID] = b
	}
	x.mu.Unlock()
	select {
	case b.builder <- struct{}{}:
		defer func() { <-b.builder }()
	case <-t.Context.Done():
		t.Fail(t.Context.Err())
	}
	x.mu.Lock()
	index := b.index
	x.mu.Unlock()
	probe := index.Open(&t.Env)
	// Another task may evict a new index before it is opened. The second is then one that moves to disk.
	for group := x.Store.NewGroup(spool.MemoryOnly); probe == nil; group = x.Store.NewGroup(spool.DiskOnly) {
		index = table.BuildIndex(&t.Env, group, source)
		probe = index.Open(&t.Env)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if b.index = index; x.broadcasts[n.ID] != b {
		index.Drop()
	}
	return probe
}

// dropIndexes makes tasks build their indexes anew, since one may be damaged.
func (x *Executor) dropIndexes() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, b := range x.broadcasts {
		b.index.Drop()
	}
}
