package exec

import (
	"fmt"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/sched"
)

// A Router sends records to partitions.
type Router interface {
	// Route returns one task's routing function. That is told the partition that the
	// record comes from and its position there.
	Route(t *Task, n *plan.Node) func(r record.Record, from int, row int64) int
}

// Shuffles is where map output is kept. It is the part of an Executor that differs between
// one process and a cluster. Its methods fail through the task.
type Shuffles interface {
	Create(t *Task, n *plan.Node, index int) MapOutput
	// Read visits the blocks of the partitions [first, end), map task after map task.
	Read(t *Task, n *plan.Node, first, end int, visit func(block []byte))
	Size(t *Task, n *plan.Node) (records, bytes int64)
	Drop(id plan.ID)
}

// A MapOutput takes the blocks of one map task.
type MapOutput interface {
	Append(part int, block []byte) error
	// Finish publishes the output. It returns the description of the one that readers will get.
	Finish(Written) (Written, error)
	// Discard does nothing after Finish.
	Discard()
}

// Written describes a map task's output.
type Written struct {
	Records int64
	// Sizes has the bytes of each partition.
	Sizes []int64
	// Digest is a checksum of the records, or 0 if they may differ harmlessly between attempts.
	Digest uint32
}

// Bytes is the size of all partitions.
func (w Written) Bytes() (total int64) {
	for _, size := range w.Sizes {
		total += size
	}
	return total
}

// Shuffle is the operator of a shuffle node. Its parent's rows and its own are records.
// A partition has them in the order of the parent.
type Shuffle struct{ Router Router }

// Run implements [Root]: it is one map task.
func (s Shuffle) Run(t *Task, n *plan.Node, index int) {
	w := newShuffleWriter(t, t.executor.Shuffles.Create(t, n, index), n.Parts)
	defer w.close()
	route := s.Router.Route(t, n)
	t.EachPart(n, index, n.Maps, func(from int) {
		var row int64
		Each(t, n.Deps[0], from, func(r record.Record) {
			w.add(route(r, from, row), r)
			row++
		})
	})
	t.Check(t.Err)
	t.report.Written = w.finish()
	t.report.Digest = t.report.Written.Digest
	t.report.Stored += t.report.Written.Bytes()
}

// Each implements [Rows]. Of a slice, it emits the records that start within its bytes.
func (Shuffle) Each(t *Task, n *plan.Node, part int, emit func(record.Record)) {
	slice := t.TakeSlice()
	if slice.Whole() {
		t.readShuffle(n, part, part+1, emit)
		return
	}
	var end int64
	t.executor.Shuffles.Read(t, n, part, part+1, func(block []byte) {
		at := end
		if end += int64(len(block)); end <= slice.From || at >= slice.To {
			return
		}
		t.readBlock(block, func(r record.Record) {
			if slice.From <= at && at < slice.To {
				emit(r)
			}
			at += int64(record.Size(r))
		})
	})
}

func (t *Task) readShuffle(n *plan.Node, first, end int, emit func(record.Record)) {
	t.executor.Shuffles.Read(t, n, first, end, func(block []byte) { t.readBlock(block, emit) })
}

func (t *Task) readBlock(block []byte, emit func(record.Record)) {
	t.Fed += int64(len(block))
	for len(block) > 0 {
		t.Poll()
		var r record.Record
		r, block = record.Next(block)
		emit(r)
	}
}

// Missing ends the task for want of a map task's output, which the scheduler then has made.
func (t *Task) Missing(n *plan.Node, index int, unreachable bool, cause error) {
	t.Poll()
	t.report.Missing, t.report.Unreachable = &sched.Output{Node: n, Index: index}, unreachable
	t.Fail(fmt.Errorf("reading the shuffle of %s at %s: %w", n.Name, n.Site, cause))
}
