package scan

import (
	"encoding/binary"
	"math/bits"
)

// matchGo sets each mask from 64 bytes of text, with a bit for every byte that equals a
// or b, and returns the number of bits.
func matchGo(masks []uint64, text []byte, a, b byte) (n int) {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	allA, allB := ones*uint64(a), ones*uint64(b)
	for w := range masks {
		block := (*[64]byte)(text[64*w:])
		var mask uint64
		for i := 0; i <= 56; i += 8 {
			word := binary.LittleEndian.Uint64(block[i:])
			x, y := word^allA, word^allB
			equal := ^((x&low7+low7|x)&(y&low7+low7|y) | low7) // 0x80 in each matching byte
			mask |= (equal >> 7 * 0x0102040810204080 >> 56) << i
		}
		masks[w] = mask
		n += bits.OnesCount64(mask)
	}
	return n
}

// quoteState is what unquoted carries from word to word.
type quoteState struct {
	// About the last byte: inside is all ones within quotes. The others are 1 if it was a
	// delimiter or a quote, a closing quote, and a CR after one.
	inside, afterEdge, afterClosing, afterCR uint64

	delimiters, newlines     int    // outside quotes
	quotes, returns, escapes uint64 // not zero once there has been one
	bad                      uint64 // the faults in the last word
}

// unquotedGo sets each mask to the separators and newlines that are outside quotes and before
// any fault. It stops after a word that has one, and returns how many it has set.
func unquotedGo(masks []uint64, text []byte, separator byte, s *quoteState) int {
	for w := range masks {
		var found [4]uint64
		for i, b := range [...]byte{separator, '\n', '"', '\r'} {
			matchGo(found[i:i+1], text[64*w:], b, b)
		}
		d, newlines, q, returns := found[0]|found[1], found[1], found[2], found[3]
		inside := prefixXOR(q) ^ s.inside // from an opening quote up to its closing one
		edge, closing := d|q, q&^inside
		afterEdge, afterClosing := edge<<1|s.afterEdge, closing<<1|s.afterClosing
		closingCR := afterClosing & returns
		s.bad = q&inside&^afterEdge | afterClosing&^(edge|closingCR) | (closingCR<<1|s.afterCR)&^newlines
		s.inside, s.afterEdge, s.afterClosing, s.afterCR = -(inside >> 63), edge>>63, closing>>63, closingCR>>63
		s.quotes, s.returns, s.escapes = s.quotes|q, s.returns|returns, s.escapes|afterClosing&q

		masks[w] = d &^ inside & ((s.bad - 1) &^ s.bad) // the last is all ones without a fault
		s.delimiters += bits.OnesCount64(masks[w])
		s.newlines += bits.OnesCount64(masks[w] & newlines)
		if s.bad != 0 {
			return w + 1
		}
	}
	return len(masks)
}

// prefixXOR sets each bit to the parity of the bits at or below it.
func prefixXOR(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}

// flattenGo writes the positions of the bits in masks to out.
func flattenGo(out []int32, masks []uint64) {
	n := 0
	for w, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			out[n] = int32(64*w + bits.TrailingZeros64(mask))
			n++
		}
	}
}
