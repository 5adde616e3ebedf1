package brasa_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brasa-engine/brasa"
)

// A damage changes a file that is not empty.
type damage func(path string, data []byte) error

func removeFile(path string, _ []byte) error { return os.Remove(path) }

var damages = map[string]damage{
	"removed": removeFile,
	"emptied": func(path string, _ []byte) error { return os.Truncate(path, 0) },
	// Most files of these tests hold an even number of rows of one size, so this is a row's edge.
	"halved":       func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
	"a byte short": func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-1)) },
	"a byte changed": func(path string, data []byte) error {
		data[len(data)/2] ^= 1
		return os.WriteFile(path, data, 0o600)
	},
}

// openOnDisk opens an engine that stores everything in files, and returns a function that
// damages them all. With one slot, no other task runs while a task calls it.
func openOnDisk(t *testing.T, options ...brasa.Option) (context.Context, *brasa.Engine, func(damage)) {
	t.Helper()
	dir := t.TempDir()
	ctx, e := openEngine(t, append([]brasa.Option{brasa.TempDir(dir), brasa.Slots(1), brasa.Shares(1<<20, 0)}, options...)...)
	return ctx, e, func(harm damage) {
		harmed := 0
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			var data []byte
			if err == nil && entry.Type().IsRegular() {
				data, err = os.ReadFile(path)
			}
			if len(data) > 0 {
				harmed++
				err = harm(path, data)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil // the engine frees files in the background
			}
			return err
		})
		if err != nil || harmed == 0 {
			t.Errorf("damaged %d files: %v", harmed, err)
		}
	}
}

// before calls f once, before a partition of d is first read.
func before(d brasa.Dataset[int], partition int, f func()) brasa.Dataset[int] {
	var once sync.Once
	return d.MapPartitions(func(t *brasa.Task, items iter.Seq[int], emit func(int)) error {
		if t.Partition() == partition {
			once.Do(f)
		}
		for n := range items {
			emit(n)
		}
		return nil
	})
}

// gather returns d's rows, sorted. Unlike Collect it keeps none in files, so damage in
// mid-job reaches only shuffles, caches and spills.
func gather(ctx context.Context, d brasa.Dataset[int]) ([]int, error) {
	var mu sync.Mutex
	parts := map[int][]int{}
	err := d.ForEachPartition(ctx, func(t *brasa.Task, items iter.Seq[int]) error {
		rows := slices.Collect(items)
		mu.Lock()
		defer mu.Unlock()
		parts[t.Partition()] = rows
		return nil
	})
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(parts))...))), err
}

func expectEveryRowOnce(ctx context.Context, t *testing.T, d brasa.Dataset[int], n int) {
	t.Helper()
	rows, err := gather(ctx, d)
	succeed(t, err)
	expect(t, "rows", rows, upTo(n))
}

// counted counts d's rows in the counter "rows", and in a variable each time they are computed.
func counted(e *brasa.Engine, d brasa.Dataset[int]) (brasa.Dataset[int], *atomic.Int64) {
	rows, computed := e.Counter("rows"), new(atomic.Int64)
	return d.MapPartitions(func(t *brasa.Task, items iter.Seq[int], emit func(int)) error {
		for n := range items {
			rows.Add(t, 1)
			computed.Add(1)
			emit(n)
		}
		return nil
	}), computed
}

func expectCountedOnce(t *testing.T, e *brasa.Engine, computed *atomic.Int64, rows int64) {
	t.Helper()
	expect(t, "the counter", e.Counter("rows").Value(), rows)
	if computed.Load() <= rows {
		t.Errorf("%d rows were computed, so none twice", computed.Load())
	}
}

func TestCountersAreExact(t *testing.T) {
	t.Run("after an eviction", func(t *testing.T) {
		ctx, e := openEngine(t, brasa.Shares(1<<20, 16<<10))
		d, computed := counted(e, e.Range(100, 4))
		d = d.CacheIn(brasa.MemoryOnly)
		for range 2 {
			expect(t, "count", resultOf(ctx, t, d.Count), 100)
		}
		expect(t, "rows computed while cached", computed.Load(), 100)
		expect(t, "count", resultOf(ctx, t, e.Range(10_000, 400).CacheIn(brasa.MemoryOnly).Count), 10_000)
		expect(t, "rows", resultOf(ctx, t, d.Collect), upTo(100))
		expectCountedOnce(t, e, computed, 100)
	})
	t.Run("after a lost shuffle", func(t *testing.T) {
		ctx, e, harm := openOnDisk(t)
		d, computed := counted(e, e.Range(100, 4))
		expectEveryRowOnce(ctx, t, before(d.Repartition(3), 1, func() { harm(removeFile) }), 100)
		expectCountedOnce(t, e, computed, 100)
	})
	t.Run("after a retry in mid-partition", func(t *testing.T) {
		ctx, e, harm := openOnDisk(t)
		var once sync.Once
		d, computed := counted(e, e.Range(100, 4).Repartition(2).Map(func(n int) int {
			once.Do(func() { harm(removeFile) })
			return n
		}))
		expectEveryRowOnce(ctx, t, d, 100)
		expectCountedOnce(t, e, computed, 100)
	})
	t.Run("after a task fails that has cached", func(t *testing.T) {
		ctx, e := openEngine(t, brasa.Slots(1))
		d, computed := counted(e, e.Range(100, 4))
		d = d.Cache()
		failWith(t, d.ForEachPartition(ctx, func(_ *brasa.Task, items iter.Seq[int]) error {
			for range items {
			}
			return errors.New("too late")
		}), "too late")
		expect(t, "rows", resultOf(ctx, t, d.Collect), upTo(100))
		expect(t, "rows computed", computed.Load(), 100)
		expect(t, "the counter", e.Counter("rows").Value(), 100)
	})
	t.Run("after a sort's sampling", func(t *testing.T) {
		ctx, e := openEngine(t)
		d, _ := counted(e, e.Range(100_000, 4))
		expect(t, "count", resultOf(ctx, t, d.SortBy(itself).Count), 100_000)
		expect(t, "the counter", e.Counter("rows").Value(), 100_000)
	})
	t.Run("after a partial read", func(t *testing.T) {
		ctx, e := openEngine(t)
		d, computed := counted(e, e.Range(100, 4))
		_, err := d.Take(ctx, 3)
		succeed(t, err)
		expect(t, "count", resultOf(ctx, t, d.Count), 100)
		expectCountedOnce(t, e, computed, 100)
	})
	t.Run("with twin tasks", func(t *testing.T) {
		ctx, e := openEngine(t)
		var started sync.WaitGroup
		started.Add(2)
		d, computed := counted(e, e.Range(100, 1).Map(func(n int) int {
			if n == 0 {
				started.Done()
				started.Wait()
			}
			return n
		}))
		other := make(chan error)
		go func() { _, err := d.Count(ctx); other <- err }()
		expect(t, "count", resultOf(ctx, t, d.Count), 100)
		succeed(t, <-other)
		expectCountedOnce(t, e, computed, 100)
	})
}

func TestDamagedFilesAreComputedAgain(t *testing.T) {
	const rows = 1200
	numbers := func(d brasa.Dataset[int]) brasa.Pairs[int, int] { return d.KeyBy(itself) }
	stores := map[string]func(brasa.Dataset[int]) brasa.Dataset[int]{
		"shuffle": func(d brasa.Dataset[int]) brasa.Dataset[int] { return d.Repartition(3) },
		"cache":   func(d brasa.Dataset[int]) brasa.Dataset[int] { return d.Cache() },
		"broadcast": func(d brasa.Dataset[int]) brasa.Dataset[int] {
			return numbers(d).Join(numbers(d), func(_, _, n int) int { return n }).Values()
		},
		"shuffles in a row": func(d brasa.Dataset[int]) brasa.Dataset[int] {
			return numbers(d.Repartition(7)).ReduceByKey(plus).Values().SortBy(itself)
		},
		"caches in a row": func(d brasa.Dataset[int]) brasa.Dataset[int] {
			return d.Repartition(2).Cache().Cache().Cache().Cache().Cache()
		},
		"cached partitions of one task": func(d brasa.Dataset[int]) brasa.Dataset[int] { return d.Cache().Coalesce(1) },
	}
	for store, through := range stores {
		for name, how := range damages {
			t.Run(store+"/"+name, func(t *testing.T) {
				ctx, e, harm := openOnDisk(t)
				d := through(e.Range(rows, 6))
				want := resultOf(ctx, t, d.Collect)
				expect(t, "rows", slices.Sorted(slices.Values(want)), upTo(rows))
				harm(how)
				expect(t, "rows after the damage", resultOf(ctx, t, d.Collect), want)
			})
		}
	}
}

func TestDamagedSpillsAreComputedAgain(t *testing.T) {
	const rows = 2000
	for name, how := range damages {
		t.Run(name, func(t *testing.T) {
			ctx, e, harm := openOnDisk(t, brasa.Shares(4<<10, 0))
			var once sync.Once
			// There is no shuffle, so the only files are the sort's.
			sorted := e.Range(rows, 1).KeyBy(func(n int) int {
				if n == rows-1 {
					once.Do(func() { harm(how) })
				}
				return rows - 1 - n
			}).SortWithinPartitions()
			expect(t, "keys", resultOf(ctx, t, sorted.Keys().Collect), upTo(rows))
		})
	}
}

func TestAllGivesEveryRowOnceAcrossARetry(t *testing.T) {
	const rows = 100_000
	ctx, e, harm := openOnDisk(t)
	var once sync.Once
	var seen atomic.Int64
	// Half way, several blocks have reached the reader.
	d := e.Range(rows, 3).Repartition(1).Map(func(n int) int {
		if seen.Add(1) > rows/2 {
			once.Do(func() { harm(removeFile) })
		}
		return n
	})
	var got []int
	for n, err := range d.All(ctx) {
		succeed(t, err)
		got = append(got, n)
	}
	expect(t, "rows", slices.Sorted(slices.Values(got)), upTo(rows))
}

func TestRepartitionGivesEveryRowOnceAfterALoss(t *testing.T) {
	ctx, e, harm := openOnDisk(t)
	d := before(e.Range(1000, 4).Repartition(7).Repartition(5), 3, func() { harm(removeFile) })
	expectEveryRowOnce(ctx, t, d, 1000)
}

func inRandomOrder(d brasa.Dataset[int]) brasa.Dataset[int] {
	return d.MapPartitions(func(_ *brasa.Task, items iter.Seq[int], emit func(int)) error {
		rows := slices.Collect(items)
		for _, i := range rand.Perm(len(rows)) {
			emit(rows[i])
		}
		return nil
	})
}

// expectEveryRowOnceOrAFailure runs several actions, since one that fails must not leave
// old and new output mixed for the next.
func expectEveryRowOnceOrAFailure(ctx context.Context, t *testing.T, d brasa.Dataset[int], n int) {
	t.Helper()
	for action := range 3 {
		if rows, err := gather(ctx, d); err != nil {
			failWith(t, err, "deterministic")
		} else if !slices.Equal(rows, upTo(n)) {
			t.Fatalf("action %d gave %d rows, %d of them distinct, want %d", action, len(rows), len(slices.Compact(rows)), n)
		}
	}
}

func TestRandomOrderGivesEveryRowOnceOrFails(t *testing.T) {
	for name, how := range damages {
		t.Run(name, func(t *testing.T) {
			ctx, e, harm := openOnDisk(t)
			random := inRandomOrder(e.Range(1000, 4))
			for _, d := range []brasa.Dataset[int]{random.Repartition(5), random.Repartition(7).Repartition(5)} {
				expectEveryRowOnceOrAFailure(ctx, t, before(d, 2, func() { harm(how) }), 1000)
			}
		})
	}
	t.Run("one file, after the first shuffle was freed", func(t *testing.T) {
		ctx, e, harm := openOnDisk(t)
		d := inRandomOrder(e.Range(1000, 4)).Repartition(7).Repartition(5)
		expectEveryRowOnce(ctx, t, d, 1000)
		eventually(ctx, t, "the first shuffle is freed", func() bool {
			runtime.GC()
			return e.Usage().Disk <= e.Usage().Written/2
		})
		var once sync.Once
		harm(func(path string, _ []byte) (err error) {
			once.Do(func() { err = os.Remove(path) })
			return err
		})
		expectEveryRowOnceOrAFailure(ctx, t, d, 1000)
	})
}

func TestADamagedResultIsNeverReadAsTheEnd(t *testing.T) {
	for name, how := range damages {
		t.Run(name, func(t *testing.T) {
			ctx, e, harm := openOnDisk(t)
			if rows, err := before(e.Range(100, 2), 1, func() { harm(how) }).Collect(ctx); err != nil {
				failWith(t, err, "damaged")
			} else {
				expect(t, "rows", rows, upTo(100))
			}
		})
	}
}

func TestARandomSplitIsDisjointAndCompleteAfterALoss(t *testing.T) {
	ctx, e, harm := openOnDisk(t)
	halves := e.Range(1000, 4).Repartition(5).RandomSplit(1, 1, 1)
	first := sortedRows(ctx, t, halves[0])
	harm(removeFile)
	second := sortedRows(ctx, t, halves[1])
	expect(t, "both halves", slices.Sorted(slices.Values(slices.Concat(first, second))), upTo(1000))
	if len(first) < 400 || len(second) < 400 {
		t.Errorf("the halves have %d and %d rows", len(first), len(second))
	}
}

func TestOneStringKeyFromManyPartitionsIsOneGroup(t *testing.T) {
	ctx, e := openEngine(t, brasa.Slots(3))
	sums := e.Range(20, 20).MapPairs(func(int) (string, int) { return "key", 1 }).ReduceByKey(plus)
	expect(t, "rows", resultOf(ctx, t, sums.Collect), []brasa.Pair[string, int]{{Key: "key", Value: 20}})
}

func TestASlowAttemptChangesNothingAfterItsJob(t *testing.T) {
	ctx, e := openEngine(t)
	parent := t.TempDir()
	out := filepath.Join(parent, "out")
	asleep, wake, woke := make(chan struct{}), make(chan struct{}), make(chan struct{})
	slow := e.Range(1, 1).MapPartitions(func(_ *brasa.Task, _ iter.Seq[int], emit func(string)) error {
		defer close(woke)
		emit("stale")
		close(asleep)
		<-wake
		return nil
	})
	cancelled, cancel := context.WithCancel(ctx)
	go func() { <-asleep; cancel() }()
	expect(t, "cancelled", errors.Is(slow.WriteText(cancelled, out), context.Canceled), true)

	succeed(t, e.Range(2, 2).WriteText(ctx, out))
	want := map[string]string{"out/part-00000": "0\n", "out/part-00001": "1\n", "out/_SUCCESS": ""}
	expect(t, "files", filesIn(t, parent), want)
	close(wake)
	<-woke
	succeed(t, e.Close()) // waits for the task
	expect(t, "files after the attempt woke", filesIn(t, parent), want)
}
