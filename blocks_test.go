package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
)

func ExampleDataset_MapBlocks() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		sums, err := e.Range(100, 2).Cache().MapBlocks(func(_ *brasa.Task, blocks iter.Seq[[]int], emit func(int)) error {
			sum := 0
			for block := range blocks {
				for _, n := range block {
					sum += n
				}
			}
			emit(sum)
			return nil
		}).Collect(ctx)
		fmt.Println(sums)
		return err
	})
	// Output:
	// [1225 3725]
}

func ExampleDataset_ZipBlocks() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		tables := e.Slice([][]string{{"a", "b"}, {"c", "d"}}, 2).Cache()
		picks := e.Slice([]int{1, 1, 0, 1}, 2)
		picked, err := tables.ZipBlocks(picks, func(_ *brasa.Task, tables iter.Seq[[][]string], picks iter.Seq[[]int], emit func(string)) error {
			for table := range tables {
				for block := range picks {
					for _, i := range block {
						emit(table[0][i])
					}
				}
			}
			return nil
		}).Collect(ctx)
		fmt.Println(picked)
		return err
	})
	// Output:
	// [b b c d]
}

type lentRow struct {
	Name  string
	Bytes []byte
	Ints  []int
}

func makeLentRow(i int) lentRow {
	return lentRow{strconv.Itoa(i), make([]byte, i%5), slices.Repeat([]int{i}, i*i%700)}
}

// scribble returns the blocks that it is lent, and spoils them.
func scribble(_ *brasa.Task, blocks iter.Seq[[]lentRow], emit func([]lentRow)) error {
	for block := range blocks {
		emit(block)
		for _, row := range block {
			clear(row.Ints)
		}
		clear(block)
	}
	return nil
}

func TestBlocksAreTheSameWhereverTheCacheIs(t *testing.T) {
	var rows []lentRow
	for i := range 1500 {
		rows = append(rows, makeLentRow(i))
	}
	var first [][]lentRow
	for _, storage := range []brasa.Storage{brasa.MemoryAndDisk, brasa.MemoryOnly, brasa.DiskOnly} {
		ctx, e := openEngine(t, brasa.Memory(4<<20))
		cached := e.Range(len(rows), 3).Map(makeLentRow).CacheIn(storage)
		for pass := range 3 {
			if pass == 2 {
				cached.Unpersist()
			}
			var blocks [][]lentRow
			for block, err := range cached.MapBlocks(scribble).All(ctx) {
				succeed(t, err)
				blocks = append(blocks, block)
			}
			if first == nil {
				first = blocks
				expect(t, "rows", slices.Concat(blocks...), rows)
			}
			expect(t, "blocks", blocks, first)
		}
	}
}

func TestBlocksOfAShuffle(t *testing.T) {
	ctx, e := openEngine(t)
	var want []lentRow
	for part := range 5 {
		for i := part; i < 1500; i += 5 {
			want = append(want, makeLentRow(i))
		}
	}
	rows := e.Range(len(want), 3).Map(makeLentRow)
	length := func(row lentRow) int { return len(row.Bytes) }
	shuffled := rows.RepartitionBy(5, length)
	for _, d := range []brasa.Dataset[lentRow]{shuffled, shuffled.Coalesce(2), shuffled} {
		expect(t, "rows", slices.Concat(resultOf(ctx, t, d.MapBlocks(scribble).Collect)...), want)
	}
	if _, err := rows.RepartitionBy(4, length).Count(ctx); err == nil || !strings.Contains(err.Error(), "returned 4: it must be from 0 to 3") {
		t.Errorf("got %v", err)
	}
}

func passBlocks[T any](_ *brasa.Task, blocks iter.Seq[[]T], emit func(T)) error {
	for block := range blocks {
		for _, row := range block {
			emit(row)
		}
	}
	return nil
}

func TestBlocksOfAnyDataset(t *testing.T) {
	ctx, e := openEngine(t)
	numbers := e.Range(20000, 3)
	for _, d := range []brasa.Dataset[int]{numbers, numbers.Cache()} {
		expect(t, "the first rows", apiErr(d.MapBlocks(passBlocks).Take(ctx, 2)), nil)
		expect(t, "numbers", resultOf(ctx, t, d.MapBlocks(passBlocks).Collect), upTo(20000))
	}
	reused := e.Range(1, 1).FlatMap(func(_ int, emit func([]int)) {
		row := []int{0}
		for row[0] = range 3 {
			emit(row)
		}
	})
	expect(t, "a reused row", resultOf(ctx, t, reused.MapBlocks(passBlocks).Collect), [][]int{{0}, {1}, {2}})
	empty := numbers.Map(func(int) struct{} { return struct{}{} }).Cache()
	expect(t, "rows of no size", resultOf(ctx, t, empty.MapBlocks(passBlocks).Count), 20000)

	firstOnly := numbers.Cache().MapBlocks(func(_ *brasa.Task, blocks iter.Seq[[]int], emit func(int)) error {
		for block := range blocks {
			emit(block[0])
			break
		}
		return nil
	})
	expect(t, "a loop that breaks", resultOf(ctx, t, firstOnly.Count), 3)
	failWith(t, apiErr(numbers.MapBlocks(func(t *brasa.Task, blocks iter.Seq[[]int], emit func(int)) error {
		_ = passBlocks(t, blocks, emit)
		return passBlocks(t, blocks, emit)
	}).Count(ctx)), "only once")
	failWith(t, apiErr(numbers.ZipBlocks(e.Range(5, 2), func(*brasa.Task, iter.Seq[[]int], iter.Seq[[]int], func(int)) error {
		return nil
	}).Count(ctx)), "3 and 2 partitions")
}

func TestCachedBlocksAreNotAllocated(t *testing.T) {
	const rows, length = 500, 4000
	ctx, e := openEngine(t)
	d := e.Range(rows, 1).Map(func(int) []int { return make([]int, length) }).Cache().MapBlocks(passBlocks)
	resultOf(ctx, t, d.Count)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect(t, "rows", resultOf(ctx, t, d.Count), rows)
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 8*rows*length/10 {
		t.Errorf("reading %d cached bytes allocated %d", 8*rows*length, bytes)
	}
}
