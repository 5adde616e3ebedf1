package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"
)

// entry holds a copy of one map entry. Entries have no address, and only package reflect can reach them.
type entry struct {
	key, elem     reflect.Value
	keyAt, elemAt unsafe.Pointer
}

func (o *op) newEntry() entry {
	key, elem := reflect.New(o.mapKey.rtype), reflect.New(o.elem.rtype)
	return entry{key.Elem(), elem.Elem(), key.UnsafePointer(), elem.UnsafePointer()}
}

// eachEntry calls visit with a copy of each entry of m, which o describes, and with the depth of that entry.
func (s *state) eachEntry(o *op, m reflect.Value, depth int, visit func(e entry, depth int)) {
	// The length -1 tells a map from a run of its elements.
	depth = s.enter(m.UnsafePointer(), o.elem, -1, depth)
	if m.Len() == 0 {
		return
	}
	e := o.newEntry()
	for it := m.MapRange(); it.Next(); {
		e.key.SetIterKey(it)
		e.elem.SetIterValue(it)
		visit(e, depth)
	}
}

// makeMap stores a new map with room for n entries at p.
func (o *op) makeMap(p unsafe.Pointer, n int) reflect.Value {
	m := reflect.MakeMapWithSize(o.rtype, n)
	*(*unsafe.Pointer)(p) = m.UnsafePointer()
	return m
}

func (s *state) encodeMap(dst []byte, o *op, p unsafe.Pointer, depth int) []byte {
	m := o.valueAt(p)
	dst = appendCount(dst, m.UnsafePointer(), m.Len())
	return s.appendSorted(dst, o, m, depth, func(dst []byte, e entry, depth int) []byte {
		return s.encode(s.encode(dst, o.mapKey, e.keyAt, depth), o.elem, e.elemAt, depth)
	})
}

// appendSorted appends the entries of m in the order of their encodings. It sorts whole entries rather than keys,
// because NaNs and pointers that differ to Go can have one encoding.
func (s *state) appendSorted(dst []byte, o *op, m reflect.Value, depth int, encode func([]byte, entry, int) []byte) []byte {
	start, base := len(dst), len(s.spans)
	s.eachEntry(o, m, depth, func(e entry, depth int) {
		from := len(dst)
		dst = encode(dst, e, depth)
		var head [8]byte
		copy(head[:], dst[from:])
		s.spans = append(s.spans, span{binary.BigEndian.Uint64(head[:]), from - start, len(dst) - start})
	})
	if spans := s.spans[base:]; len(spans) > 1 {
		s.scratch = append(s.scratch[:0], dst[start:]...)
		slices.SortFunc(spans, func(a, b span) int {
			if a.head != b.head {
				return cmp.Compare(a.head, b.head)
			}
			return bytes.Compare(s.scratch[a.from:a.to], s.scratch[b.from:b.to])
		})
		for _, e := range spans {
			start += copy(dst[start:], s.scratch[e.from:e.to])
		}
	}
	s.spans = s.spans[:base]
	return dst
}

// span is the place of an encoded map entry. head is its first bytes, which settle most comparisons.
type span struct {
	head     uint64
	from, to int
}

func (s *state) decodeMap(src []byte, o *op, p unsafe.Pointer, depth int) []byte {
	count, src := s.takeCount(src)
	if count < 0 {
		o.setNil(p)
		return src
	}
	if o.mapKey.size == 0 && count > 1 {
		panic(s.typ.corrupt("a map has more entries than there are keys"))
	}
	s.claim(src, count, o.mapKey.value.least+o.elem.value.least)
	depth = s.descend(depth)
	m := o.makeMap(p, count)
	if count == 0 {
		return src
	}
	e := o.newEntry()
	for range count {
		src = s.decode(src, o.mapKey, e.keyAt, depth)
		src = s.decode(src, o.elem, e.elemAt, depth)
		m.SetMapIndex(e.key, e.elem)
	}
	return src
}

func (s *state) encodeKeyMap(dst []byte, o *op, p unsafe.Pointer, depth int) []byte {
	dst = s.appendSorted(dst, o, o.valueAt(p), depth, func(dst []byte, e entry, depth int) []byte {
		return s.encodeKey(s.encodeKey(append(dst, 1), o.mapKey, e.keyAt, depth), o.elem, e.elemAt, depth)
	})
	return append(dst, 0)
}

func (s *state) decodeKeyMap(src []byte, o *op, p unsafe.Pointer, depth int) []byte {
	m := o.makeMap(p, 0)
	more, src := s.flag(src)
	for ; more; more, src = s.flag(src) {
		s.claim(src, 1, o.mapKey.key.least+o.elem.key.least)
		e := o.newEntry()
		src = s.decodeKey(src, o.mapKey, e.keyAt, depth)
		src = s.decodeKey(src, o.elem, e.elemAt, depth)
		m.SetMapIndex(e.key, e.elem)
	}
	return src
}

// cloneMap copies a map that is not nil.
func (s *state) cloneMap(o *op, dst, src unsafe.Pointer, depth int) {
	from := o.valueAt(src)
	to := reflect.MakeMapWithSize(o.rtype, from.Len())
	s.eachEntry(o, from, depth, func(e entry, depth int) {
		s.clone(o.mapKey, e.keyAt, e.keyAt, depth)
		s.clone(o.elem, e.elemAt, e.elemAt, depth)
		to.SetMapIndex(e.key, e.elem)
	})
	*(*unsafe.Pointer)(dst) = to.UnsafePointer()
}

// The runtime's maps have a header and a power of two of slots, each with a control byte. Beyond the first group
// of slots, at most 7 in 8 are full.
const (
	mapHeaderSize = 48
	mapGroupSlots = 8
)

// mapHeapSize estimates a map that is not nil.
func (s *state) mapHeapSize(o *op, p unsafe.Pointer, depth int) int {
	m := o.valueAt(p)
	slots := 0
	if n := m.Len(); n > mapGroupSlots {
		slots = 1 << bits.Len(uint(n*8/7-1))
	} else if n > 0 {
		slots = mapGroupSlots
	}
	total := mapHeaderSize + slots*(1+o.mapKey.size+o.elem.size)
	if !o.mapKey.flat || !o.elem.flat {
		s.eachEntry(o, m, depth, func(e entry, depth int) {
			total += s.heapSize(o.mapKey, e.keyAt, depth) + s.heapSize(o.elem, e.elemAt, depth)
		})
	}
	return total
}
