package brasa

import (
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Stats summarises numbers. With none, Count and Sum are 0 and the rest is NaN. One NaN among
// them makes all but Count NaN.
type Stats struct {
	Count               int64
	Sum, Mean, Min, Max float64
	// Variance is that of the population.
	Variance float64
}

// StdDev is the standard deviation of the population.
func (s Stats) StdDev() float64 { return math.Sqrt(s.Variance) }

// SampleVariance estimates the variance of a population that the numbers were drawn from.
func (s Stats) SampleVariance() float64 { return s.Variance * float64(s.Count) / float64(s.Count-1) }

// Edges divides the range from Min to Max into n even buckets, for [Dataset.Histogram]. If
// all numbers are equal there is one bucket.
func (s Stats) Edges(n int) []float64 {
	edges := []float64{s.Min}
	for i := 1; i < n; i++ {
		if edge := s.Min + (s.Max-s.Min)*float64(i)/float64(n); edge > edges[len(edges)-1] && edge < s.Max {
			edges = append(edges, edge)
		}
	}
	return append(edges, s.Max)
}

// merge is the formula of Chan, Golub and LeVeque, which stays accurate far from zero.
func (s *Stats) merge(o Stats) {
	if s.Count == 0 {
		*s = o
		return
	}
	count := s.Count + o.Count
	share, delta := float64(o.Count)/float64(count), o.Mean-s.Mean
	*s = Stats{
		Count: count, Sum: s.Sum + o.Sum, Mean: (s.Sum + o.Sum) / float64(count), Min: min(s.Min, o.Min), Max: max(s.Max, o.Max),
		Variance: s.Variance*(1-share) + o.Variance*share + delta*delta*share*(1-share),
	}
}

func statsOf(numbers []float64) Stats {
	s := Stats{Count: int64(len(numbers)), Min: numbers[0], Max: numbers[0]}
	for _, x := range numbers {
		s.Sum, s.Min, s.Max = s.Sum+x, min(s.Min, x), max(s.Max, x)
	}
	s.Mean = s.Sum / float64(s.Count)
	for _, x := range numbers {
		s.Variance += (x - s.Mean) * (x - s.Mean)
	}
	s.Variance /= float64(s.Count)
	return s
}

// Stats summarises a number of each row, in one pass.
func (d Dataset[T]) Stats(ctx context.Context, number func(T) float64) (Stats, error) {
	return stats(ctx, d.lazy.Chain("Stats", nil, mapOp[T, float64]{number}, 0))
}

func stats(ctx context.Context, numbers *driver.Lazy) (Stats, error) {
	nan := math.NaN()
	total := Stats{Mean: nan, Min: nan, Max: nan, Variance: nan}
	if err := fetch(ctx, numbers.Chain("Stats", nil, statsOp{}, 0), nil, total.merge); err != nil {
		return Stats{}, err
	}
	return total, nil
}

type statsOp struct{}

func (statsOp) Each(t *exec.Task, n *plan.Node, part int, emit func(Stats)) {
	var total Stats
	block := make([]float64, 0, 512)
	exec.Each(t, n.Deps[0], part, func(x float64) {
		if len(block) == cap(block) {
			total.merge(statsOf(block))
			block = block[:0]
		}
		block = append(block, x)
	})
	if len(block) > 0 {
		total.merge(statsOf(block))
		emit(total)
	}
}

// Histogram counts a number of each row in buckets. Bucket i is from edges[i] up to, but
// without, edges[i+1]; the last includes its upper edge. Numbers outside them, and NaNs, are
// not counted. [Stats.Edges] makes even buckets.
func (d Dataset[T]) Histogram(ctx context.Context, number func(T) float64, edges []float64) ([]int64, error) {
	return histogram(ctx, d.lazy.Chain("Histogram", nil, mapOp[T, float64]{number}, 0), slices.Clone(edges))
}

func histogram(ctx context.Context, numbers *driver.Lazy, edges []float64) ([]int64, error) {
	var refusal error
	if len(edges) < 2 || !slices.IsSorted(edges) || math.IsNaN(edges[0]) {
		refusal = errors.New("it takes two or more edges, in rising order and none NaN")
	}
	total := make([]int64, max(len(edges)-1, 0))
	err := fetch(ctx, numbers.Chain("Histogram", refusal, histogramOp{edges}, 0), nil, func(counts []int64) {
		for i, n := range counts {
			total[i] += n
		}
	})
	if err != nil {
		return nil, err
	}
	return total, nil
}

type histogramOp struct{ edges []float64 }

func (op histogramOp) Each(t *exec.Task, n *plan.Node, part int, emit func([]int64)) {
	last := len(op.edges) - 1
	counts, inner := make([]int64, last), op.edges[1:last]
	exec.Each(t, n.Deps[0], part, func(x float64) {
		if op.edges[0] <= x && x <= op.edges[last] {
			counts[sort.Search(len(inner), func(i int) bool { return x < inner[i] })]++
		}
	})
	emit(counts)
}
