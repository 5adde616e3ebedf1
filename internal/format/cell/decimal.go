package cell

import (
	"math"
	"math/bits"
	"unsafe"
)

// MaxDigits is how many digits always fit a uint64.
const MaxDigits = 19

var powersOfTen = [MaxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// Digits appends the digits at p to v, which wraps around past MaxDigits, and returns how
// many there are. It loads up to seven bytes beyond the one that ends them.
func Digits(p unsafe.Pointer, v uint64) (_ uint64, n int) {
	for ; ; n += 8 {
		w := load(p, n) ^ '0'*eachByte
		if mark := nonDigits(w); mark != 0 {
			k := bits.TrailingZeros64(mark) >> 3 & 7
			return v*powersOfTen[k] + value(w<<8<<(56-8*k&63)), n + k
		}
		v = v*1e8 + value(w)
	}
}

// Quotient returns the float nearest to digits / 10^places, for places up to MaxDigits.
func Quotient(digits uint64, places int) float64 {
	if digits <= 1<<53 && places < len(divisors[0]) {
		return float64(int64(digits)) / divisors[0][places]
	}
	return longQuotient(digits, places)
}

// longQuotient divides to 62 bits or more, and sets the lowest if there is a remainder.
// The conversion then rounds as it would the exact quotient.
func longQuotient(digits uint64, places int) float64 {
	divisor := powersOfTen[places]
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(divisor)
	digits <<= up
	q, rest := bits.Div64(digits>>2, digits<<62, divisor<<down)
	return float64(int64(q|min(rest, 1))) * math.Float64frombits(uint64(1023+down-up-62)<<52)
}

// longFloat takes a float64 of up to MaxDigits digits, as programs print one in full.
func longFloat(s *Style, cell string, out unsafe.Pointer) bool {
	if len(cell) <= 16 {
		return false
	}
	point, unsure := s.likelyPoint()
	text := unsafe.Pointer(unsafe.StringData(cell))
	minus := isMinus(text, 0)
	digits, whole := Digits(unsafe.Add(text, minus), 0)
	at := minus + whole
	if at >= len(cell) || cell[at] != point {
		return false
	}
	if digits == 0 && whole == 1 {
		whole = 0
	}
	digits, places := Digits(unsafe.Add(text, at+1), digits)
	if at+1+places != len(cell) || whole+places > MaxDigits || places == unsure {
		return false
	}
	*(*float64)(out) = Quotient(digits, places) * divisors[minus&1][0]
	return true
}

// ShortDecimal reads digits, a point and more digits, if those and the byte that ends them lie
// within the eight at p. Otherwise places is 0.
func ShortDecimal(p unsafe.Pointer) (v float64, whole, places int) {
	w := load(p, 0) ^ '0'*eachByte
	marks := nonDigits(w)
	second := marks & (marks - 1)
	whole, n := bits.TrailingZeros64(marks)>>3&7, bits.TrailingZeros64(second)>>3&7
	if second == 0 || *(*byte)(unsafe.Add(p, whole)) != '.' {
		return 0, 0, 0
	}
	places = n - whole - 1
	return float64(int64(value(dropByte(w, marks^second)<<(-8*n&63)))) / divisors[0][places&15], whole, places
}

// CountDigits is [Digits] without the value.
func CountDigits(p unsafe.Pointer) (n int) {
	for ; ; n += 8 {
		if mark := nonDigits(load(p, n) ^ '0'*eachByte); mark != 0 {
			return n + bits.TrailingZeros64(mark)>>3
		}
	}
}
