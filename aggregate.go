package brasa

import (
	"context"
	"iter"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Count returns the number of rows.
func (d Dataset[T]) Count(ctx context.Context) (int64, error) {
	return countRows(ctx, d.lazy, countOp[T]{})
}

// Count returns the number of pairs.
func (p Pairs[K, V]) Count(ctx context.Context) (int64, error) {
	return countRows(ctx, p.lazy, countOp[Pair[K, V]]{})
}

func countRows(ctx context.Context, l *driver.Lazy, op any) (total int64, err error) {
	if err := fetch(ctx, l.Chain("Count", nil, op, driver.Piecewise), nil, func(n int64) { total += n }); err != nil {
		return 0, err
	}
	return total, nil
}

type countOp[T any] struct{}

func (countOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(int64)) {
	var rows int64
	exec.Each(t, n.Deps[0], part, func(T) { rows++ })
	emit(rows)
}

// Reduce combines all rows by f, which must be associative. With no rows it fails with
// [ErrEmpty].
func (d Dataset[T]) Reduce(ctx context.Context, f func(T, T) T) (T, error) {
	l, total := d.lazy.Chain("Reduce", codec.For[T]().Err, reduceOp[T]{f}, 0), reduction[T]{f: f}
	err := fetch(ctx, l, nil, total.add)
	if err == nil && !total.begun {
		err = l.Failed(ctx, ErrEmpty)
	}
	if err != nil {
		return *new(T), err
	}
	return total.value, nil
}

type reduction[T any] struct {
	f     func(T, T) T
	value T
	begun bool
}

func (r *reduction[T]) add(v T) {
	if r.begun {
		v = r.f(r.value, v)
	}
	r.value, r.begun = v, true
}

type reduceOp[T any] struct{ f func(T, T) T }

func (op reduceOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	total := reduction[T]{f: op.f}
	if accumulate(t, n, part, &total.value, total.add); total.begun {
		emit(total.value)
	}
}

// Aggregate folds all rows into an accumulator. Each partition starts one with zero and adds
// its rows to it; merge then adds each partition's to that of the first, in order.
func (d Dataset[T]) Aggregate[A any](ctx context.Context, zero func() A, add func(*A, T), merge func(*A, A)) (A, error) {
	l := d.lazy.Chain("Aggregate", codec.For[A]().Err, aggregateOp[T, A]{zero, add}, 0)
	var total A
	begun := false
	err := fetch(ctx, l, nil, func(a A) {
		if begun {
			merge(&total, a)
		} else {
			total, begun = a, true
		}
	})
	switch {
	case err != nil:
		return *new(A), err
	case !begun:
		return zero(), nil
	}
	return total, nil
}

type aggregateOp[T, A any] struct {
	zero func() A
	add  func(*A, T)
}

func (op aggregateOp[T, A]) Each(t *exec.Task, n *plan.Node, part int, emit func(A)) {
	a := codec.New[A]().Clone(op.zero()) // zero may return the same map each time
	accumulate(t, n, part, &a, func(v T) { op.add(&a, v) })
	emit(a)
}

// accumulate adds a partition's rows to *a. Strings that a keeps pin the buffers that they were
// read into, so it is copied whenever those could weigh more than it does.
func accumulate[T, A any](t *exec.Task, n *plan.Node, part int, a *A, add func(T)) {
	coder, rows := codec.New[A](), add
	if !coder.Type().Flat && !codec.For[T]().Flat {
		next := t.Fed + int64(t.Quota/4)
		rows = func(v T) {
			if add(v); t.Fed > next {
				*a = coder.Clone(*a)
				next = t.Fed + int64(max(t.Quota/4, 2*coder.HeapSize(a)))
			}
		}
	}
	exec.Owned(t, n.Deps[0], part, rows)
}

// CountDistinctApprox estimates the number of distinct rows in one pass, with no shuffle.
// Its standard error is 0.8%.
func (d Dataset[T]) CountDistinctApprox(ctx context.Context) (int64, error) {
	return estimateDistinct(ctx, d.lazy, keyCodec[T]())
}

func estimateDistinct(ctx context.Context, l *driver.Lazy, c driver.Codec) (int64, error) {
	const name = "CountDistinctApprox"
	all := op.NewSketch()
	if err := fetch(ctx, l.Chain(name, c.Err, c.Encode, 0).Chain(name, nil, op.SketchKeys{}, 0), nil, all.Merge); err != nil {
		return 0, err
	}
	return all.Estimate(), nil
}

// ForEach calls f for each row, from several goroutines at once, and stops at an error.
func (d Dataset[T]) ForEach(ctx context.Context, f func(T) error) error {
	return run(ctx, d.lazy.Chain("ForEach", nil, forEachOp[T]{f}, driver.Piecewise|driver.Effects))
}

// ForEach is [Dataset.ForEach] for pairs.
func (p Pairs[K, V]) ForEach(ctx context.Context, f func(K, V) error) error {
	return run(ctx, p.lazy.Chain("ForEach", nil, forEachPairOp[K, V]{f}, driver.Piecewise|driver.Effects))
}

// ForEachPartition calls f once for each partition, as [Dataset.MapPartitions] does.
func (d Dataset[T]) ForEachPartition(ctx context.Context, f func(t *Task, items iter.Seq[T]) error) error {
	return run(ctx, d.lazy.Chain("ForEachPartition", nil, forEachPartitionOp[T]{f}, driver.Effects))
}

// run computes a dataset that has no rows.
func run(ctx context.Context, l *driver.Lazy) error { return fetch(ctx, l, nil, func(struct{}) {}) }

type forEachOp[T any] struct{ f func(T) error }

func (op forEachOp[T]) Each(t *exec.Task, n *plan.Node, part int, _ func(struct{})) {
	exec.Owned(t, n.Deps[0], part, func(v T) {
		if err := op.f(v); err != nil {
			t.FailIn(n, err)
		}
	})
}

type forEachPairOp[K, V any] struct{ f func(K, V) error }

func (op forEachPairOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, _ func(struct{})) {
	forEachOp[Pair[K, V]]{func(p Pair[K, V]) error { return op.f(p.Key, p.Value) }}.Each(t, n, part, nil)
}

type forEachPartitionOp[T any] struct {
	f func(*Task, iter.Seq[T]) error
}

func (op forEachPartitionOp[T]) Each(t *exec.Task, n *plan.Node, part int, _ func(struct{})) {
	runTask(t, n, part, func(task *Task) error { return op.f(task, input[T](task)) })
}
