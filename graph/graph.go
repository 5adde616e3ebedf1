// Package graph runs Pregel programs on datasets of edges, and has PageRank, connected components,
// breadth-first search and shortest paths. It uses only the public API of package brasa.
//
//	g := graph.New(e, graph.ReadEdges(e, "roads.txt"))
//	distances, err := graph.ShortestPaths(ctx, g, 1)
//
// A vertex id is any key type, and ids are compared as keys are. They are used once, to lay the
// graph out in cached pages of numbers. Supersteps read only the pages that they need.
//
// What always holds:
//   - A vertex lives in the partition that the hash of its id names, with the edges that lead to it.
//   - A task holds the vertices of one partition. Edges stream, however many one vertex has.
//   - Results come in an order that follows from the edges alone.
package graph

import (
	"context"
	"errors"
	"sync"

	"github.com/brasa-engine/brasa"
)

// An Edge leads from one vertex to another. E is struct{} for edges without a value.
type Edge[K comparable, E any] struct {
	Source, Target K
	Value          E
}

// A Graph is a set of edges, with the vertices at their ends. Edges may repeat, and may be loops.
// The first computation lays it out and caches that for the others. It is safe for concurrent use.
type Graph[K comparable, E any] struct {
	definition[K, E]

	mu     sync.Mutex
	layout *layout[K, E]
	both   *Graph[K, E] // what Undirected returns
}

type definition[K comparable, E any] struct {
	engine     *brasa.Engine
	edges      brasa.Dataset[Edge[K, E]]
	vertices   []brasa.Dataset[K]
	undirected bool
	partitions int
	err        error
}

// New returns the directed graph of a dataset of e's. It does no work.
func New[K comparable, E any](e *brasa.Engine, edges brasa.Dataset[Edge[K, E]]) *Graph[K, E] {
	return &Graph[K, E]{definition: definition[K, E]{engine: e, edges: edges}}
}

// Undirected returns the graph in which each edge also leads back. A loop then counts twice.
func (g *Graph[K, E]) Undirected() *Graph[K, E] {
	if g.undirected {
		return g
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.both == nil {
		g.both = &Graph[K, E]{definition: g.definition}
		g.both.undirected = true
	}
	return g.both
}

// WithVertices returns the graph that also has these vertices, with or without edges.
func (g *Graph[K, E]) WithVertices(ids brasa.Dataset[K]) *Graph[K, E] {
	d := g.definition
	d.vertices = append([]brasa.Dataset[K]{ids}, d.vertices...)
	return &Graph[K, E]{definition: d}
}

// WithPartitions returns the graph laid out in n partitions. The default follows from the number of
// edges, the slots and the memory, and assumes that ids, values and messages are small.
func (g *Graph[K, E]) WithPartitions(n int) *Graph[K, E] {
	d := g.definition
	if d.partitions = n; n < 1 || n > maxPartitions {
		d.err = errors.New("graph: the number of partitions must be from 1 to 16384")
	}
	return &Graph[K, E]{definition: d}
}

// Size counts the vertices and the edges. An undirected edge counts twice.
func (g *Graph[K, E]) Size(ctx context.Context) (vertices, edges int64, err error) {
	l, err := g.laidOut(ctx)
	if err != nil {
		return 0, 0, err
	}
	return l.Vertices, l.Edges, nil
}

// Unpersist frees the layout at once, as the collector does when the program can no longer reach
// the graph or a result of it. The next computation lays it out again.
func (g *Graph[K, E]) Unpersist() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.layout != nil {
		g.layout.pages.Unpersist()
	}
	if g.layout = nil; g.both != nil {
		g.both.Unpersist()
	}
}

// laidOut holds no lock while it works, so that each caller obeys its own context.
func (g *Graph[K, E]) laidOut(ctx context.Context) (l *layout[K, E], err error) {
	g.mu.Lock()
	l = g.layout
	g.mu.Unlock()
	if l != nil || g.err != nil {
		return l, g.err
	}
	if l, err = g.layOut(ctx); err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.layout == nil {
		g.layout = l
	}
	return g.layout, nil
}
