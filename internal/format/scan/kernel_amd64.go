//go:build !purego

package scan

import "golang.org/x/sys/cpu"

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

func match(masks []uint64, text []byte, a, b byte) int {
	if !useAVX2 {
		return matchGo(masks, text, a, b)
	}
	return matchAVX2(masks, text[:64*len(masks)], a, b)
}

// flatten writes the positions of the n bits in masks to out, which must have room for
// flattenSlack more.
func flatten(out []int32, masks []uint64, n int) {
	if !useAVX2 {
		flattenGo(out, masks)
		return
	}
	// Doing a little more than the average work for every word makes the loop predictable.
	flattenBMI(out[:n+flattenSlack], masks, min(64, n*5/4/len(masks)+2))
}

//go:noescape
func matchAVX2(masks []uint64, text []byte, a, b byte) int

// flattenBMI writes at least atLeast positions for each word. Those past the word's
// last bit are rubbish, which the next word overwrites.
//
//go:noescape
func flattenBMI(out []int32, masks []uint64, atLeast int)
