// Pagerank ranks the vertices of a graph whose lines are "source target". It prints the number of
// vertices, the highest rank, and a checksum of the ranks, which are scaled to a mean of 1.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/graph"
)

const rounds = 10

type edge = graph.Edge[int64, struct{}]

type summary struct{ vertices, highest, checksum float64 }

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: pagerank INPUT")
	}
	edges := e.CSVWith[[2]int64](brasa.CSVOptions{Separator: ' ', NoHeader: true}, os.Args[1]).
		Map(func(ends [2]int64) edge { return edge{Source: ends[0], Target: ends[1]} })
	ranks, err := graph.PageRank(ctx, graph.New(e, edges), rounds, 0.85)
	if err != nil {
		return err
	}
	total, err := ranks.
		Map(func(vertex int64, rank float64) summary { return summary{1, rank, rank * float64(vertex%1000)} }).
		Reduce(ctx, func(a, b summary) summary {
			return summary{a.vertices + b.vertices, max(a.highest, b.highest), a.checksum + b.checksum}
		})
	if err != nil {
		return err
	}
	fmt.Println(int64(total.vertices), total.highest*total.vertices, total.checksum*total.vertices)
	return nil
}
