package codec

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// sliceHeader is the layout of every slice. data is nil only in a nil slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// nothing is the address of every empty allocation.
var nothing uint64

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

func stringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// at returns the address of element i of an array of n's type.
func (n *node) at(first unsafe.Pointer, i int) unsafe.Pointer { return unsafe.Add(first, i*n.size) }

// valueAt returns the settable value that o describes at p.
func (o *op) valueAt(p unsafe.Pointer) reflect.Value { return reflect.NewAt(o.rtype, p).Elem() }

// alloc returns a new zero value of n's type.
func (n *node) alloc() unsafe.Pointer { return reflect.New(n.rtype).UnsafePointer() }

// makeSlice stores a new slice of n zero elements at p, which o describes, and returns its first element.
func (o *op) makeSlice(p unsafe.Pointer, n int) unsafe.Pointer {
	h := (*sliceHeader)(p)
	switch {
	case n == 0:
		h.data = unsafe.Pointer(&nothing)
	case o.elem.rtype.Kind() == reflect.String:
		*(*[]string)(p) = make([]string, n)
	default:
		// Growing in place allocates once; reflect.MakeSlice also allocates a header.
		*h = sliceHeader{}
		o.valueAt(p).Grow(n)
	}
	h.len, h.cap = n, n
	return h.data
}

// copyFlat returns a copy of pointer-free memory in an allocation of its own. The allocator aligns a block to the
// largest power of two, up to 8, that divides its size, which is enough for any type of that size.
func copyFlat(src []byte) unsafe.Pointer {
	if len(src) == 0 {
		return unsafe.Pointer(&nothing)
	}
	dst := make([]byte, len(src))
	copy(dst, src)
	return unsafe.Pointer(unsafe.SliceData(dst))
}

const (
	minSlab   = 64
	maxSlab   = 8 << 10
	maxCarved = maxSlab / 8 // bounds the tail that a slab can waste
)

// slab hands out pointer-free memory in pieces. A piece is never handed out twice; the garbage collector frees a
// block when all its pieces are dead.
type slab struct {
	block []byte
	used  int

	arena []byte // of Lend, while it runs
	lent  int
}

// copy returns a copy of src at an address that is a multiple of align.
func (s *slab) copy(src []byte, align int) unsafe.Pointer {
	n := len(src)
	if s.arena != nil && n > 0 {
		if p := s.lend(src, align); p != nil {
			return p
		}
	}
	if n == 0 || n > maxCarved {
		return copyFlat(src)
	}
	s.used = (s.used + align - 1) &^ (align - 1)
	return s.carve(src)
}

// carve copies src, which is neither empty nor longer than maxCarved, to the next free bytes.
func (s *slab) carve(src []byte) unsafe.Pointer {
	if len(src) > len(s.block)-s.used {
		s.refill(len(src))
	}
	piece := s.block[s.used:]
	s.used += copy(piece, src)
	return unsafe.Pointer(unsafe.SliceData(piece))
}

// refill starts a block whose size is a power of two, so that it is aligned for every type.
func (s *slab) refill(need int) {
	s.block, s.used = make([]byte, min(1<<bits.Len(uint(len(s.block)|need|(minSlab-1))), maxSlab)), 0
}

func (s *slab) string(src []byte) string {
	if len(src) <= 1 || len(src) > maxCarved {
		return string(src) // the runtime has a table of the one-byte strings
	}
	return unsafe.String((*byte)(s.carve(src)), len(src))
}

// loadUint reads an integer of size bytes.
func loadUint(p unsafe.Pointer, size int) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

// storeUint writes the low size bytes of x.
func storeUint(p unsafe.Pointer, size int, x uint64) {
	switch size {
	case 8:
		*(*uint64)(p) = x
	case 4:
		*(*uint32)(p) = uint32(x)
	case 2:
		*(*uint16)(p) = uint16(x)
	default:
		*(*uint8)(p) = uint8(x)
	}
}

// setNil clears the pointer, slice or map that o describes at p.
func (o *op) setNil(p unsafe.Pointer) {
	if o.code == opSlice || o.code == opFlatSlice {
		*(*sliceHeader)(p) = sliceHeader{}
	} else {
		*(*unsafe.Pointer)(p) = nil
	}
}
