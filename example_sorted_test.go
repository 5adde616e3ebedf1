package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/brasa-engine/brasa"
)

func ExamplePairs_GroupByKeySorted() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		groups, err := e.Range(8, 3).KeyBy(func(n int) int { return n % 4 }).
			PartitionBy(brasa.NewPartitioner(2, func(key int) int { return key % 2 })).
			GroupByKeySorted().
			Map(func(_ int, values iter.Seq[int]) []int { return slices.Collect(values) }).
			Collect(ctx)
		fmt.Println(groups)
		return err
	})
	// Output: [{0 [0 4]} {2 [2 6]} {1 [1 5]} {3 [3 7]}]
}
