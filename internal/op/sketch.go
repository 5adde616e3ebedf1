package op

import (
	"math"
	"math/bits"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// sketchBits gives a standard error of 1.04/sqrt(2^sketchBits), or 0.8%.
const sketchBits = 14

// A Sketch is a HyperLogLog summary of a set of keys.
type Sketch []byte

// NewSketch returns the Sketch of no keys.
func NewSketch() Sketch { return make(Sketch, 1<<sketchBits) }

// SketchKeys emits one Sketch of each partition.
type SketchKeys struct{}

// Each implements [exec.Rows].
func (SketchKeys) Each(t *exec.Task, n *plan.Node, part int, emit func(Sketch)) {
	s := NewSketch()
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		// The estimate relies on every bit, so the hash is mixed once more.
		hash := record.Mix(0, 0, int64(record.Hash(r.Key)))
		register := &s[hash>>(64-sketchBits)]
		*register = max(*register, byte(bits.LeadingZeros64(hash<<sketchBits|1<<(sketchBits-1))+1))
	})
	emit(s)
}

// Merge adds the keys of other.
func (s Sketch) Merge(other Sketch) {
	for i := range s {
		s[i] = max(s[i], other[i])
	}
}

// Estimate is the number of keys, by the estimator in Otmar Ertl's "New cardinality
// estimation algorithms for HyperLogLog sketches", which needs no table of corrections.
// Its term for full registers is left out: with 64-bit hashes none fills.
func (s Sketch) Estimate() int64 {
	m, empty, sum := float64(len(s)), 0.0, 0.0
	for _, register := range s {
		if register == 0 {
			empty++
		} else {
			sum += math.Ldexp(1, -int(register))
		}
	}
	if empty == m {
		return 0
	}
	sigma := empty / m
	for x, weight := sigma*sigma, 1.0; x > 0; x, weight = x*x, 2*weight {
		sigma += x * weight
	}
	return int64(math.Round(m * m / (2 * math.Ln2) / (sum + m*sigma)))
}
