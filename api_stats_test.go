package brasa_test

import (
	"fmt"
	"math"
	"testing"
)

func apiFloat(i int) float64 { return float64(i) }

func apiNear(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*math.Abs(want)) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// A sum of squares would lose the whole variance at this offset.
func TestStatsAreAccurateFarFromZero(t *testing.T) {
	const n, offset = 10_000, 1e11
	ctx, e := apiOpen(t)
	for _, parts := range []int{1, 7} {
		s, err := e.Range(n, parts).Union(e.Range(0, 2)).Stats(ctx, func(i int) float64 { return offset + float64(i) })
		apiOK(t, err)
		apiEqual(t, "count, min and max", []float64{float64(s.Count), s.Min, s.Max}, []float64{n, offset, offset + n - 1})
		apiNear(t, "mean", s.Mean, offset+(n-1)/2.0, 1e-15)
		apiNear(t, "variance", s.Variance, (n*n-1)/12.0, 1e-6)
		apiNear(t, "sample variance", s.SampleVariance(), n*(n+1)/12.0, 1e-6)
	}
}

func TestStatsOfOddInputs(t *testing.T) {
	ctx, e := apiOpen(t)
	for want, numbers := range map[string][]float64{
		"{0 0 NaN NaN NaN NaN}":    nil,
		"{1 3 3 3 3 0}":            {3},
		"{3 NaN NaN NaN NaN NaN}":  {1, math.NaN(), 2},
		"{2 +Inf +Inf 1 +Inf NaN}": {1, math.Inf(1)},
	} {
		s, err := e.Slice(numbers, 2).Stats(ctx, func(x float64) float64 { return x })
		apiOK(t, err)
		apiEqual(t, fmt.Sprint(numbers), fmt.Sprint(s), want)
	}
}

func TestHistogram(t *testing.T) {
	ctx, e := apiOpen(t)
	self := func(x float64) float64 { return x }
	counts, err := e.Slice([]float64{-1, 0, 0.5, 1, 2, 2.5, math.NaN(), math.Inf(1)}, 3).Histogram(ctx, self, []float64{0, 1, 2})
	apiOK(t, err)
	apiEqual(t, "counts", counts, []int64{2, 2})

	for want, numbers := range map[string][]float64{"[2 0 1 2]": {0, 0.5, 2, 3, 4}, "[2]": {7, 7}} {
		d := e.Slice(numbers, 2)
		s, err := d.Stats(ctx, self)
		apiOK(t, err)
		counts, err := d.Histogram(ctx, self, s.Edges(4))
		apiOK(t, err)
		apiEqual(t, "even buckets", fmt.Sprint(counts), want)
	}
}

func TestCountDistinctApproxIsWithinFourStandardErrors(t *testing.T) {
	ctx, e := apiOpen(t)
	for _, n := range []int{0, 1, 10, 1000, 40_000, 200_000} {
		got, err := e.Range(n, 3).Union(e.Range(n, 2)).CountDistinctApprox(ctx)
		apiOK(t, err)
		apiNear(t, "estimate", float64(got), float64(n), 4*0.008)
	}
}
