package codec

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"runtime"
	"unsafe"
)

// unalignedOK says that the processor loads and stores numbers at any address.
const unalignedOK = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"

const stringSize = unsafe.Sizeof("")

// state is the part of a Coder that does not depend on its type argument.
type state struct {
	text    bool // the type is a string kind
	flat    bool
	direct  bool   // flat, not empty, and safe to load and store at any address
	intSize int    // the size of an integer kind, otherwise 0
	intSign uint64 // as op.sign
	intKey  [8]byte

	typ    *Type
	node   *node
	tmpAt  unsafe.Pointer
	heldAt unsafe.Pointer

	slab     slab
	valueBuf []byte
	keyBuf   []byte
	scratch  []byte // never held across a recursive call

	// unclaimed is the part of the input that no decoded reference has claimed for its elements. Checking lengths
	// against the remaining input alone would let each level of a recursive type claim the same bytes again.
	unclaimed int

	zones zoneCache
	marks [maxDepthBits + 1]mark
}

func (s *state) init(t *Type, tmp, held unsafe.Pointer) {
	s.typ, s.node, s.tmpAt, s.heldAt = t, t.root, tmp, held
	s.text = t.rtype.Kind() == reflect.String
	s.flat = t.Flat
	s.direct = t.Flat && t.Size > 0 && unalignedOK
	if t.Flat && len(t.root.key.ops) == 1 {
		if o := t.root.key.ops[0]; o.code == opInt && o.offset == 0 {
			s.intSize, s.intSign = o.size, o.sign
		}
	}
}

func (s *state) root() *node {
	if s.node == nil {
		panic(s.typ.Err)
	}
	return s.node
}

func (s *state) heldBytes() []byte {
	switch {
	case s.flat:
		return bytesAt(s.heldAt, s.node.size)
	case s.text:
		return stringBytes(*(*string)(s.heldAt))
	}
	s.valueBuf = s.encode(s.valueBuf[:0], s.root(), s.heldAt, 0)
	return s.valueBuf
}

func (s *state) decodeTmp(src []byte) {
	s.unclaimed = len(src)
	s.expectEnd(s.decode(src, s.root(), s.tmpAt, 0))
}

func (s *state) tmpKey() []byte {
	if n := s.intSize; n != 0 {
		binary.BigEndian.PutUint64(s.intKey[:], leftAlign(loadUint(s.tmpAt, n)^s.intSign, n))
		return s.intKey[:n]
	}
	s.keyBuf = s.encodeKey(s.keyBuf[:0], s.root(), s.tmpAt, 0)
	return s.keyBuf
}

func (s *state) decodeTmpKey(src []byte) {
	switch {
	case s.text:
		*(*string)(s.tmpAt) = s.slab.string(src)
	case s.intSize != 0 && s.intSize == len(src):
		storeUint(s.tmpAt, len(src), bigEndian(src)^s.intSign)
	default:
		s.unclaimed = len(src)
		s.expectEnd(s.decodeKey(src, s.root(), s.tmpAt, 0))
	}
}

func (s *state) expectEnd(rest []byte) {
	if len(rest) != 0 {
		panic(s.typ.corrupt("bytes follow the value"))
	}
}

// claim reserves input for n elements of at least least bytes each. It must precede their allocation.
func (s *state) claim(src []byte, n, least int) {
	hi, need := bits.Mul64(uint64(n), uint64(least))
	if hi != 0 || need > uint64(min(len(src), s.unclaimed)) {
		panic(s.typ.truncated())
	}
	s.unclaimed -= int(need)
}

// take splits n bytes off src.
func (s *state) take(src []byte, n int) (head, rest []byte) {
	if n > len(src) {
		panic(s.typ.truncated())
	}
	return src[:n], src[n:]
}

// flag reads a byte that must be 0 or 1.
func (s *state) flag(src []byte) (bool, []byte) {
	if len(src) == 0 || src[0] > 1 {
		panic(s.typ.corrupt("a marker is missing"))
	}
	return src[0] == 1, src[1:]
}

func (t *Type) view(block []byte) (first unsafe.Pointer, n int) {
	first = unsafe.Pointer(unsafe.SliceData(block))
	switch {
	case !t.Flat || t.Size == 0:
		panic(newError(t.rtype, "only a pointer-free type of non-zero size can be viewed in place"))
	case len(block) == 0:
		return nil, 0
	case uintptr(first)%uintptr(t.root.align) != 0:
		panic(newError(t.rtype, "the block to view is not aligned"))
	case len(block)%t.Size != 0:
		panic(t.truncated())
	}
	return first, len(block) / t.Size
}
