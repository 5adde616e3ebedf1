package exec

import (
	"errors"
	"fmt"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/table"
)

// A Router sends records to partitions.
type Router interface {
	// Route returns one task's routing function. That is told the partition that the
	// record comes from and its position there.
	Route(t *Task, n *plan.Node) func(r record.Record, from int, row int64) int
}

// Shuffle is the operator of a shuffle node. Its parent's rows and its own are records.
// A partition has them in the order of the parent.
type Shuffle struct{ Router Router }

// A shuffle is guarded by its Executor's mutex.
type shuffle struct {
	group   *spool.Group
	outputs map[int]*mapOutput
	index   *table.Index
	indexer chan struct{} // full while a task builds the index
}

// A mapOutput is what one map task wrote: partition p's blocks are those numbered
// blocks[starts[p]:starts[p+1]].
type mapOutput struct {
	spool          *spool.Spool
	starts, blocks []int32
	records, bytes int64
	digest         uint32
}

func (x *Executor) shuffle(id plan.ID) *shuffle {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.shuffles[id] == nil {
		x.shuffles[id] = &shuffle{group: x.Store.NewGroup(spool.MemoryAndDisk),
			outputs: map[int]*mapOutput{}, indexer: make(chan struct{}, 1)}
	}
	return x.shuffles[id]
}

// Run implements [Root]: it is one map task.
func (s Shuffle) Run(t *Task, n *plan.Node, index int) {
	x := t.executor
	stored := x.shuffle(n.ID)
	w := newShuffleWriter(t, stored.group, n.Parts)
	defer w.close()
	route := s.Router.Route(t, n)
	t.EachPart(n.Deps[0].Parts, index, n.Maps, func(from int) {
		var row int64
		Each(t, n.Deps[0], from, func(r record.Record) {
			w.add(route(r, from, row), r)
			row++
		})
	})
	t.Check(t.Err)
	out := w.finish()

	x.mu.Lock()
	defer x.mu.Unlock()
	// The first attempt to get here wins, so that readers never see two versions.
	if stored.outputs[index] == nil && x.shuffles[n.ID] == stored {
		stored.outputs[index], w.out = out, nil
	} else if stored.outputs[index] != nil {
		out = stored.outputs[index]
	}
	t.report.Digest, t.report.Payload = out.digest, w.payload
}

// Each implements [Rows].
func (Shuffle) Each(t *Task, n *plan.Node, part int, emit func(record.Record)) {
	for index := range n.Maps {
		t.readOutput(n, index, part, part+1, emit)
	}
}

func (t *Task) mapOutput(n *plan.Node, index int) *mapOutput {
	x := t.executor
	x.mu.Lock()
	var out *mapOutput
	if stored := x.shuffles[n.ID]; stored != nil {
		out = stored.outputs[index]
	}
	x.mu.Unlock()
	if out == nil {
		t.missing(n, index, errors.New("it is not stored"))
	}
	return out
}

func (t *Task) missing(n *plan.Node, index int, cause error) {
	t.report.Missing = &sched.Output{Node: n, Index: index}
	t.Fail(fmt.Errorf("reading the shuffle of %s at %s: %w", n.Name, n.Site, cause))
}

// readOutput reads what one map task wrote for the partitions [first, end).
func (t *Task) readOutput(n *plan.Node, index, first, end int, emit func(record.Record)) {
	out := t.mapOutput(n, index)
	blocks := out.blocks[out.starts[first]:out.starts[end]]
	if len(blocks) == 0 {
		return
	}
	reader := out.spool.Open()
	if reader == nil {
		t.missing(n, index, errors.New("it was dropped"))
	}
	defer reader.Close()
	for _, i := range blocks {
		block, err := reader.Block(int(i))
		if errors.Is(err, spool.ErrDamaged) {
			t.executor.dropOutput(n.ID, index, out)
			t.missing(n, index, err)
		}
		t.Check(err)
		t.Fed += int64(len(block))
		for len(block) > 0 {
			t.Poll()
			var r record.Record
			r, block = record.Next(block)
			emit(r)
		}
	}
}

func (x *Executor) dropOutput(id plan.ID, index int, out *mapOutput) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if stored := x.shuffles[id]; stored != nil && stored.outputs[index] == out {
		delete(stored.outputs, index)
	}
	out.spool.Drop()
}
