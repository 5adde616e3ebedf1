package brasa_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa"
)

func ExampleDataset_Map() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		squares, err := e.Range(4, 2).Map(func(i int) int { return i * i }).Collect(ctx)
		fmt.Println(squares)
		return err
	})
	// Output:
	// [0 1 4 9]
}

func ExampleDataset_TryMap() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		_, err := e.Slice([]string{"1", "two"}, 1).TryMap(strconv.Atoi).Collect(ctx)
		fmt.Println(errors.Is(err, strconv.ErrSyntax))
		if cause, ok := errors.AsType[*brasa.Error](err); ok {
			fmt.Println(cause.Op, "in", filepath.Base(cause.File))
		}
		return nil
	})
	// Output:
	// true
	// TryMap in example_dataset_test.go
}

func ExampleDataset_Filter() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		odd, err := e.Range(7, 2).Filter(func(i int) bool { return i%2 == 1 }).Collect(ctx)
		fmt.Println(odd)
		return err
	})
	// Output:
	// [1 3 5]
}

func ExampleDataset_FlatMap() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		words, err := e.Slice([]string{"to be", "or not"}, 2).
			FlatMap(func(line string, emit func(string)) {
				for word := range strings.FieldsSeq(line) {
					emit(word)
				}
			}).
			Collect(ctx)
		fmt.Println(words)
		return err
	})
	// Output:
	// [to be or not]
}

func ExampleDataset_MapPartitions() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Range(4, 2).
			MapPartitions(func(t *brasa.Task, items iter.Seq[int], emit func(string)) error {
				emit(fmt.Sprint(t.Partition(), "=", slices.Collect(items)))
				return nil
			}).
			Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [0=[0 1] 1=[2 3]]
}

func ExampleDataset_MapPairs() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		lengths, err := fruit.MapPairs(func(s string) (string, int) { return s, len(s) }).Collect(ctx)
		fmt.Println(lengths)
		return err
	})
	// Output:
	// [{pear 4} {fig 3} {apple 5} {plum 4}]
}

func ExampleDataset_FlatMapPairs() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fields, err := e.Slice([]string{"a=1 b=2"}, 1).
			FlatMapPairs(func(line string, emit func(string, string)) {
				for field := range strings.FieldsSeq(line) {
					key, value, _ := strings.Cut(field, "=")
					emit(key, value)
				}
			}).
			Collect(ctx)
		fmt.Println(fields)
		return err
	})
	// Output:
	// [{a 1} {b 2}]
}

func ExampleDataset_KeyBy() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		rows, err := fruit.KeyBy(func(s string) int { return len(s) }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 pear} {3 fig} {5 apple} {4 plum}]
}

func ExampleDataset_Union() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Range(3, 1).Union(e.Range(2, 1)).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [0 1 2 0 1]
}

func ExampleDataset_Distinct() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Slice([]int{3, 1, 3, 2}, 2).Distinct().Collect(ctx)
		slices.Sort(rows)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [1 2 3]
}

func ExampleDataset_Intersect() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Slice([]int{3, 1, 3, 2}, 2).Intersect(e.Range(3, 1)).Collect(ctx)
		slices.Sort(rows)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [1 2]
}

func ExampleDataset_Subtract() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Slice([]int{3, 1, 3, 2}, 2).Subtract(e.Range(3, 1)).Collect(ctx)
		slices.Sort(rows)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [3 3]
}

func ExampleDataset_Cartesian() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		files, ranks := e.Slice([]string{"a", "b"}, 1), e.Slice([]string{"1", "2"}, 1)
		squares, err := files.Cartesian(ranks, func(file, rank string) string { return file + rank }).Collect(ctx)
		fmt.Println(squares)
		return err
	})
	// Output:
	// [a1 a2 b1 b2]
}

func ExampleDataset_Zip() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		letters := e.Slice([]string{"a", "b", "c"}, 2)
		rows, err := letters.Zip(e.Slice([]int{1, 2, 3}, 2), strings.Repeat).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [a bb ccc]
}

func ExampleDataset_WithIndex() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		rows, err := fruit.WithIndex(func(i int64, s string) string { return fmt.Sprint(i, ":", s) }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [0:pear 1:fig 2:apple 3:plum]
}

func ExampleDataset_Sample() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		n, err := e.Range(100_000, 4).Sample(0.1, 42).Count(ctx)
		fmt.Printf("about %.0f thousand\n", float64(n)/1000)
		return err
	})
	// Output:
	// about 10 thousand
}

func ExampleDataset_SampleWithReplacement() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		n, err := e.Range(10_000, 4).SampleWithReplacement(2, 42).Count(ctx)
		fmt.Printf("about %.0f thousand\n", float64(n)/1000)
		return err
	})
	// Output:
	// about 20 thousand
}

func ExampleDataset_RandomSplit() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		for _, split := range e.Range(100_000, 4).RandomSplit(42, 4, 1) {
			n, err := split.Count(ctx)
			if err != nil {
				return err
			}
			fmt.Printf("about %.0f thousand\n", float64(n)/1000)
		}
		return nil
	})
	// Output:
	// about 80 thousand
	// about 20 thousand
}

func ExampleDataset_Repartition() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		n, err := e.Range(100, 2).Repartition(5).Partitions(ctx)
		fmt.Println(n)
		return err
	})
	// Output:
	// 5
}

func ExampleDataset_RepartitionBy() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		rows, err := e.Range(7, 2).RepartitionBy(3, func(i int) int { return i % 3 }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [0 3 6 1 4 2 5]
}

func ExampleDataset_Coalesce() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		partitions, err := e.Range(6, 6).Coalesce(2).
			MapPartitions(func(_ *brasa.Task, items iter.Seq[int], emit func([]int)) error {
				emit(slices.Collect(items))
				return nil
			}).
			Collect(ctx)
		fmt.Println(partitions)
		return err
	})
	// Output:
	// [[0 1 2] [3 4 5]]
}

func ExampleDataset_ShufflePartitions() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		n, err := e.Range(100, 2).ShufflePartitions(8).Distinct().Partitions(ctx)
		fmt.Println(n)
		return err
	})
	// Output:
	// 8
}

func ExampleDataset_SortBy() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		rows, err := fruit.SortBy(func(s string) int { return len(s) }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [fig pear plum apple]
}

func ExampleDataset_SortByDesc() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		rows, err := fruit.SortByDesc(func(s string) int { return len(s) }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [apple pear plum fig]
}

func ExampleDataset_SortFunc() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		rows, err := fruit.SortFunc(func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(b, a)) }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [fig plum pear apple]
}

func ExampleDataset_Cache() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		squares := e.Range(4, 2).Map(func(i int) int { return i * i }).Cache()
		defer squares.Unpersist()
		n, err := squares.Count(ctx) // computes the rows
		if err != nil {
			return err
		}
		rows, err := squares.Collect(ctx) // reads them from the cache
		fmt.Println(n, rows)
		return err
	})
	// Output:
	// 4 [0 1 4 9]
}

func ExampleDataset_CacheIn() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		_, err := e.Range(1000, 2).CacheIn(brasa.DiskOnly).Count(ctx)
		fmt.Println(e.Usage().Spilled > 0)
		return err
	})
	// Output:
	// true
}
