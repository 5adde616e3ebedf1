package graph

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/brasa-engine/brasa"
)

// Unreachable is the depth that [BFS] gives a vertex that no path leads to.
const Unreachable = math.MaxInt64

type nothing = struct{}

// PageRank returns the rank of each vertex after a number of iterations. damping is usually 0.85.
// Ranks start equal and sum to 1: a vertex that no edge leaves spreads its rank over all vertices.
func PageRank[K comparable, E any](ctx context.Context, g *Graph[K, E], iterations int, damping float64) (brasa.Pairs[K, float64], error) {
	if iterations < 0 || !(damping >= 0 && damping <= 1) {
		return brasa.Pairs[K, float64]{}, fmt.Errorf("graph: PageRank with %d iterations and damping %v: "+
			"the iterations must not be negative, and the damping must be from 0 to 1", iterations, damping)
	}
	return Pregel(ctx, g, Program[K, float64, E, float64, float64]{
		Compute: brasa.With(ranking{iterations, damping}, rank[K]), Combine: add, Merge: add,
	})
}

type ranking struct {
	iterations int
	damping    float64
}

func rank[K comparable](r ranking) func(*Vertex[K, float64, float64, float64], []float64) {
	return func(v *Vertex[K, float64, float64, float64], shares []float64) {
		v.Value = 1 / float64(v.Vertices())
		if v.Superstep() > 0 {
			v.Value *= 1 - r.damping + r.damping*v.Total()
		}
		for _, share := range shares {
			v.Value += r.damping * share
		}
		switch {
		case v.Superstep() == r.iterations:
			v.Halt()
		case v.Degree == 0:
			v.Aggregate(v.Value)
		default:
			v.Send(v.Value / float64(v.Degree))
		}
	}
}

func add(a, b float64) float64 { return a + b }

// ConnectedComponents labels each vertex with the smallest one that it is connected to, by edges
// in either direction. It takes as many supersteps as the farthest vertex is from its label.
func ConnectedComponents[K cmp.Ordered, E any](ctx context.Context, g *Graph[K, E]) (brasa.Pairs[K, K], error) {
	return ConnectedComponentsFunc(ctx, g, cmp.Compare[K])
}

// ConnectedComponentsFunc is [ConnectedComponents] for ids of any type, in the order of compare, which
// must return 0 only for equal ones.
func ConnectedComponentsFunc[K comparable, E any](ctx context.Context, g *Graph[K, E], compare func(a, b K) int) (brasa.Pairs[K, K], error) {
	return Pregel(ctx, g.Undirected(), Program[K, K, E, K, nothing]{
		Compute: brasa.With(compare, label[K]), Combine: brasa.With(compare, lesser[K]),
	})
}

func label[K comparable](compare func(a, b K) int) func(*Vertex[K, K, K, nothing], []K) {
	return func(v *Vertex[K, K, K, nothing], labels []K) {
		if v.Superstep() == 0 {
			v.Value = v.ID
			v.Send(v.ID)
		} else if compare(labels[0], v.Value) < 0 {
			v.Value = labels[0]
			v.Send(v.Value)
		}
		v.Halt()
	}
}

func lesser[K any](compare func(a, b K) int) func(a, b K) K {
	return func(a, b K) K {
		if compare(b, a) < 0 {
			return b
		}
		return a
	}
}

// BFS returns the least number of edges from source to each vertex, or [Unreachable]. It is an error
// if source is no vertex.
func BFS[K comparable, E any](ctx context.Context, g *Graph[K, E], source K) (brasa.Pairs[K, int64], error) {
	return distances(ctx, g, source, int64(Unreachable), hop[E])
}

func hop[E any](depth int64, _ E) (int64, bool) { return depth + 1, true }

// ShortestPaths returns the least sum of edge values from source to each vertex, or +Inf. It is an error
// if source is no vertex, or if a value is negative or NaN.
func ShortestPaths[K comparable](ctx context.Context, g *Graph[K, float64], source K) (none brasa.Pairs[K, float64], err error) {
	l, err := g.laidOut(ctx)
	if err != nil {
		return none, err
	}
	if bad, err := l.pages.MapBlocks(badLengths[K]).Count(ctx); err != nil {
		return none, err
	} else if bad > 0 {
		// The input is read again, so that the error has its file and line.
		return none, cmp.Or(g.edges.ForEach(ctx, checkLength[K]), fmt.Errorf("graph: %d lengths are negative or NaN", bad))
	}
	return distances(ctx, g, source, math.Inf(1), lengthen)
}

func lengthen(distance, length float64) (float64, bool) { return distance + length, true }

func badLengths[K any](_ *brasa.Task, pages iter.Seq[[]page[K, float64]], emit func(int64)) error {
	for p := range each(pages) {
		for _, length := range p.values {
			if !(length >= 0) {
				emit(1)
			}
		}
	}
	return nil
}

func checkLength[K comparable](edge Edge[K, float64]) error {
	if edge.Value >= 0 {
		return nil
	}
	return fmt.Errorf("the edge from %v to %v has the length %v: shortest paths need lengths of 0 or more", edge.Source, edge.Target, edge.Value)
}

func distances[K comparable, E any, D int64 | float64](ctx context.Context, g *Graph[K, E], source K, far D, along func(D, E) (D, bool)) (brasa.Pairs[K, D], error) {
	return Pregel(ctx, g, Program[K, D, E, D, nothing]{
		Values:  brasa.AsPairs(g.engine.Slice([]brasa.Pair[K, D]{{Key: source}}, 1)),
		Start:   brasa.With(far, constant[K, D]),
		Compute: relax[K, D], Along: along, Combine: least[D],
	})
}

func constant[K, V any](value V) func(K) V { return func(K) V { return value } }

func least[D int64 | float64](a, b D) D { return min(a, b) }

func relax[K comparable, D int64 | float64](v *Vertex[K, D, D, nothing], offers []D) {
	if len(offers) == 0 && v.Value == 0 {
		v.Send(0) // from the source, in superstep 0
	} else if len(offers) > 0 && offers[0] < v.Value {
		v.Value = offers[0]
		v.Send(v.Value)
	}
	v.Halt()
}
