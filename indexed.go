package brasa

import (
	"errors"
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// CacheIndexed is [Dataset.Cache] for [Dataset.ZipIndexed], which can then read one row without
// reading the others, from memory or from disk. Each row takes about 100 bytes more, so it is for
// large rows, such as pages of a thousand values.
func (d Dataset[T]) CacheIndexed() Dataset[T] {
	return Dataset[T]{d.lazy.CacheIndexed("CacheIndexed", valueCodec[T](), exec.Cache[T]{Indexed: true})}
}

// ZipIndexed is [Dataset.ZipBlocks] with the rows of other's partition read by position. Unless
// other came from CacheIndexed, that partition is computed and stored when f first asks for it.
func (d Dataset[T]) ZipIndexed[V, U any](other Dataset[V], f func(t *Task, blocks iter.Seq[[]T], other *Indexed[V], emit func(U)) error) Dataset[U] {
	return Dataset[U]{zipBlocks("ZipIndexed", codec.For[V]().Err, d.lazy, other.lazy, valueCodec[T](), valueCodec[V](), zipIndexedOp[T, V, U]{f})}
}

type zipIndexedOp[T, V, U any] struct {
	f func(*Task, iter.Seq[[]T], *Indexed[V], func(U)) error
}

func (op zipIndexedOp[T, V, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	rows, shelf := exec.NewLender[T](), exec.NewShelf[V](t, n.Deps[1], part)
	defer rows.Close()
	defer shelf.Close()
	runTask(t, n, part, func(task *Task) error {
		other := &Indexed[V]{task, shelf}
		defer func() { other.shelf = nil }()
		return op.f(task, lent(task, 0, rows), other, exec.Guarded(task.guard, emit))
	})
}

// Indexed is the rows of one partition, for the goroutine of the function that was given it.
type Indexed[T any] struct {
	task  *Task
	shelf *exec.Shelf[T]
}

var errEnded = errors.New("it was used after the function that it was made for had returned")

// Len is the number of rows.
func (x *Indexed[T]) Len() int {
	if x.shelf == nil {
		panic(fmt.Errorf("brasa.Indexed: %w", errEnded))
	}
	x.task.guard.Enter()
	n := x.shelf.Len()
	x.task.guard.Leave()
	return n
}

// At lends row i, as MapBlocks lends a block: it is a copy, which is valid until the next call.
func (x *Indexed[T]) At(i int) *T {
	if n := x.Len(); i < 0 || i >= n {
		panic(fmt.Errorf("brasa.Indexed: there is no row %d in a partition of %s", i, plan.Count(n, "row")))
	}
	return x.shelf.At(i)
}
