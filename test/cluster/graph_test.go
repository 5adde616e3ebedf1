//go:build unix

package cluster_test

import (
	"context"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
	"github.com/brasa-engine/brasa/graph"
)

const graphalytics = "../../../shared/testdata/graphalytics/example-"

func floats[V int64 | float64](ctx context.Context) func(brasa.Pairs[int64, V], error) (map[int64]float64, error) {
	return func(values brasa.Pairs[int64, V], err error) (map[int64]float64, error) {
		if err != nil {
			return nil, err
		}
		return values.MapValues(func(v V) float64 { return float64(v) }).CollectMap(ctx)
	}
}

// A cue brings a fault once an engine has launched some tasks. Each job asks for Err before it starts.
type cue struct {
	context.Context
	e     *brasa.Engine
	tasks int
	fault func()
}

func (c cue) Err() error {
	if c.e.Tasks().Launched >= c.tasks {
		c.fault()
	}
	return c.Context.Err()
}

func TestGraphalytics(t *testing.T) {
	if _, err := os.Stat(graphalytics + "directed.e"); err != nil {
		t.Skip("the Graphalytics files are absent")
	}
	t.Parallel()
	for kind, source := range map[string]int64{"directed": 1, "undirected": 2} {
		check := func(t *testing.T, ctx context.Context, e *brasa.Engine, algorithm string) {
			g := graph.New(e, graph.ReadEdges(e, graphalytics+kind+".e")).WithPartitions(4)
			if kind == "undirected" {
				g = g.Undirected()
			}
			var got map[int64]float64
			var err error
			switch algorithm {
			case "PR":
				got, err = floats[float64](ctx)(graph.PageRank(ctx, g, 2, 0.85))
			case "WCC":
				got, err = floats[int64](ctx)(graph.ConnectedComponents(ctx, g))
			case "BFS":
				got, err = floats[int64](ctx)(graph.BFS(ctx, g, source))
			case "SSSP":
				got, err = floats[float64](ctx)(graph.ShortestPaths(ctx, g, source))
			}
			succeed(t, err)
			text, err := os.ReadFile(graphalytics + kind + "-" + algorithm)
			succeed(t, err)
			fields := strings.Fields(string(text))
			equal(t, "vertices", len(got), len(fields)/2)
			for pair := range slices.Chunk(fields, 2) {
				id, _ := strconv.ParseInt(pair[0], 10, 64)
				want, _ := strconv.ParseFloat(pair[1], 64)
				if v, found := got[id]; !found || v != want && !(math.Abs(v/want-1) < 1e-12) {
					t.Errorf("%s of vertex %d: got %v, want %v", algorithm, id, v, want)
				}
			}
		}
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := startNodes(t, 2, brasatest.Timeout(hang))
			for _, algorithm := range []string{"PR", "WCC", "BFS", "SSSP"} {
				local := inProcess(t, brasa.Slots(2))
				check(t, r.ctx, local, algorithm)
				if testing.Short() && algorithm != "PR" {
					continue
				}
				// Three quarters of the tasks have run between the first superstep and the last.
				e := r.Engine(brasa.BackupTasks(false))
				check(t, cue{r.ctx, e, local.Tasks().Launched * 3 / 4, sync.OnceFunc(func() { r.Restart(1) })}, e, algorithm)
				equal(t, algorithm+": tasks were recomputed", e.Tasks().Recomputed > 0, true)
				succeed(t, e.Close())
			}
		})
	}
}

func TestPregelSurvivesANodeWhileFewVerticesAreActive(t *testing.T) {
	long(t)
	t.Parallel()
	const length, cycle = 45, 20_000
	r := start(t, 2)
	edges := r.e.Range(cycle+length-1, 4).Map(func(i int) graph.Edge[string, struct{}] {
		if i < cycle {
			return graph.Edge[string, struct{}]{Source: strconv.Itoa(i), Target: strconv.Itoa((i + 1) % cycle)}
		}
		return graph.Edge[string, struct{}]{Source: strconv.Itoa(cycle - i - 1), Target: strconv.Itoa(cycle - i - 2)}
	})
	first := "-1"
	depths, err := graph.Pregel(r.ctx, graph.New(r.e, edges).WithPartitions(4), graph.Program[string, int, struct{}, int, int]{
		Compute: func(v *graph.Vertex[string, int, int, int], depths []int) {
			if v.ID == first || len(depths) > 0 {
				v.Value = v.Total() + 1
				v.Send(0)
				v.Aggregate(v.Value)
			}
			v.Halt()
		},
		Merge: add,
		Until: func(superstep, _ int) bool {
			if superstep%20 == 19 {
				r.Restart(superstep / 20)
			}
			return false
		},
	})
	succeed(t, err)
	reached := depths.Filter(func(_ string, depth int) bool { return depth > 0 })
	same(t, "depths", sorted(collect(t, reached.Values())), numbers(length + 1)[1:])
	equal(t, "tasks were recomputed", r.e.Tasks().Recomputed > 0, true)
}

func TestALoopCutsItsLineageAndSurvivesANode(t *testing.T) {
	long(t)
	t.Parallel()
	rounds := 100
	if os.Getenv("BRASA_SOAK") != "" {
		rounds = 1000
	}
	r := start(t, 2)
	type pairs = brasa.Pairs[int, int]
	var captured []weak.Pointer[[100]int]
	ones := r.e.Range(20, 2).MapPairs(func(i int) (int, int) { return i, 1 })
	last, err := ones.Iterate(r.ctx, rounds, func(_ context.Context, round int, state pairs) (pairs, error) {
		if round == 70 {
			r.Restart(1)
		}
		shift := &[100]int{round}
		captured = append(captured, weak.Make(shift))
		return state.MapPairs(func(k, v int) (int, int) { return (k + shift[0]) % 20, v }).
			Join(ones, func(_, a, b int) int { return a + b }).ReduceByKey(add), nil
	})
	succeed(t, err)
	await(t, "early rounds are freed, and all but two checkpoints", func() bool {
		runtime.GC()
		return len(filesUnder(r.SharedDir())) <= 2*2+1 &&
			!slices.ContainsFunc(captured[:rounds-rounds%32-32], func(p weak.Pointer[[100]int]) bool { return p.Value() != nil })
	})
	r.Restart(0)
	same(t, "values", collect(t, last.Values()), slices.Repeat([]int{rounds + 1}, 20))

	last.Unpersist()
	for _, path := range filesUnder(r.SharedDir()) {
		writeFile(t, path, "")
	}
	r.Restart(0)
	r.Restart(1)
	_, err = last.Count(r.ctx)
	mentions(t, err, "lost or damaged", "graph_test.go:")
}

func TestEveryCheckpointOfTheProgramsIsRecomputed(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	older := r.e.Range(100, 2).Checkpoint()
	collect(t, older)
	olderFiles := filesUnder(r.SharedDir())
	rows := older.Map(func(i int) int { return 2 * i }).Checkpoint()
	collect(t, rows)
	damage := func(spared []string) {
		for _, path := range filesUnder(r.SharedDir()) {
			if !slices.Contains(spared, path) {
				writeFile(t, path, "")
			}
		}
	}
	damage(olderFiles)
	same(t, "rows", collect(t, rows), multiples(100, 2))
	damage(nil)
	same(t, "older rows", collect(t, older), numbers(100))
	damage(nil)
	same(t, "rows", collect(t, rows), multiples(100, 2))
}
