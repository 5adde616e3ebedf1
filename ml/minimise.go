package ml

import (
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	// maxFull is the most features for which all second derivatives are summed. That costs their
	// square for each point, and with more the extra iterations are cheaper.
	maxFull = 512
	// maxHistory is how many steps L-BFGS learns from.
	maxHistory = 20
	// maxTries bounds the search along one direction.
	maxTries = 50
)

// minimise is L-BFGS, starting from the second derivatives, which make it blind to the features'
// scales. Where all of those are known, and known anew at each step, it is Newton's method.
func minimise(ctx context.Context, f *objective) ([]float64, error) {
	initial, later, invert := fullCurvature, noCurvature, invertFull
	if f.features > maxFull {
		initial, invert = diagonalCurvature, invertDiagonal
	} else if f.labels == twoClasses {
		later = fullCurvature
	}
	w := make([]float64, f.features+1)
	here, err := f.evaluate(ctx, w, initial)
	if err != nil {
		return nil, err
	}
	enough := f.Tolerance * f.Tolerance * here.loss
	var model lbfgs
	for i := 0; ; i++ {
		if !finite(here.loss) || checkVector(here.second, len(here.second), "") != nil {
			return nil, errOverflow
		}
		if here.second != nil {
			model = lbfgs{inverse: invert(here.second, len(w))}
		}
		step := model.solve(here.gradient)
		promise := dot(step, here.gradient)
		switch {
		case !finite(promise):
			return nil, errOverflow
		case promise <= enough:
			addScaled(w, -1, step)
			return w, nil
		case i == f.Iterations:
			return w, fmt.Errorf("%w in %d iterations: raise Iterations, Tolerance or L2", ErrNotConverged, i)
		}
		f.OnIteration(here.loss)
		next, there, err := f.search(ctx, w, step, here.loss, promise, later)
		if err != nil {
			return w, err
		}
		model.learn(difference(next, w), difference(there.gradient, here.gradient))
		w, here = next, there
	}
}

// search subtracts from w as much of step as lowers the loss by a part of what was promised.
func (f *objective) search(ctx context.Context, w, step []float64, loss, promise float64, c curvature) ([]float64, value, error) {
	const part, rounding = 1e-4, 1e-14
	length := 1.0
	for range maxTries {
		next := slices.Clone(w)
		addScaled(next, -length, step)
		there, err := f.evaluate(ctx, next, c)
		if err != nil || there.loss <= loss-part*length*promise+rounding*loss {
			return next, there, err
		}
		// The lowest point of the parabola through what is known, within bounds.
		if shorter := length * promise / (2 * (there.loss - loss + length*promise)); shorter > 0.1 {
			length *= min(shorter, 0.5)
		} else {
			length *= 0.1
		}
	}
	return nil, value{}, fmt.Errorf("%w, since rounding hides any further gain: raise Tolerance or L2", ErrNotConverged)
}

func difference(a, b []float64) []float64 {
	d := slices.Clone(a)
	addScaled(d, -1, b)
	return d
}

// An lbfgs estimates the inverse of the second derivatives.
type lbfgs struct {
	inverse func(v []float64) // multiplies v by the first estimate
	scale   float64           // corrects its size, once there is a history
	history []change
}

// A change is a step, with what it did to the gradient and the product of the two.
type change struct {
	step, gradient []float64
	product        float64
}

func (m *lbfgs) learn(step, gradient []float64) {
	solved := slices.Clone(gradient)
	m.inverse(solved)
	c, norm := change{step, gradient, dot(step, gradient)}, dot(gradient, solved)
	if c.product > 0 && norm > 0 { // as always, but for rounding
		m.history = append(m.history[max(0, len(m.history)+1-maxHistory):], c)
		m.scale = c.product / norm
	}
}

// solve returns the step whose subtraction would bring the gradient to zero.
func (m *lbfgs) solve(gradient []float64) []float64 {
	v, shares := slices.Clone(gradient), make([]float64, len(m.history))
	for i, c := range slices.Backward(m.history) {
		shares[i] = dot(c.step, v) / c.product
		addScaled(v, -shares[i], c.gradient)
	}
	if m.inverse(v); len(m.history) > 0 {
		for i := range v {
			v[i] *= m.scale
		}
	}
	for i, c := range m.history {
		addScaled(v, shares[i]-dot(c.gradient, v)/c.product, c.step)
	}
	return v
}

// reciprocal leaves a weight alone if the loss does not depend on it.
func reciprocal(x float64) float64 {
	if x > 0 && finite(1/x) {
		return 1 / x
	}
	return 0
}

// invertDiagonal takes the n-1 features to be independent once each has its mean taken off.
func invertDiagonal(second []float64, n int) func([]float64) {
	last := n - 1
	means, scales := make([]float64, last), make([]float64, last)
	intercept := reciprocal(second[last+last])
	for j, cross := range second[last : last+last] {
		means[j] = cross * intercept
		scales[j] = reciprocal(second[j] - means[j]*cross)
	}
	return func(v []float64) {
		for j := range last {
			v[j] = (v[j] - means[j]*v[last]) * scales[j]
		}
		v[last] = v[last]*intercept - dot(means, v)
	}
}

// invertFull factors a lower triangle of n rows, scaled to a diagonal of ones. A tiny ridge lets
// features depend on each other. It shortens steps, and does not move the minimum.
func invertFull(second []float64, n int) func([]float64) {
	scales := make([]float64, n)
	for j := range scales {
		scales[j] = math.Sqrt(reciprocal(second[triangle(j)+j]))
	}
	factor := make([]float64, len(second))
	for ridge := 1e-12; !cholesky(factor, second, scales, ridge) && finite(ridge); {
		ridge *= 100
	}
	return func(v []float64) {
		for j, scale := range scales {
			row := factor[triangle(j):]
			v[j] = (v[j]*scale - dot(row[:j], v)) / row[j]
		}
		for j, scale := range slices.Backward(scales) {
			row := factor[triangle(j):]
			v[j] /= row[j]
			addScaled(v, -v[j], row[:j])
			v[j] *= scale
		}
	}
}

func cholesky(factor, second, scales []float64, ridge float64) (ok bool) {
	for j, scale := range scales {
		row := factor[triangle(j):]
		for k := range j {
			above := factor[triangle(k):]
			row[k] = (second[triangle(j)+k]*scale*scales[k] - dot(row[:k], above)) / above[k]
		}
		pivot := 1 + ridge - dot(row[:j], row)
		if !(pivot > ridge/2) {
			return false
		}
		row[j] = math.Sqrt(pivot)
	}
	return true
}
