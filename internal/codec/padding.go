package codec

import (
	"encoding/binary"
	"reflect"
	"slices"
	"unsafe"
)

// A mask has a byte for each byte of some pointer-free memory: 0xFF for data, and 0 for padding, which holds whatever
// was there before. Blank fields are padding too, since == ignores them. Memory without padding has a nil mask.
type mask []byte

// maskOf returns the mask of a flat type.
func maskOf(rt reflect.Type) mask {
	if dataBytes(rt) == int(rt.Size()) {
		return nil
	}
	m := make(mask, rt.Size())
	m.keep(rt)
	return m
}

func dataBytes(rt reflect.Type) int {
	switch rt.Kind() {
	case reflect.Array:
		return rt.Len() * dataBytes(rt.Elem())
	case reflect.Struct:
		total := 0
		for i := range rt.NumField() {
			if f := rt.Field(i); f.Name != "_" {
				total += dataBytes(f.Type)
			}
		}
		return total
	default:
		return int(rt.Size())
	}
}

// keep marks the data of an rt at the start of m.
func (m mask) keep(rt reflect.Type) {
	switch size := int(rt.Size()); {
	case size == 0:
	case rt.Kind() == reflect.Array:
		m.keep(rt.Elem())
		for done := int(rt.Elem().Size()); done < size; done *= 2 {
			copy(m[done:size], m[:done])
		}
	case rt.Kind() == reflect.Struct:
		for i := range rt.NumField() {
			if f := rt.Field(i); f.Name != "_" {
				m[f.Offset:].keep(f.Type)
			}
		}
	default:
		m[:size].keepAll()
	}
}

func (m mask) keepAll() {
	for i := range m {
		m[i] = 0xFF
	}
}

// joinMasks returns the mask of two raw ops and the padding between them.
func joinMasks(a, b *op) mask {
	if a.mask == nil && b.mask == nil && a.offset+a.size == b.offset {
		return nil
	}
	m := make(mask, b.offset+b.size-a.offset)
	m.keepAll()
	clear(m[a.size : b.offset-a.offset])
	copy(m, a.mask)
	copy(m[b.offset-a.offset:], b.mask)
	return m
}

// apply zeroes the padding in b, which holds whole values. The mask must not be nil.
func (m mask) apply(b []byte) {
	for ; len(b) > 0; b = b[len(m):] {
		m.copy(b, b)
	}
}

// copy copies one value from src to dst, with its padding zeroed.
func (m mask) copy(dst, src []byte) {
	dst, src = dst[:len(m)], src[:len(m)]
	i := 0
	for ; i+8 <= len(m); i += 8 {
		binary.NativeEndian.PutUint64(dst[i:i+8], binary.NativeEndian.Uint64(src[i:i+8])&binary.NativeEndian.Uint64(m[i:i+8]))
	}
	for ; i < len(m); i++ {
		dst[i] = src[i] & m[i]
	}
}

// append appends the value at p, with its padding zeroed.
func (m mask) append(dst []byte, p unsafe.Pointer) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(m))[:start+len(m)]
	m.copy(dst[start:], bytesAt(p, len(m)))
	return dst
}
