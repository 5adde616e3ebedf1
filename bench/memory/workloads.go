package main

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa"
)

type workload struct {
	name string
	run  func(context.Context, data) error
}

var workloads = []workload{
	{"sort", func(ctx context.Context, d data) error { return sortRows(ctx, d, rowSize, partitions) }},
	{"sort-func", sortFunc},
	{"reduce", func(ctx context.Context, d data) error { return reduce(ctx, d, rowSize, partitions) }},
	{"aggregate-slices", aggregateSlices},
	{"reduce-substrings", reduceSubstrings},
	{"group", func(ctx context.Context, d data) error { return group(ctx, d, d.count()/10) }},
	{"group-huge-key", func(ctx context.Context, d data) error { return group(ctx, d, 1) }},
	{"join-large", joinLarge},
	{"join-small", joinSmall},
	{"join-huge-key", joinHugeKey},
	{"distinct", distinct},
	{"cache", cache},
	{"all", all},
	{"1mb-sort", func(ctx context.Context, d data) error { return sortRows(ctx, d, 1e6, partitions) }},
	{"1mb-reduce", func(ctx context.Context, d data) error { return reduce(ctx, d, 1e6, partitions) }},
	{"one-part-sort", func(ctx context.Context, d data) error { return sortRows(ctx, d, rowSize, 1) }},
	{"one-part-reduce", func(ctx context.Context, d data) error { return reduce(ctx, d, rowSize, 1) }},
}

func byID(r row) int { return r.ID }

func sortRows(ctx context.Context, d data, size, partitions int) error {
	return expectSorted(ctx, d.rowsOf(size, partitions).SortBy(func(r row) string { return r.Text[:16] }), d.bytes/size)
}

func sortFunc(ctx context.Context, d data) error {
	return expectSorted(ctx, d.rows().SortFunc(func(a, b row) int { return strings.Compare(a.Text, b.Text) }), d.count())
}

// reduce has two rows for each key, half the input apart, so combining saves nothing.
func reduce(ctx context.Context, d data, size, partitions int) error {
	keys := d.bytes / size / 2
	first := d.rowsOf(size, partitions).
		KeyBy(func(r row) int { return r.ID % keys }).
		ReduceByKey(func(a, _ row) row { return a })
	return expectSum(ctx, first.Values().Map(row.digest), total(keys))
}

// aggregateSlices has a small table whose accumulators grow on the Go heap.
func aggregateSlices(ctx context.Context, d data) error {
	keys := d.count() / 1000
	sums := d.rows().
		KeyBy(func(r row) int { return r.ID % keys }).
		AggregateByKey(
			func() []row { return nil },
			func(rows *[]row, r row) { *rows = append(*rows, r) },
			func(rows *[]row, later []row) { *rows = append(*rows, later...) }).
		Map(func(_ int, rows []row) (sum int) {
			for _, r := range rows {
				sum += r.digest()
			}
			return sum
		})
	return expectSum(ctx, sums, total(d.count()))
}

// reduceSubstrings keeps a few bytes of every read buffer, which must not pin the buffers.
func reduceSubstrings(ctx context.Context, d data) error {
	const run = 200
	path, err := d.file(func(id int) int { return id / run })
	if err != nil {
		return err
	}
	digests := d.Text(path).
		MapPairs(func(line string) (string, string) { return line[:12], line[12:20] }).
		ReduceByKey(func(a, _ string) string { return a }).
		Map(func(key, value string) int {
			if k, err := strconv.Atoi(key); err == nil && value == text(k*run, 8) {
				return k + 1
			}
			return 0
		})
	return expectSum(ctx, digests, total((d.count()+run-1)/run))
}

func group(ctx context.Context, d data, keys int) error {
	sums := d.rows().
		KeyBy(func(r row) int { return r.ID % keys }).
		GroupByKey().
		Map(func(_ int, rows iter.Seq[row]) (sum int) {
			for r := range rows {
				sum += r.digest()
			}
			return sum
		})
	return expectSum(ctx, sums.Values(), total(d.count()))
}

func joinLarge(ctx context.Context, d data) error {
	d.bytes /= 2
	n := d.count()
	mirrored := d.rows().KeyBy(func(r row) int { return n - 1 - r.ID })
	joined := d.rows().KeyBy(byID).Join(mirrored, func(_ int, a, b row) int { return a.digest() + b.digest() })
	return expectSum(ctx, joined.Values(), 2*total(n))
}

func joinSmall(ctx context.Context, d data) error {
	small := data{d.Engine, d.bytes / 100}
	keys := small.count()
	joined := d.rows().
		KeyBy(func(r row) int { return r.ID % keys }).
		Join(small.rows().KeyBy(byID), func(key int, a, b row) int { return a.digest() + b.digest() - (key + 1) })
	return expectSum(ctx, joined.Values(), total(d.count()))
}

// joinHugeKey has all of each side under one key, which matches one row of the other. So
// neither side can be broadcast, and whichever the join holds does not fit.
func joinHugeKey(ctx context.Context, d data) error {
	d.bytes /= 2
	side := func(huge int) brasa.Pairs[int, row] {
		return d.rows().KeyBy(func(r row) int {
			if r.ID == 0 {
				return -huge
			}
			return huge
		})
	}
	joined := side(1).Join(side(-1), func(_ int, a, b row) int { return a.digest() * b.digest() })
	return expectSum(ctx, joined.Values(), 2*(total(d.count())-1))
}

func distinct(ctx context.Context, d data) error {
	d.bytes /= 2
	return expectSum(ctx, d.rows().Union(d.rows()).Distinct().Map(row.digest), total(d.count()))
}

func cache(ctx context.Context, d data) error {
	digests, want := d.rows().Cache().Map(row.digest), total(d.count())
	return errors.Join(expectSum(ctx, digests, want), expectSum(ctx, digests, want), expectSum(ctx, digests, want))
}

func all(ctx context.Context, d data) error {
	sum := 0
	for r, err := range d.rows().All(ctx) {
		if err != nil {
			return err
		}
		sum += r.digest()
	}
	return expect(sum, total(d.count()))
}
