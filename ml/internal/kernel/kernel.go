// Package kernel holds the inner loops of package ml. A matrix is stored by columns: with n rows,
// column j is x[j*n : (j+1)*n]. So one instruction serves several rows, however short they are.
//
// Each kernel has a vector form for whole groups of rows, and a portable twin that rounds in the
// same order. A model therefore has the same bits whichever nodes of a cluster computed it.
package kernel

import "math"

// Group is the number of rows that the vector forms take at a time. Other rows are slower.
const Group = 16

// Combine sets each out[i] to bias plus the product of row i of x with w.
func Combine(out, x, w []float64, bias float64) {
	combineGo(out, x, w, bias, combine(out, x[:len(out)*len(w)], w, bias))
}

func combineGo(out, x, w []float64, bias float64, from int) {
	n := len(out)
	for i := from; i < n; i++ {
		sum := bias
		for j, weight := range w {
			sum = math.FMA(x[j*n+i], weight, sum)
		}
		out[i] = sum
	}
}

// Project adds to each sums[j] the product of column j of x with r.
func Project(sums, x, r []float64) {
	n := len(r)
	project(sums, x[:n*len(sums)], r)
	for i := n &^ (Group - 1); i < n; i++ {
		for j := range sums {
			sums[j] = math.FMA(x[j*n+i], r[i], sums[j])
		}
	}
}

// projectGo is Project for the whole groups.
func projectGo(sums, x, r []float64) {
	n := len(r)
	if n < Group {
		return
	}
	for j := range sums {
		var lanes [Group]float64
		for i, v := range x[j*n:][:n&^(Group-1)] {
			lanes[i%Group] = math.FMA(v, r[i], lanes[i%Group])
		}
		for half := Group / 2; half > 0; half /= 2 {
			for i := range half {
				lanes[i] += lanes[i+half]
			}
		}
		sums[j] += lanes[0]
	}
}

// Closer measures the squared distance from each row of x to centre. Where that is less than
// least[i] it takes its place, and nearest[i] becomes id.
func Closer(least []float64, nearest []int64, x, centre []float64, id int64) {
	n := len(least)
	closerGo(least, nearest, x, centre, id, closer(least, nearest[:n], x[:n*len(centre)], centre, id))
}

func closerGo(least []float64, nearest []int64, x, centre []float64, id int64, from int) {
	n := len(least)
	for i := from; i < n; i++ {
		sum := 0.0
		for j, c := range centre {
			d := c - x[j*n+i]
			sum = math.FMA(d, d, sum)
		}
		if sum < least[i] {
			least[i], nearest[i] = sum, id
		}
	}
}

// MaxRows is the most rows that Logistic takes.
const MaxRows = 1008

// A logLoss is a sum of log(1+exp(-m)), kept in lanes as the sum of max(-m, 0) and the product of
// 1+exp(-|m|). A factor is at most 2, so MaxRows of them need one logarithm.
type logLoss struct{ sum, product [4]float64 }

// Logistic returns the logistic loss of scores z for labels y, which are 1 or -1, and replaces
// each score by the derivative of its loss.
func Logistic(z, y []float64) float64 {
	l := logLoss{product: [4]float64{1, 1, 1, 1}}
	logisticGo(z, y, &l, logistic(z, y[:len(z)], &l))
	return l.sum[0] + l.sum[1] + l.sum[2] + l.sum[3] + math.Log(l.product[0]*l.product[1]*l.product[2]*l.product[3])
}

func logisticGo(z, y []float64, l *logLoss, from int) {
	for i := from; i < len(z); i++ {
		wrong := float64(-y[i] * z[i])
		e := exp(max(-math.Abs(wrong), expTable[lowest]))
		l.sum[i%4] += max(wrong, 0)
		l.product[i%4] *= 1 + e
		if wrong > 0 {
			z[i] = -y[i] / (1 + e)
		} else {
			z[i] = -y[i] * e / (1 + e)
		}
	}
}

// Places in expTable, which the assembly knows too.
const (
	lowest = iota // exp of anything less is taken as exp of this
	log2e
	rounder // adding it leaves a whole number in the low bits
	ln2High
	ln2Low
	taylor // the coefficients, from the highest
)

var expTable = [...]float64{
	-300, math.Log2E, 3 << 51, -6.93147180369123816490e-01, -1.90821492927058770002e-10,
	1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040,
	1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2, 1, 1,
}

// exp is 2^k times a series in what is left of x.
func exp(x float64) float64 {
	rounded := math.FMA(x, expTable[log2e], expTable[rounder])
	k := rounded - expTable[rounder]
	r := math.FMA(k, expTable[ln2Low], math.FMA(k, expTable[ln2High], x))
	p := expTable[taylor]
	for _, c := range expTable[taylor+1:] {
		p = math.FMA(p, r, c)
	}
	return math.Float64frombits(math.Float64bits(p) + math.Float64bits(rounded)<<52)
}
