package ml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/brasa-engine/brasa"
)

// Options says how to fit a regression. The zero value finds the best fit with an intercept and no
// penalty. Features need no scaling.
type Options struct {
	// L2 adds L2/2 times the sum of the squared weights to the mean loss. The intercept is free.
	L2 float64
	// NoIntercept keeps the intercept at zero.
	NoIntercept bool
	// Iterations is the most to take. Zero means 1,000.
	Iterations int
	// Tolerance ends the fit when a step promises to lower the loss by less than about its square,
	// relative to the first loss. Zero means 1e-7.
	Tolerance float64
	// Step, if set, replaces the solver by gradient descent: exactly Iterations steps from zero,
	// each of Step times the gradient.
	Step float64
	// Storage is where the points are cached during the fit.
	Storage brasa.Storage
	// OnIteration, if set, is told the loss before each step, on the caller's goroutine.
	OnIteration func(loss float64)
}

// ErrNotConverged is the error of a regression that did not reach its tolerance. It comes with the
// best model that was found.
var ErrNotConverged = errors.New("the fit did not converge")

// FitLinear finds the weights with the least mean of half the squared errors.
func FitLinear(ctx context.Context, points brasa.Dataset[Point], o Options) (Linear, error) {
	model, _, err := regress(ctx, points, realLabels, o)
	return model, named(ctx, "FitLinear", err)
}

// FitLogistic finds the weights with the least mean logistic loss. The labels are 0 and 1, or -1
// and 1, and both must occur.
//
// If a plane separates the classes and L2 is zero, larger weights are always better. The fit then
// ends when the loss is next to nothing.
func FitLogistic(ctx context.Context, points brasa.Dataset[Point], o Options) (Logistic, error) {
	model, negative, err := regress(ctx, points, twoClasses, o)
	return Logistic{model.Weights, model.Intercept, negative}, named(ctx, "FitLogistic", err)
}

func checkOption(name string, value float64) error {
	if value < 0 || !finite(value) {
		return fmt.Errorf("%s is %v, and must be a number that is not negative", name, value)
	}
	return nil
}

// regress also returns the label of the negative class.
func regress(ctx context.Context, points brasa.Dataset[Point], labels labelKind, o Options) (Linear, float64, error) {
	if err := cmp.Or(checkOption("L2", o.L2), checkOption("Iterations", float64(o.Iterations)),
		checkOption("Tolerance", o.Tolerance), checkOption("Step", o.Step)); err != nil {
		return Linear{}, 0, err
	}
	o.Iterations, o.Tolerance = cmp.Or(o.Iterations, 1000), cmp.Or(o.Tolerance, 1e-7)
	if o.OnIteration == nil {
		o.OnIteration = func(float64) {}
	}
	head, err := first(ctx, points)
	if err != nil {
		return Linear{}, 0, err
	}
	l, solve := layout{features: len(head.Features), labels: labels}, minimise
	switch {
	case o.Step > 0:
		solve = descend
	case !o.NoIntercept:
		// Sums of squares would lose a small spread around a large value, as times have. The
		// intercept makes up for any shift.
		if l.origin.Features = head.Features; labels == realLabels {
			l.origin.Label = head.Label
		}
	}
	f := &objective{tiles: pack(points, l, o.Storage), layout: l, Options: o}
	defer f.tiles.Unpersist()
	w, err := solve(ctx, f)
	if err != nil && !errors.Is(err, ErrNotConverged) {
		return Linear{}, 0, err
	}
	model := Linear{Weights: w[:l.features:l.features], Intercept: w[l.features] + l.origin.Label - dot(l.origin.Features, w)}
	if model.check() != nil {
		return Linear{}, 0, errOverflow
	}
	return model, f.negative, err
}

// descend takes plain gradient steps.
func descend(ctx context.Context, f *objective) ([]float64, error) {
	w := make([]float64, f.features+1)
	for i := range f.Iterations {
		at, err := f.evaluate(ctx, w, noCurvature)
		if err != nil {
			return nil, err
		}
		if !finite(at.loss) {
			return nil, fmt.Errorf("the loss overflowed after %d steps: lower Step, or leave it zero", i)
		}
		f.OnIteration(at.loss)
		addScaled(w, -f.Step, at.gradient)
	}
	return w, nil
}

// dot is the product of a with the start of b.
func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum = math.FMA(x, b[i], sum)
	}
	return sum
}

func addScaled(to []float64, scale float64, v []float64) {
	for i, x := range v {
		to[i] += scale * x
	}
}
