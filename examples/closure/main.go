// Closure prints the transitive closure of a graph whose lines are "source target": each pair of
// vertices that a path leads between, in order.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/graph"
)

type path struct{ from, to int64 }

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: closure INPUT")
	}
	edges := graph.ReadEdges(e, os.Args[1]).Map(func(e graph.Edge[int64, float64]) path { return path{e.Source, e.Target} })
	// The loop reads and indexes this once, since it is made outside.
	successors := edges.MapPairs(func(p path) (int64, int64) { return p.from, p.to })

	paths, err := edges.FixedPoint(ctx, math.MaxInt, func(paths brasa.Dataset[path]) brasa.Dataset[path] {
		longer := paths.MapPairs(func(p path) (int64, int64) { return p.to, p.from }).
			Join(successors, func(_, from, to int64) path { return path{from, to} })
		return paths.Union(longer.Values()).Distinct()
	})
	if err != nil {
		return err
	}

	out := bufio.NewWriter(os.Stdout)
	for p, err := range paths.KeyBy(func(p path) path { return p }).SortByKey().Keys().All(ctx) {
		if err == nil {
			_, err = fmt.Fprintln(out, p.from, p.to)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
