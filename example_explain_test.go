package brasa_test

import (
	"context"
	"os"

	"github.com/brasa-engine/brasa"
)

func ExampleDataset_Explain() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		return e.Range(1000, 2).
			MapPairs(func(i int) (int, int) { return i % 10, i }).
			ReduceByKey(func(a, b int) int { return a + b }).
			Values().
			Explain(os.Stdout)
	})
	// Output:
	// stage 1, 2 tasks
	//   Range                example_explain_test.go:12 1000 rows in 2 partitions
	//   MapPairs             example_explain_test.go:13
	//   ReduceByKey          example_explain_test.go:14 combine; shuffle by hash into 2 partitions
	// stage 2, 2 tasks
	//   ReduceByKey          example_explain_test.go:14 read stage 1
	//   Values               example_explain_test.go:15
}
