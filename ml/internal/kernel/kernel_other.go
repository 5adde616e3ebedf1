//go:build !amd64 || purego

package kernel

func combine(_, _, _ []float64, _ float64) (done int) { return 0 }

func project(sums, x, r []float64) { projectGo(sums, x, r) }

func closer(_ []float64, _ []int64, _, _ []float64, _ int64) (done int) { return 0 }

func logistic(_, _ []float64, _ *logLoss) (done int) { return 0 }
