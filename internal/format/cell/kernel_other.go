//go:build !amd64 || purego

package cell

var (
	float64Kernel = floatKernel[float64]
	int64Kernel   = integerKernel[int64]
)
