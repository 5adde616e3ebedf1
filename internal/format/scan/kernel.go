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
