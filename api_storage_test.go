package brasa_test

import (
	"runtime"
	"testing"

	"github.com/brasa-engine/brasa"
)

const apiRowsPerMiB = 1 << 10

// apiCached returns a cache of about that many MiB, in a partition for each.
func apiCached(e *brasa.Engine, spy *apiSpy, mib int, storage brasa.Storage) brasa.Dataset[[1024]byte] {
	return e.Range(mib*apiRowsPerMiB, mib).Map(spy.pass).Map(func(int) (row [1024]byte) { return row }).CacheIn(storage)
}

func TestTheLeastRecentlyUsedDatasetIsEvicted(t *testing.T) {
	const rows = 4 * apiRowsPerMiB
	ctx, e := apiOpen(t, brasa.Shares(1<<20, 11<<20))
	var spy apiSpy
	a, b, c := apiCached(e, &spy, 4, brasa.MemoryOnly), apiCached(e, &spy, 4, brasa.MemoryOnly), apiCached(e, &spy, 4, brasa.MemoryOnly)
	for _, d := range []apiDataset{a, b, a, c} {
		apiCount(ctx, t, d, rows)
	}
	apiEqual(t, "rows to fill three caches", spy.take(), 3*rows)
	apiCount(ctx, t, a.Union(c), 2*rows)
	apiEqual(t, "rows lost by the two used last", spy.take(), 0)
	if apiCount(ctx, t, b, rows); spy.take() == 0 {
		t.Error("nothing was evicted")
	}
}

// Under plain LRU a scan of more than fits evicts each partition just before it is needed.
func TestADatasetNeverEvictsItself(t *testing.T) {
	const rows = 8 * apiRowsPerMiB
	ctx, e := apiOpen(t, brasa.Shares(1<<20, 6<<20))
	var spy apiSpy
	large := apiCached(e, &spy, 8, brasa.MemoryOnly)
	apiCount(ctx, t, large, rows)
	spy.take()
	for range 3 {
		apiCount(ctx, t, large, rows)
		if n := spy.take(); n == 0 || n > rows*2/3 {
			t.Errorf("computed %d rows of %d again, want only those that do not fit", n, rows)
		}
	}
	apiEqual(t, "bytes on disk", e.Usage().Disk, 0)
}

func TestAnEvictedCacheGoesToDisk(t *testing.T) {
	const rows = 4 * apiRowsPerMiB
	ctx, e := apiOpen(t, brasa.Shares(1<<20, 3<<20))
	var spy apiSpy
	a, b := apiCached(e, &spy, 4, brasa.MemoryAndDisk), apiCached(e, &spy, 4, brasa.MemoryAndDisk)
	for _, d := range []apiDataset{a, b, a, b} {
		apiCount(ctx, t, d, rows)
		if usage := e.Usage(); usage.Memory > 3<<20 || usage.Disk == 0 {
			t.Errorf("the usage is %+v", usage)
		}
	}
	apiEqual(t, "rows computed", spy.take(), 2*rows)
}

func apiHeld(e *brasa.Engine) int64 { return e.Usage().Memory + e.Usage().Disk }

func TestUnpersist(t *testing.T) {
	for _, storage := range []brasa.Storage{brasa.MemoryAndDisk, brasa.MemoryOnly, brasa.DiskOnly} {
		ctx, e := apiOpen(t)
		var spy apiSpy
		cached := apiCached(e, &spy, 1, storage)
		derived := cached.Coalesce(1)
		apiCount(ctx, t, derived, apiRowsPerMiB)
		if derived.Unpersist(); apiHeld(e) < 1<<20 {
			t.Error("Unpersist of a derived dataset freed the cache")
		}
		cached.Unpersist()
		apiEqual(t, "bytes held", apiHeld(e), 0)
		apiCount(ctx, t, cached, apiRowsPerMiB)
		apiCount(ctx, t, derived, apiRowsPerMiB)
		apiEqual(t, "rows computed", spy.take(), 3*apiRowsPerMiB)
		apiEqual(t, "bytes held after further actions", apiHeld(e), 0)
	}
}

func TestWhatCannotBeReachedIsFreed(t *testing.T) {
	ctx, e := apiOpen(t)
	var spy apiSpy
	kept := e.Range(1000, 2).Map(spy.pass).Repartition(2).Map(apiSelf)
	apiCount(ctx, t, kept, 1000)
	held := apiHeld(e)

	lost := e.Range(100_000, 4).CacheIn(brasa.DiskOnly).SortBy(apiSelf).KeyBy(apiSelf).Join(kept.KeyBy(apiSelf), apiAddSides).Cache()
	apiCount(ctx, t, lost, 1000)
	if apiHeld(e) <= held {
		t.Fatal("nothing was stored")
	}
	runtime.KeepAlive(lost)
	apiEventually(t, "the lost data was freed", func() bool { runtime.GC(); return apiHeld(e) <= held })
	apiCount(ctx, t, kept, 1000)
	apiEqual(t, "rows computed for the dataset that was kept", spy.take(), 1000)
}

// The program never calls the collector here: the engine has to.
func TestALoopKeepsOnlyItsLastShuffle(t *testing.T) {
	t.Parallel()
	const rows = 50_000
	ctx, e := apiOpen(t)
	d := e.Range(rows, 2).Repartition(2)
	apiCount(ctx, t, d, rows)
	one := apiHeld(e)
	for range 10 {
		d = d.Repartition(2)
		apiCount(ctx, t, d, rows)
	}
	apiEventually(t, "the earlier shuffles were freed", func() bool { return apiHeld(e) < 2*one })
	apiCount(ctx, t, d, rows)
}

func TestAResultThatCannotFitNamesAll(t *testing.T) {
	ctx, e := apiOpen(t, brasa.Memory(2<<20))
	large := e.Range(300_000, 4)
	for name, err := range map[string]error{
		"Collect":    apiErr(e.Range(1<<50, 4).Collect(ctx)),
		"CollectMap": apiErr(large.KeyBy(apiSelf).CollectMap(ctx)),
		"CountByKey": apiErr(large.KeyBy(apiSelf).CountByKey(ctx)),
		"Lookup":     apiErr(large.KeyBy(func(int) int { return 0 }).Lookup(ctx, 0)),
		"Take":       apiErr(large.Take(ctx, 300_000)),
	} {
		apiSays(t, err, name+": ")
		apiSays(t, err, "with All")
	}
	next := 0
	for i, err := range large.All(ctx) {
		if err != nil || i != next {
			t.Fatalf("got %d, %v; want %d", i, err, next)
		}
		next++
	}
	apiEqual(t, "rows of All", next, 300_000)
}
