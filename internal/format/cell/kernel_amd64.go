//go:build !purego

package cell

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// closers[k] is a shuffle that drops byte k of sixteen and puts a zero first, and
// scales[negative][k] is the divisor for a decimal mark there. With k = 16 there is no mark.
var (
	closers [17][16]byte
	scales  [2][32]float64
)

func init() {
	for k := range closers {
		for i := range closers[k] {
			if closers[k][i] = byte(i); i <= k && k < 16 {
				closers[k][i]-- // at 0 the top bit is set, which selects a zero
			}
		}
		scales[0][k], scales[1][k] = divisors[0][max(15-k, 0)], divisors[1][max(15-k, 0)]
	}
}

// float64Kernel gives what floatKernel does.
func float64Kernel(d *Decoder, text []byte, cells []Span, out column) int {
	if !useAVX2 {
		return floatKernel[float64](d, text, cells, out)
	}
	point, unsure := d.Style.likelyPoint()
	if unsure < 0 {
		unsure = 16
	}
	return floatsAVX2(unsafe.SliceData(text), cells, out.base, out.stride, point, 15-unsure)
}

// int64Kernel gives what integerKernel does.
func int64Kernel(d *Decoder, text []byte, cells []Span, out column) int {
	done := 0
	if useAVX2 {
		if done = integersAVX2(unsafe.SliceData(text), cells, out.base, out.stride); done == len(cells) {
			return done
		}
	}
	return done + integerKernel[int64](d, text, cells[done:], column{out.at(done), out.stride}) // it takes longer cells
}

// floatsAVX2 stops at a cell whose mark is byte unsure of the sixteen that end with it.
//
//go:noescape
func floatsAVX2(text *byte, cells []Span, out unsafe.Pointer, stride uintptr, point byte, unsure int) int

//go:noescape
func integersAVX2(text *byte, cells []Span, out unsafe.Pointer, stride uintptr) int
