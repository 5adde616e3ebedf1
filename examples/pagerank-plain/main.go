// Pagerank-plain is the pagerank example written with joins, and no library.
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/brasa-engine/brasa"
)

const rounds = 10

type edge struct{ Source, Target int32 }

// A share is what a vertex sends to each of its targets.
type share struct {
	targets []int32
	amount  float64
}

type summary struct {
	vertices          int
	highest, checksum float64
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: pagerank-plain INPUT")
	}
	links := e.CSVWith[edge](brasa.CSVOptions{Separator: ' ', NoHeader: true}, os.Args[1]).
		MapPairs(func(e edge) (int32, int32) { return e.Source, e.Target }).
		GroupByKey().
		Map(func(_ int32, targets iter.Seq[int32]) []int32 { return slices.Collect(targets) }).
		Cache()

	// Links and ranks are partitioned alike, so a round shuffles only the shares.
	ranks := links.MapValues(func([]int32) float64 { return 1 })
	for range rounds {
		ranks = links.
			Join(ranks, func(_ int32, targets []int32, rank float64) share {
				return share{targets, rank / float64(len(targets))}
			}).
			FlatMapPairs(func(_ int32, s share, emit func(int32, float64)) {
				for _, target := range s.targets {
					emit(target, s.amount)
				}
			}).
			ReduceByKey(func(a, b float64) float64 { return a + b }).
			MapValues(func(received float64) float64 { return 0.15 + 0.85*received })
	}

	total, err := ranks.
		Map(func(vertex int32, rank float64) summary { return summary{1, rank, rank * float64(vertex%1000)} }).
		Reduce(ctx, func(a, b summary) summary {
			return summary{a.vertices + b.vertices, max(a.highest, b.highest), a.checksum + b.checksum}
		})
	if err != nil {
		return err
	}
	fmt.Println(total.vertices, total.highest, total.checksum)
	return nil
}
