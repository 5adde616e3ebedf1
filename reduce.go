package brasa

import (
	"cmp"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/table"
)

// ReduceByKey returns one pair for each key, with its values combined by f, which must be
// associative. Values are combined before the shuffle too, so little is moved.
func (p Pairs[K, V]) ReduceByKey(f func(V, V) V) Pairs[K, V] {
	return Pairs[K, V]{fold[K, V, V]("ReduceByKey", p.lazy, reducer[V]{f})}
}

// AggregateByKey is [Pairs.ReduceByKey] with an accumulator of another type. For each key,
// each task starts one with zero and adds values to it; merge then adds a later accumulator
// to an earlier one. The pointers are valid only during the call.
func (p Pairs[K, V]) AggregateByKey[A any](zero func() A, add func(*A, V), merge func(*A, A)) Pairs[K, A] {
	return Pairs[K, A]{fold[K, V, A]("AggregateByKey", p.lazy, aggregator[V, A]{zero, add, merge})}
}

// An accumulation combines values of type V into an A.
type accumulation[V, A any] interface {
	// addBatch adds the values of the keys that were just resolved.
	addBatch(table *table.Values[A], values []V)
	mergeInto(a *A, later A)
}

type reducer[V any] struct{ f func(V, V) V }

func (r reducer[V]) addBatch(table *table.Values[V], values []V) {
	for i, v := range values {
		if a, added := table.At(i); added {
			*a = v
		} else {
			*a = r.f(*a, v)
		}
	}
}

func (r reducer[V]) mergeInto(a *V, later V) { *a = r.f(*a, later) }

type aggregator[V, A any] struct {
	zero  func() A
	add   func(*A, V)
	merge func(*A, A)
}

func (g aggregator[V, A]) addBatch(table *table.Values[A], values []V) {
	for i, v := range values {
		a, added := table.At(i)
		if added {
			*a = table.Own(g.zero()) // zero may return the same map each time
		}
		g.add(a, v)
	}
}

func (g aggregator[V, A]) mergeInto(a *A, later A) { g.merge(a, later) }

func fold[K, V, A any](name string, l *driver.Lazy, how accumulation[V, A]) *driver.Lazy {
	return l.Fold(name, cmp.Or(codec.For[K]().Err, codec.For[A]().Err), driver.Folding{
		Coalesce: coalesceOp[Pair[K, V]]{}, Combine: combineOp[K, V, A]{how}, Fold: foldOp[K, V, A]{how}})
}

type combineOp[K, V, A any] struct{ how accumulation[V, A] }

func (c combineOp[K, V, A]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	keys, values := newKeyCoder[K](), newBatch[V](n.Deps[0])
	sums := table.NewValues(&t.Env, codec.New[A]())
	defer sums.Keys.Close()
	flush, fed := op.Flusher(emit), t.Fed
	resolve := func() {
		at := t.At
		t.At = format.Place{} // the batch is of earlier records
		rows := sums.Keys.Resolve()
		c.how.addBatch(sums, values.rows[:rows])
		if values.heap == 0 {
			fed = t.Fed // the values pin no input
		}
		if sums.Keys.Settle(rows, values.heap, int(t.Fed-fed)) {
			sums.Flush(flush)
			sums.Keys.Restart()
			t.Unsteady = true
		}
		t.Poll()
		t.At, fed, values.heap = at, t.Fed, 0
	}
	coder := keys.coder
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		var full bool
		i := sums.Keys.Pending() & (table.Batch - 1)
		if values.rows[i] = p.Value; keys.noted {
			full = sums.Keys.PushNoted(coder.Key(p.Key), keys.note(p.Key, nil))
		} else {
			full = sums.Keys.Push(coder.Key(p.Key))
		}
		if !values.flat && values.keep(i) || full {
			resolve()
		}
	})
	resolve()
	sums.Flush(flush)
}

// foldOp merges neighbouring records of one key.
type foldOp[K, V, A any] struct{ how accumulation[V, A] }

func (f foldOp[K, V, A]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, A])) {
	keys, sums := newKeyCoder[K](), codec.New[A]()
	var sum Pair[K, A]
	var key []byte
	begun := false
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		value := sums.Decode(keys.value(r.Value))
		if begun && string(r.Key) == string(key) {
			f.how.mergeInto(&sum.Value, value)
			return
		}
		if begun {
			emit(sum)
		}
		sum, key, begun = Pair[K, A]{keys.key(r), value}, append(key[:0], r.Key...), true
	})
	if begun {
		emit(sum)
	}
}
