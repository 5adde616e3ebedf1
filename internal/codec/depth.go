package codec

import (
	"math/bits"
	"unsafe"
)

// maxDepth keeps the walks, which recurse, well inside the runtime's limit on a goroutine's stack.
const (
	maxDepthBits = 16 + bits.UintSize/32 // 32-bit systems have smaller stacks
	maxDepth     = 1 << maxDepthBits
)

// mark identifies what a pointer, slice or map refers to.
type mark struct {
	first unsafe.Pointer
	node  *node
	count int
}

// enter returns the depth below a reference to count values at first, and fails if the walk is already inside them.
//
// This is Brent's cycle detection along the current path: marks[k] is the ancestor at depth 2^k-1. It needs no set
// of visited addresses and stops within three laps, so a cycle through large values cannot fill memory first.
func (s *state) enter(first unsafe.Pointer, n *node, count, depth int) int {
	m, k := mark{first, n, count}, bits.Len(uint(depth))
	if depth > 0 && s.marks[k-1] == m {
		panic(newError(s.typ.rtype, "the value has a cycle through %s; link by index or id instead", n.rtype))
	}
	if depth >= maxDepth {
		panic(newError(s.typ.rtype, "the value has a cycle or nests more than %d levels deep; use a slice", maxDepth))
	}
	if depth&(depth+1) == 0 {
		s.marks[k] = m
	}
	return depth + 1
}

// descend is enter for decoders, whose output has no cycle.
func (s *state) descend(depth int) int {
	if depth >= maxDepth {
		panic(s.typ.corrupt("it nests too deeply"))
	}
	return depth + 1
}
