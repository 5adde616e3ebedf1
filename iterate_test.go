package brasa_test

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/brasa-engine/brasa"
)

func TestALoopComputesItsInvariantsOnce(t *testing.T) {
	type pairs = brasa.Pairs[int, int]
	const n = 12
	uses := map[string]func(state, invariant pairs) pairs{
		"right of a join": func(s, i pairs) pairs { return s.Join(i, func(_, a, b int) int { return a + b }) },
		"left of a join":  func(s, i pairs) pairs { return i.LeftJoin(s, func(_, a, b int, _ bool) int { return a + b }) },
		"full join":       func(s, i pairs) pairs { return s.FullJoin(i, func(_, a, b int, _, _ bool) int { return a + b }) },
		"union":           func(s, i pairs) pairs { return s.Union(i).ReduceByKey(plus) },
		"cogroup": func(s, i pairs) pairs {
			return s.CoGroup(i, func(_ int, a, b iter.Seq[int]) int { return slices.Collect(a)[0] + slices.Collect(b)[0] })
		},
	}
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		for name, use := range uses {
			var calls atomic.Int64
			invariant := e.Range(n, 2).MapPairs(func(i int) (int, int) { calls.Add(1); return i, i })
			last, err := e.Range(n, 3).MapPairs(func(i int) (int, int) { return i, 0 }).
				Iterate(ctx, 5, func(_ context.Context, _ int, state pairs) (pairs, error) { return use(state, invariant), nil })
			succeed(t, err)
			expect(t, name, sortedRows(ctx, t, last.Map(func(k, v int) int { return v - 4*k })), upTo(n))
			expect(t, name+": calls", calls.Load(), n)
			if parts := resultOf(ctx, t, last.Partitions); parts > 5 {
				t.Errorf("%s: %d partitions", name, parts)
			}
		}
	})
}

func TestALoopEnds(t *testing.T) {
	ctx, e := openEngine(t)
	halve := func(d brasa.Dataset[int]) brasa.Dataset[int] {
		return d.Map(func(i int) int { return i / 2 }).Distinct().Repartition(3)
	}
	last, err := e.Range(8, 2).FixedPoint(ctx, 4, halve)
	succeed(t, err)
	expect(t, "the fixed point", sortedRows(ctx, t, last), []int{0})
	last, err = e.Range(8, 2).FixedPoint(ctx, 2, halve)
	expect(t, "the limit's error", errors.Is(err, brasa.ErrNoFixedPoint), true)
	expect(t, "the last state", sortedRows(ctx, t, last), []int{0, 1})

	ending := func(limit int, end error) (brasa.Dataset[int], error) {
		return e.Range(8, 2).Iterate(ctx, limit, func(_ context.Context, round int, d brasa.Dataset[int]) (brasa.Dataset[int], error) {
			if round == 1 {
				return brasa.Dataset[int]{}, end
			}
			return halve(d), nil
		})
	}
	for limit, want := range []int{8, 4, 4} {
		last, err = ending(limit, brasa.SkipRest)
		succeed(t, err)
		expect(t, "rows", sortedRows(ctx, t, last), upTo(want))
	}
	_, err = ending(2, errors.New("enough"))
	failWith(t, err, "enough")
	_, err = ending(2, nil)
	failWith(t, err, "zero value")
	_, err = ending(-1, nil)
	failWith(t, err, "must not be negative")
}

func TestAThousandRoundsKeepOnlyTheLatest(t *testing.T) {
	ctx, e := openEngine(t)
	type pairs = brasa.Pairs[int, int]
	var captured []weak.Pointer[[100]int]
	var tasks []int
	ones := e.Range(20, 2).MapPairs(func(i int) (int, int) { return i, 1 })
	last, err := ones.Iterate(ctx, 1000, func(_ context.Context, _ int, state pairs) (pairs, error) {
		shift := &[100]int{1}
		captured, tasks = append(captured, weak.Make(shift)), append(tasks, e.Tasks().Launched)
		return state.MapPairs(func(k, v int) (int, int) { return (k + shift[0]) % 20, v }).Union(ones).ReduceByKey(plus), nil
	})
	succeed(t, err)
	eventually(ctx, t, "early rounds are freed", func() bool {
		runtime.GC()
		return !slices.ContainsFunc(captured[:1000-64], func(p weak.Pointer[[100]int]) bool { return p.Value() != nil }) && e.Usage().Memory < 32<<10
	})
	expect(t, "tasks of 320 late rounds", tasks[960]-tasks[640], tasks[352]-tasks[32])
	last.Unpersist()
	expect(t, "values, computed again", sortedRows(ctx, t, last.Values()), slices.Repeat([]int{1001}, 20))
}

func TestRowsAreReadByPosition(t *testing.T) {
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		var calls atomic.Int64
		pages := e.Range(10, 2).Map(func(i int) []int { calls.Add(1); return []int{i} })
		read := func(other brasa.Dataset[[]int], at int) ([]int, error) {
			return e.Range(2, 2).ZipIndexed(other, func(_ *brasa.Task, _ iter.Seq[[]int], pages *brasa.Indexed[[]int], emit func(int)) error {
				(*pages.At(at))[0] = -1
				emit((*pages.At(at))[0])
				emit((*pages.At(pages.Len() - 4))[0])
				return nil
			}).Collect(ctx)
		}
		indexed := pages.CacheIndexed()
		for _, other := range []brasa.Dataset[[]int]{pages, pages.Cache(), indexed, indexed} {
			got, err := read(other, 3)
			succeed(t, err)
			expect(t, "rows", got, []int{3, 1, 8, 6})
		}
		expect(t, "calls", calls.Load(), 30)
		_, err := read(indexed, 5)
		failWith(t, err, "no row 5 in a partition of 5 rows")
	})
}

func TestNumberingAndPlacerAgreeWithOperators(t *testing.T) {
	ctx, e := openEngine(t)
	keys := e.Range(9000, 1).MapPairs(func(i int) (*int, int) { return new(i % 3000), i }).PartitionByHash(3).Keys()
	counts := resultOf(ctx, t, keys.MapPartitions(func(task *brasa.Task, keys iter.Seq[*int], emit func(int)) error {
		all, place, numbering := slices.Collect(keys), brasa.Placer[*int](3), task.NewNumbering[*int]()
		numbering.Append(nil, new(-1))
		numbering.Reset()
		for i, number := range numbering.Append(nil, all...) {
			if int(number) != i%(len(all)/3) || *numbering.Keys()[number] != *all[i] || place(all[i]) != task.Partition() {
				return errors.New("a key has the wrong number or place")
			}
		}
		emit(len(numbering.Keys()))
		return nil
	}).Collect)
	expect(t, "keys", counts[0]+counts[1]+counts[2], 3000)
}
