package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/graph"
)

func roads() (context.Context, *brasa.Engine, *graph.Graph[string, float64]) {
	ctx := context.Background()
	e, err := brasa.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	return ctx, e, graph.New(e, e.Slice([]graph.Edge[string, float64]{
		{Source: "a", Target: "b", Value: 7},
		{Source: "a", Target: "c", Value: 2},
		{Source: "c", Target: "b", Value: 1},
		{Source: "e", Target: "d", Value: 4},
	}, 2))
}

func ExampleShortestPaths() {
	ctx, e, g := roads()
	defer e.Close()
	distances, _ := graph.ShortestPaths(ctx, g, "a")
	fmt.Println(distances.CollectMap(ctx))
	// Output: map[a:0 b:3 c:2 d:+Inf e:+Inf] <nil>
}

func ExampleBFS() {
	ctx, e, g := roads()
	defer e.Close()
	depths, _ := graph.BFS(ctx, g.Undirected(), "b")
	fmt.Println(depths.Filter(func(_ string, depth int64) bool { return depth != graph.Unreachable }).CollectMap(ctx))
	// Output: map[a:1 b:0 c:1] <nil>
}

func ExampleConnectedComponents() {
	ctx, e, g := roads()
	defer e.Close()
	labels, _ := graph.ConnectedComponents(ctx, g)
	fmt.Println(labels.CollectMap(ctx))
	// Output: map[a:a b:a c:a d:d e:d] <nil>
}

func ExamplePageRank() {
	ctx, e, g := roads()
	defer e.Close()
	ranks, _ := graph.PageRank(ctx, g, 20, 0.85)
	best, _ := ranks.Top(ctx, 1, func(_ string, rank float64) float64 { return rank })
	fmt.Printf("%s %.2f\n", best[0].Key, best[0].Value)
	// Output: b 0.33
}

// Each vertex learns the longest edge that leads to it.
func ExamplePregel() {
	ctx, e, g := roads()
	defer e.Close()
	longest, _ := graph.Pregel(ctx, g, graph.Program[string, float64, float64, float64, struct{}]{
		Compute: func(v *graph.Vertex[string, float64, float64, struct{}], lengths []float64) {
			if v.Superstep() == 0 {
				v.Send(0)
			} else {
				v.Value = lengths[0]
			}
			v.Halt()
		},
		Along:   func(_, length float64) (float64, bool) { return length, true },
		Combine: func(a, b float64) float64 { return max(a, b) },
	})
	fmt.Println(longest.CollectMap(ctx))
	// Output: map[a:0 b:7 c:2 d:4 e:0] <nil>
}
