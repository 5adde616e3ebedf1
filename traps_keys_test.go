package brasa_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/record"
)

// expectGroups checks the sizes of the groups of some keys, by every way of finding them.
func expectGroups[K comparable](ctx context.Context, t *testing.T, e *brasa.Engine, keys []K, want ...int) {
	t.Helper()
	d := e.Slice(keys, 3)
	ones := d.MapPairs(func(k K) (K, int) { return k, 1 })
	sums := ones.ReduceByKey(plus)
	expect(t, "reduced", sortedRows(ctx, t, sums.Values()), want)
	sizes := ones.GroupByKey().Map(func(_ K, values iter.Seq[int]) int { return len(slices.Collect(values)) })
	expect(t, "grouped", sortedRows(ctx, t, sizes.Values()), want)
	expect(t, "distinct", resultOf(ctx, t, d.Distinct().Count), int64(len(want)))
	expect(t, "counted", len(resultOf(ctx, t, ones.CountByKey)), len(want))
	joined := ones.Join(sums, func(_ K, one, _ int) int { return one })
	expect(t, "joined", sortedRows(ctx, t, joined.ReduceByKey(plus).Values()), want)
}

func TestZerosAreOneKeyAndNaNsAnother(t *testing.T) {
	type point struct {
		Name string
		X    float64
	}
	minusZero, otherNaN := math.Copysign(0, -1), math.Float64frombits(0xfff8000000000123)
	floats := slices.Repeat([]float64{0, math.NaN(), minusZero, otherNaN}, 10)
	var points []point
	for _, x := range floats {
		points = append(points, point{"p", x})
	}
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		expectGroups(ctx, t, e, floats, 20, 20)
		expectGroups(ctx, t, e, points, 20, 20)

		mixed := append([]float64{1, math.Inf(-1), -1, math.Inf(1)}, floats...)
		got := resultOf(ctx, t, e.Slice(mixed, 4).SortBy(func(x float64) float64 { return x }).Collect)
		slices.SortStableFunc(mixed, cmp.Compare)
		expect(t, "sorted", fmt.Sprint(got), fmt.Sprint(mixed))
	})
}

func TestKeysAreComparedByValue(t *testing.T) {
	type padded struct {
		A int8
		B int64
		C int16
	}
	now := time.Now()
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		expectGroups(ctx, t, e, []time.Time{now, now.UTC(), now.In(time.FixedZone("east", 7200)), now.Add(1)}, 1, 3)
		expectGroups(ctx, t, e, []*int{new(7), new(7), new(7), new(0), nil, nil}, 1, 2, 3)
		expectGroups(ctx, t, e, []padded{{1, 2, 3}, {1, 2, 4}, {1, 2, 3}}, 1, 2)
	})
}

func TestInterfaceKeysAreRefusedBeforeAnyTask(t *testing.T) {
	ctx, e := openEngine(t)
	_, err := e.Range(3, 1).MapPairs(func(n int) (any, int) {
		t.Error("a task ran")
		return n, n
	}).ReduceByKey(plus).Count(ctx)
	failWith(t, err, "interface")
}

func TestRowsAreDeeplyEqualAfterAShuffle(t *testing.T) {
	type row struct {
		hidden     int
		Zero, None *int
		Empty, Nil []int
		NoMap, Map map[string]int
	}
	rows := slices.Repeat([]row{{hidden: 5, Zero: new(0), Empty: []int{}, Map: map[string]int{}}}, 20)
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		expect(t, "rows", resultOf(ctx, t, e.Slice(rows, 2).Repartition(3).Cache().Collect), rows)
	})
}

func TestAReusedBufferLeavesEveryRowIntact(t *testing.T) {
	var want [][]byte
	for i := range 200 {
		want = append(want, fmt.Appendf(nil, "%03d", i))
	}
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		d := e.Range(len(want), 3).MapPartitions(func(_ *brasa.Task, items iter.Seq[int], emit func([]byte)) error {
			buf := make([]byte, 0, 3)
			for i := range items {
				emit(fmt.Appendf(buf, "%03d", i))
			}
			return nil
		})
		text := func(b []byte) string { return string(b) }
		keyed := d.KeyBy(text)
		for name, d := range map[string]brasa.Dataset[[]byte]{
			"collected": d,
			"cached":    d.Cache(),
			"sorted":    d.Repartition(4).SortBy(text),
			"reduced":   keyed.ReduceByKey(func(a, _ []byte) []byte { return a }).SortByKey().Values(),
			"joined":    keyed.Join(keyed, func(_ string, a, _ []byte) []byte { return a }).SortByKey().Values(),
		} {
			expect(t, name, resultOf(ctx, t, d.Collect), want)
		}
	})
}

func TestChangingACachedRowLeavesTheCacheAlone(t *testing.T) {
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		for _, storage := range []brasa.Storage{brasa.MemoryAndDisk, brasa.MemoryOnly, brasa.DiskOnly} {
			changed := e.Slice([][]int{{1}, {2}, {3}}, 2).CacheIn(storage).Map(func(row []int) int {
				row[0] *= 10
				return row[0]
			})
			for range 3 {
				expect(t, "rows", resultOf(ctx, t, changed.Collect), []int{10, 20, 30})
			}
		}
	})
}

func TestAMapAsTheZeroValueIsNotShared(t *testing.T) {
	type counts = map[int]int
	shared := counts{}
	zero := func() counts { return shared }
	add := func(c *counts, n int) { (*c)[n%4]++ }
	merge := func(c *counts, later counts) {
		for k, n := range later {
			(*c)[k] += n
		}
	}
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		all, err := e.Range(100, 5).Aggregate(ctx, zero, add, merge)
		succeed(t, err)
		expect(t, "all", all, counts{0: 25, 1: 25, 2: 25, 3: 25})
		byKey := e.Range(100, 5).KeyBy(func(n int) int { return n % 2 }).AggregateByKey(zero, add, merge)
		expect(t, "by key", resultOf(ctx, t, byKey.CollectMap), map[int]counts{0: {0: 25, 2: 25}, 1: {1: 25, 3: 25}})
		expect(t, "the zero value", shared, counts{})
	})
}

func TestCollidingHashesKeepKeysApart(t *testing.T) {
	defer record.WeakenHash(1 << 63)()
	// Short and long keys are hashed and compared by different code.
	key := func(n int) string { return fmt.Sprintf("%0*d", 2+n%2*30, n%100) }
	want := map[string][2]int{}
	for n := range 100 {
		want[key(n)] = [2]int{3*n + 300, n}
	}
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		sums := e.Range(300, 4).KeyBy(key).ReduceByKey(plus)
		joined := sums.Join(e.Range(100, 3).KeyBy(key), func(_ string, sum, n int) [2]int { return [2]int{sum, n} })
		expect(t, "count", resultOf(ctx, t, joined.Count), 100)
		expect(t, "rows", resultOf(ctx, t, joined.CollectMap), want)
	})
}

func TestPartitioningIsTrustedOnlyWhileItHolds(t *testing.T) {
	minus := func(_, a, b int) int { return a - b }
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		numbers := e.Range(100, 4).KeyBy(itself)
		placed := numbers.PartitionByHash(4)
		shifted := brasa.AsPairs(placed.Map(func(k, v int) brasa.Pair[int, int] { return brasa.Pair[int, int]{Key: k + 1, Value: v} }))
		expect(t, "new keys", sortedRows(ctx, t, placed.Join(shifted, minus).Values()), slices.Repeat([]int{1}, 99))

		ones := numbers.MapValues(func(int) int { return 1 })
		union := ones.ReduceByKey(plus).Union(ones.ReduceByKey(plus))
		expect(t, "a union", sortedRows(ctx, t, union.ReduceByKey(plus).Values()), slices.Repeat([]int{2}, 100))

		squares := e.Range(10, 4).KeyBy(func(n int) int { return n * n })
		expect(t, "two sorts", sortedRows(ctx, t, numbers.SortByKey().Join(squares.SortByKey(), minus).Values()),
			[]int{0, 0, 2, 6, 12, 20, 30, 42, 56, 72})
	})
}

func TestASortSpreadsAHotKey(t *testing.T) {
	rows := slices.Repeat([]int{7}, 1000)
	for i, n := range []int{12, 0, 9, 3, 8, 1, 11, 2, 10, 4} {
		rows[i*100] = n
	}
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		sorted := e.Slice(rows, 3).ShufflePartitions(8).SortBy(itself)
		expect(t, "rows", resultOf(ctx, t, sorted.Collect), slices.Sorted(slices.Values(rows)))
		sizes := resultOf(ctx, t, sorted.MapPartitions(func(_ *brasa.Task, items iter.Seq[int], emit func(int)) error {
			emit(len(slices.Collect(items)))
			return nil
		}).Collect)
		if len(sizes) != 8 || slices.Max(sizes) > 250 {
			t.Errorf("the partitions have %v rows, want 8 of about 125", sizes)
		}
		expect(t, "two rows", resultOf(ctx, t, e.Slice([]int{2, 1}, 8).SortBy(itself).Collect), []int{1, 2})
	})
}

func TestEmptyPartitionsAddNothing(t *testing.T) {
	larger := func(a, b int) int { return max(a, b) }
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		defer func() { expect(t, "a panic", recover(), nil) }()
		for _, partitions := range []int{0, 3} {
			nothing := e.Range(0, partitions)
			_, err := nothing.Reduce(ctx, larger)
			expect(t, "ErrEmpty", errors.Is(err, brasa.ErrEmpty), true)
			joined := e.Range(1, 1).KeyBy(itself).LeftJoin(nothing.KeyBy(itself), func(_, _, _ int, found bool) bool { return found })
			expect(t, "a left join", resultOf(ctx, t, joined.CollectMap), map[int]bool{0: false})
			expect(t, "sorted", resultOf(ctx, t, nothing.ShufflePartitions(2).SortBy(itself).Count), 0)
			expect(t, "placed by range", resultOf(ctx, t, nothing.KeyBy(itself).PartitionByRange(2).Count), 0)
		}
		largest, err := e.Slice([]int{-1, -2}, 10).Reduce(ctx, larger)
		succeed(t, err)
		expect(t, "the maximum", largest, -1)
	})
}
