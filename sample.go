package brasa

import (
	"errors"
	"fmt"
	"math"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// lot is a row's draw from [0, 1). It follows from the seed and the row's position, so it
// is the same whenever and wherever the row is computed.
func lot(seed uint64, part int, row int64) float64 {
	return float64(record.Mix(seed, part, row)>>11) / (1 << 53)
}

const sampleShape = driver.SameRows | driver.SameKeys | driver.Selective

// Sample keeps each row with probability fraction. The same seed gives the same rows.
func (d Dataset[T]) Sample(fraction float64, seed uint64) Dataset[T] {
	return Dataset[T]{d.lazy.Chain("Sample", checkFraction(fraction, 1), sampleOp[T]{seed, 0, fraction}, sampleShape)}
}

func checkFraction(fraction, most float64) error {
	if fraction >= 0 && fraction <= most {
		return nil
	}
	return fmt.Errorf("the fraction is %v: it must be from 0 to %v", fraction, most)
}

// sampleOp keeps the rows whose lot is in [low, high).
type sampleOp[T any] struct {
	seed      uint64
	low, high float64
}

func (op sampleOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	var row int64
	exec.Each(t, n.Deps[0], part, func(v T) {
		row++
		if x := lot(op.seed, part, row); op.low <= x && x < op.high {
			emit(v)
		}
	})
}

// SampleWithReplacement repeats each row a random number of times, which is fraction on
// average, at most 500. The same seed gives the same rows.
func (d Dataset[T]) SampleWithReplacement(fraction float64, seed uint64) Dataset[T] {
	op := poissonOp[T]{seed, fraction}
	return Dataset[T]{d.lazy.Chain("SampleWithReplacement", checkFraction(fraction, 500), op, driver.Fresh)}
}

type poissonOp[T any] struct {
	seed uint64
	mean float64
}

func (op poissonOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	var row int64
	emit, none := exec.Copied(emit), math.Exp(-op.mean)
	exec.Each(t, n.Deps[0], part, func(v T) {
		row++
		for range poisson(lot(op.seed, part, row), op.mean, none) {
			emit(v)
		}
	})
}

// poisson inverts the distribution at x, given the probability of 0.
func poisson(x, mean, p float64) (k int) {
	for x -= p; x >= 0 && p > 0; x -= p {
		k++
		p *= mean / float64(k)
	}
	return k
}

// RandomSplit deals the rows to one dataset for each weight, in proportion to the weights.
// Every row is in exactly one, and the same seed gives the same split.
func (d Dataset[T]) RandomSplit(seed uint64, weights ...float64) []Dataset[T] {
	edges, refusal := splitEdges(weights)
	splits := make([]Dataset[T], len(edges)-1)
	for i := range splits {
		splits[i].lazy = d.lazy.Chain("RandomSplit", refusal, sampleOp[T]{seed, edges[i], edges[i+1]}, sampleShape)
	}
	return splits
}

func splitEdges(weights []float64) (edges []float64, refusal error) {
	edges = make([]float64, max(len(weights), 1)+1) // with no weights, one dataset carries the refusal
	negative := false
	for i, weight := range weights {
		edges[i+1], negative = edges[i]+weight, negative || weight < 0
	}
	total := edges[len(weights)]
	if negative || !(total > 0) || math.IsInf(total, 0) {
		return edges, errors.New("the weights must be finite, none negative, and not all 0")
	}
	for i := range edges {
		edges[i] /= total
	}
	return edges, nil
}
