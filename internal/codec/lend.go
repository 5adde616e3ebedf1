package codec

import (
	"slices"
	"unsafe"
)

// Lend decodes the n values that Append wrote at the start of src, into the memory of rows. Their pointer-free
// slices and targets lie in arena as far as it reaches, so unlike other decoded values they last only until the
// caller reuses it. Strings never do. arena must be aligned for every type.
func (c *Coder[T]) Lend(rows []T, arena, src []byte, n int) []T {
	rows = slices.Grow(rows[:0], n)[:n]
	c.s.lend(unsafe.Pointer(unsafe.SliceData(rows)), arena, src, n)
	return rows
}

func (s *state) lend(first unsafe.Pointer, arena, src []byte, n int) {
	if s.flat {
		head, _ := s.take(src, n*s.typ.Size)
		copy(bytesAt(first, len(head)), head)
		return
	}
	s.unclaimed, s.slab.arena, s.slab.lent = len(src), arena, 0
	defer func() { s.slab.arena = nil }()
	s.decodeRun(src, s.root(), first, n, 0)
}

// lend copies src, which is not empty, to the arena. It returns nil if there is no room.
func (s *slab) lend(src []byte, align int) unsafe.Pointer {
	if len(src) > maxCarved {
		align = 64 // a cache line, for vector instructions
	}
	at := (s.lent + align - 1) &^ (align - 1)
	if at+len(src) > len(s.arena) {
		return nil
	}
	s.lent = at + copy(s.arena[at:], src)
	return unsafe.Pointer(&s.arena[at])
}
