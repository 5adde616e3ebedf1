package brasa

import (
	"io"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// A Pair is a row of [Pairs].
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Pairs is a dataset of keys and values. Keys may repeat.
//
// Pairs remember how their keys are partitioned, through the operators that cannot change
// a key. An operator by key then needs no shuffle.
type Pairs[K comparable, V any] struct{ lazy *driver.Lazy }

// AsPairs returns a dataset of Pair rows as Pairs.
func AsPairs[K comparable, V any](d Dataset[Pair[K, V]]) Pairs[K, V] { return Pairs[K, V](d) }

// AsDataset returns Pairs as a dataset of rows, for the operators that only [Dataset] has.
func AsDataset[K comparable, V any](p Pairs[K, V]) Dataset[Pair[K, V]] {
	// A function on whole rows could change a key, so the partitioning is forgotten.
	return Dataset[Pair[K, V]]{p.lazy.Chain("AsDataset", nil, passOp[Pair[K, V]]{}, driver.Rowwise|driver.SameRows)}
}

type passOp[T any] struct{}

func (passOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	exec.Each(t, n.Deps[0], part, emit)
}

// Map returns f of each pair.
func (p Pairs[K, V]) Map[U any](f func(K, V) U) Dataset[U] {
	return Dataset[U]{p.lazy.Chain("Map", nil, pairMapOp[K, V, U]{f}, driver.Rowwise)}
}

type pairMapOp[K, V, U any] struct{ f func(K, V) U }

func (op pairMapOp[K, V, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { emit(op.f(p.Key, p.Value)) })
}

// FlatMap returns all that f emits for each pair.
func (p Pairs[K, V]) FlatMap[U any](f func(key K, value V, emit func(U))) Dataset[U] {
	return Dataset[U]{p.lazy.Chain("FlatMap", nil, pairFlatMapOp[K, V, U]{f}, driver.Rowwise)}
}

type pairFlatMapOp[K, V, U any] struct{ f func(K, V, func(U)) }

func (op pairFlatMapOp[K, V, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	guard := t.Guard(n)
	emit = exec.Guarded(guard, emit)
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		op.f(p.Key, p.Value, emit)
		guard.Check()
	})
}

// MapPairs returns a new key and value for each pair.
func (p Pairs[K, V]) MapPairs[L comparable, W any](f func(K, V) (L, W)) Pairs[L, W] {
	return Pairs[L, W]{p.lazy.Chain("MapPairs", nil, rekeyOp[K, V, L, W]{f}, driver.Rowwise)}
}

type rekeyOp[K, V, L, W any] struct{ f func(K, V) (L, W) }

func (op rekeyOp[K, V, L, W]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[L, W])) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		k, v := op.f(p.Key, p.Value)
		emit(Pair[L, W]{k, v})
	})
}

// FlatMapPairs returns all pairs that f emits for each pair.
func (p Pairs[K, V]) FlatMapPairs[L comparable, W any](f func(key K, value V, emit func(L, W))) Pairs[L, W] {
	return Pairs[L, W]{p.lazy.Chain("FlatMapPairs", nil, flatRekeyOp[K, V, L, W]{f}, driver.Rowwise)}
}

type flatRekeyOp[K, V, L, W any] struct{ f func(K, V, func(L, W)) }

func (op flatRekeyOp[K, V, L, W]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[L, W])) {
	guard := t.Guard(n)
	emitPair := pairEmitter(guard, emit)
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		op.f(p.Key, p.Value, emitPair)
		guard.Check()
	})
}

// MapValues returns f of each value, under its key.
func (p Pairs[K, V]) MapValues[W any](f func(V) W) Pairs[K, W] {
	return Pairs[K, W]{p.lazy.Chain("MapValues", nil, mapValuesOp[K, V, W]{f}, driver.Rowwise|driver.SameKeys)}
}

type mapValuesOp[K, V, W any] struct{ f func(V) W }

func (op mapValuesOp[K, V, W]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, W])) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { emit(Pair[K, W]{p.Key, op.f(p.Value)}) })
}

// FlatMapValues returns all that f emits for each value, under its key.
func (p Pairs[K, V]) FlatMapValues[W any](f func(value V, emit func(W))) Pairs[K, W] {
	return Pairs[K, W]{p.lazy.Chain("FlatMapValues", nil, flatMapValuesOp[K, V, W]{f}, driver.Rowwise|driver.SameKeys)}
}

type flatMapValuesOp[K, V, W any] struct{ f func(V, func(W)) }

func (op flatMapValuesOp[K, V, W]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, W])) {
	var key K
	guard := t.Guard(n)
	emitValue := valueEmitter(guard, &key, emit)
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		key = p.Key
		op.f(p.Value, emitValue)
		guard.Check()
	})
}

// Filter returns the pairs for which keep is true.
func (p Pairs[K, V]) Filter(keep func(K, V) bool) Pairs[K, V] {
	return Pairs[K, V]{p.lazy.Chain("Filter", nil, pairFilterOp[K, V]{keep}, filterShape)}
}

type pairFilterOp[K, V any] struct{ keep func(K, V) bool }

func (op pairFilterOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, V])) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		if op.keep(p.Key, p.Value) {
			emit(p)
		}
	})
}

// Keys returns the key of each pair.
func (p Pairs[K, V]) Keys() Dataset[K] {
	return Dataset[K]{p.lazy.Chain("Keys", nil, keysOp[K, V]{}, driver.Rowwise|driver.SameRows)}
}

type keysOp[K, V any] struct{}

func (keysOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(K)) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { emit(p.Key) })
}

// Values returns the value of each pair.
func (p Pairs[K, V]) Values() Dataset[V] {
	return Dataset[V]{p.lazy.Chain("Values", nil, valuesOp[K, V]{}, driver.Rowwise|driver.SameRows)}
}

type valuesOp[K, V any] struct{}

func (valuesOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(V)) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { emit(p.Value) })
}

// Explain is [Dataset.Explain] for pairs.
func (p Pairs[K, V]) Explain(w io.Writer) error { return explain(p.lazy, w) }
