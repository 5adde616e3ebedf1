package graph

import (
	"context"
	"errors"
	"iter"
	"math"

	"github.com/brasa-engine/brasa"
)

// A Program is a computation in supersteps, on a graph with ids K and edge values E. Each vertex has a
// value V, sends messages M along its edges, and may add to a total A. Unused types are struct{}.
//
// Only Compute is required. All functions but Until run in tasks, under the rules of an operator's.
type Program[K comparable, V, E, M, A any] struct {
	// Values has the first values of some or all vertices. An id that is no vertex, or that
	// repeats, is an error.
	Values brasa.Pairs[K, V]
	// Start returns the first value of each other vertex. Without it, that is zero.
	Start func(id K) V

	// Compute is called for every vertex in superstep 0. After that it is called for those that
	// have not halted or that have messages, which were sent in the superstep before. What it is
	// given is valid until it returns, and may be changed or kept in the vertex's value.
	Compute func(v *Vertex[K, V, M, A], messages []M)
	// Along returns what a message becomes on an edge, or false if it does not take that edge.
	// Without it, a message arrives as it was sent.
	Along func(message M, edge E) (M, bool)
	// Combine makes one message of two for the same vertex, so that Compute gets at most one.
	// Without it, all messages to a partition are held in memory. Messages come in no useful order.
	Combine func(M, M) M

	// Merge makes one total of two, in no useful order. [Vertex.Aggregate] needs it.
	Merge func(A, A) A
	// Until is called in the driver after each superstep, with its number and its total. True ends
	// the program, which otherwise ends when all vertices have halted and no message is on its way.
	Until func(superstep int, total A) bool
}

// A Vertex is what Compute works on.
type Vertex[K comparable, V, M, A any] struct {
	ID K
	// Value is kept from one superstep to the next.
	Value V
	// Degree is the number of edges that leave the vertex.
	Degree int

	step   *moment[A]
	page   *state[V, M, A]
	halted bool

	merge        func(A, A) A
	cloneMessage func(M) M
	cloneTotal   func(A) A
}

// A moment is what all vertices know in a superstep.
type moment[A any] struct {
	superstep int
	vertices  int64
	total     A
}

// Superstep counts from 0.
func (v *Vertex[K, V, M, A]) Superstep() int { return v.step.superstep }

// Vertices is the number of vertices in the graph.
func (v *Vertex[K, V, M, A]) Vertices() int64 { return v.step.vertices }

// Send sends a copy of m along every edge that leaves the vertex.
func (v *Vertex[K, V, M, A]) Send(m M) {
	if v.Degree > 0 {
		v.page.outbox = append(v.page.outbox, owned(v.cloneMessage, m))
		v.page.tally.messages += int64(v.Degree)
	}
}

// Halt is the vertex's vote to halt. It is not computed again until a message wakes it.
func (v *Vertex[K, V, M, A]) Halt() { v.halted = true }

// Aggregate adds a copy of a to this superstep's total.
func (v *Vertex[K, V, M, A]) Aggregate(a A) {
	if v.merge == nil {
		panic(errors.New("graph: Aggregate needs a Program with Merge"))
	}
	v.page.tally.aggregate(owned(v.cloneTotal, a), v.merge)
}

// Total is what the superstep before aggregated, or zero if that was nothing. All vertices share
// it, so it must not be changed.
func (v *Vertex[K, V, M, A]) Total() A { return v.step.total }

func owned[T any](clone func(T) T, v T) T {
	if clone != nil {
		return clone(v)
	}
	return v
}

// Pregel runs a program, and returns the last value of each vertex.
func Pregel[K comparable, V, E, M, A any](ctx context.Context, g *Graph[K, E], p Program[K, V, E, M, A]) (none brasa.Pairs[K, V], err error) {
	if p.Compute == nil {
		return none, errors.New("graph: the Program has no Compute")
	}
	l, err := g.laidOut(ctx)
	if err != nil {
		return none, err
	}
	if p.Values == none {
		p.Values = brasa.AsPairs(g.engine.Slice[brasa.Pair[K, V]](nil, 1))
	}
	r := &run[K, V, E, M, A]{Program: p, layout: l, engine: g.engine, moment: moment[A]{vertices: l.Vertices}}
	first := brasa.AsDataset(p.Values.PartitionByHash(l.partitions)).ZipIndexed(l.pages,
		brasa.With(starter[K, V, E, M, A]{p.Start}, func(s starter[K, V, E, M, A]) zipFunc[brasa.Pair[K, V], page[K, E], state[V, M, A]] { return s.start }))
	last, err := first.Iterate(ctx, math.MaxInt, r.advance)
	if r.base.Unpersist(); err != nil {
		return none, err
	}
	// The order of pages follows the machine, and that of ReduceByKey does not.
	return brasa.AsPairs(last.ZipIndexed(l.pages, pairs[K, V, E, M, A])).ShufflePartitions(l.width).ReduceByKey(former[V]), nil
}

func former[V any](a, _ V) V { return a }

type zipFunc[T, S, U any] = func(*brasa.Task, iter.Seq[[]T], *brasa.Indexed[S], func(U)) error

// A run is the driver's side of a program.
type run[K comparable, V, E, M, A any] struct {
	Program[K, V, E, M, A]
	*layout[K, E]
	engine *brasa.Engine

	moment[A]          // of the next superstep
	last      tally[A] // of the state that it starts from
	surveyed  bool     // last is up to date
	done      bool
	base      brasa.Dataset[state[V, M, A]]
}

// advance takes a state with all pages to a later one. A dataset cannot change, so a superstep that
// wrote all pages would cost as much for one active vertex as for all. While few are active, the state is
// therefore only the pages that differ from a base, until carrying those has cost as much as a new base.
func (r *run[K, V, E, M, A]) advance(ctx context.Context, _ int, all brasa.Dataset[state[V, M, A]]) (brasa.Dataset[state[V, M, A]], error) {
	r.base.Unpersist()
	if err := r.survey(ctx, all); err != nil {
		return all, err
	}
	if r.last.messages+r.last.busy > r.Pages/4 {
		return r.step(all, false), nil
	}
	r.base = all.CacheIndexed()
	carried := int64(0)
	changed, err := r.base.MapBlocks(busy[V, M, A]).Iterate(ctx, math.MaxInt,
		func(ctx context.Context, round int, changed brasa.Dataset[state[V, M, A]]) (brasa.Dataset[state[V, M, A]], error) {
			if err := r.survey(ctx, changed); err != nil {
				return changed, err
			}
			if round > 0 {
				if carried += r.last.pages; carried > 8*r.Pages || r.last.messages+r.last.pages > r.Pages {
					return changed, brasa.SkipRest
				}
			}
			return r.step(changed, true), nil
		})
	return r.base.ZipIndexed(changed, overlay[V, M, A]), err
}

// survey learns what the last superstep did, and returns SkipRest if the program has ended.
func (r *run[K, V, E, M, A]) survey(ctx context.Context, pages brasa.Dataset[state[V, M, A]]) error {
	if !r.surveyed {
		tallies, err := pages.MapBlocks(brasa.With(summer[V, M, A]{r.Merge},
			func(s summer[V, M, A]) blockFunc[state[V, M, A], state[V, M, A]] { return s.sum })).Collect(ctx)
		if err != nil {
			return err
		}
		r.last, r.surveyed = tally[A]{}, true
		for _, t := range tallies {
			r.last.add(t.tally, r.Merge)
		}
		r.total = r.last.total
		r.done = r.superstep > 0 && r.Until != nil && r.Until(r.superstep-1, owned(brasa.Cloner[A](), r.total)) || r.last.busy == 0
	}
	if r.done {
		return brasa.SkipRest
	}
	return nil
}

// step describes the next superstep. If pages is partial, the others are the base's.
func (r *run[K, V, E, M, A]) step(pages brasa.Dataset[state[V, M, A]], partial bool) brasa.Dataset[state[V, M, A]] {
	packets := r.engine.Slice[state[V, M, A]](nil, r.partitions)
	if r.last.messages > 0 {
		packets = pages.ZipIndexed(r.pages, post[K, V, E, M, A]).RepartitionBy(r.partitions, packetAddress[V, M, A])
	}
	inboxes := packets.ZipIndexed(r.pages, brasa.With(carrier[K, V, E, M, A]{r.Along, r.Combine},
		func(c carrier[K, V, E, M, A]) zipFunc[state[V, M, A], page[K, E], state[V, M, A]] { return c.deliver }))
	work := pages.ZipIndexed(inboxes, meet[V, M, A])
	if partial {
		work = work.ZipIndexed(r.base, wake[V, M, A])
	}
	c := computer[K, V, E, M, A]{r.Compute, r.Merge, r.moment}
	r.superstep, r.surveyed = r.superstep+1, false
	return work.ZipIndexed(r.pages, brasa.With(c,
		func(c computer[K, V, E, M, A]) zipFunc[state[V, M, A], page[K, E], state[V, M, A]] { return c.run }))
}
