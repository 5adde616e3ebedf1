package brasa_test

import (
	"errors"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
)

func TestALoopOfCachesThatWereGivenUpIsNotExponential(t *testing.T) {
	ctx, e := openEngine(t)
	var calls atomic.Int64
	x := e.Range(10, 2).MapPairs(func(i int) (int, int) { return i, i }).PartitionByHash(2)
	for range 40 {
		next := x.Join(x, func(_, a, _ int) int { calls.Add(1); return a }).Cache()
		if _, err := next.Count(ctx); err != nil {
			t.Fatal(err)
		}
		x.Unpersist()
		x = next
	}
	x.Unpersist()
	if n, err := x.Count(ctx); n != 10 || err != nil || calls.Load() > 10*(40+64+32) {
		t.Errorf("got %d rows, %v, after %d calls", n, err, calls.Load())
	}
}

func TestALongChainOfUnionsKeepsItsOrder(t *testing.T) {
	ctx, e := openEngine(t)
	all, want := e.Slice([]int{0}, 1), []int{0}
	for i := 1; i < 3000; i++ {
		all, want = all.Union(e.Slice([]int{i}, 1)), append(want, i)
	}
	var got []int
	for i, err := range all.All(ctx) {
		if got = append(got, i); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %d rows, or in another order; want %d", len(got), len(want))
	}
}

func TestAnActionIsRefusedAnywhereUnderATask(t *testing.T) {
	ctx, e := openEngine(t, brasa.Slots(1))
	inner := e.Range(1, 1)
	deep := e.Range(1, 1)
	for range 500 {
		deep = deep.Map(func(i int) int { return i })
	}
	for name, outer := range map[string]brasa.Dataset[int64]{
		"deep": deep.TryMap(func(int) (int64, error) { return inner.Count(ctx) }),
		"on a goroutine": e.Range(1, 1).TryMap(func(int) (int64, error) {
			failed := make(chan error)
			go func() { _, err := inner.Count(ctx); failed <- err }()
			return 0, <-failed
		}),
	} {
		if _, err := outer.Count(ctx); err == nil || !strings.Contains(err.Error(), "cannot run inside") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAggregateDoesNotPinItsInput(t *testing.T) {
	ctx, e := openEngine(t, brasa.Memory(16<<20))
	var peak uint64
	rows := e.Range(1<<20, 1).Map(func(int) string { return strings.Repeat("x", 100) }).CacheIn(brasa.DiskOnly)
	if _, err := rows.Count(ctx); err != nil {
		t.Fatal(err)
	}
	live := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before, seen := live(), 0
	kept, err := rows.Aggregate(ctx, func() []string { return nil }, func(kept *[]string, row string) {
		if seen++; seen%64 == 0 {
			*kept = append(*kept, row[:2])
		}
		if seen == 1<<20 {
			peak = live()
		}
	}, func(*[]string, []string) {})
	if err != nil || len(kept) != 1<<14 || peak > before+16<<20 {
		t.Errorf("kept %d rows, %v; the heap grew from %d to %d bytes", len(kept), err, before, peak)
	}
}

func TestAJoinSeesTheLeftRowsKey(t *testing.T) {
	instant := time.Unix(1e9, 0)
	zones := []*time.Location{time.UTC, time.FixedZone("east", 3600)}
	for _, limit := range []int64{-1, 1 << 30} {
		for _, sizes := range [][2]int{{60_000, 2}, {2, 60_000}} {
			ctx, e := openEngine(t, brasa.BroadcastLimit(limit), brasa.Slots(4))
			side := func(rows int) brasa.Pairs[time.Time, int] {
				return e.Range(rows, 8).MapPairs(func(i int) (time.Time, int) { return instant.In(zones[i%2]), i % 2 })
			}
			wrong, err := side(sizes[0]).Join(side(sizes[1]), func(key time.Time, zone, _ int) bool {
				return key.Location().String() != zones[zone].String()
			}).Filter(func(_ time.Time, wrong bool) bool { return wrong }).Count(ctx)
			if wrong != 0 || err != nil {
				t.Errorf("limit %d, sizes %v: %d rows had another row's key, %v", limit, sizes, wrong, err)
			}
		}
	}
}

func TestTopObeysTheBudget(t *testing.T) {
	ctx, e := openEngine(t, brasa.Memory(4<<20))
	_, err := e.Range(1<<20, 2).Top(ctx, 1<<19, func(i int) int { return i })
	if _, named := errors.AsType[*brasa.Error](err); !named || !strings.Contains(err.Error(), "All") {
		t.Errorf("got %v", err)
	}
}

func TestKeysWithALongCommonPrefixAreDividedEvenly(t *testing.T) {
	ctx, e := openEngine(t)
	prefix := strings.Repeat("p", 2000)
	sizes, err := e.Range(4000, 4).Map(func(i int) string { return prefix + string(rune(0x100+i*7%4000)) }).
		SortBy(func(s string) string { return s }).
		MapPartitions(func(_ *brasa.Task, rows iter.Seq[string], emit func(int)) error {
			emit(len(slices.Collect(rows)))
			return nil
		}).Collect(ctx)
	if err != nil || slices.Min(sizes) < 500 {
		t.Errorf("got partitions of %v rows, %v", sizes, err)
	}
}
