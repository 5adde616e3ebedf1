package brasa_test

import (
	"context"
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa"
)

func ExampleDataset_Iterate() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		doubled, err := e.Range(4, 2).Iterate(ctx, 100, func(ctx context.Context, _ int, state brasa.Dataset[int]) (brasa.Dataset[int], error) {
			sum, err := state.Reduce(ctx, func(a, b int) int { return a + b })
			if err == nil && sum > 40 {
				err = brasa.SkipRest
			}
			return state.Map(func(i int) int { return 2 * i }), err
		})
		if err != nil {
			return err
		}
		fmt.Println(doubled.Collect(ctx))
		return nil
	})
	// Output:
	// [0 8 16 24] <nil>
}

func ExamplePairs_FixedPoint() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		// Each number has its half as its parent, and 1 has itself. All roots are 1.
		parents := e.Range(4, 2).MapPairs(func(i int) (int, int) { return i + 1, max((i+1)/2, 1) })
		roots, err := parents.FixedPoint(ctx, 10, func(state brasa.Pairs[int, int]) brasa.Pairs[int, int] {
			return state.MapPairs(func(n, ancestor int) (int, int) { return ancestor, n }).
				Join(parents, func(_, n, parent int) [2]int { return [2]int{n, parent} }).
				MapPairs(func(_ int, p [2]int) (int, int) { return p[0], p[1] })
		})
		if err != nil {
			return err
		}
		fmt.Println(roots.CollectMap(ctx))
		return nil
	})
	// Output:
	// map[1:1 2:1 3:1 4:1] <nil>
}

func ExampleDataset_ZipIndexed() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		pages := e.Slice([][]string{{"a", "b"}, {"c", "d"}, {"e", "f"}}, 1).CacheIndexed()
		found, err := e.Slice([]int{5, 0}, 1).
			ZipIndexed(pages, func(_ *brasa.Task, positions iter.Seq[[]int], pages *brasa.Indexed[[]string], emit func(string)) error {
				for block := range positions {
					for _, i := range block {
						emit((*pages.At(i / 2))[i%2])
					}
				}
				return nil
			}).Collect(ctx)
		fmt.Println(found)
		return err
	})
	// Output:
	// [f a]
}
