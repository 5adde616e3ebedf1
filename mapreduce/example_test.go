package mapreduce_test

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/mapreduce"
)

func ExampleJob() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		lines := e.Counter("lines")
		job := mapreduce.Job[string, string, int, int]{
			Map: func(t *brasa.Task, line string, emit func(string, int)) error {
				lines.Add(t, 1)
				for word := range strings.FieldsSeq(line) {
					emit(word, 1)
				}
				return nil
			},
			Combine: func(a, b int) int { return a + b },
			Reduce: func(_ *brasa.Task, _ string, counts iter.Seq[int], emit func(int)) error {
				total := 0
				for n := range counts {
					total += n
				}
				emit(total)
				return nil
			},
		}
		counts, err := job.Apply(e.Slice([]string{"to be or", "not to be"}, 2)).Collect(ctx)
		fmt.Println(counts, lines.Value())
		return err
	})
	// Output: [{be 2} {not 1} {or 1} {to 2}] 2
}
