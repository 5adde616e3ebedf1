package brasa

import (
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// MapBlocks is [Dataset.MapPartitions] with the rows lent to f in blocks. It is the fast way to
// read a dataset that Cache or RepartitionBy returned: numbers, and slices of numbers, are copied
// in bulk to memory that is reused, and not allocated.
//
// A block and all that its rows point to, except strings, are valid only until the loop over
// blocks goes on. f may change them, and must copy what it keeps. Blocks are never empty, and end
// at the same rows each time.
func (d Dataset[T]) MapBlocks[U any](f func(t *Task, blocks iter.Seq[[]T], emit func(U)) error) Dataset[U] {
	return Dataset[U]{d.lazy.Chain("MapBlocks", nil, blocksOp[T, U]{f}, 0)}
}

type blocksOp[T, U any] struct {
	f func(*Task, iter.Seq[[]T], func(U)) error
}

func (op blocksOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	rows := exec.NewLender[T]()
	defer rows.Close()
	runTask(t, n, part, func(task *Task) error { return op.f(task, lent(task, 0, rows), exec.Guarded(task.guard, emit)) })
}

// ZipBlocks is [Dataset.MapBlocks] over the partitions of the same number in two datasets, which
// must have as many. Their rows need not match. The two loops may come in any order, or one inside
// the other.
func (d Dataset[T]) ZipBlocks[V, U any](other Dataset[V], f func(t *Task, a iter.Seq[[]T], b iter.Seq[[]V], emit func(U)) error) Dataset[U] {
	return Dataset[U]{zipBlocks("ZipBlocks", nil, d.lazy, other.lazy, valueCodec[T](), valueCodec[V](), zipBlocksOp[T, V, U]{f})}
}

func zipBlocks(name string, refusal error, left, right *driver.Lazy, l, r driver.Codec, op any) *driver.Lazy {
	return left.Derive(name, refusal, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		if in[0].Parts != in[1].Parts {
			b.Err = fmt.Errorf("the datasets have %d and %d partitions, and must have as many", in[0].Parts, in[1].Parts)
		}
		return b.Chain(b.ShallowRows(in[0], l), op, driver.Holder, b.ShallowRows(in[1], r))
	}, right)
}

type zipBlocksOp[T, V, U any] struct {
	f func(*Task, iter.Seq[[]T], iter.Seq[[]V], func(U)) error
}

func (op zipBlocksOp[T, V, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	a, b := exec.NewLender[T](), exec.NewLender[V]()
	defer a.Close()
	defer b.Close()
	runTask(t, n, part, func(task *Task) error {
		return op.f(task, lent(task, 0, a), lent(task, 1, b), exec.Guarded(task.guard, emit))
	})
}

// lent is the blocks of one of the inputs of t's function.
func lent[T any](t *Task, dep int, rows *exec.Lender[T]) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		t.beginInput(dep)
		n := t.node.Deps[dep]
		rows.Each(t.task, n, t.part, undecoded[T](t.task, n), yield)
		t.guard.Leave()
	}
}

// undecoded returns the records that n only decodes, or nil if it does more.
func undecoded[T any](t *exec.Task, n *plan.Node) exec.Encoded {
	switch n.Op.(type) {
	case decodeValueOp[T]:
		return exec.EncodedBy(t, n.Deps[0])
	case coalesceOp[T]:
		return undecoded[T](t, n.Deps[0]).Coalesced(t, n)
	}
	return nil
}
