//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// vectorRows is how many of n rows the vector forms take. It asks each time, since a package
// variable would travel from the driver to nodes with other processors.
func vectorRows(n, columns int) int {
	if columns == 0 || !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return 0
	}
	return n &^ (Group - 1)
}

func combine(out, x, w []float64, bias float64) (done int) {
	if done = vectorRows(len(out), len(w)); done > 0 {
		combineAVX2(out, x, w, bias)
	}
	return done
}

func project(sums, x, r []float64) {
	if vectorRows(len(r), len(sums)) > 0 {
		projectAVX2(sums, x, r)
	} else {
		projectGo(sums, x, r)
	}
}

func closer(least []float64, nearest []int64, x, centre []float64, id int64) (done int) {
	if done = vectorRows(len(least), len(centre)); done > 0 {
		closerAVX2(least, nearest, x, centre, id)
	}
	return done
}

func logistic(z, y []float64, l *logLoss) (done int) {
	if done = vectorRows(len(z), 1); done > 0 {
		logisticAVX2(z, y, l, &wideExpTable)
	}
	return done
}

// wideExpTable has each entry of expTable in all lanes.
var wideExpTable = func() (wide [len(expTable)][4]float64) {
	for i, c := range expTable {
		wide[i] = [4]float64{c, c, c, c}
	}
	return wide
}()

// The vector forms need a group of rows and a column.

//go:noescape
func combineAVX2(out, x, w []float64, bias float64)

//go:noescape
func projectAVX2(sums, x, r []float64)

//go:noescape
func closerAVX2(least []float64, nearest []int64, x, centre []float64, id int64)

//go:noescape
func logisticAVX2(z, y []float64, l *logLoss, table *[len(expTable)][4]float64)
