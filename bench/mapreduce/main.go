// Mapreduce counts words with package mapreduce. The script run times it.
package main

import (
	"context"
	"flag"
	"iter"
	"strings"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/mapreduce"
)

func main() {
	combine := flag.Bool("combine", false, "add counts before the shuffle too")
	reducers := flag.Int("reducers", 1, "the number of reducers")
	flag.Parse()
	job := mapreduce.Job[string, string, int, int]{Map: words, Reduce: sum, Reducers: *reducers}
	if *combine {
		job.Combine = func(a, b int) int { return a + b }
	}
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		return job.Run(ctx, e.Text(flag.Arg(0)), flag.Arg(1))
	})
}

func words(_ *brasa.Task, line string, emit func(string, int)) error {
	for word := range strings.FieldsSeq(line) {
		emit(word, 1)
	}
	return nil
}

func sum(_ *brasa.Task, _ string, counts iter.Seq[int], emit func(int)) error {
	total := 0
	for n := range counts {
		total += n
	}
	emit(total)
	return nil
}
