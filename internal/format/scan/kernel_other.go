//go:build !amd64 || purego

package scan

func match(masks []uint64, text []byte, a, b byte) int { return matchGo(masks, text, a, b) }

func flatten(out []int32, masks []uint64, _ int) { flattenGo(out, masks) }
