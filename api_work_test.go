package brasa_test

import (
	"iter"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestOperatorsAndExplainRunNothing(t *testing.T) {
	ctx, e := apiOpen(t)
	var spy apiSpy
	sorted := e.Range(100, 4).Map(spy.pass).SortBy(apiSelf).WithIndex(func(_ int64, i int) int { return i }).Cache()
	joined := sorted.KeyBy(apiSelf).Join(sorted.Distinct().KeyBy(apiSelf), apiAddSides).PartitionByRange(3)
	apiExplain(t, joined)
	apiEqual(t, "rows before an action", spy.take(), 0)
	apiEqual(t, "usage before an action", e.Usage(), brasa.Usage{})
	apiCount(ctx, t, joined, 100)

	dir := filepath.Join(t.TempDir(), "later")
	lines := e.Text(dir)
	apiSays(t, apiErr(lines.Count(ctx)), dir)
	apiOK(t, e.Range(7, 2).WriteText(ctx, dir))
	apiCount(ctx, t, lines, 7)
}

func TestLaterActionsReuseAShuffle(t *testing.T) {
	ctx, e := apiOpen(t)
	var spy apiSpy
	sums := e.Range(1000, 4).Map(spy.pass).KeyBy(func(i int) int { return i % 10 }).ReduceByKey(apiAdd)
	apiCount(ctx, t, sums, 10)
	apiEqual(t, "rows of the first action", spy.take(), 1000)
	apiCount(ctx, t, sums.Values().SortBy(apiSelf), 10)
	apiEqual(t, "rows of the second", spy.take(), 0)
	if plan := apiExplain(t, sums); strings.Contains(plan, "Range") || !strings.Contains(plan, "stored shuffle") {
		t.Errorf("the plan does not start at the shuffle:\n%s", plan)
	}
}

func TestStagesAreCutAtACache(t *testing.T) {
	for _, storage := range []brasa.Storage{brasa.MemoryAndDisk, brasa.MemoryOnly, brasa.DiskOnly} {
		ctx, e := apiOpen(t)
		var spy apiSpy
		cached := e.Range(1000, 4).Repartition(3).Map(spy.pass).CacheIn(storage)
		apiCount(ctx, t, cached, 1000)
		apiEqual(t, "on disk", e.Usage().Disk > 0, storage == brasa.DiskOnly)
		apiCount(ctx, t, cached.Union(cached), 2000)
		apiEqual(t, "rows computed", spy.take(), 1000)
		if plan := apiExplain(t, cached); strings.Contains(plan, "Repartition") || !strings.Contains(plan, "read the cache") {
			t.Errorf("the plan does not start at the cache:\n%s", plan)
		}
	}
}

func TestCoPartitionedInputsNeedNoShuffle(t *testing.T) {
	type pairs = brasa.Pairs[int, int]
	thirds := brasa.NewPartitioner(3, func(k int) int { return k % 3 })
	for name, place := range map[string]func(pairs) pairs{
		"hash":     func(p pairs) pairs { return p.PartitionByHash(3) },
		"function": func(p pairs) pairs { return p.PartitionBy(thirds) },
		"reduced":  func(p pairs) pairs { return p.ReduceByKey(apiAdd) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, e := apiOpen(t)
			left, right := place(e.Range(10_000, 4).KeyBy(apiSelf)), place(e.Range(5000, 4).KeyBy(apiSelf))
			apiCount(ctx, t, left.Union(right), 15_000)
			before := e.Usage().Written
			apiCount(ctx, t, left.MapValues(apiSelf).Join(right, apiAddSides).ReduceByKey(apiAdd), 5000)
			apiCount(ctx, t, left.CoGroup(right, func(k int, _, _ iter.Seq[int]) int { return k }), 10_000)
			if written := e.Usage().Written - before; written > 1000 {
				t.Errorf("stored %d bytes, which is more than the counts", written)
			}
		})
	}
}

func TestASmallSideIsBroadcast(t *testing.T) {
	const rows = 100_000
	for _, c := range []struct {
		plan      string
		smallLeft bool
		limit     int64
	}{
		{"broadcast the left", true, 64 << 10},
		{"broadcast the right", false, 64 << 10},
		{"group by key", false, -1},
	} {
		t.Run(c.plan, func(t *testing.T) {
			ctx, e := apiOpen(t, brasa.BroadcastLimit(c.limit))
			left, right := e.Range(rows, 4).KeyBy(func(i int) int { return i % 200 }), e.Range(100, 2).KeyBy(apiSelf)
			if c.smallLeft {
				left, right = right, left
			}
			joined := left.Join(right, apiAddSides)
			apiCount(ctx, t, joined, rows/2)
			apiEqual(t, "the large side was shuffled", e.Usage().Written > rows, c.limit < 0)
			if plan := apiExplain(t, joined); !strings.Contains(plan, c.plan) {
				t.Errorf("the plan lacks %q:\n%s", c.plan, plan)
			}
		})
	}
}

func TestKeysAreReadOnlyWhereTheyCanBe(t *testing.T) {
	const rows, parts = 10_000, 10
	ctx, e := apiOpen(t)
	pairs := e.Range(rows, parts).KeyBy(apiSelf)
	for name, c := range map[string]struct {
		placed brasa.Pairs[int, int]
		ranged bool
	}{
		"hash":       {pairs.PartitionByHash(parts), false},
		"function":   {pairs.PartitionBy(brasa.NewPartitioner(parts, func(k int) int { return k % parts })), false},
		"range":      {pairs.PartitionByRange(parts), true},
		"sorted":     {pairs.SortByKey(), true},
		"descending": {pairs.SortByKeyDesc(), true},
	} {
		var spy apiSpy
		watched := c.placed.MapValues(spy.pass)
		values, err := watched.Lookup(ctx, 4500)
		apiOK(t, err)
		apiEqual(t, name, values, []int{4500})
		if n := spy.take(); n > 2*rows/parts {
			t.Errorf("%s: Lookup read %d rows", name, n)
		}
		apiCount(ctx, t, watched.KeyRange(4400, 5400), 1001)
		if n := spy.take(); c.ranged && n > 4*rows/parts {
			t.Errorf("%s: KeyRange read %d rows", name, n)
		}
	}
}

func TestTakeAndAllComputeLittle(t *testing.T) {
	ctx, e := apiOpen(t, brasa.Memory(8<<20))
	var spy apiSpy
	endless := e.Range(1<<30, 64).Map(spy.pass)
	rows, err := endless.Take(ctx, 3)
	apiOK(t, err)
	apiEqual(t, "Take", rows, []int{0, 1, 2})
	if n := spy.take(); n > 10 {
		t.Errorf("Take computed %d rows", n)
	}

	rows, err = e.Range(10_000, 100).Map(spy.pass).Filter(func(i int) bool { return i%100 == 0 }).Take(ctx, 3)
	apiOK(t, err)
	apiEqual(t, "Take of rare rows", rows, []int{0, 100, 200})
	if n := spy.take(); n > 1000 {
		t.Errorf("Take of rare rows computed %d rows", n)
	}

	for _, err := range endless.All(ctx) {
		apiOK(t, err)
		break
	}
	if n := spy.take(); n == 0 || n > 1<<20 {
		t.Errorf("All computed %d rows", n)
	}
}
