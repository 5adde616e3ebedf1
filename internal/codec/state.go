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
	text     bool // the type is a string kind
	flat     bool
	direct   bool   // flat, not empty, and safe to load and store at any address
	dense    bool   // flat, without padding
	storable bool   // direct and dense
	mask     mask   // of a flat type
	intSize  int    // the size of an integer kind, otherwise 0
	intSign  uint64 // as op.sign
	intShift uint8  // moves such an integer to the top of a word
	intKey   [8]byte

	typ    *Type
	node   *node
	tmpAt  unsafe.Pointer
	heldAt unsafe.Pointer

	slab     slab
	valueBuf []byte // the result of Bytes; for a flat type, the memory at heldAt
	keyBuf   []byte // the result of Key; for an integer kind, the start of intKey
	scratch  []byte // never held across a recursive call
	spans    []span // a stack, with the entries of each map being encoded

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
	if t.Flat {
		s.valueBuf, s.mask = bytesAt(held, t.Size), t.root.mask
		s.dense = s.mask == nil
		s.storable = s.direct && s.dense
	}
	if t.Flat && len(t.root.key.ops) == 1 {
		if o := t.root.key.ops[0]; o.code == opInt && o.offset == 0 {
			s.intSize, s.intSign, s.intShift = o.size, o.sign, uint8(64-8*o.size)
			s.keyBuf = s.intKey[:o.size]
		}
	}
}

func (s *state) root() *node {
	if s.node == nil {
		panic(s.typ.Err)
	}
	return s.node
}

// call is f(s, b). The inliner charges far less for calling a parameter than for calling a function by name, so
// Coder's methods reach their slow paths through it, and those share one signature. Once inlined it is a direct call.
func (s *state) call(f func(*state, []byte) []byte, b []byte) []byte { return f(s, b) }

func (s *state) appendTmp(dst []byte) []byte {
	if s.mask != nil {
		return s.mask.append(dst, s.tmpAt)
	}
	return s.encode(dst, s.root(), s.tmpAt, 0)
}

func (s *state) nextTmp(src []byte) []byte {
	s.unclaimed = len(src)
	return s.decode(src, s.root(), s.tmpAt, 0)
}

func (s *state) encodeHeld([]byte) []byte {
	if s.mask != nil {
		s.mask.copy(s.valueBuf, s.valueBuf)
		return s.valueBuf
	}
	s.valueBuf = s.encode(s.valueBuf[:0], s.root(), s.heldAt, 0)
	return s.valueBuf
}

func (s *state) decodeTmp(src []byte) []byte {
	if s.text {
		*(*string)(s.tmpAt) = s.slab.string(src)
	} else {
		s.expectEnd(s.nextTmp(src))
	}
	return nil
}

func (s *state) cloneTmp([]byte) []byte {
	s.clone(s.root(), s.tmpAt, s.tmpAt, 0)
	return nil
}

func (s *state) tmpKey([]byte) []byte {
	if s.intSize == 0 {
		return s.call((*state).encodeTmpKey, nil)
	}
	binary.BigEndian.PutUint64(s.intKey[:], (loadUint(s.tmpAt, s.intSize)^s.intSign)<<(s.intShift&63))
	return s.keyBuf
}

func (s *state) encodeTmpKey([]byte) []byte {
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
