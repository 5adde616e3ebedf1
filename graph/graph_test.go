package graph_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/graph"
)

type (
	edge    = graph.Edge[int64, float64]
	nothing = struct{}
)

func open(t testing.TB, options ...brasa.Option) (context.Context, *brasa.Engine) {
	t.Helper()
	defaults := []brasa.Option{brasa.Memory(256 << 20), brasa.Slots(2), brasa.TempDir(t.TempDir())}
	e, err := brasa.Open(t.Context(), append(defaults, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return t.Context(), e
}

// values returns a result as a map.
func values[K comparable, V any](result brasa.Pairs[K, V], err error) map[K]V {
	if err != nil {
		panic(err)
	}
	all, err := result.CollectMap(context.Background())
	if err != nil {
		panic(err)
	}
	return all
}

func same[K, V comparable](t *testing.T, what string, got, want map[K]V) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(len(got), got), fmt.Sprint(len(want), want))
	}
}

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func failure[T any](_ T, err error) error { return err }

// randomEdges has hubs, loops, repeats, vertices that no edge leaves, and sparse ids.
func randomEdges(seed uint64, vertices, edges int) (all []edge) {
	rng := rand.New(rand.NewPCG(seed, 0))
	id := func() int64 { return int64(float64(vertices)*math.Pow(rng.Float64(), 3)) * -0x61c8864680b583eb }
	for range edges {
		all = append(all, edge{Source: id(), Target: id(), Value: float64(rng.IntN(8))})
	}
	return all
}

func bothWays(edges []edge) []edge {
	for _, e := range edges {
		edges = append(slices.Grow(edges, 1), edge{Source: e.Target, Target: e.Source, Value: e.Value})
	}
	return edges
}

// relaxed gives each vertex its first value, and lowers values along edges until none changes.
func relaxed[V cmp.Ordered](edges []edge, first func(int64) V, along func(V, edge) V) map[int64]V {
	all := map[int64]V{}
	for _, e := range edges {
		all[e.Source], all[e.Target] = first(e.Source), first(e.Target)
	}
	for changed := true; changed; {
		changed = false
		for _, e := range edges {
			if v := along(all[e.Source], e); v < all[e.Target] {
				all[e.Target], changed = v, true
			}
		}
	}
	return all
}

func ranked(edges []edge, iterations int) map[int64]float64 {
	degrees, ranks := map[int64]float64{}, map[int64]float64{}
	for _, e := range edges {
		degrees[e.Source]++
		degrees[e.Target] += 0
	}
	n := float64(len(degrees))
	for id := range degrees {
		ranks[id] = 1 / n
	}
	for range iterations {
		got, dangling := map[int64]float64{}, 0.0
		for _, e := range edges {
			got[e.Target] += ranks[e.Source] / degrees[e.Source]
		}
		for id, degree := range degrees {
			if degree == 0 {
				dangling += ranks[id]
			}
		}
		for id := range degrees {
			ranks[id] = 0.15/n + 0.85*(got[id]+dangling/n)
		}
	}
	return ranks
}

func zeroAt[V int64 | float64](source int64, far V) func(int64) V {
	return func(id int64) V {
		if id == source {
			return 0
		}
		return far
	}
}

func TestAlgorithmsMatchAPlainModel(t *testing.T) {
	for seed, c := range []struct {
		vertices, edges, partitions int
		memory                      int64
		undirected                  bool
	}{
		{1, 1, 0, 1 << 28, false},
		{30, 40, 7, 1 << 28, false},
		{3000, 5000, 1, 1 << 28, true},
		{40_000, 30_000, 3, 1 << 28, false},
		{8000, 70_000, 0, 1 << 20, false}, // more than the budget
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			ctx, e := open(t, brasa.Memory(c.memory))
			edges := randomEdges(uint64(seed), c.vertices, c.edges)
			g, source := graph.New(e, e.Slice(edges, 3)), edges[0].Source
			if c.partitions > 0 {
				g = g.WithPartitions(c.partitions)
			}
			if c.undirected {
				g, edges = g.Undirected(), bothWays(edges)
			}
			same(t, "BFS", values(graph.BFS(ctx, g, source)), relaxed(edges, zeroAt[int64](source, graph.Unreachable),
				func(depth int64, _ edge) int64 { return min(depth, graph.Unreachable-1) + 1 }))
			same(t, "paths", values(graph.ShortestPaths(ctx, g, source)), relaxed(edges, zeroAt(source, math.Inf(1)),
				func(distance float64, e edge) float64 { return distance + e.Value }))
			same(t, "components", values(graph.ConnectedComponents(ctx, g)), relaxed(bothWays(edges), func(id int64) int64 { return id },
				func(label int64, _ edge) int64 { return label }))
			for _, iterations := range []int{0, 3} {
				got, want := values(graph.PageRank(ctx, g, iterations, 0.85)), ranked(edges, iterations)
				if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-9 }) {
					t.Errorf("the ranks differ after %d iterations", iterations)
				}
			}
			if spilled := e.Usage().Spilled > 0; spilled != (c.memory == 1<<20) {
				t.Errorf("spilled: %v", spilled)
			}
		})
	}
}

func TestTheOrderOfResultsFollowsFromTheEdges(t *testing.T) {
	var want []brasa.Pair[int64, int64]
	for _, partitions := range []int{1, 5} {
		ctx, e := open(t, brasa.Slots(partitions))
		labels, err := graph.ConnectedComponents(ctx, graph.New(e, e.Slice(randomEdges(1, 500, 500), 2)).WithPartitions(partitions))
		got, err2 := labels.Collect(ctx)
		if err = cmp.Or(err, err2); err != nil || want != nil && !slices.Equal(got, want) {
			t.Errorf("the order differs, %v", err)
		}
		want = got
	}
}

// With the least memory, the hub's edges are sorted in several blocks.
func TestAVertexWithVeryManyEdges(t *testing.T) {
	spokes, memory := 150_000, int64(8<<20)
	if os.Getenv("BRASA_SOAK") != "" {
		spokes, memory = 10_000_000, 128<<20
	}
	ctx, e := open(t, brasa.Memory(memory))
	star := e.Range(spokes, 8).Map(func(i int) edge { return edge{Source: -1, Target: int64(i)} })
	depths, err := graph.BFS(ctx, graph.New(e, star).Undirected(), 5)
	counts := values(depths.MapPairs(func(_, depth int64) (int64, int64) { return depth, 1 }).ReduceByKey(func(a, b int64) int64 { return a + b }), err)
	same(t, "vertices by depth", counts, map[int64]int64{0: 1, 1: 1, 2: int64(spokes - 1)})
}

// pathBeside is a path from -1 to -length, beside a cycle that it does not reach.
func pathBeside(e *brasa.Engine, length, cycle int) *graph.Graph[int64, float64] {
	return graph.New(e, e.Range(cycle+length-1, 4).Map(func(i int) edge {
		if i < cycle {
			return edge{Source: int64(i), Target: int64((i + 1) % cycle)}
		}
		return edge{Source: int64(cycle - i - 1), Target: int64(cycle - i - 2)}
	}))
}

func TestASuperstepSkipsVerticesThatHaveHalted(t *testing.T) {
	const length, cycle = 200, 400_000
	ctx, e := open(t)
	var computed atomic.Int64
	var written []int64
	depths := values(graph.Pregel(ctx, pathBeside(e, length, cycle), graph.Program[int64, int64, float64, int64, nothing]{
		Compute: func(v *graph.Vertex[int64, int64, int64, nothing], depths []int64) {
			if computed.Add(1); v.ID == -1 || len(depths) > 0 {
				v.Value = int64(v.Superstep() + 1)
				v.Send(v.Value)
			}
			v.Halt()
		},
		Until: func(int, nothing) bool { written = append(written, e.Usage().Written); return false },
	}))
	for id, depth := range depths {
		if depth != max(-id, 0) {
			t.Fatalf("vertex %d has depth %d", id, depth)
		}
	}
	if len(depths) != length+cycle || len(written) != length || computed.Load() != cycle+2*length-1 {
		t.Errorf("%d vertices, %d supersteps, %d calls", len(depths), len(written), computed.Load())
	}
	// All values alone are 3.2 MB.
	if each := (written[length-1] - written[1]) / (length - 2); each > 8*cycle/4 {
		t.Errorf("a superstep stored %d bytes", each)
	}
}

// BenchmarkPath times a superstep with one active vertex, in graphs of growing size.
func BenchmarkPath(b *testing.B) {
	const length = 2000
	for _, cycle := range []int{1e4, 1e5, 1e6, 1e7} {
		b.Run(fmt.Sprint(cycle), func(b *testing.B) {
			ctx, e := open(b, brasa.Memory(8<<30))
			g := pathBeside(e, length, cycle)
			if _, _, err := g.Size(ctx); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, err := graph.BFS(ctx, g, -1); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*length), "µs/superstep")
		})
	}
}

func TestIDsAreComparedAsKeysAre(t *testing.T) {
	type id struct {
		kind   uint8
		text   string
		number float64
		target *int
		at     time.Time
	}
	long, noon := strings.Repeat("x", 100_000), time.Unix(1e9, 0).UTC()
	ctx, e := open(t)
	// The first two are one vertex, and so are the next two.
	for i, ids := range [][5]id{
		{{}, {}, {text: long}, {text: long}, {text: long + "y"}},
		{{kind: 1, text: "a"}, {kind: 1, text: "a"}, {kind: 2, text: "a"}, {kind: 2, text: "a"}, {kind: 2, text: "b"}},
		{{number: math.Copysign(0, -1)}, {}, {number: math.NaN()}, {number: math.NaN()}, {number: 1}},
		{{target: new(1)}, {target: new(1)}, {target: new(2)}, {target: new(2)}, {target: new(3)}},
		{{at: noon}, {at: noon}, {at: noon.Add(1)}, {at: noon.Add(1).In(time.FixedZone("east", 3600))}, {at: noon.Add(2)}},
	} {
		edges := []graph.Edge[id, nothing]{{Source: ids[1], Target: ids[2]}, {Source: ids[3], Target: ids[4]}}
		depths, err := graph.BFS(ctx, graph.New(e, e.Slice(edges, 2)).WithPartitions(3), ids[0])
		got, err2 := depths.Values().Collect(ctx)
		if slices.Sort(got); cmp.Or(err, err2) != nil || !slices.Equal(got, []int64{0, 1, 2}) {
			t.Errorf("case %d: got depths %v, %v", i, got, cmp.Or(err, err2))
		}
	}
}

// Every function changes what it is given, and reuses what it has handed over.
func TestFunctionsOwnWhatTheyReceive(t *testing.T) {
	const n = 3000
	for _, combine := range []func(a, b []int) []int{nil, func(a, b []int) []int { return append(a, b...) }} {
		ctx, e := open(t)
		edges := e.Range(2*n, 3).Map(func(i int) graph.Edge[int, []int] {
			return graph.Edge[int, []int]{Source: i / 2, Target: (i/2 + 1 + i%2) % n, Value: []int{10 * (1 + i%2)}}
		})
		var totals []int
		got := values(graph.Pregel(ctx, graph.New(e, edges).WithPartitions(2), graph.Program[int, []int, []int, []int, map[int]int]{
			Values: e.Range(n/2, 2).MapPairs(func(i int) (int, []int) { return i, []int{-i} }),
			Start:  func(id int) []int { return []int{-id} },
			Compute: func(v *graph.Vertex[int, []int, []int, map[int]int], messages [][]int) {
				v.Value = append(v.Value, slices.Concat(messages...)...)
				scratch, count := []int{0}, map[int]int{v.Degree: 1}
				for _, scratch[0] = range []int{100 * v.ID, 100*v.ID + 1, -1} {
					v.Send(scratch)
				}
				v.Aggregate(count)
				v.Aggregate(count)
				v.Value = append(v.Value, v.Total()[2])
			},
			Along: func(m, edge []int) ([]int, bool) {
				takes := m[0] >= 0
				m[0], edge[0] = m[0]+edge[0], 0
				return m, takes
			},
			Combine: combine,
			Merge:   func(a, b map[int]int) map[int]int { a[2] += b[2]; return a },
			Until: func(superstep int, total map[int]int) bool {
				totals, total[2] = append(totals, total[2]), 0
				return superstep == 1
			},
		}))
		for id := range n {
			a, b := 100*((id+n-1)%n)+10, 100*((id+n-2)%n)+20
			if want := []int{-id, 0, a, a + 1, b, b + 1, 2 * n}; !slices.Equal(slices.Sorted(slices.Values(got[id])), slices.Sorted(slices.Values(want))) {
				t.Fatalf("vertex %d: got %v, want %v", id, got[id], want)
			}
		}
		if !slices.Equal(totals, []int{2 * n, 2 * n}) {
			t.Errorf("got totals %v", totals)
		}
	}
}

func TestEmptyGraphsAndLoneVertices(t *testing.T) {
	ctx, e := open(t)
	g := graph.New(e, e.Slice[edge](nil, 0))
	same(t, "no ranks", values(graph.PageRank(ctx, g, 3, 0.85)), nil)
	g = g.WithVertices(e.Slice([]int64{7, 8, 7}, 2))
	same(t, "ranks", values(graph.PageRank(ctx, g, 3, 0.5)), map[int64]float64{7: 0.5, 8: 0.5})

	g = graph.New(e, e.Slice([]edge{{Source: 9, Target: 8}}, 1)).WithVertices(e.Slice([]int64{7, 8}, 1))
	labels, err := graph.ConnectedComponents(ctx, g)
	g.Unpersist()
	same(t, "labels", values(labels, err), map[int64]int64{7: 7, 8: 8, 9: 8})
	if vertices, edges, err := g.Size(ctx); vertices != 3 || edges != 1 || err != nil {
		t.Errorf("got %d vertices, %d edges, %v", vertices, edges, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	ctx, e := open(t)
	type program = graph.Program[int64, float64, float64, float64, float64]
	g := graph.New(e, e.Slice([]edge{{Source: 1, Target: 2, Value: math.NaN()}}, 1))
	says(t, failure(graph.BFS(ctx, g, 3)), "the graph has no vertex 3")
	says(t, failure(graph.ShortestPaths(ctx, g, 1)), "the edge from 1 to 2 has the length NaN")
	says(t, failure(graph.PageRank(ctx, g, -1, 0.85)), "must not be negative")
	says(t, failure(graph.BFS(ctx, g.WithPartitions(0), 1)), "number of partitions")
	says(t, failure(graph.Pregel(ctx, g, program{})), "no Compute")
	counting := program{Compute: func(v *graph.Vertex[int64, float64, float64, float64], _ []float64) { v.Aggregate(1) }}
	says(t, failure(graph.Pregel(ctx, g, counting)), "needs a Program with Merge")
	counting.Values = e.Range(2, 2).MapPairs(func(i int) (int64, float64) { return 1, float64(i) })
	says(t, failure(graph.Pregel(ctx, g, counting)), "vertex 1 has two values")
	_, _, err := graph.New(e, e.Range(1, 1).Map(func(int) graph.Edge[any, int] { return graph.Edge[any, int]{} })).Size(ctx)
	says(t, err, "an interface")

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	endless := program{Compute: func(*graph.Vertex[int64, float64, float64, float64], []float64) {}, Until: func(int, float64) bool { cancel(); return false }}
	if _, err := graph.Pregel(ctx, g, endless); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
