package ship

import (
	"cmp"
	"math/bits"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// entries encodes a map in the order of its keys' digests, which is the same in every run.
// Entries that digests cannot tell apart come in any order, at the cost of a stable hash.
func (e *encoder) entries(l *layout, p unsafe.Pointer) {
	m := l.value(p)
	n := m.Len()
	keys, values := reflect.MakeSlice(reflect.SliceOf(l.key.typ), n, n), reflect.MakeSlice(reflect.SliceOf(l.elem.typ), n, n)
	k, v := keys.UnsafePointer(), values.UnsafePointer()
	type entry struct {
		digest uint64
		index  int
	}
	order := make([]entry, 0, n)
	for it := m.MapRange(); len(order) < n && it.Next(); {
		i := len(order)
		keys.Index(i).SetIterKey(it)
		values.Index(i).SetIterValue(it)
		order = append(order, entry{digest(l.key, l.key.index(k, i), digestDepth), i})
	}
	slices.SortFunc(order, func(a, b entry) int {
		if a.digest != b.digest {
			return cmp.Compare(a.digest, b.digest)
		}
		return cmp.Compare(digest(l.elem, l.elem.index(v, a.index), digestDepth), digest(l.elem, l.elem.index(v, b.index), digestDepth))
	})
	e.int(len(order))
	for _, entry := range order {
		e.value(l.key, l.key.index(k, entry.index))
		e.value(l.elem, l.elem.index(v, entry.index))
	}
}

func (d *decoder) entries(l *layout) unsafe.Pointer {
	n := d.int()
	if d.need(n, l.key.least+l.elem.least); l.key.least == 0 && n > 1 {
		d.corrupt("a map with more entries than keys")
	}
	m := reflect.MakeMapWithSize(l.typ, n)
	d.number(l.mapAt(m.UnsafePointer()))
	d.watch(region{l, m.UnsafePointer(), wholeMap})
	key, value := reflect.New(l.key.typ), reflect.New(l.elem.typ)
	k, v := key.Elem(), value.Elem()
	for range n {
		k.SetZero()
		v.SetZero()
		d.value(l.key, key.UnsafePointer())
		d.value(l.elem, value.UnsafePointer())
		m.SetMapIndex(k, v)
	}
	return m.UnsafePointer()
}

// digestDepth is how many references a digest follows, and digestItems how far into a slice.
const digestDepth, digestItems = 2, 8

// digest hashes the near part of a value, without any address.
func digest(l *layout, p unsafe.Pointer, depth int) (sum uint64) {
	switch {
	case l.flat:
		return l.checksum(p, 1)
	case l.kind == reflect.String:
		return xxhash.Sum64String(*(*string)(p))
	case l.typ == timeType:
		return uint64((*time.Time)(p).UnixNano())
	case l.local != nil:
	case l.kind == reflect.Struct:
		for _, f := range l.fields {
			sum = mix(sum, digest(f.layout, unsafe.Add(p, f.offset), depth))
		}
	case l.kind == reflect.Array:
		return digestAll(l.elem, p, l.typ.Len(), depth)
	case l.kind == reflect.Interface:
		if held, value := l.dynamic(p); held != nil {
			return mix(xxhash.Sum64String(held.typ.String()), digest(held, value, depth))
		}
	case depth == 0 || *(*unsafe.Pointer)(p) == nil:
	case l.elem != nil && l.elem.typ == runtimeType:
		return xxhash.Sum64String(typeAt(*(*unsafe.Pointer)(p)).String())
	case l.kind == reflect.Pointer:
		return digestAll(l.elem, *(*unsafe.Pointer)(p), 1, depth-1)
	case l.kind == reflect.Slice:
		s := (*slice)(p)
		return digestAll(l.elem, s.data, min(s.len, digestItems), depth-1)
	}
	return sum
}

func digestAll(l *layout, p unsafe.Pointer, n, depth int) (sum uint64) {
	for i := range n {
		sum = mix(sum, digest(l, l.index(p, i), depth))
	}
	return sum
}

func mix(sum, next uint64) uint64 {
	return (bits.RotateLeft64(sum, 29) ^ next + 1) * 0x9e3779b97f4a7c15
}
