package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/test/model"
)

// A job runs some actions, and compares their results with those of plain Go.
type job struct {
	name string
	run  func(ctx context.Context, e *brasa.Engine, seed uint64) error
}

// jobOf mostly picks the model's pipelines, which cover the operators. Their tasks are too brief to
// be hit half-way, which the other jobs are there for.
func jobOf(seed uint64) job {
	long := []job{{"totals", totals}, {"ranks", ranks}, {"order", order}}
	if seed%4 == 0 {
		return long[seed/4%uint64(len(long))]
	}
	return job{"model", model.Check}
}

// mix is a hash that is the same everywhere, and not negative.
func mix(a, b int) int {
	x := (uint64(a)*0x9e3779b97f4a7c15 + uint64(b)) * 0xbf58476d1ce4e5b9
	return int((x ^ x>>31) * 0x94d049bb133111eb >> 34)
}

// metered counts rows. It pauses after a partition's first, when its input is open and its output begun.
func metered[T any](d brasa.Dataset[T], rows *brasa.Counter) brasa.Dataset[T] {
	return d.MapPartitions(func(t *brasa.Task, items iter.Seq[T], emit func(T)) error {
		pause := 30 * time.Millisecond
		for item := range items {
			emit(item)
			rows.Add(t, 1)
			time.Sleep(pause)
			pause = 0
		}
		return nil
	})
}

// counter returns one that no other job adds to.
func counter(e *brasa.Engine, name string, seed uint64) *brasa.Counter {
	return e.Counter(fmt.Sprint(name, seed))
}

func counted(c *brasa.Counter, want int) error {
	if got := c.Value(); got != int64(want) {
		return fmt.Errorf("a counter is %d, want %d", got, want)
	}
	return nil
}

func equal[T comparable](got, want []T) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("row %d is %v, want %v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(want))
	}
	return nil
}

// totals sums by key, sorts and writes text, with a counter in the first stage and in the last.
func totals(ctx context.Context, e *brasa.Engine, seed uint64) error {
	const rows, keys = 300_000, 50_000
	salt, sums := int(seed), make([]int, keys)
	for i := range rows {
		sums[mix(salt, i)%keys] += i + 1
	}
	var want []string
	for key, sum := range sums {
		if sum > 0 {
			want = append(want, fmt.Sprint(key, "=", sum))
		}
	}

	dir, err := os.MkdirTemp("", "totals-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	read, written := counter(e, "read", seed), counter(e, "written", seed)
	lines := metered(e.Range(rows, 24), read).
		MapPairs(func(i int) (int, int) { return mix(salt, i) % keys, i + 1 }).
		ReduceByKey(func(a, b int) int { return a + b }).
		PartitionByRange(12).SortWithinPartitions().
		Map(func(key, sum int) string { return fmt.Sprint(key, "=", sum) })
	if err := metered(lines, written).WriteText(ctx, filepath.Join(dir, "out")); err != nil {
		return err
	}
	got, err := readOutput(filepath.Join(dir, "out"))
	return cmp.Or(err, equal(got, want), counted(read, rows), counted(written, len(want)))
}

// readOutput returns the words of an output directory, which must hold nothing but output.
func readOutput(dir string) (words []string, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 || entries[0].Name() != "_SUCCESS" {
		return nil, fmt.Errorf("the output does not begin with _SUCCESS: %v", entries)
	}
	for i, entry := range entries[1:] {
		if entry.Name() != fmt.Sprintf("part-%05d", i) {
			return nil, fmt.Errorf("the output has a stray or missing file: %v", entries)
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		words = append(words, strings.Fields(string(text))...)
	}
	return words, nil
}

// ranks is a loop over cached datasets. Each round captures a variable that the loop goes on to
// change, so a round that is recomputed must use the value that it first had.
func ranks(ctx context.Context, e *brasa.Engine, seed uint64) error {
	const vertices, edges, rounds, modulus = 5_000, 40_000, 4, 1 << 20
	salt, read := int(seed), counter(e, "edges", seed)
	// The first edges form a ring, so that every vertex has a rank in every round.
	edge := func(i int) (from, to int) {
		if i < vertices {
			return i, (i + 1) % vertices
		}
		return i % vertices, mix(salt, i) % vertices
	}
	links := metered(e.Range(edges, 12), read).MapPairs(edge).PartitionByHash(8).Cache()
	defer links.Unpersist()
	rank := e.Range(vertices, 8).MapPairs(func(v int) (int, int) { return v, v })
	want := make([]int, vertices)
	for v := range want {
		want[v] = v
	}

	bias := 0
	for round := range rounds {
		next := make([]int, vertices)
		for i := range edges {
			from, to := edge(i)
			next[to] = (next[to] + mix(bias, want[from])) % modulus
		}
		want = next

		passed := counter(e, fmt.Sprint("round ", round, " of "), seed)
		shares := links.Join(rank, func(_, to, rank int) [2]int { return [2]int{to, mix(bias, rank) % modulus} }).Values()
		rank = metered(shares, passed).
			MapPairs(func(share [2]int) (int, int) { return share[0], share[1] }).
			ReduceByKey(func(a, b int) int { return (a + b) % modulus }).Cache()
		defer rank.Unpersist()
		pairs, err := rank.Collect(ctx)
		if err != nil {
			return err
		}
		slices.SortFunc(pairs, func(a, b brasa.Pair[int, int]) int { return a.Key - b.Key })
		got := make([]int, len(pairs))
		for i, p := range pairs {
			got[i] = p.Value
		}
		if err := cmp.Or(equal(got, want), counted(passed, edges), counted(read, edges)); err != nil {
			return fmt.Errorf("round %d: %w", round, err)
		}
		bias = want[round]
	}
	return nil
}

// order moves megabytes through a stable sort and a repartition, whose recomputed tasks must send
// every row where it went before, and streams them to the driver.
func order(ctx context.Context, e *brasa.Engine, seed uint64) error {
	type row struct {
		Key, Serial int
		Padding     string
	}
	const rows = 120_000
	salt := int(seed)
	build := func(i int) row { return row{mix(salt, i) % 1000, i, strings.Repeat("x", mix(i, salt)%200)} }
	input := make([]row, rows)
	for i := range input {
		input[i] = build(i)
	}
	want := slices.SortedStableFunc(slices.Values(input), func(a, b row) int { return a.Key - b.Key })

	read, spread := counter(e, "read", seed), counter(e, "spread", seed)
	sorted := metered(e.Range(rows, 16), read).Map(build).SortBy(func(r row) int { return r.Key })
	got, err := sorted.Collect(ctx)
	if err := cmp.Or(err, equal(got, want)); err != nil {
		return err
	}
	got, err = metered(sorted.Repartition(16), spread).Repartition(5).Collect(ctx)
	slices.SortFunc(got, func(a, b row) int { return a.Serial - b.Serial })
	return cmp.Or(err, equal(got, input), counted(read, rows), counted(spread, rows))
}
