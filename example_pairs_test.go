package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa"
)

func ExamplePairs_Map() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.Map(func(n int, s string) string { return fmt.Sprint(s, ":", n) }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [pear:4 fig:3 apple:5 plum:4]
}

func ExamplePairs_MapPairs() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.MapPairs(func(n int, s string) (string, int) { return s, n }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{pear 4} {fig 3} {apple 5} {plum 4}]
}

func ExamplePairs_MapValues() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.MapValues(strings.ToUpper).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 PEAR} {3 FIG} {5 APPLE} {4 PLUM}]
}

func ExamplePairs_FlatMapValues() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.
			FlatMapValues(func(s string, emit func(string)) {
				emit(s[:1])
				emit(s[1:])
			}).
			Take(ctx, 4)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 p} {4 ear} {3 f} {3 ig}]
}

func ExamplePairs_Filter() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.Filter(func(n int, _ string) bool { return n == 4 }).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 pear} {4 plum}]
}

func ExamplePairs_Keys() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.Keys().Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [4 3 5 4]
}

func ExamplePairs_Values() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.SortByKey().Values().Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [fig pear plum apple]
}

func ExamplePairs_ReduceByKey() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.ReduceByKey(func(a, b string) string { return a + "+" + b }).CollectMap(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// map[3:fig 4:pear+plum 5:apple]
}

func ExamplePairs_AggregateByKey() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.
			AggregateByKey(
				func() []string { return nil },
				func(list *[]string, s string) { *list = append(*list, s) },
				func(list *[]string, later []string) { *list = append(*list, later...) }).
			CollectMap(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// map[3:[fig] 4:[pear plum] 5:[apple]]
}

func ExamplePairs_GroupByKey() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.GroupByKey().
			Map(func(_ int, names iter.Seq[string]) []string { return slices.Collect(names) }).
			CollectMap(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// map[3:[fig] 4:[pear plum] 5:[apple]]
}

func ExampleGroups_FlatMap() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.GroupByKey().
			FlatMap(func(_ int, names iter.Seq[string], emit func(string)) {
				if all := slices.Collect(names); len(all) > 1 {
					emit(slices.Max(all))
				}
			}).
			Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 plum}]
}

func ExamplePairs_CoGroup() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		stock := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "fig", Value: 3}, {Key: "pear", Value: 5}}, 1))
		price := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "pear", Value: 20}, {Key: "plum", Value: 30}}, 1))
		rows, err := stock.
			CoGroup(price, func(_ string, counts, cents iter.Seq[int]) string {
				return fmt.Sprint(slices.Collect(counts), slices.Collect(cents))
			}).
			CollectMap(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// map[fig:[3] [] pear:[5] [20] plum:[] [30]]
}

func ExamplePairs_Join() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		stock := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "fig", Value: 3}, {Key: "pear", Value: 5}}, 1))
		price := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "pear", Value: 20}, {Key: "plum", Value: 30}}, 1))
		worth, err := stock.Join(price, func(_ string, count, cents int) int { return count * cents }).Collect(ctx)
		fmt.Println(worth)
		return err
	})
	// Output:
	// [{pear 100}]
}

func ExamplePairs_LeftJoin() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		stock := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "fig", Value: 3}, {Key: "pear", Value: 5}}, 1))
		price := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "pear", Value: 20}, {Key: "plum", Value: 30}}, 1))
		priced, err := stock.LeftJoin(price, func(_ string, _, _ int, found bool) bool { return found }).CollectMap(ctx)
		fmt.Println(priced)
		return err
	})
	// Output:
	// map[fig:false pear:true]
}

func ExamplePairs_RightJoin() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		stock := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "fig", Value: 3}, {Key: "pear", Value: 5}}, 1))
		price := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "pear", Value: 20}, {Key: "plum", Value: 30}}, 1))
		counts, err := stock.RightJoin(price, func(_ string, count, _ int, _ bool) int { return count }).CollectMap(ctx)
		fmt.Println(counts)
		return err
	})
	// Output:
	// map[pear:5 plum:0]
}

func ExamplePairs_FullJoin() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		stock := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "fig", Value: 3}, {Key: "pear", Value: 5}}, 1))
		price := brasa.AsPairs(e.Slice([]brasa.Pair[string, int]{{Key: "pear", Value: 20}, {Key: "plum", Value: 30}}, 1))
		forSale, err := stock.
			FullJoin(price, func(_ string, _, _ int, stocked, priced bool) bool { return stocked && priced }).
			CollectMap(ctx)
		fmt.Println(forSale)
		return err
	})
	// Output:
	// map[fig:false pear:true plum:false]
}

func ExamplePairs_SortByKey() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.SortByKey().Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{3 fig} {4 pear} {4 plum} {5 apple}]
}

func ExamplePairs_SortByKeyDesc() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.SortByKeyDesc().Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{5 apple} {4 pear} {4 plum} {3 fig}]
}

func ExamplePairs_SortWithinPartitions() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.SortWithinPartitions().Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{3 fig} {4 pear} {4 plum} {5 apple}]
}

func ExamplePairs_PartitionBy() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		evenFirst := brasa.NewPartitioner(2, func(n int) int { return n % 2 })
		rows, err := byLength.PartitionBy(evenFirst).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 pear} {4 plum} {3 fig} {5 apple}]
}

func ExamplePairs_PartitionByHash() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		n, err := byLength.PartitionByHash(8).Partitions(ctx)
		fmt.Println(n)
		return err
	})
	// Output:
	// 8
}

func ExamplePairs_PartitionByRange() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.PartitionByRange(2).SortWithinPartitions().Keys().Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [3 4 4 5]
}

func ExamplePairs_KeyRange() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := byLength.SortByKey().KeyRange(4, 5).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{4 pear} {4 plum} {5 apple}]
}

func ExamplePairs_Lookup() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		names, err := byLength.Lookup(ctx, 4)
		fmt.Println(names)
		return err
	})
	// Output:
	// [pear plum]
}

func ExamplePairs_CountByKey() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		counts, err := byLength.CountByKey(ctx)
		fmt.Println(counts)
		return err
	})
	// Output:
	// map[3:1 4:2 5:1]
}

func ExamplePairs_CollectMap() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		last, err := byLength.CollectMap(ctx)
		fmt.Println(last)
		return err
	})
	// Output:
	// map[3:fig 4:plum 5:apple]
}

func ExampleAsDataset() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fruit := e.Slice([]string{"pear", "fig", "apple", "plum"}, 2)
		byLength := fruit.KeyBy(func(s string) int { return len(s) })
		rows, err := brasa.AsDataset(byLength).
			SortBy(func(p brasa.Pair[int, string]) string { return p.Value }).
			Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{5 apple} {3 fig} {4 pear} {4 plum}]
}
