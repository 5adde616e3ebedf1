// Graph runs the algorithms of LDBC Graphalytics on files whose lines are "source target [weight]",
// and prints "vertex value" lines in the order of the vertices.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/graph"
)

const usage = `usage: graph pagerank [--iterations N] [--damping D] FILE...
       graph wcc FILE...
       graph bfs --source V FILE...
       graph sssp --source V FILE...
  --undirected     each edge leads both ways
  --vertices FILE  more vertices, one on each line, which may have no edge`

type options struct {
	command, vertices string
	files             []string
	undirected        bool
	iterations        int
	damping           float64
	source            *int64
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	o, err := parse(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Println(usage)
		return nil
	} else if err != nil {
		return fmt.Errorf("%w\n%s", err, usage)
	}
	g := graph.New(e, graph.ReadEdges(e, o.files...))
	if o.vertices != "" {
		g = g.WithVertices(e.CSVWith[int64](brasa.CSVOptions{NoHeader: true}, o.vertices))
	}
	if o.undirected {
		g = g.Undirected()
	}
	switch o.command {
	case "pagerank":
		return printer(ctx, float)(graph.PageRank(ctx, g, o.iterations, o.damping))
	case "wcc":
		return printer(ctx, integer)(graph.ConnectedComponents(ctx, g))
	case "bfs":
		return printer(ctx, integer)(graph.BFS(ctx, g, *o.source))
	}
	return printer(ctx, float)(graph.ShortestPaths(ctx, g, *o.source))
}

func parse(args []string) (o options, err error) {
	if len(args) == 0 {
		return o, errors.New("no command")
	}
	flags := flag.NewFlagSet("graph", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.undirected, "undirected", false, "")
	flags.StringVar(&o.vertices, "vertices", "", "")
	switch o.command, args = args[0], args[1:]; o.command {
	case "pagerank":
		flags.IntVar(&o.iterations, "iterations", 20, "")
		flags.Float64Var(&o.damping, "damping", 0.85, "")
	case "bfs", "sssp":
		flags.Func("source", "", func(text string) error {
			id, err := strconv.ParseInt(text, 10, 64)
			o.source = &id
			return err
		})
	case "wcc":
	case "help", "-h", "--help":
		return o, flag.ErrHelp
	default:
		return o, fmt.Errorf("there is no command %q", o.command)
	}
	for ; len(args) > 0; args = args[1:] { // flags may follow files
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if args = flags.Args(); len(args) == 0 {
			break
		}
		o.files = append(o.files, args[0])
	}
	if flags.Lookup("source") != nil && o.source == nil {
		return o, errors.New(o.command + " needs --source")
	} else if len(o.files) == 0 {
		return o, errors.New("no file")
	}
	return o, nil
}

// printer returns what prints the result of an algorithm.
func printer[V any](ctx context.Context, format func(V) string) func(brasa.Pairs[int64, V], error) error {
	return func(values brasa.Pairs[int64, V], err error) error {
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		for pair, err := range values.SortByKey().All(ctx) {
			if err == nil {
				_, err = out.WriteString(integer(pair.Key) + " " + format(pair.Value) + "\n")
			}
			if err != nil {
				return err
			}
		}
		return out.Flush()
	}
}

func integer(n int64) string { return strconv.FormatInt(n, 10) }

func float(x float64) string {
	if math.IsInf(x, 1) {
		return "Infinity"
	}
	return strconv.FormatFloat(x, 'e', 15, 64)
}
