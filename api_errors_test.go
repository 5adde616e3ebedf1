package brasa_test

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa"
)

var errAPIUser = errors.New("no luck")

func TestMistakesAreRefusedBeforeAnyTask(t *testing.T) {
	type locked struct{ Guard sync.Mutex }
	ctx, e := apiOpen(t)
	_, other := apiOpen(t)
	var spy apiSpy
	d := e.Range(10, 2).Map(spy.pass).Repartition(2)
	pairs, boxed := d.KeyBy(apiSelf), d.Map(func(i int) any { return i })
	for _, c := range []struct {
		op, says string
		line     int
		dataset  apiDataset
	}{
		{"Cache", "cannot carry", apiLine(), boxed.Cache().Coalesce(1)},
		{"Distinct", "cannot carry", apiLine(), boxed.Distinct()},
		{"Repartition", "Guard", apiLine(), d.Map(func(int) *locked { return nil }).Repartition(2)},
		{"GroupByKey", "chan int", apiLine(), pairs.MapValues(func(int) chan int { return nil }).GroupByKey().Map(apiDrop)},
		{"Slice", "func()", apiLine(), e.Slice([]func(){nil}, 1)},
		{"Range", "negative", apiLine(), e.Range(-1, 1)},
		{"Range", "0 partitions", apiLine(), e.Range(1, 0)},
		{"Repartition", "0 partitions", apiLine(), d.Repartition(0)},
		{"Coalesce", "-1 partitions", apiLine(), d.Coalesce(-1)},
		{"PartitionByHash", "0 partitions", apiLine(), pairs.PartitionByHash(0)},
		{"PartitionBy", "NewPartitioner", apiLine(), pairs.PartitionBy(brasa.Partitioner[int]{})},
		{"Sample", "fraction", apiLine(), d.Sample(math.NaN(), 1)},
		{"RandomSplit", "weights", apiLine(), d.RandomSplit(1, 1, -1)[0]},
		{"Cache", "Storage 7", apiLine(), d.CacheIn(7)},
		{"Zip", "as many partitions", apiLine(), d.Zip(e.Range(10, 3), apiAdd)},
		{"Union", "different engines", apiLine(), d.Union(other.Range(1, 1))},
		{"Map", "zero value", apiLine(), brasa.Dataset[int]{}.Map(apiSelf)},
		{"Text", "no-such-file", apiLine(), e.Text("no-such-file")},
	} {
		err := apiErr(c.dataset.Count(ctx))
		apiSays(t, apiBlames(t, err, c.op, c.line), c.says)
	}
	apiSays(t, apiBlames(t, apiErr(boxed.Collect(ctx)), "Collect", apiLine()), "cannot carry")
	apiSays(t, apiBlames(t, apiErr(d.Take(ctx, -1)), "Take", apiLine()), "negative")
	apiSays(t, apiBlames(t, apiErr(d.Top(ctx, -1, apiSelf)), "Top", apiLine()), "negative")
	apiSays(t, apiBlames(t, apiErr(d.Histogram(ctx, apiFloat, []float64{2, 1})), "Histogram", apiLine()), "edges")
	apiIs(t, apiBlames(t, d.WriteText(ctx, apiFile(t, "taken", "")), "WriteText", apiLine()), fs.ErrExist)
	apiIs(t, apiBlames(t, apiErr(e.Range(0, 2).Reduce(ctx, apiAdd)), "Reduce", apiLine()), brasa.ErrEmpty)
	apiEqual(t, "rows computed", spy.take(), 0)
	apiCount(ctx, t, boxed, 10) // what is never encoded may be of any type
}

func apiDrop(key int, _ iter.Seq[chan int]) int { return key }

func TestOpenRefusesBadSettings(t *testing.T) {
	for says, option := range map[string]brasa.Option{
		"memory budget": brasa.Memory(1000), "slots": brasa.Slots(0), "split size": brasa.SplitSize(-1),
	} {
		apiSays(t, apiErr(brasa.Open(t.Context(), option)), says)
	}
}

func TestFailuresNameTheProgramsLineAndTheInputs(t *testing.T) {
	ctx, e := apiOpen(t, brasa.SplitSize(1000))
	path := apiFile(t, "numbers.csv", "n\n"+strings.Repeat("1\n", 3000)+"0\n"+strings.Repeat("1\n", 3000))
	type row struct{ N int }
	wantInput := func(cause *brasa.Error) {
		t.Helper()
		apiSays(t, cause, path+":3002")
		apiEqual(t, "input", fmt.Sprint(cause.Input, ":", cause.InputLine), path+":3002")
	}
	refuse := func(s string) (string, error) {
		if s == "0" {
			return "", fmt.Errorf("parsing: %w", errAPIUser)
		}
		return s, nil
	}
	failing, line := e.Text(path).TryMap(refuse), apiLine()
	err := apiErr(failing.Distinct().Count(ctx))
	apiIs(t, err, errAPIUser)
	wantInput(apiBlames(t, err, "TryMap", line))

	numbers := e.CSV[row](path).Map(func(r row) int { return r.N })
	invert, line := func(n int) int { return 1 / n }, apiLine()
	joined := numbers.KeyBy(apiSelf).Join(e.Range(2, 1).KeyBy(apiSelf), func(_, n, _ int) int { return invert(n) })
	for _, d := range []apiDataset{numbers.Map(invert), numbers.SortBy(invert), numbers.Map(invert).Cache(), joined} {
		err := apiErr(d.Count(ctx))
		cause := apiBlames(t, err, "", line)
		wantInput(cause)
		if _, ok := errors.AsType[runtime.Error](err); !ok || !strings.Contains(cause.Stack, t.Name()) {
			t.Errorf("got %v with the stack %q, want a runtime.Error in this test", err, cause.Stack)
		}
	}

	// Past a shuffle the input is unknown, and a wrong one would mislead.
	apiEqual(t, "input", apiBlames(t, apiErr(numbers.Repartition(2).Map(invert).Count(ctx)), "", line).Input, "")
}

func TestAPanicInAnyFunctionFailsTheAction(t *testing.T) {
	ctx, e := apiOpen(t)
	explode, line := func(int, int) int { panic(errAPIUser) }, apiLine()
	d := e.Range(100, 4)
	oneKey := func(d brasa.Dataset[int]) brasa.Pairs[int, int] { return d.KeyBy(func(int) int { return 0 }) }
	byPanic := brasa.NewPartitioner(2, func(k int) int { return explode(k, k) })
	for _, err := range []error{
		apiErr(d.Reduce(ctx, explode)),
		apiErr(e.Range(2, 2).Reduce(ctx, explode)), // only the driver has two rows
		apiErr(oneKey(d).ReduceByKey(explode).Count(ctx)),
		apiErr(oneKey(e.Range(2, 2)).ReduceByKey(explode).Count(ctx)),
		apiErr(d.SortFunc(explode).Count(ctx)),
		apiErr(oneKey(d).PartitionBy(byPanic).Count(ctx)),
		apiErr(oneKey(d).PartitionBy(byPanic).Lookup(ctx, 0)),
	} {
		apiIs(t, apiBlames(t, err, "", line), errAPIUser)
	}
	apiSays(t, d.ForEach(ctx, func(int) error { runtime.Goexit(); return nil }), "Goexit")
	apiCount(ctx, t, d, 100)
}

func TestRecoveringAroundEmitHidesNoFailure(t *testing.T) {
	careless := func(i int, emit func(int)) {
		defer func() { _ = recover() }()
		emit(i)
	}
	fail := func(i int) (int, error) {
		if i == 50 {
			return 0, errAPIUser
		}
		return i, nil
	}
	explode := func(i int) int {
		if i == 50 {
			panic(errAPIUser)
		}
		return i
	}
	ctx, e := apiOpen(t)
	for name, d := range map[string]brasa.Dataset[int]{
		"FlatMap": e.Range(100, 1).FlatMap(careless),
		"MapPartitions": e.Range(100, 1).MapPartitions(func(_ *brasa.Task, items iter.Seq[int], emit func(int)) error {
			for i := range items {
				careless(i, emit)
			}
			return nil
		}),
	} {
		t.Run(name+"/error", func(t *testing.T) {
			cached := d.TryMap(fail).Cache()
			apiIs(t, apiErr(cached.Count(ctx)), errAPIUser)
			apiIs(t, apiErr(cached.Count(ctx)), errAPIUser) // the short partition was not kept
			apiIs(t, apiErr(d.TryMap(fail).Distinct().Count(ctx)), errAPIUser)
			apiIs(t, apiErr(d.TryMap(fail).Take(ctx, 60)), errAPIUser)
		})
		t.Run(name+"/panic", func(t *testing.T) {
			if n, err := d.Map(explode).Count(ctx); err == nil {
				t.Errorf("counted %d rows of 100, with no error", n)
			}
		})
		t.Run(name+"/Take", func(t *testing.T) {
			rows, err := d.Take(ctx, 2)
			apiOK(t, err)
			apiEqual(t, "rows", rows, []int{0, 1})
		})
	}
}

func TestAnActionInsideATaskIsRefused(t *testing.T) {
	ctx, e := apiOpen(t, brasa.Slots(1))
	d := e.Range(4, 2)
	nested, line := d.TryMap(func(int) (int64, error) { return d.Count(ctx) }), apiLine()
	apiSays(t, apiBlames(t, apiErr(nested.Count(ctx)), "TryMap", line), "Count: an action cannot run inside")
}

func TestASequenceIsRefusedOnceItIsSpent(t *testing.T) {
	ctx, e := apiOpen(t)
	apiSays(t, e.Range(4, 1).ForEachPartition(ctx, func(_ *brasa.Task, items iter.Seq[int]) error {
		return errors.New(strconv.Itoa(len(slices.Collect(items)) + len(slices.Collect(items))))
	}), "only once")

	var first iter.Seq[int]
	late := e.Range(4, 1).KeyBy(apiSelf).GroupByKey().Map(func(_ int, values iter.Seq[int]) []int {
		if first == nil {
			first = values
		}
		return slices.Collect(first)
	})
	apiSays(t, apiErr(late.Count(ctx)), "after its function had returned")
}
