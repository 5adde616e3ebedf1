package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// The value encoding is the concatenation of:
//
//	pointer-free memory   its bytes, with padding zeroed
//	string                uvarint length, bytes
//	slice, map            uvarint 0 if nil, else length+1 and the elements; a map's entries are sorted
//	pointer               0 if nil, else 1 and the target

// encode appends the value of type n at base.
func (s *state) encode(dst []byte, n *node, base unsafe.Pointer, depth int) []byte {
	ops := n.value.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch o.code {
		case opRaw:
			if o.mask == nil {
				dst = appendRaw(dst, p, o.size)
			} else {
				dst = o.mask.append(dst, p)
			}
		case opString:
			dst = appendString(dst, *(*string)(p))
		case opFlatSlice:
			h := (*sliceHeader)(p)
			dst = append(appendCount(dst, h.data, h.len), bytesAt(h.data, h.len*o.elem.size)...)
			if m := o.elem.mask; m != nil {
				m.apply(dst[len(dst)-h.len*len(m):])
			}
		case opSlice:
			h := (*sliceHeader)(p)
			dst = appendCount(dst, h.data, h.len)
			dst = s.encodeRun(dst, o.elem, h.data, h.len, s.enter(h.data, o.elem, h.len, depth))
		case opArray:
			dst = s.encodeRun(dst, o.elem, p, o.count(), depth)
		case opPointer:
			if target := *(*unsafe.Pointer)(p); target == nil {
				dst = append(dst, 0)
			} else {
				dst = s.encode(append(dst, 1), o.elem, target, s.enter(target, o.elem, 1, depth))
			}
		case opMap:
			dst = s.encodeMap(dst, o, p, depth)
		default:
			dst = o.leaf.encode(s, dst, p)
		}
	}
	return dst
}

// encodeRun appends count adjacent values.
func (s *state) encodeRun(dst []byte, n *node, first unsafe.Pointer, count, depth int) []byte {
	for i := range count {
		dst = s.encode(dst, n, n.at(first, i), depth)
	}
	return dst
}

func appendRaw(dst []byte, p unsafe.Pointer, size int) []byte {
	switch size {
	case 4:
		return append(dst, (*[4]byte)(p)[:]...)
	case 8:
		return append(dst, (*[8]byte)(p)[:]...)
	case 16:
		return append(dst, (*[16]byte)(p)[:]...)
	}
	return append(dst, bytesAt(p, size)...)
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// appendCount appends the header of a slice or map of n elements, which is nil if data is.
func appendCount(dst []byte, data unsafe.Pointer, n int) []byte {
	if data == nil {
		return append(dst, 0)
	}
	return binary.AppendUvarint(dst, uint64(n)+1)
}

// decode reads a value of type n into base and returns the rest of src. It overwrites every field and writes
// through no pointer that it finds there, so base may hold an earlier value.
func (s *state) decode(src []byte, n *node, base unsafe.Pointer, depth int) []byte {
	ops := n.value.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		var head []byte
		switch o.code {
		case opRaw:
			head, src = s.take(src, o.size)
			storeRaw(p, head)
		case opString:
			head, src = s.takeString(src)
			*(*string)(p) = s.slab.string(head)
		case opFlatSlice, opSlice:
			src = s.decodeSlice(src, o, p, depth)
		case opArray:
			src = s.decodeRun(src, o.elem, p, o.count(), depth)
		case opPointer:
			src = s.decodePointer(src, o.elem, (*unsafe.Pointer)(p), depth)
		case opMap:
			src = s.decodeMap(src, o, p, depth)
		default:
			src = o.leaf.decode(s, src, p)
		}
	}
	return src
}

func (s *state) decodeRun(src []byte, n *node, first unsafe.Pointer, count, depth int) []byte {
	for i := range count {
		src = s.decode(src, n, n.at(first, i), depth)
	}
	return src
}

func (s *state) decodeSlice(src []byte, o *op, p unsafe.Pointer, depth int) []byte {
	count, src := s.takeCount(src)
	if count < 0 {
		o.setNil(p)
		return src
	}
	if o.code == opSlice {
		s.claim(src, count, o.elem.value.least)
		return s.decodeRun(src, o.elem, o.makeSlice(p, count), count, s.descend(depth))
	}
	hi, size := bits.Mul64(uint64(count), uint64(o.elem.size))
	if hi != 0 || size > uint64(len(src)) {
		panic(s.typ.truncated())
	}
	*(*sliceHeader)(p) = sliceHeader{s.slab.copy(src[:size], o.elem.align), count, count}
	return src[size:]
}

func (s *state) decodePointer(src []byte, n *node, p *unsafe.Pointer, depth int) []byte {
	present, src := s.flag(src)
	switch {
	case !present:
		*p = nil
		return src
	case n.flat:
		head, rest := s.take(src, n.size)
		*p = s.slab.copy(head, n.align)
		return rest
	}
	s.claim(src, 1, n.value.least)
	*p = n.alloc()
	return s.decode(src, n, *p, s.descend(depth))
}

func storeRaw(p unsafe.Pointer, src []byte) {
	switch len(src) {
	case 4:
		*(*[4]byte)(p) = [4]byte(src)
	case 8:
		*(*[8]byte)(p) = [8]byte(src)
	case 16:
		*(*[16]byte)(p) = [16]byte(src)
	default:
		copy(bytesAt(p, len(src)), src)
	}
}

// takeString splits off what appendString wrote.
func (s *state) takeString(src []byte) (text, rest []byte) {
	n, width := binary.Uvarint(src)
	if width <= 0 || n > uint64(len(src)-width) {
		panic(s.typ.truncated())
	}
	src = src[width:]
	return src[:n], src[n:]
}

// takeCount splits off what appendCount wrote. The count of nil is -1.
func (s *state) takeCount(src []byte) (int, []byte) {
	x, width := binary.Uvarint(src)
	if width <= 0 || x > math.MaxInt+1 {
		panic(s.typ.corrupt("a length is malformed"))
	}
	return int(x - 1), src[width:]
}
