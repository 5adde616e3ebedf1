package cell

import (
	"strings"
	"unsafe"
)

const (
	minArena = 256
	maxArena = 32 << 10
)

// An Arena copies strings out of a text, side by side, so that the text's buffer can be used
// again while it is still in the processor's cache. The zero Arena is empty.
type Arena struct {
	block []byte
	used  int
}

// Copy returns a copy of s, which Tail bytes of its allocation must follow.
func (a *Arena) Copy(s string) string {
	if a.takesShort(s) {
		return a.copyShort(s)
	}
	return a.copyLong(s)
}

func (a *Arena) takesShort(s string) bool {
	return uint(len(s)-1) < Tail && a.used+Tail <= len(a.block)
}

// copyShort moves Tail bytes, whatever the length.
func (a *Arena) copyShort(s string) string {
	to := (*[Tail]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(a.block)), a.used))
	*to = *(*[Tail]byte)(unsafe.Pointer(unsafe.StringData(s)))
	a.used += len(s)
	return unsafe.String(&to[0], len(s))
}

func (a *Arena) copyLong(s string) string {
	switch {
	case s == "": // must pin nothing
		return ""
	case len(s) > maxArena/8:
		return strings.Clone(s)
	case a.used+len(s)+Tail > len(a.block):
		a.block, a.used = make([]byte, min(max(minArena, 4*len(a.block), 2*len(s)), maxArena)), 0
	}
	to := a.block[a.used:]
	a.used += copy(to, s)
	return unsafe.String(&to[0], len(s))
}
