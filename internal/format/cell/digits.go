package cell

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// The kernels here treat a word as eight digits, the first in the lowest byte.

const eachByte = 0x0101010101010101

// lastBytes[n] and lastBytes[n+8], read as words, keep the last n of sixteen bytes.
var lastBytes = [32]byte{
	16: 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
}

// divisors[negative][n] is ±10ⁿ.
var divisors = [2][16]float64{
	{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15},
	{-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8, -1e9, -1e10, -1e11, -1e12, -1e13, -1e14, -1e15},
}

func load(p unsafe.Pointer, offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, offset))[:])
}

// low returns the last eight of the n ≤ 16 bytes before end, with '0' to '9' made 0 to 9,
// and with zeros before them if there are fewer.
func low(end unsafe.Pointer, n int) uint64 {
	return (load(end, -8) ^ '0'*eachByte) & load(unsafe.Pointer(&lastBytes), n+8)
}

// high is low for the eight bytes before those.
func high(end unsafe.Pointer, n int) uint64 {
	return (load(end, -16) ^ '0'*eachByte) & load(unsafe.Pointer(&lastBytes), n)
}

// nonDigits sets the top bit of each byte over 9, and perhaps of bytes after one over 0x89.
func nonDigits(w uint64) uint64 { return (w + 0x76*eachByte | w) & (0x80 * eachByte) }

func value(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// dropByte removes the byte whose top bit is mark, and puts a zero first.
func dropByte(w, mark uint64) uint64 { return w&(mark>>7-1)<<8 | w&-(mark<<1) }

func isMinus(text unsafe.Pointer, at int32) int {
	if *(*byte)(unsafe.Add(text, at)) == '-' {
		return 1
	}
	return 0
}

// integerKernel takes up to nineteen digits after an optional minus.
func integerKernel[I integer](_ *Decoder, text []byte, cells []Span, out column) int {
	base := unsafe.Pointer(unsafe.SliceData(text))
	// After one long cell all are read as long, which costs less than a branch that is
	// wrong now and then.
	var lengths uint
	for i, c := range cells {
		minus := 0
		if signed[I]() {
			minus = isMinus(base, c.Start)
		}
		end, n := unsafe.Add(base, c.End), int(c.End-c.Start)-minus
		var v int64
		if lengths |= uint(n - 1); lengths >= 16 {
			if v = leading(end, n); v < 0 {
				return i
			}
			n = min(n, 16)
		}
		lo := low(end, n)
		if nonDigits(lo) != 0 {
			return i
		}
		v += int64(value(lo))
		if lengths >= 8 {
			hi := high(end, n)
			if nonDigits(hi) != 0 {
				return i
			}
			if v += int64(value(hi)) * 1e8; v < 0 {
				return i
			}
		}
		if v *= int64(1 - 2*minus); int64(I(v)) != v {
			return i
		}
		*(*I)(out.at(i)) = I(v)
	}
	return len(cells)
}

// leading returns what the digits before the last sixteen of n are worth, or -1 if that is not known to fit an int64.
func leading(end unsafe.Pointer, n int) int64 {
	if n <= 16 {
		return int64(min(n-1, 0))
	}
	top := low(unsafe.Add(end, -16), min(n-16, 8))
	if n > 19 || nonDigits(top) != 0 || value(top) > 922 {
		return -1
	}
	return int64(value(top)) * 1e16
}

// floatKernel takes up to sixteen digits and decimal mark, after an optional minus. When
// the digits and the power of ten are both exact in F, one division rounds correctly.
func floatKernel[F float](d *Decoder, text []byte, cells []Span, out column) int {
	base := unsafe.Pointer(unsafe.SliceData(text))
	point, unsure := d.Style.likelyPoint()
	for i, c := range cells {
		minus := isMinus(base, c.Start)
		end, n := unsafe.Add(base, c.End), int(c.End-c.Start)-minus
		var digits uint64
		places := 0
		switch {
		case uint(n-1) < 8:
			lo := low(end, n)
			if mark := nonDigits(lo); mark != 0 {
				places = placesAfter(mark)
				if !onlyPoint(mark, end, places, point) || n == 1 {
					return i
				}
				lo = dropByte(lo, mark)
			}
			digits = value(lo)
		case uint(n-1) < 16:
			if digits, places = longDecimal(end, n, point); digits > 1<<53 {
				return i
			}
		default:
			return i
		}
		if places == unsure || unsafe.Sizeof(F(0)) == 4 && (digits > 1<<24 || places > 10) {
			return i
		}
		*(*F)(out.at(i)) = F(int64(digits)) / F(divisors[minus&1][places&15])
	}
	return len(cells)
}

// longDecimal reads the 9 to 16 bytes before end. If they are not digits with at most one
// point, digits is the largest uint64.
func longDecimal(end unsafe.Pointer, n int, point byte) (digits uint64, places int) {
	hi, lo := high(end, n), low(end, n)
	ok := true
	switch markHi, markLo := nonDigits(hi), nonDigits(lo); {
	case markLo != 0:
		places = placesAfter(markLo)
		ok = markHi == 0 && onlyPoint(markLo, end, places, point)
		hi, lo = hi<<8, dropByte(lo, markLo)|hi>>56
	case markHi != 0:
		places = placesAfter(markHi) + 8
		ok = onlyPoint(markHi, end, places, point)
		hi = dropByte(hi, markHi)
	}
	if !ok {
		return math.MaxUint64, 0
	}
	return value(hi)*1e8 + value(lo), places
}

// placesAfter counts the bytes of a word after its first marked one.
func placesAfter(mark uint64) int { return bits.TrailingZeros64(mark)>>3 ^ 7 }

// onlyPoint reports whether one byte is marked, and it is point.
func onlyPoint(mark uint64, end unsafe.Pointer, places int, point byte) bool {
	return mark&(mark-1) == 0 && *(*byte)(unsafe.Add(end, -1-places)) == point
}
