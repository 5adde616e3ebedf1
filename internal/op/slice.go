package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// A position orders the records of a partition as [CoGroup] emits them: by their hash, and
// then by their row.
type position struct {
	hash uint64
	row  int64
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.hash, q.hash), cmp.Compare(p.row, q.row))
}

// cut turns a slice of a partition into positions of its major side. Every task that has a
// slice of the partition draws the same sample, so their cuts meet.
func (c CoGroup) cut(t *exec.Task, n *plan.Node, part int, slice plan.Slice) (from, to position) {
	const most = 4096
	var sample []position
	row, limit := int64(0), uint64(math.MaxUint64)
	exec.Each(t, n.Deps[c.Major], part, func(r record.Record) {
		if row++; record.Mix(0, 0, row) > limit {
			return
		}
		if sample = append(sample, position{record.Hash(r.Key), row}); len(sample) > most {
			limit /= 2
			sample = slices.DeleteFunc(sample, func(p position) bool { return record.Mix(0, 0, p.row) > limit })
		}
	})
	slices.SortFunc(sample, position.compare)
	at := func(bytes int64) position {
		i := int(float64(len(sample)) * float64(bytes) / float64(slice.Of))
		switch {
		case bytes == 0:
			return position{}
		case i >= len(sample):
			return position{math.MaxUint64, math.MaxInt64}
		case c.SplitsKeys:
			return sample[i]
		}
		return position{hash: sample[i].hash}
	}
	return at(slice.From), at(slice.To)
}

// between passes on the records of one side that belong from one cut to the next. A key that
// is cut keeps all of its minor side in each piece.
func (c CoGroup) between(side int, from, to position, emit func(record.Record)) func(record.Record) {
	if side != c.Major {
		from.row, to.row = 0, min(to.row, 1)*math.MaxInt64
	}
	var row int64
	return func(r record.Record) {
		row++
		if p := (position{record.Hash(r.Key), row}); from.compare(p) <= 0 && p.compare(to) < 0 {
			emit(r)
		}
	}
}
