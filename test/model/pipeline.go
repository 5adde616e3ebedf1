// Package model checks an engine against a sequential model, on random pipelines. It uses
// the public API alone, so the engine may be of any kind.
//
// A pipeline is built twice. Every dataset of the first copy is collected and compared with
// the model. Where the API leaves a choice, such as the order after a join or the rows of a
// sample, the model checks that the engine's choice is a legal one and goes on from it. The
// second copy runs only the actions, so that it is planned and computed from cold. Rows
// follow from the input and the program, so it must agree with the first exactly.
package model

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A Row is a pair as the model sees it. Its key is a rank among the keys of the engine's type.
type Row struct{ Key, Value int }

// A Step is an operator or an action. Each uses only some of the fields.
type Step struct {
	Op string
	// A and B are the inputs, as indexes of operators.
	A, B int
	// Rows is the size of a source.
	Rows int
	// N is a small positive number, such as that of partitions.
	N int
	// Keys is the number of different keys that the step makes, or looks among.
	Keys int
	// Hot gives most rows one key.
	Hot bool
	// Salt varies the step's functions.
	Salt int
}

// A Pipeline is a graph of datasets, and the actions to run on them.
type Pipeline struct {
	Seed uint64
	// Types names the types of the keys and the values.
	Types     string
	Operators []Step
	Actions   []Step
}

func (p Pipeline) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d, pairs of %s\n", p.Seed, p.Types)
	for i, s := range p.Operators {
		fmt.Fprintf(&b, "  dataset %d: %+v\n", i, s)
	}
	for i, s := range p.Actions {
		fmt.Fprintf(&b, "  action %d: %+v\n", i, s)
	}
	return b.String()
}

var (
	types   = []string{"int, int", "string, []int32", "struct, int", "float64, []int32", "string, int"}
	sources = strings.Fields("Slice Range Read")
	// Those that pipelines are mostly made of are listed twice.
	operators = strings.Fields(`Map TryMap Filter FlatMap MapPartitions MapPairs FlatMapPairs KeyBy Keys Values
		Pairs.Map Pairs.Filter Pairs.FlatMap Pairs.MapPairs Pairs.FlatMapPairs MapValues FlatMapValues
		Union Pairs.Union Distinct Intersect Subtract Cartesian Zip WithIndex
		Sample SampleWithReplacement RandomSplit Repartition Coalesce Pairs.Coalesce
		ShufflePartitions Pairs.ShufflePartitions PartitionByHash PartitionByRange PartitionBy KeyRange
		SortBy SortByDesc SortFunc SortByKey SortByKeyDesc SortWithinPartitions
		ReduceByKey AggregateByKey Groups.Map Groups.FlatMap CoGroup Join LeftJoin RightJoin FullJoin
		Cache Pairs.Cache CacheIn Pairs.CacheIn
		ReduceByKey Join LeftJoin SortByKey PartitionByHash PartitionBy Pairs.CacheIn`)
	actions = strings.Fields(`Collect Pairs.Collect Count Pairs.Count All Pairs.All Take Pairs.Take Top Pairs.Top
		Reduce Aggregate CollectMap CountByKey Lookup Stats Histogram CountDistinctApprox
		ForEach Pairs.ForEach ForEachPartition WriteText Pairs.WriteText Write Explain Unpersist`)
)

// maxRows is roughly the size of the largest dataset.
const maxRows = 2000

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// Generate returns the pipeline of a seed.
func Generate(seed uint64) Pipeline {
	r := rand.New(rand.NewPCG(seed, 0))
	p := Pipeline{Seed: seed, Types: pick(r, types...)}
	keys, width := pick(r, 3, 20, 200, maxKeys), 1+r.IntN(6)
	step := func(op string) Step {
		s := Step{Op: op, N: pick(r, width, 1+r.IntN(9)), Keys: pick(r, keys, keys, keys, 1, 40), Hot: r.IntN(5) == 0, Salt: r.IntN(1000)}
		if n := len(p.Operators); n > 0 {
			s.A, s.B = pick(r, n-1, n-1, r.IntN(n)), r.IntN(n)
		}
		return s
	}

	// The model runs alongside, to turn down steps that would give too many rows.
	var data [][]Row
	for length := 2 + r.IntN(12); len(p.Operators) < length; {
		s := step(pick(r, operators...))
		var a, b []Row
		if len(data) == 0 || r.IntN(8) == 0 {
			s.Op, s.Rows = pick(r, sources...), pick(r, 0, 1+r.IntN(4), r.IntN(40), r.IntN(40), r.IntN(300), r.IntN(300), r.IntN(300), r.IntN(maxRows))
		} else if a, b = data[s.A], data[s.B]; matches(s, a, b) > maxRows {
			continue
		}
		if rows, _ := evaluate(s, [][]Row{a}, b); len(rows) <= maxRows {
			p.Operators, data = append(p.Operators, s), append(data, rows)
		}
	}

	last := len(p.Operators) - 1
	for range 1 + r.IntN(5) {
		p.Actions = append(p.Actions, step(pick(r, actions...)))
	}
	p.Actions = append(p.Actions, Step{Op: "Pairs.Collect", A: last})
	for i, s := range p.Operators {
		if strings.Contains(s.Op, "Cache") && r.IntN(2) == 0 {
			p.Actions = append(p.Actions, Step{Op: "Unpersist", A: i}, Step{Op: "Collect", A: pick(r, i, last)})
		}
	}
	return p
}

// matches is the number of pairs of rows that a step combines.
func matches(s Step, a, b []Row) (n int) {
	switch {
	case s.Op == "Cartesian":
		return len(a) * len(b)
	case strings.HasSuffix(s.Op, "Join"):
		right := byKey(b)
		for _, r := range a {
			n += len(right[r.Key])
		}
	}
	return n
}
