package kv

import (
	"fmt"
	"reflect"

	"github.com/brasa-engine/brasa/internal/store/coding"
)

// A Codec turns keys or values into bytes and back. Equal values must give equal bytes, and
// scans go by the bytes of the keys.
type Codec[T any] interface {
	// Append appends the encoding of v to b.
	Append(b []byte, v T) ([]byte, error)
	// Decode may keep b.
	Decode(b []byte) (T, error)
}

// standard is a default codec. It holds no function, so it can be sent to another process.
type standard[T any] struct{ keys bool }

func (s standard[T]) Append(b []byte, v T) ([]byte, error) {
	return coding.For(reflect.TypeFor[T](), s.keys).Append(b, &v)
}

func (s standard[T]) Decode(b []byte) (v T, err error) {
	err = coding.For(reflect.TypeFor[T](), s.keys).Decode(b, &v)
	return v, err
}

// KeyCodec returns the default encoding of keys, which keeps their order. Strings and []byte
// are stored as they are. Integers, times, floats, bools, types with a text form, and structs
// and arrays of these are stored as text.
//
// The first fields of a struct may be tagged `kv:"together"`. Keys that agree in those are in
// one shard of a hash collection, and so can share a [Batch.Commit].
func KeyCodec[K any]() Codec[K] { return standard[K]{keys: true} }

// ValueCodec returns the default encoding of values: strings and []byte as they are, integers
// in decimal, and the rest as JSON. It refuses a type with fields that JSON would drop.
func ValueCodec[V any]() Codec[V] { return standard[V]{} }

func encodingError(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %w", ErrEncoding, fmt.Sprintf(format, args...), err)
}
