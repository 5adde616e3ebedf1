package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa"
)

func ExampleDataset_Count() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		n, err := e.Range(1000, 4).Count(ctx)
		fmt.Println(n)
		return err
	})
	// Output:
	// 1000
}

func ExampleDataset_Collect() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Range(5, 2).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [0 1 2 3 4]
}

func ExampleDataset_All() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		for i, err := range e.Range(1_000_000_000, 100).All(ctx) {
			if err != nil {
				return err
			}
			if i == 2 {
				break // cancels the rest
			}
			fmt.Println(i)
		}
		return nil
	})
	// Output:
	// 0
	// 1
}

func ExampleDataset_Take() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Range(1_000_000_000, 100).Take(ctx, 3)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [0 1 2]
}

func ExampleDataset_Top() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		longest, err := fruit.Top(ctx, 2, func(s string) int { return len(s) })
		fmt.Println(longest)
		return err
	})
	// Output:
	// [apple pear]
}

func ExampleDataset_Reduce() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		sum, err := e.Range(101, 4).Reduce(ctx, func(a, b int) int { return a + b })
		fmt.Println(sum)
		return err
	})
	// Output:
	// 5050
}

func ExampleDataset_Aggregate() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		letters, err := fruit.Aggregate(ctx,
			func() int { return 0 },
			func(n *int, s string) { *n += len(s) },
			func(n *int, later int) { *n += later })
		fmt.Println(letters)
		return err
	})
	// Output:
	// 16
}

func ExampleDataset_Stats() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		s, err := e.Slice([]int{2, 4, 4, 4, 5, 5, 7, 9}, 3).Stats(ctx, func(i int) float64 { return float64(i) })
		fmt.Printf("%d from %v to %v, mean %v, deviation %.1f\n", s.Count, s.Min, s.Max, s.Mean, s.StdDev())
		return err
	})
	// Output:
	// 8 from 2 to 9, mean 5, deviation 2.0
}

func ExampleDataset_Histogram() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		counts, err := e.Range(100, 4).Histogram(ctx, func(i int) float64 { return float64(i) }, []float64{0, 10, 50})
		fmt.Println(counts)
		return err
	})
	// Output:
	// [10 41]
}

func ExampleDataset_CountDistinctApprox() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		n, err := e.Range(100_000, 4).Map(func(i int) int { return i % 5000 }).CountDistinctApprox(ctx)
		fmt.Printf("about %.0f thousand\n", float64(n)/1000)
		return err
	})
	// Output:
	// about 5 thousand
}

func ExampleDataset_ForEach() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		return e.Range(3, 3).ForEach(ctx, func(i int) error {
			_, err := fmt.Println(i)
			return err
		})
	})
	// Unordered output:
	// 0
	// 1
	// 2
}

func ExampleDataset_ForEachPartition() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		return e.Range(4, 2).ForEachPartition(ctx, func(t *brasa.Task, items iter.Seq[int]) error {
			_, err := fmt.Println(t.Partition(), slices.Collect(items))
			return err
		})
	})
	// Unordered output:
	// 0 [0 1]
	// 1 [2 3]
}

func ExampleDataset_WriteText() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		dir, err := os.MkdirTemp("", "squares")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := e.Range(4, 2).Map(func(i int) int { return i * i }).WriteText(ctx, dir); err != nil {
			return err
		}
		files, err := os.ReadDir(dir)
		for _, file := range files {
			fmt.Println(file.Name())
		}
		return err
	})
	// Output:
	// _SUCCESS
	// part-00000
	// part-00001
}

func ExampleCounter() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		bad := e.Counter("bad")
		numbers := e.Slice([]string{"1", "two", "3"}, 2).
			MapPartitions(func(t *brasa.Task, cells iter.Seq[string], emit func(int)) error {
				for cell := range cells {
					if n, err := strconv.Atoi(cell); err != nil {
						bad.Add(t, 1)
					} else {
						emit(n)
					}
				}
				return nil
			})
		// The sort computes the rows twice, but they are counted once.
		rows, err := numbers.SortByDesc(func(n int) int { return n }).Collect(ctx)
		fmt.Println(rows, bad.Value())
		return err
	})
	// Output:
	// [3 1] 1
}

func ExampleWith() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		above := brasa.With(2, func(limit int) func(int) bool {
			return func(i int) bool { return i > limit }
		})
		rows, err := e.Range(5, 2).Filter(above).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [3 4]
}

func ExampleOpen() {
	ctx := context.Background()
	e, err := brasa.Open(ctx, brasa.Memory(64<<20), brasa.Slots(2))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer e.Close()
	fmt.Println(e.Range(10, 2).Count(ctx))
	// Output: 10 <nil>
}
