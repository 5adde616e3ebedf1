package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa"
)

// same is the error of an action, or else how its result differs from the model's.
func same[T any](got, want T, err error) error {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); err == nil && g != w {
		return fmt.Errorf("got %.300s, want %.300s", g, w)
	}
	return err
}

// act runs an action on a dataset that must have the given rows.
func (g *graph[K, V]) act(ctx context.Context, s Step, want []Row) error {
	type pair = brasa.Pair[K, V]
	p := g.datasets[s.A]
	d, first := brasa.AsDataset(p), min(s.limit(), len(want))
	best := func() []Row { return sorted(want, func(a, b Row) int { return s.score(b) - s.score(a) })[:first] }
	var got []pair
	var err error
	switch s.Op {
	case "Collect":
		got, err = d.Collect(ctx)
	case "Pairs.Collect":
		got, err = p.Collect(ctx)
	case "All":
		got, err = drain(d.All(ctx), math.MaxInt)
	case "Pairs.All":
		got, err = drain(p.All(ctx), first)
		want = want[:first]
	case "Take":
		got, err = d.Take(ctx, s.limit())
		want = want[:first]
	case "Pairs.Take":
		got, err = p.Take(ctx, s.limit())
		want = want[:first]
	case "Top":
		got, err = d.Top(ctx, s.limit(), func(p pair) int { return s.score(readPair(p)) })
		want = best()
	case "Pairs.Top":
		got, err = p.Top(ctx, s.limit(), func(k K, v V) int { return s.score(Row{rankOf(k), read(v)}) })
		want = best()
	case "Explain":
		return errors.Join(p.Explain(io.Discard), d.Explain(io.Discard))
	case "Unpersist":
		if s.A%2 == 0 {
			p.Unpersist()
		} else {
			brasa.Dataset[pair](p).Unpersist()
		}
		return nil
	case "ForEach", "Pairs.ForEach", "ForEachPartition", "WriteText", "Pairs.WriteText", "Write":
		return g.output(ctx, s, want)
	default:
		return summarize(ctx, s, p, want)
	}
	return cmp.Or(err, differ(mapped(got, consumePair[K, V]), want))
}

func drain[T any](all iter.Seq2[T, error], most int) (rows []T, _ error) {
	for row, err := range all {
		if err != nil || len(rows) == most {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// summarize runs an action that returns something other than rows.
func summarize[K comparable, V any](ctx context.Context, s Step, p brasa.Pairs[K, V], rows []Row) error {
	type pair = brasa.Pair[K, V]
	d, groups := brasa.AsDataset(p), byKey(rows)
	numberOf := func(p pair) float64 { return number(consumePair(p)) }
	switch s.Op {
	case "Count":
		n, err := d.Count(ctx)
		return same(int(n), len(rows), err)
	case "Pairs.Count":
		n, err := p.Count(ctx)
		return same(int(n), len(rows), err)
	case "Reduce":
		v, err := p.Values().Reduce(ctx, func(v, w V) V { store(&v, combine(read(v), consume(w))); return v })
		if len(rows) == 0 {
			return same(errors.Is(err, brasa.ErrEmpty), true, nil)
		}
		return same(read(v), reduce(mapped(rows, func(r Row) int { return r.Value })), err)
	case "Aggregate":
		got, err := d.Aggregate(ctx, func() []pair { return nil },
			func(all *[]pair, p pair) { *all = append(*all, p) }, func(all *[]pair, more []pair) { *all = append(*all, more...) })
		return cmp.Or(err, differ(mapped(got, consumePair[K, V]), rows))
	case "CollectMap":
		// A Go map keeps NaNs apart, so the one key that may be a NaN is left out.
		m, err := p.Filter(func(k K, _ V) bool { return rankOf(k) > 0 }).CollectMap(ctx)
		delete(groups, 0)
		return same(convert(m, rankOf[K], consume[V]), convert(groups, identity, func(v []int) int { return v[len(v)-1] }), err)
	case "CountByKey":
		m, err := p.CountByKey(ctx)
		return cmp.Or(same(len(m), len(groups), err),
			same(convert(m, rankOf[K], func(n int64) int { return int(n) }), convert(groups, identity, func(v []int) int { return len(v) }), nil))
	case "Lookup":
		keys := append(slices.Sorted(maps.Keys(groups)), s.key(0))
		key := keys[s.Salt%len(keys)]
		values, err := p.Lookup(ctx, keyOf[K](key, s.Salt))
		return same(mapped(values, consume[V]), groups[key], err)
	case "Stats":
		stats, err := d.Stats(ctx, numberOf)
		return cmp.Or(err, checkStats(stats, mapped(rows, number)))
	case "Histogram":
		counts, err := d.Histogram(ctx, numberOf, edges())
		return same(counts, histogram(mapped(rows, number), edges()), err)
	case "CountDistinctApprox":
		n, err := p.Keys().CountDistinctApprox(ctx)
		if want := float64(len(groups)); math.Abs(float64(n)-want) > 2+want/20 {
			return same(int(n), len(groups), err)
		}
		return err
	}
	panic("no action " + s.Op)
}

func identity(rank int) int { return rank }

func convert[K comparable, V any](m map[K]V, key func(K) int, value func(V) int) map[int]int {
	converted := map[int]int{}
	for k, v := range m {
		converted[key(k)] = value(v)
	}
	return converted
}

func checkStats(got brasa.Stats, numbers []float64) error {
	n, nan := float64(len(numbers)), math.NaN()
	want := brasa.Stats{Count: int64(n), Mean: nan, Min: nan, Max: nan, Variance: nan}
	if n > 0 {
		var squares float64
		for _, x := range numbers {
			want.Sum, squares = want.Sum+x, squares+x*x
		}
		want.Mean, want.Min, want.Max = want.Sum/n, slices.Min(numbers), slices.Max(numbers)
		if want.Variance = squares/n - want.Mean*want.Mean; math.Abs(got.Variance-want.Variance) < 1e-6 {
			want.Variance = got.Variance
		}
	}
	return same(got, want, nil)
}

func histogram(numbers, edges []float64) []int64 {
	counts := make([]int64, len(edges)-1)
	for _, x := range numbers {
		for i := range counts {
			if edges[i] <= x && (x < edges[i+1] || x == edges[i+1] && i == len(counts)-1) {
				counts[i]++
			}
		}
	}
	return counts
}

// output runs an action that is there for its effect.
func (g *graph[K, V]) output(ctx context.Context, s Step, rows []Row) error {
	type pair = brasa.Pair[K, V]
	p := g.datasets[s.A]
	d := brasa.AsDataset(p)
	switch s.Op {
	case "ForEach", "Pairs.ForEach":
		// An error is the one effect that is seen wherever the task runs.
		wanted := append(slices.Clone(rows), Row{-1, -1})[s.Salt%(len(rows)+1)]
		find := func(k K, v V) error {
			if (Row{rankOf(k), consume(v)}) == wanted {
				return errors.New("the wanted row")
			}
			return nil
		}
		var err error
		if s.Op == "ForEach" {
			err = d.ForEach(ctx, func(p pair) error { return find(p.Key, p.Value) })
		} else {
			err = p.ForEach(ctx, find)
		}
		if err != nil && !strings.Contains(err.Error(), "the wanted row") {
			return err
		}
		return same(err != nil, wanted.Key >= 0, nil)
	case "ForEachPartition":
		sum := g.engine.Counter("model")
		want := sum.Value()
		for _, r := range rows {
			want += int64(mix(r.Key, r.Value))
		}
		err := d.ForEachPartition(ctx, func(t *brasa.Task, items iter.Seq[pair]) error {
			for r := range consumed(items) {
				sum.Add(t, int64(mix(r.Key, r.Value)))
			}
			return nil
		})
		return same(sum.Value(), want, err)
	case "Write":
		var to sink[K, V]
		err := d.Write(ctx, &to)
		return same(to.text, strings.Join(mapped(rows, line), ""), err)
	}

	dir, err := os.MkdirTemp("", "brasa-model-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "out")
	// Every part is synced, so there are few.
	numbers := p.MapPairs(func(k K, v V) (int, int) { return rankOf(k), consume(v) }).Coalesce(2)
	if s.Op == "WriteText" {
		err = numbers.Map(func(k, v int) string { return line(Row{k, v}) }).Map(strings.TrimSpace).WriteText(ctx, out)
	} else {
		err = numbers.WriteText(ctx, out)
	}
	if err != nil {
		return err
	}
	got, err := g.engine.Text(out).Map(func(text string) string { return text + "\n" }).Collect(ctx)
	return same(got, mapped(rows, line), err)
}

func line(r Row) string { return fmt.Sprintf("%d\t%d\n", r.Key, r.Value) }

// A sink stages its rows in the receipts.
type sink[K comparable, V any] struct{ text string }

func (*sink[K, V]) Begin(context.Context, int) error { return nil }
func (*sink[K, V]) Abort(context.Context) error      { return nil }

func (*sink[K, V]) Write(_ *brasa.Task, rows iter.Seq[brasa.Pair[K, V]]) (string, error) {
	return strings.Join(mapped(slices.Collect(consumed(rows)), line), ""), nil
}

func (s *sink[K, V]) Commit(_ context.Context, receipts []string) error {
	s.text = strings.Join(receipts, "")
	return nil
}
