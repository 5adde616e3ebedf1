//go:build !purego

package scan

import "golang.org/x/sys/cpu"

var (
	useAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT && cpu.X86.HasPCLMULQDQ
	useAVX512 = useAVX2 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2
)

func match(masks []uint64, text []byte, a, b byte) int {
	if !useAVX2 {
		return matchGo(masks, text, a, b)
	}
	return matchAVX2(masks, text[:64*len(masks)], a, b)
}

func unquoted(masks []uint64, text []byte, separator byte, s *quoteState) int {
	if !useAVX2 {
		return unquotedGo(masks, text, separator, s)
	}
	return unquotedAVX2(masks, text[:64*len(masks)], separator, s)
}

// flatten writes the positions of the n bits in masks to out, which must have room for
// flattenSlack more.
func flatten(out []int32, masks []uint64, n int) {
	// Doing a little more than the average work for every word makes the loop predictable.
	out, atLeast := out[:n+flattenSlack], min(64, (n+n/8)/len(masks)+1)
	switch {
	case useAVX512:
		flattenAVX512(out, masks, atLeast)
	case useAVX2:
		flattenBMI(out, masks, atLeast)
	default:
		flattenGo(out, masks)
	}
}

//go:noescape
func matchAVX2(masks []uint64, text []byte, a, b byte) int

//go:noescape
func unquotedAVX2(masks []uint64, text []byte, separator byte, s *quoteState) int

// flattenBMI writes at least atLeast positions for each word. Those past the word's
// last bit are rubbish, which the next word overwrites.
//
//go:noescape
func flattenBMI(out []int32, masks []uint64, atLeast int)

// flattenAVX512 is flattenBMI, sixteen positions at a time.
//
//go:noescape
func flattenAVX512(out []int32, masks []uint64, atLeast int)
