package exec

import (
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/table"
)

// Broadcast opens an index of all partitions of a shuffle. The first task to ask builds
// it for the process, and it stays until it is evicted or the shuffle is dropped.
func (t *Task) Broadcast(n *plan.Node) *table.Probe {
	x := t.executor
	source := table.Source{Each: func(emit func(record.Record)) {
		for index := range n.Maps {
			t.readOutput(n, index, 0, n.Parts, emit)
		}
	}}
	for index := range n.Maps {
		out := t.mapOutput(n, index)
		source.Records += out.records
		source.Bytes += out.bytes
	}
	stored := x.shuffle(n.ID)
	select {
	case stored.indexer <- struct{}{}:
		defer func() { <-stored.indexer }()
	case <-t.Context.Done():
		t.Fail(t.Context.Err())
	}
	for {
		x.mu.Lock()
		index := stored.index
		x.mu.Unlock()
		if probe := index.Open(&t.Env); probe != nil {
			return probe
		}
		index = table.BuildIndex(&t.Env, x.Store.NewGroup(spool.MemoryOnly), source)
		x.mu.Lock()
		if stored.index = index; x.shuffles[n.ID] != stored {
			index.Drop() // the next round then finds the shuffle missing
		}
		x.mu.Unlock()
	}
}

// dropIndexes makes tasks build their indexes anew, since one may be damaged.
func (x *Executor) dropIndexes() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, stored := range x.shuffles {
		stored.index.Drop()
	}
}
