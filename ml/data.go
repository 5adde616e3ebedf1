package ml

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml/internal/kernel"
)

// A Point is a vector with the value to be learned for it.
type Point struct {
	Label    float64
	Features []float64
}

// LabelFirst returns the point whose label is the first number of row. It shares row's memory.
func LabelFirst(row []float64) Point {
	if len(row) == 0 {
		return Point{}
	}
	return Point{row[0], row[1:]}
}

// LabelLast returns the point whose label is the last number of row. It shares row's memory.
func LabelLast(row []float64) Point {
	if len(row) == 0 {
		return Point{}
	}
	last := len(row) - 1
	return Point{row[last], row[:last:last]}
}

var (
	errNoFeatures = errors.New("the first vector has no features")
	errOverflow   = errors.New("the numbers are so large that their squares overflow: scale them down")
)

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// checkVector reports what is wrong with a vector that should be as long as those of whom.
func checkVector(v []float64, length int, whom string) error {
	if len(v) != length {
		return fmt.Errorf("a vector has %d features, but %s has %d", len(v), whom, length)
	}
	for j, x := range v {
		if !finite(x) {
			return fmt.Errorf("feature %d, counting from 0, is %v", j, x)
		}
	}
	return nil
}

// A tile is neighbouring points, stored by columns for the kernels.
type tile struct {
	rows    int
	x       []float64
	y       []float64 // for two classes, 1 or -1
	classes [3]int    // for two classes, how many labels were -1, 0 and 1
}

func (t *tile) column(j int) []float64 { return t.x[j*t.rows:][:t.rows] }

type labelKind uint8

const (
	noLabels labelKind = iota
	realLabels
	twoClasses
)

// A layout says how points become tiles.
type layout struct {
	features int
	labels   labelKind
	origin   Point // is subtracted from every point, if it has features
}

// tileRows fills about a block of the cache, which stays in the processor's nearest memory.
func (l layout) tileRows() int {
	const numbers, most = 4000, 1 << 19
	columns := l.features + int(min(l.labels, 1))
	if columns*kernel.Group > most {
		return max(1, most/columns)
	}
	return min((numbers/columns/kernel.Group+1)*kernel.Group, kernel.MaxRows)
}

func (l *layout) check(p Point) error {
	switch y := p.Label; {
	case l.labels == twoClasses && y*y != math.Abs(y): // 0, 1 and -1 pass with no branch between them
		return fmt.Errorf("a label is %v: the classes must be 0 and 1, or -1 and 1", y)
	case !finite(y):
		return fmt.Errorf("a label is %v", y)
	}
	return checkVector(p.Features, l.features, "the first")
}

// invalid marks the error of a point that a fit refused.
type invalid struct{ error }

func checker(l layout) func(Point) (Point, error) {
	return func(p Point) (Point, error) {
		if err := l.check(p); err != nil {
			return p, invalid{err}
		}
		return p, nil
	}
}

func packer(l layout) func(*brasa.Task, iter.Seq[[]Point], func(tile)) error {
	origin := l.origin.Features
	if origin == nil {
		origin = make([]float64, l.features)
	}
	return func(_ *brasa.Task, blocks iter.Seq[[]Point], emit func(tile)) error {
		size := l.tileRows()
		t := tile{x: make([]float64, size*l.features)}
		for block := range blocks {
			for _, p := range block {
				t.add(p.Features, origin, size)
				if t.addLabel(p.Label, &l); t.rows == size {
					emit(t)
					t = tile{x: t.x, y: t.y[:0]}
				}
			}
		}
		if t.rows > 0 {
			for j := range l.features {
				copy(t.column(j), t.x[j*size:])
			}
			t.x = t.x[:t.rows*l.features]
			emit(t)
		}
		return nil
	}
}

// add appends v less origin to a tile whose columns have room for size rows.
func (t *tile) add(v, origin []float64, size int) {
	x, origin := t.x[t.rows:], origin[:len(v)]
	for j, value := range v {
		x[j*size] = value - origin[j]
	}
	t.rows++
}

func (t *tile) addLabel(label float64, l *layout) {
	switch l.labels {
	case realLabels:
		t.y = append(t.y, label-l.origin.Label)
	case twoClasses:
		class := int(label) + 1
		t.classes[class]++
		t.y = append(t.y, float64(class&2-1))
	}
}

// first returns the first point, which sets the length of all.
func first(ctx context.Context, points brasa.Dataset[Point]) (Point, error) {
	head, err := points.Take(ctx, 1)
	switch {
	case err != nil:
		return Point{}, err
	case len(head) == 0:
		return Point{}, brasa.ErrEmpty
	case len(head[0].Features) == 0:
		return Point{}, errNoFeatures
	}
	return head[0], nil
}

// pack returns checked points as cached tiles.
func pack(points brasa.Dataset[Point], l layout, storage brasa.Storage) brasa.Dataset[tile] {
	return points.TryMap(brasa.With(l, checker)).MapBlocks(brasa.With(l, packer)).CacheIn(storage)
}

// A scan reads the tiles of a partition. Each is made by [brasa.With], so that it travels even
// where this package is compiled as it is.
type scan[R any] = func(*brasa.Task, iter.Seq[[]tile], func(R)) error

// each flattens the blocks of a scan.
func each(blocks iter.Seq[[]tile]) iter.Seq[*tile] {
	return func(yield func(*tile) bool) {
		for block := range blocks {
			for i := range block {
				if !yield(&block[i]) {
					return
				}
			}
		}
	}
}

// named gives an error the name of the user's call, in place of an operator that it is made of.
func named(ctx context.Context, call string, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	cause, ok := errors.AsType[*brasa.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", call, err)
	}
	if _, ours := errors.AsType[invalid](err); ours {
		renamed := *cause
		renamed.Op = call
		return &renamed
	}
	return err
}
