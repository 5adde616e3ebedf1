//go:build !amd64 || purego

package scan

func match(masks []uint64, text []byte, a, b byte) int { return matchGo(masks, text, a, b) }

func unquoted(masks []uint64, text []byte, separator byte, s *quoteState) int {
	return unquotedGo(masks, text, separator, s)
}

func flatten(out []int32, masks []uint64, _ int) { flattenGo(out, masks) }
