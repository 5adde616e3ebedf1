package codec

import "unsafe"

// Coder encodes, decodes and copies values of T for one goroutine. It must come from [New] and must not be copied.
//
// The methods that run for each row are written to fit the inliner's budget; a test holds them to it. Where they
// treat T as a string they first compare its size with a constant, which removes the branch for most other types.
type Coder[T any] struct {
	s    state // not embedded, or each of its methods would be compiled for each T
	tmp  T     // the value being worked on; a parameter would escape to the heap
	held T     // the argument of Bytes, whose result outlives other calls
}

// New returns a Coder for T. If T cannot be carried, every method but Type panics with the type's Err.
func New[T any]() *Coder[T] {
	c := new(Coder[T])
	c.s.init(For[T](), unsafe.Pointer(&c.tmp), unsafe.Pointer(&c.held))
	return c
}

// Type returns the compiled form of T.
func (c *Coder[T]) Type() *Type { return c.s.typ }

// Append appends a self-delimiting encoding of v to dst. For a Flat type that is its Size raw bytes, with
// padding zeroed.
func (c *Coder[T]) Append(dst []byte, v T) []byte {
	if c.s.storable && cap(dst)-len(dst) >= int(unsafe.Sizeof(v)) {
		*(*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), len(dst))) = v
		return dst[:len(dst)+int(unsafe.Sizeof(v))]
	}
	c.tmp = v
	return c.s.call((*state).appendTmp, dst)
}

// Next decodes the value that Append wrote at the start of src, and returns the rest of src.
func (c *Coder[T]) Next(src []byte) (T, []byte) {
	if c.s.direct && len(src) >= int(unsafe.Sizeof(c.tmp)) {
		return *(*T)(unsafe.Pointer(unsafe.SliceData(src))), src[unsafe.Sizeof(c.tmp):]
	}
	src = c.s.call((*state).nextTmp, src)
	return c.tmp, src
}

// Bytes returns an encoding of v whose length the caller must keep. The result is read-only and valid until the
// next call of Bytes. For a string kind it is the string's own bytes.
func (c *Coder[T]) Bytes(v T) []byte {
	if unsafe.Sizeof(v) == stringSize && c.s.text {
		return stringBytes(*(*string)(unsafe.Pointer(&v)))
	}
	c.held = v
	if c.s.dense {
		return c.s.valueBuf
	}
	return c.s.call((*state).encodeHeld, nil)
}

// Decode is the inverse of Bytes.
func (c *Coder[T]) Decode(src []byte) T {
	if c.s.direct && len(src) == int(unsafe.Sizeof(c.tmp)) {
		return *(*T)(unsafe.Pointer(unsafe.SliceData(src)))
	}
	c.s.call((*state).decodeTmp, src)
	return c.tmp
}

// Key returns the canonical, order-preserving encoding of v. The result is read-only and valid until the next call
// of Key. For a string kind it is the string's own bytes.
func (c *Coder[T]) Key(v T) []byte {
	if unsafe.Sizeof(v) == stringSize && c.s.text {
		return stringBytes(*(*string)(unsafe.Pointer(&v)))
	}
	c.tmp = v
	return c.s.call((*state).tmpKey, nil)
}

// DecodeKey returns a value whose Key is src.
func (c *Coder[T]) DecodeKey(src []byte) T {
	c.s.decodeTmpKey(src)
	return c.tmp
}

// Clone returns a deep copy of v. It copies strings too, and uses no slab, so the result pins only what it holds.
func (c *Coder[T]) Clone(v T) T {
	if c.s.flat {
		return v
	}
	c.tmp = v
	c.s.call((*state).cloneTmp, nil)
	return c.tmp
}

// HeapSize estimates the heap bytes that *v reaches, not counting *v itself.
func (c *Coder[T]) HeapSize(v *T) int {
	if c.s.flat {
		return 0
	}
	c.tmp = *v
	return c.s.heapSize(c.s.root(), c.s.tmpAt, 0)
}
