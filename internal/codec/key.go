package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"unsafe"
)

// The key encoding is the concatenation of the following. None is a prefix of another of its type, so comparing
// keys compares fields in order.
//
//	integer      big endian, sign bit flipped
//	float        zeros if NaN; else big endian, all bits flipped if negative and the sign bit if not
//	string       its bytes with 00 written as 00 FF, then 00 01
//	[]byte       0 if nil, else 1 and the bytes as a string
//	slice, map   0 if nil, else 1, then 1 before each element, then 0; a map's entries are sorted
//	pointer      0 if nil, else 1 and the target
const (
	escapedZero = 0xFF
	endOfString = 0x01
)

// encodeKey appends the key of the value of type n at base.
func (s *state) encodeKey(dst []byte, n *node, base unsafe.Pointer, depth int) []byte {
	ops := n.key.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch o.code {
		case opInt, opBool:
			dst = appendBigEndian(dst, loadUint(p, o.size)^o.sign, o.size)
		case opFloat:
			dst = appendBigEndian(dst, floatKey(p, o.size), o.size)
		case opRaw:
			dst = appendRaw(dst, p, o.size)
		case opString:
			dst = appendEscaped(dst, *(*string)(p))
		case opArray:
			for j := range o.count() {
				dst = s.encodeKey(dst, o.elem, o.elem.at(p, j), depth)
			}
		case opLeaf:
			dst = o.leaf.encodeKey(s, dst, p)
		default:
			dst = s.encodeKeyReference(dst, o, p, depth)
		}
	}
	return dst
}

// encodeKeyReference appends a pointer, slice or map. Each is nil exactly if its first word is.
func (s *state) encodeKeyReference(dst []byte, o *op, p unsafe.Pointer, depth int) []byte {
	target := *(*unsafe.Pointer)(p)
	if target == nil {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch o.code {
	case opPointer:
		return s.encodeKey(dst, o.elem, target, s.enter(target, o.elem, 1, depth))
	case opMap:
		return s.encodeKeyMap(dst, o, p, depth)
	case opFlatSlice:
		return appendEscaped(dst, unsafe.String((*byte)(target), (*sliceHeader)(p).len))
	default:
		count := (*sliceHeader)(p).len
		depth = s.enter(target, o.elem, count, depth)
		for i := range count {
			dst = s.encodeKey(append(dst, 1), o.elem, o.elem.at(target, i), depth)
		}
		return append(dst, 0)
	}
}

// decodeKey is decode for keys. It leaves blank fields alone.
func (s *state) decodeKey(src []byte, n *node, base unsafe.Pointer, depth int) []byte {
	ops := n.key.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		var head []byte
		switch o.code {
		case opBool:
			*(*bool)(p), src = s.flag(src)
		case opInt:
			head, src = s.take(src, o.size)
			storeUint(p, o.size, bigEndian(head)^o.sign)
		case opFloat:
			head, src = s.take(src, o.size)
			storeUint(p, o.size, floatBits(bigEndian(head), o.size))
		case opRaw:
			head, src = s.take(src, o.size)
			storeRaw(p, head)
		case opString:
			head, src = s.takeEscaped(src)
			*(*string)(p) = s.slab.string(head)
		case opArray:
			for j := range o.count() {
				src = s.decodeKey(src, o.elem, o.elem.at(p, j), depth)
			}
		case opLeaf:
			src = o.leaf.decodeKey(s, src, p)
		default:
			src = s.decodeKeyReference(src, o, p, depth)
		}
	}
	return src
}

func (s *state) decodeKeyReference(src []byte, o *op, p unsafe.Pointer, depth int) []byte {
	present, src := s.flag(src)
	if !present {
		o.setNil(p)
		return src
	}
	switch o.code {
	case opPointer:
		s.claim(src, 1, o.elem.key.least)
		target := o.elem.alloc()
		*(*unsafe.Pointer)(p) = target
		return s.decodeKey(src, o.elem, target, s.descend(depth))
	case opMap:
		return s.decodeKeyMap(src, o, p, s.descend(depth))
	case opFlatSlice:
		b, rest := s.takeEscaped(src)
		*(*sliceHeader)(p) = sliceHeader{s.slab.copy(b, 1), len(b), len(b)}
		return rest
	default:
		return s.decodeKeySlice(src, o, p, s.descend(depth))
	}
}

func (s *state) decodeKeySlice(src []byte, o *op, p unsafe.Pointer, depth int) []byte {
	h := (*sliceHeader)(p)
	o.makeSlice(p, 0)
	more, src := s.flag(src)
	for ; more; more, src = s.flag(src) {
		s.claim(src, 1, o.elem.key.least)
		if h.len == h.cap {
			o.valueAt(p).Grow(1)
		}
		h.len++
		src = s.decodeKey(src, o.elem, o.elem.at(h.data, h.len-1), depth)
	}
	h.cap = h.len
	return src
}

// appendBigEndian appends the low size bytes of x. It may overwrite 8 bytes of dst's spare capacity.
func appendBigEndian(dst []byte, x uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, x<<(uint(64-8*size)&63))[:len(dst)+size]
}

// bigEndian reads an integer of 1, 2, 4 or 8 bytes.
func bigEndian(b []byte) uint64 {
	switch len(b) {
	case 8:
		return binary.BigEndian.Uint64(b)
	case 4:
		return uint64(binary.BigEndian.Uint32(b))
	case 2:
		return uint64(binary.BigEndian.Uint16(b))
	}
	return uint64(b[0])
}

// floatKey maps the float at p to an integer whose low size bytes order as cmp.Compare does.
func floatKey(p unsafe.Pointer, size int) uint64 {
	var f float64
	if size == 4 {
		f = float64(*(*float32)(p))
	} else {
		f = *(*float64)(p)
	}
	sign := uint64(1) << (8*size - 1)
	switch {
	case math.IsNaN(f):
		return 0
	case f < 0:
		return ^loadUint(p, size)
	}
	return loadUint(p, size) | sign
}

// floatBits is the inverse of floatKey. The key 0 becomes all ones, which is a NaN.
func floatBits(key uint64, size int) uint64 {
	if sign := uint64(1) << (8*size - 1); key&sign != 0 {
		return key ^ sign
	}
	return ^key
}

func appendEscaped(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, endOfString)
		}
		dst = append(append(dst, s[:i]...), 0, escapedZero)
		s = s[i+1:]
	}
}

// takeEscaped splits off what appendEscaped wrote. text aliases src or s.scratch.
func (s *state) takeEscaped(src []byte) (text, rest []byte) {
	for {
		i := bytes.IndexByte(src, 0)
		if i < 0 || i+1 == len(src) {
			panic(s.typ.truncated())
		}
		switch marker := src[i+1]; {
		case marker == endOfString && text == nil:
			return src[:i], src[i+2:]
		case marker == endOfString:
			s.scratch = append(text, src[:i]...) //nolint:gocritic // text is s.scratch, perhaps grown
			return s.scratch, src[i+2:]
		case marker != escapedZero:
			panic(s.typ.corrupt("a string has an unknown escape"))
		case text == nil:
			text = s.scratch[:0]
		}
		text = append(text, src[:i+1]...)
		src = src[i+2:]
	}
}
