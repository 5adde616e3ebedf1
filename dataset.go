package brasa

import (
	"io"
	"iter"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// A Dataset is an immutable sequence of rows, cut into partitions that are computed in
// parallel. It is a small value that describes how to compute them; actions do so.
type Dataset[T any] struct{ lazy *driver.Lazy }

// Map returns f of each row.
func (d Dataset[T]) Map[U any](f func(T) U) Dataset[U] {
	return Dataset[U]{d.lazy.Chain("Map", nil, mapOp[T, U]{f}, driver.Rowwise)}
}

type mapOp[T, U any] struct{ f func(T) U }

func (op mapOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	exec.Each(t, n.Deps[0], part, func(v T) { emit(op.f(v)) })
}

// TryMap is Map with a function that may fail. Its error fails the action, as an [Error].
func (d Dataset[T]) TryMap[U any](f func(T) (U, error)) Dataset[U] {
	return Dataset[U]{d.lazy.Chain("TryMap", nil, tryMapOp[T, U]{f}, driver.Rowwise)}
}

type tryMapOp[T, U any] struct{ f func(T) (U, error) }

func (op tryMapOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	exec.Each(t, n.Deps[0], part, func(v T) {
		u, err := op.f(v)
		if err != nil {
			t.FailIn(n, err)
		}
		emit(u)
	})
}

const (
	passShape   = driver.Rowwise | driver.SameRows | driver.SameKeys
	filterShape = passShape | driver.Selective
)

// Filter returns the rows for which keep is true.
func (d Dataset[T]) Filter(keep func(T) bool) Dataset[T] {
	return Dataset[T]{d.lazy.Chain("Filter", nil, filterOp[T]{keep}, filterShape)}
}

type filterOp[T any] struct{ keep func(T) bool }

func (op filterOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	exec.Each(t, n.Deps[0], part, func(v T) {
		if op.keep(v) {
			emit(v)
		}
	})
}

// FlatMap returns all that f emits for each row.
func (d Dataset[T]) FlatMap[U any](f func(item T, emit func(U))) Dataset[U] {
	return Dataset[U]{d.lazy.Chain("FlatMap", nil, flatMapOp[T, U]{f}, driver.Rowwise)}
}

type flatMapOp[T, U any] struct{ f func(T, func(U)) }

func (op flatMapOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	guard := t.Guard(n)
	emit = exec.Guarded(guard, emit)
	exec.Each(t, n.Deps[0], part, func(v T) {
		op.f(v, emit)
		guard.Check()
	})
}

// MapPartitions calls f once for each partition, and returns all that it emits. It is the
// place for set-up, state between rows, and a [Counter]. items can be ranged over once.
func (d Dataset[T]) MapPartitions[U any](f func(t *Task, items iter.Seq[T], emit func(U)) error) Dataset[U] {
	return Dataset[U]{d.lazy.Chain("MapPartitions", nil, partitionsOp[T, U]{f}, 0)}
}

type partitionsOp[T, U any] struct {
	f func(*Task, iter.Seq[T], func(U)) error
}

func (op partitionsOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	runTask(t, n, part, func(task *Task) error { return op.f(task, input[T](task), exec.Guarded(task.guard, emit)) })
}

// MapPairs returns a key and a value for each row.
func (d Dataset[T]) MapPairs[K comparable, V any](f func(T) (K, V)) Pairs[K, V] {
	return Pairs[K, V]{d.lazy.Chain("MapPairs", nil, mapPairsOp[T, K, V]{f}, driver.Rowwise)}
}

type mapPairsOp[T, K, V any] struct{ f func(T) (K, V) }

func (op mapPairsOp[T, K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, V])) {
	exec.Each(t, n.Deps[0], part, func(row T) {
		k, v := op.f(row)
		emit(Pair[K, V]{k, v})
	})
}

// FlatMapPairs returns all pairs that f emits for each row.
func (d Dataset[T]) FlatMapPairs[K comparable, V any](f func(item T, emit func(K, V))) Pairs[K, V] {
	return Pairs[K, V]{d.lazy.Chain("FlatMapPairs", nil, flatMapPairsOp[T, K, V]{f}, driver.Rowwise)}
}

type flatMapPairsOp[T, K, V any] struct{ f func(T, func(K, V)) }

func (op flatMapPairsOp[T, K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, V])) {
	guard := t.Guard(n)
	emitPair := pairEmitter(guard, emit)
	exec.Each(t, n.Deps[0], part, func(row T) {
		op.f(row, emitPair)
		guard.Check()
	})
}

func pairEmitter[K, V any](guard *exec.Guard, emit func(Pair[K, V])) func(K, V) {
	return func(k K, v V) {
		guard.Enter()
		emit(Pair[K, V]{k, v})
		guard.Leave()
	}
}

// valueEmitter emits values under whatever key holds at the time.
func valueEmitter[K, V any](guard *exec.Guard, key *K, emit func(Pair[K, V])) func(V) {
	return func(v V) {
		guard.Enter()
		emit(Pair[K, V]{*key, v})
		guard.Leave()
	}
}

// KeyBy returns each row as the value of its key.
func (d Dataset[T]) KeyBy[K comparable](key func(T) K) Pairs[K, T] {
	return Pairs[K, T]{d.lazy.Chain("KeyBy", nil, keyByOp[T, K]{key}, driver.Rowwise)}
}

type keyByOp[T, K any] struct{ key func(T) K }

func (op keyByOp[T, K]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, T])) {
	exec.Each(t, n.Deps[0], part, func(row T) { emit(Pair[K, T]{op.key(row), row}) })
}

// Explain prints the stages that an action on the dataset would run, with the line of each
// call. It lists input files, but runs no task.
func (d Dataset[T]) Explain(w io.Writer) error { return explain(d.lazy, w) }

func explain(l *driver.Lazy, w io.Writer) error {
	text, err := l.Explain()
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}
