package op

import (
	"bytes"
	"slices"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// sampleBytes bounds the size of all samples of a dataset, apart from one per partition.
const sampleBytes = 4 << 20

// Sample draws records from which [Ranges.Choose] chooses bounds.
type Sample struct {
	// Size is about how many to draw from each partition.
	Size int
	// Values is set for an order on rows.
	Values bool
}

// Sampled is a record that stands for Weight records.
type Sampled struct {
	Place
	Weight float64
}

// Each implements [exec.Rows]. Where it can, it reads only a part of the input, and goes
// over all of it only if that gave too few records.
func (s Sample) Each(t *exec.Task, n *plan.Node, part int, emit func(Sampled)) {
	t.Thin = n.Deps[0].Thinnable
	kept, seen := s.draw(t, n, part)
	if t.Thin = false; t.Scale > 1 && seen < int64(min(s.Size, 16)) {
		kept, seen = s.draw(t, n, part)
	}
	for _, place := range kept {
		place.Row = int64(float64(place.Row) * t.Scale)
		emit(Sampled{place, float64(seen) * t.Scale / float64(len(kept))})
	}
}

// draw keeps the records whose lot is under a limit, which it halves when they are too many.
func (s Sample) draw(t *exec.Task, n *plan.Node, part int) (kept []Place, seen int64) {
	t.Scale = 1
	limit, size := ^uint64(0), 0
	lot := func(row int64) uint64 {
		if row == 0 {
			return 0 // so that no partition goes unheard
		}
		return record.Mix(0, part, row)
	}
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		row := seen
		if seen++; lot(row) > limit {
			return
		}
		key := r.Key[:min(len(r.Key), 64<<10)]
		if s.Values {
			key = r.Value
		}
		kept, size = append(kept, Place{bytes.Clone(key), part, row}), size+len(key)
		for len(kept) > 2*s.Size || len(kept) > 1 && size > sampleBytes/n.Parts {
			limit /= 2
			kept = slices.DeleteFunc(kept, func(p Place) bool {
				lost := lot(p.Row) > limit
				if lost {
					size -= len(p.Key)
				}
				return lost
			})
		}
	})
	return kept, seen
}
