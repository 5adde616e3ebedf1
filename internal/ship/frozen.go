package ship

import (
	"errors"
	"unsafe"
)

// A Frozen is a deep copy of a value that is encoded once, is a part of its own in every
// graph, and is decoded once in each process.
type Frozen[T any] struct {
	frozen *frozen `ship:"-"` // first, whatever T is; nil in an executor
	value  T
}

type frozen struct {
	blob  *Blob
	reach *reach
	err   error
}

// Freeze takes the copy. A value that cannot travel is kept as it is, and refused by Encode.
func Freeze[T any](v T) *Frozen[T] {
	f := &Frozen[T]{value: v}
	f.frozen = freeze(layoutFor[T](), unsafe.Pointer(&f.value))
	return f
}

// Value returns the copy, which must not be changed.
func (f *Frozen[T]) Value() T { return f.value }

// freeze encodes the value at p, and replaces it with what that decodes to.
func freeze(l *layout, p unsafe.Pointer) *frozen {
	f := &frozen{reach: newReach()}
	f.err = catch(func() {
		check(checkImage())
		f.blob, _ = (&survey{reach: f.reach, snapshot: true}).encode(origin{}, l, p)
		data := map[Hash][]byte{}
		f.blob.collect(data)
		d := NewDecoder(func(h Hash) ([]byte, error) { return data[h], nil })
		u := d.load(unitKey{hash: f.blob.Hash}, 0, func(d *decoder) unsafe.Pointer { return d.root(l) })
		l.value(p).Set(l.value(u.value))
	})
	return f
}

func (b *Blob) collect(data map[Hash][]byte) {
	if _, ok := data[b.Hash]; !ok {
		data[b.Hash] = b.Data
		for _, part := range b.Parts {
			part.collect(data)
		}
	}
}

func encodeFrozen(e *encoder, l *layout, p unsafe.Pointer) {
	f := *(**frozen)(p)
	if !e.flag(f != nil) {
		e.fields(l, p)
		return
	}
	if r, ok := errors.AsType[*Refusal](f.err); ok && r.Site == "" {
		e.refuse(r.Reason)
	}
	check(f.err)
	e.reach.merge(f.reach)
	e.part(f.blob)
}

func decodeFrozen(d *decoder, l *layout, p unsafe.Pointer) {
	if !d.flag() {
		d.fields(l, p)
		return
	}
	f := l.field("value")
	key := unitKey{hash: d.hash(), form: object{elem: f.layout}}
	value := d.part(key, false, func(d *decoder) unsafe.Pointer { return d.root(f.layout) })
	f.value(unsafe.Add(p, f.offset)).Set(f.value(value))
}
