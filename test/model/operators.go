package model

import (
	"context"
	"iter"

	"github.com/brasa-engine/brasa"
)

// A graph is one copy of a pipeline's datasets.
type graph[K comparable, V any] struct {
	engine   *brasa.Engine
	datasets []brasa.Pairs[K, V]
	// partitioners are shared, so that joins meet inputs that are placed alike.
	partitioners map[int]brasa.Partitioner[K]
}

func build[K comparable, V any](e *brasa.Engine, operators []Step) *graph[K, V] {
	g := &graph[K, V]{engine: e, partitioners: map[int]brasa.Partitioner[K]{}}
	for _, s := range operators {
		g.datasets = append(g.datasets, g.apply(s))
	}
	return g
}

// A source has uneven partitions.
type source[K comparable, V any] struct{ step Step }

func (s source[K, V]) Partitions(context.Context) (int, error) {
	return s.step.N * bit(s.step.Rows > 0), nil
}

func (s source[K, V]) Read(t *brasa.Task, emit func(brasa.Pair[K, V])) error {
	start := func(part int) int { return s.step.Rows * part * part / (s.step.N * s.step.N) }
	emitRow := reusing(emit)
	for i := start(t.Partition()); i < start(t.Partition()+1); i++ {
		emitRow(s.step.row(i))
	}
	return nil
}

func (g *graph[K, V]) apply(s Step) brasa.Pairs[K, V] {
	type pair = brasa.Pair[K, V]
	switch s.Op {
	case "Slice":
		rows, _ := evaluate(s, nil, nil)
		return brasa.AsPairs(g.engine.Slice(mapped(rows, pairOf[K, V]), s.N))
	case "Range":
		return brasa.AsPairs(g.engine.Range(s.Rows, s.N).Map(func(i int) pair { return pairOf[K, V](s.row(i)) }))
	case "Read":
		return brasa.AsPairs(g.engine.Read[pair](source[K, V]{s}))
	case "PartitionBy":
		if _, ok := g.partitioners[s.N]; !ok {
			g.partitioners[s.N] = brasa.NewPartitioner(s.N, func(k K) int { return rankOf(k) % s.N })
		}
		return g.datasets[s.A].PartitionBy(g.partitioners[s.N])
	}
	a, b := g.datasets[s.A], g.datasets[s.B]
	if d := onRows(s, brasa.AsDataset(a), brasa.AsDataset(b)); d != (brasa.Dataset[pair]{}) {
		return brasa.AsPairs(d)
	}
	if p := onPairs(s, a, b); p != (brasa.Pairs[K, V]{}) {
		return p
	}
	return onKeys(s, a, b)
}

// onRows applies an operator of Dataset, or returns the zero value.
func onRows[K comparable, V any](s Step, a, b brasa.Dataset[brasa.Pair[K, V]]) (none brasa.Dataset[brasa.Pair[K, V]]) {
	type pair = brasa.Pair[K, V]
	change := func(p pair) pair { return pairOf[K, V](s.change(consumePair(p))) }
	keep := func(p pair) bool { return s.keep(readPair(p)) }
	score := func(p pair) int { return s.score(readPair(p)) }
	merge := func(p, q pair) pair { return pairOf[K, V](s.merge(consumePair(p), consumePair(q))) }
	switch s.Op {
	case "Map":
		return a.Map(change)
	case "TryMap":
		return a.TryMap(func(p pair) (pair, error) { return change(p), nil })
	case "Filter":
		return a.Filter(keep)
	case "FlatMap":
		return a.FlatMap(func(p pair, emit func(pair)) { expand(s, p, emit) })
	case "MapPartitions":
		return a.MapPartitions(func(t *brasa.Task, items iter.Seq[pair], emit func(pair)) error {
			s.scan(t.Partition(), consumed(items), reusing(emit))
			return nil
		})
	case "Union":
		return a.Union(b)
	case "Distinct":
		return a.Distinct()
	case "Intersect":
		return a.Intersect(b)
	case "Subtract":
		return a.Subtract(b.Filter(keep))
	case "Cartesian":
		// Partitions multiply, so a few such steps would make thousands.
		return a.Coalesce(4).Cartesian(b.Coalesce(3), merge)
	case "Zip":
		return a.Zip(a.Map(change), merge)
	case "WithIndex":
		return a.WithIndex(func(i int64, p pair) pair { return pairOf[K, V](s.index(i, consumePair(p))) })
	case "Sample":
		return a.Sample(float64(s.N)/9, uint64(s.Salt))
	case "SampleWithReplacement":
		return a.SampleWithReplacement(float64(s.N)/6, uint64(s.Salt))
	case "RandomSplit":
		splits := a.RandomSplit(uint64(s.Salt), 1, float64(s.N-1), 2)
		return splits[2].Union(splits[:2]...)
	case "Repartition":
		return a.Repartition(s.N)
	case "Coalesce":
		return a.Coalesce(s.N)
	case "ShufflePartitions":
		return a.ShufflePartitions(s.N)
	case "SortBy":
		return a.SortBy(score)
	case "SortByDesc":
		return a.SortByDesc(score)
	case "SortFunc":
		return a.SortFunc(compareScores[K, V](s))
	case "Cache":
		return a.Cache()
	case "CacheIn":
		return a.CacheIn(brasa.Storage(s.Salt % 3))
	}
	return none
}

func expand[K comparable, V any](s Step, p brasa.Pair[K, V], emit func(brasa.Pair[K, V])) {
	emitRow := reusing(emit)
	for _, r := range s.expand(consumePair(p)) {
		emitRow(r)
	}
}

func consumed[K comparable, V any](items iter.Seq[brasa.Pair[K, V]]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for p := range items {
			if !yield(consumePair(p)) {
				return
			}
		}
	}
}

// onPairs applies an operator that takes or gives Pairs, or returns the zero value.
func onPairs[K comparable, V any](s Step, a, b brasa.Pairs[K, V]) (none brasa.Pairs[K, V]) {
	type pair = brasa.Pair[K, V]
	change := func(k K, v V) (K, V) {
		p := pairOf[K, V](s.change(Row{rankOf(k), consume(v)}))
		return p.Key, p.Value
	}
	expandPairs := func(k K, v V, emit func(K, V)) {
		expand(s, pair{Key: k, Value: v}, func(p pair) { emit(p.Key, p.Value) })
	}
	rekey := func(v V) K { return keyOf[K](s.key(read(v)), read(v)) }
	switch s.Op {
	case "MapPairs":
		return brasa.AsDataset(a).MapPairs(func(p pair) (K, V) { return change(p.Key, p.Value) })
	case "FlatMapPairs":
		return brasa.AsDataset(a).FlatMapPairs(func(p pair, emit func(K, V)) { expandPairs(p.Key, p.Value, emit) })
	case "KeyBy":
		return a.Values().KeyBy(rekey)
	case "Values":
		return a.Values().MapPairs(func(v V) (K, V) { return rekey(v), v })
	case "Keys":
		return a.Keys().MapPairs(func(k K) (K, V) { return k, valueOf[V](1) })
	case "Pairs.Map":
		return brasa.AsPairs(a.Map(func(k K, v V) (p pair) { p.Key, p.Value = change(k, v); return p }))
	case "Pairs.Filter":
		return a.Filter(func(k K, v V) bool { return s.keep(Row{rankOf(k), read(v)}) })
	case "Pairs.FlatMap":
		return brasa.AsPairs(a.FlatMap(func(k K, v V, emit func(pair)) { expand(s, pair{Key: k, Value: v}, emit) }))
	case "Pairs.MapPairs":
		return a.MapPairs(change)
	case "Pairs.FlatMapPairs":
		return a.FlatMapPairs(expandPairs)
	case "MapValues":
		return a.MapValues(func(v V) V { store(&v, mix(read(v), s.Salt)); return v })
	case "FlatMapValues":
		return a.FlatMapValues(func(v V, emit func(V)) {
			for _, n := range s.spread(read(v)) {
				store(&v, n)
				emit(v)
			}
		})
	case "Pairs.Union":
		return a.Union(b)
	case "Pairs.Coalesce":
		return a.Coalesce(s.N)
	case "Pairs.ShufflePartitions":
		return a.ShufflePartitions(s.N)
	case "Pairs.Cache":
		return a.Cache()
	case "Pairs.CacheIn":
		return a.CacheIn(brasa.Storage(s.Salt % 3))
	}
	return none
}

// onKeys applies an operator that compares keys.
func onKeys[K comparable, V any](s Step, a, b brasa.Pairs[K, V]) brasa.Pairs[K, V] {
	add := func(total *V, v V) { store(total, combine(read(*total), consume(v))) }
	full := func(k K, v, w V, hasV, hasW bool) V {
		return valueOf[V](joined(rankOf(k), consume(v), consume(w), hasV, hasW))
	}
	switch s.Op {
	case "PartitionByHash":
		return a.PartitionByHash(s.N)
	case "PartitionByRange":
		return a.PartitionByRange(s.N)
	case "KeyRange":
		low, high := s.bounds()
		return a.KeyRange(keyOf[K](low, s.Salt), keyOf[K](high, s.Salt))
	case "SortByKey":
		return a.SortByKey()
	case "SortByKeyDesc":
		return a.SortByKeyDesc()
	case "SortWithinPartitions":
		return a.SortWithinPartitions()
	case "ReduceByKey":
		return a.ReduceByKey(func(v, w V) V { add(&v, w); return v })
	case "AggregateByKey":
		shared := valueOf[V](0)
		return a.AggregateByKey(func() V { return shared }, add, add)
	case "Groups.Map":
		return a.GroupByKey().Map(func(k K, values iter.Seq[V]) V {
			return valueOf[V](summary(rankOf(k), consumeAll(values), consumeAll(values)))
		})
	case "Groups.FlatMap":
		return a.GroupByKey().FlatMap(func(k K, values iter.Seq[V], emit func(V)) {
			var out V
			i := 0
			for v := range values {
				if i == s.limit() {
					return
				}
				store(&out, mix(rankOf(k), i, consume(v)))
				emit(out)
				i++
			}
		})
	case "CoGroup":
		return a.CoGroup(b, func(k K, left, right iter.Seq[V]) V {
			second := consumeAll(right)
			return valueOf[V](summary(rankOf(k), consumeAll(left), second))
		})
	case "Join":
		return a.Join(b, func(k K, v, w V) V { return full(k, v, w, true, true) })
	case "LeftJoin":
		return a.LeftJoin(b, func(k K, v, w V, found bool) V { return full(k, v, w, true, found) })
	case "RightJoin":
		return a.RightJoin(b, func(k K, v, w V, found bool) V { return full(k, v, w, found, true) })
	case "FullJoin":
		return a.FullJoin(b, full)
	}
	panic("no operator " + s.Op)
}
