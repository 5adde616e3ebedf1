//go:build unix

package cluster_test

import (
	"iter"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/mapreduce"
)

func TestMapReduceAndPipeAfterALostNode(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	results := func(e *brasa.Engine) brasa.Dataset[string] {
		rows, modulus := e.Counter("rows"), 97
		return mapreduce.Job[int, int, int, int]{
			Map: func(t *brasa.Task, row int, emit func(int, int)) error {
				rows.Add(t, 1)
				emit(row%modulus, row)
				return nil
			},
			Combine:   add,
			Partition: func(key, reducers int) int { return key * reducers / modulus },
			Reduce: func(_ *brasa.Task, _ int, sums iter.Seq[int], emit func(int)) error {
				for sum := range sums {
					emit(sum)
				}
				return nil
			},
			Reducers: 3,
		}.Apply(e.Range(1000, 8)).Pipe(`echo reporter:counter:pipe,runs,1 >&2; tr '\t' "$SEPARATOR"`, "SEPARATOR==")
	}
	want, lines := collect(t, results(inProcess(t))), results(r.e)
	equal(t, "the first line", want[0], "0=5335")
	same(t, "lines", collect(t, lines), want)
	r.Kill(1)
	same(t, "lines after the loss", collect(t, lines), want)
	equal(t, "rows", r.e.Counter("rows").Value(), 1000)
	equal(t, "runs", r.e.Counter("pipe,runs").Value(), 3)
}
