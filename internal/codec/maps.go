package codec

import (
	"bytes"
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
	s.eachEntry(o, m, depth, func(e entry, depth int) {
		dst = s.encode(dst, o.mapKey, e.keyAt, depth)
		dst = s.encode(dst, o.elem, e.elemAt, depth)
	})
	return dst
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

// encodeKeyMap sorts whole entries rather than keys, because NaNs and pointers that differ to Go can be one key here.
func (s *state) encodeKeyMap(dst []byte, o *op, p unsafe.Pointer, depth int) []byte {
	m, start := o.valueAt(p), len(dst)
	entries := make([][]byte, 0, m.Len())
	s.eachEntry(o, m, depth, func(e entry, depth int) {
		from := len(dst)
		dst = s.encodeKey(append(dst, 1), o.mapKey, e.keyAt, depth)
		dst = s.encodeKey(dst, o.elem, e.elemAt, depth)
		entries = append(entries, dst[from:])
	})
	if len(entries) > 1 {
		slices.SortFunc(entries, bytes.Compare)
		s.scratch = s.scratch[:0]
		for _, e := range entries {
			s.scratch = append(s.scratch, e...)
		}
		copy(dst[start:], s.scratch)
	}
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
