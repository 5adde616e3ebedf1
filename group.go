package brasa

import (
	"errors"
	"iter"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// Groups is the values of [Pairs], brought together by key.
//
// A function gets a key's values as a sequence, in the order of their rows. They are
// streamed, so they may exceed memory. The sequence can be ranged over any number of times
// until the function returns.
type Groups[K comparable, V any] struct{ lazy *driver.Lazy }

// GroupByKey brings the values of each key together. It shuffles every pair, so prefer
// [Pairs.ReduceByKey] or [Pairs.AggregateByKey] where one will do.
func (p Pairs[K, V]) GroupByKey() Groups[K, V] {
	return Groups[K, V]{p.lazy.Group("GroupByKey", op.CoGroup{}, nil, []driver.Codec{pairCodec[K, V]()})}
}

// GroupByKeySorted is [Pairs.GroupByKey] with the keys of each partition in rising order. Pairs
// that are partitioned by key, as by [Pairs.PartitionBy], stay in their partitions.
func (p Pairs[K, V]) GroupByKeySorted() Groups[K, V] {
	return Groups[K, V]{p.lazy.Group("GroupByKeySorted", op.CoGroup{By: record.Ascending}, nil, []driver.Codec{pairCodec[K, V]()})}
}

// Map returns f of each key and its values, under that key.
func (g Groups[K, V]) Map[R any](f func(K, iter.Seq[V]) R) Pairs[K, R] {
	return Pairs[K, R]{g.lazy.Chain("Map", nil, groupMapOp[K, V, R]{f}, driver.SameKeys|driver.Piecewise)}
}

type groupMapOp[K, V, R any] struct{ f func(K, iter.Seq[V]) R }

func (m groupMapOp[K, V, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, R])) {
	side := newSide[K, V](t, n, 0)
	exec.Each(t, n.Deps[0], part, func(g *op.Group) {
		key := side.key(g)
		emit(Pair[K, R]{key, m.f(key, side.values(g))})
	})
}

// FlatMap returns all that f emits for each key and its values, under that key.
func (g Groups[K, V]) FlatMap[R any](f func(key K, values iter.Seq[V], emit func(R))) Pairs[K, R] {
	return Pairs[K, R]{g.lazy.Chain("FlatMap", nil, groupFlatMapOp[K, V, R]{f}, driver.SameKeys|driver.Piecewise)}
}

type groupFlatMapOp[K, V, R any] struct{ f func(K, iter.Seq[V], func(R)) }

func (m groupFlatMapOp[K, V, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, R])) {
	side := newSide[K, V](t, n, 0)
	var key K
	guard := t.Guard(n)
	emitValue := valueEmitter(guard, &key, emit)
	exec.Each(t, n.Deps[0], part, func(g *op.Group) {
		key = side.key(g)
		m.f(key, side.values(g), emitValue)
		guard.Check()
	})
}

// CoGroup returns f of each key of either dataset and its values in each, as for [Groups].
func (p Pairs[K, V]) CoGroup[W, R any](other Pairs[K, W], f func(K, iter.Seq[V], iter.Seq[W]) R) Pairs[K, R] {
	codecs := []driver.Codec{pairCodec[K, V](), pairCodec[K, W]()}
	return Pairs[K, R]{p.lazy.Group("CoGroup", op.CoGroup{}, coGroupOp[K, V, W, R]{f}, codecs, other.lazy)}
}

type coGroupOp[K, V, W, R any] struct {
	f func(K, iter.Seq[V], iter.Seq[W]) R
}

func (c coGroupOp[K, V, W, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, R])) {
	left, right := newSide[K, V](t, n, 0), newSide[K, W](t, n, 1)
	exec.Each(t, n.Deps[0], part, func(g *op.Group) {
		key := left.key(g)
		emit(Pair[K, R]{key, c.f(key, left.values(g), right.values(g))})
	})
}

// A side decodes what groups have from one input.
type side[K, V any] struct {
	task  *exec.Task
	node  *plan.Node
	index int
	keys  *keyCoder[K]
	coder *codec.Coder[V]
}

func newSide[K, V any](t *exec.Task, n *plan.Node, index int) *side[K, V] {
	return &side[K, V]{t, n, index, newKeyCoder[K](), codec.New[V]()}
}

func (s *side[K, V]) key(g *op.Group) (key K) {
	if !s.keys.noted {
		return s.keys.coder.DecodeKey(g.Key)
	}
	g.First(func(r record.Record) { key = s.keys.key(r) })
	return key
}

func (s *side[K, V]) decode(value []byte) V { return s.coder.Decode(s.keys.value(value)) }

var errStaleGroup = errors.New("a key's values were read after its function had returned: keep them with slices.Collect")

func (s *side[K, V]) values(g *op.Group) iter.Seq[V] {
	serial := g.Serial
	return func(yield func(V) bool) {
		scanner := g.Sides[s.index].Scan()
		defer scanner.Close()
		for {
			if g.Serial != serial {
				s.task.FailIn(s.node, errStaleGroup)
			}
			if r, ok := scanner.Next(); !ok || !yield(s.decode(r.Value)) {
				return
			}
		}
	}
}
