package ml

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml/internal/kernel"
)

// An objective is the penalised mean loss of a regression, as a function of the weights. The
// intercept is the last of them.
type objective struct {
	Options
	layout
	tiles    brasa.Dataset[tile]
	negative float64 // the label of the negative class
}

// A curvature says which second derivatives are wanted.
type curvature uint8

const (
	noCurvature curvature = iota
	diagonalCurvature
	fullCurvature
)

// A value is a loss and its derivatives.
type value struct {
	rows     int
	classes  [3]int
	loss     float64
	gradient []float64
	// second has the features' second derivatives, which are the diagonal or the rows of the lower
	// triangle. The whole row of the intercept follows.
	second []float64
}

// triangle is where row j of a lower triangle starts.
func triangle(j int) int { return j * (j + 1) / 2 }

// at is the place of feature j's own second derivative.
func (c curvature) at(j int) int {
	if c == diagonalCurvature {
		return j
	}
	return triangle(j) + j
}

func addValues(a, b value) value {
	a.rows += b.rows
	a.loss += b.loss
	a.count(b.classes)
	addScaled(a.gradient, 1, b.gradient)
	addScaled(a.second, 1, b.second)
	return a
}

func (v *value) count(classes [3]int) {
	for i, n := range classes {
		v.classes[i] += n
	}
}

// evaluate runs one job.
func (f *objective) evaluate(ctx context.Context, w []float64, c curvature) (value, error) {
	p := probe{layout{features: f.features, labels: f.labels}, slices.Clone(w), c}
	v, err := f.tiles.MapBlocks(brasa.With(p, prober)).Reduce(ctx, addValues)
	if err != nil {
		return v, err
	}
	if f.labels == twoClasses {
		switch minus, zero, one := v.classes[0] > 0, v.classes[1] > 0, v.classes[2] > 0; {
		case minus && zero:
			return v, errors.New("the labels have both -1 and 0: the classes must be 0 and 1, or -1 and 1")
		case !one || !minus && !zero:
			return v, errors.New("all points have the same label: two classes are needed")
		case minus:
			f.negative = -1
		}
	}
	rows, weights := float64(v.rows), w[:f.features]
	for _, sums := range [][]float64{v.gradient, v.second} {
		for i := range sums {
			sums[i] /= rows
		}
	}
	if v.loss /= rows; f.L2 > 0 {
		v.loss += f.L2 / 2 * dot(weights, weights)
		addScaled(v.gradient, f.L2, weights)
		for j := 0; j < f.features && c != noCurvature; j++ {
			v.second[c.at(j)] += f.L2
		}
	}
	if f.NoIntercept {
		v.gradient[f.features] = 0
		clear(v.second[max(0, len(v.second)-len(w)):])
	}
	return v, nil
}

// A probe is what the tasks of an evaluation need.
type probe struct {
	layout
	weights []float64
	curvature
}

func prober(p probe) scan[value] {
	return func(_ *brasa.Task, blocks iter.Seq[[]tile], emit func(value)) error {
		d, size := p.features, p.tileRows()
		v := value{gradient: make([]float64, d+1)}
		if p.curvature != noCurvature {
			v.second = make([]float64, p.at(d-1)+1+d+1)
		}
		slopes, scratch, ones := make([]float64, size), make([]float64, size), slices.Repeat([]float64{1}, size)
		for t := range each(blocks) {
			r := slopes[:t.rows]
			kernel.Combine(r, t.x, p.weights[:d], p.weights[d])
			v.loss += p.loss(r, t.y)
			kernel.Project(v.gradient[:d], t.x, r)
			kernel.Project(v.gradient[d:], ones, r)
			if p.curvature != noCurvature {
				p.addSecond(v.second, t, r, scratch[:t.rows], ones)
			}
			v.rows += t.rows
			v.count(t.classes)
		}
		emit(v)
		return nil
	}
}

// loss returns the loss of scores, and replaces each by its derivative.
func (p *probe) loss(scores, labels []float64) float64 {
	if p.labels == twoClasses {
		return kernel.Logistic(scores, labels)
	}
	addScaled(scores, -1, labels)
	var squares [1]float64
	kernel.Project(squares[:], scores, scores)
	return squares[0] / 2
}

// addSecond adds a tile's second derivatives, given the first ones of its scores.
func (p *probe) addSecond(second []float64, t *tile, slopes, scaled, ones []float64) {
	bends := ones[:t.rows]
	if p.labels == twoClasses {
		bends = slopes
		for i, r := range slopes {
			bends[i] = math.Abs(r) * (1 - math.Abs(r))
		}
	}
	for j := range p.features {
		column := t.column(j)
		for i, x := range column {
			scaled[i] = x * bends[i]
		}
		if p.curvature == fullCurvature {
			kernel.Project(second[triangle(j):triangle(j+1)], t.x, scaled)
		} else {
			kernel.Project(second[j:j+1], column, scaled)
		}
	}
	intercept := second[len(second)-p.features-1:]
	kernel.Project(intercept[:p.features], t.x, bends)
	kernel.Project(intercept[p.features:], ones, bends)
}
