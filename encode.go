package brasa

import (
	"cmp"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// Shuffles, sorts and groups work on records. A row becomes one in one of three ways: as
// a value, as a key, or as a pair of the two.

//go:noinline // or each caller would compile it again
func valueCodec[T any]() driver.Codec {
	return driver.Codec{Encode: encodeValueOp[T]{}, Decode: decodeValueOp[T]{}, Err: codec.For[T]().Err}
}

type encodeValueOp[T any] struct{}

func (encodeValueOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	coder := codec.New[T]()
	exec.Each(t, n.Deps[0], part, func(v T) { emit(record.Record{Value: coder.Bytes(v)}) })
}

type decodeValueOp[T any] struct{}

func (decodeValueOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	coder := codec.New[T]()
	exec.Each(t, n.Deps[0], part, func(r record.Record) { emit(coder.Decode(r.Value)) })
}

// A keyCoder encodes keys. Equal keys need not look the same: a time has a zone, and a zero
// has a sign. So the value of such a key's record starts with a note, the key as it was.
type keyCoder[K any] struct {
	coder *codec.Coder[K]
	noted bool
	buf   []byte
}

func newKeyCoder[K any]() *keyCoder[K] {
	coder := codec.New[K]()
	return &keyCoder[K]{coder: coder, noted: !coder.Type().ExactKey}
}

// note returns k's note followed by value.
func (c *keyCoder[K]) note(k K, value []byte) []byte {
	c.buf = append(c.coder.Append(c.buf[:0], k), value...)
	return c.buf
}

func (c *keyCoder[K]) key(r record.Record) (k K) {
	if c.noted {
		k, _ = c.coder.Next(r.Value)
		return k
	}
	return c.coder.DecodeKey(r.Key)
}

// value returns a record's value without the note.
func (c *keyCoder[K]) value(value []byte) []byte {
	if c.noted {
		return c.skipNote(value)
	}
	return value
}

func (c *keyCoder[K]) skipNote(value []byte) []byte {
	_, value = c.coder.Next(value)
	return value
}

//go:noinline // or each caller would compile it again
func keyCodec[K any]() driver.Codec {
	return driver.Codec{Encode: encodeKeyOp[K]{}, Decode: decodeKeyOp[K]{}, Err: codec.For[K]().Err}
}

type encodeKeyOp[K any] struct{}

func (encodeKeyOp[K]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	keys := newKeyCoder[K]()
	exec.Each(t, n.Deps[0], part, func(k K) {
		var note []byte
		if keys.noted {
			note = keys.note(k, nil)
		}
		emit(record.Record{Key: keys.coder.Key(k), Value: note})
	})
}

type decodeKeyOp[K any] struct{}

func (decodeKeyOp[K]) Each(t *exec.Task, n *plan.Node, part int, emit func(K)) {
	keys := newKeyCoder[K]()
	exec.Each(t, n.Deps[0], part, func(r record.Record) { emit(keys.key(r)) })
}

//go:noinline // or each caller would compile it again
func pairCodec[K, V any]() driver.Codec {
	return driver.Codec{Encode: encodePairOp[K, V]{}, Decode: decodePairOp[K, V]{},
		Err: cmp.Or(codec.For[K]().Err, codec.For[V]().Err)}
}

type encodePairOp[K, V any] struct{}

func (encodePairOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	keys, values := newKeyCoder[K](), codec.New[V]()
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		value := values.Bytes(p.Value)
		if keys.noted {
			value = keys.note(p.Key, value)
		}
		emit(record.Record{Key: keys.coder.Key(p.Key), Value: value})
	})
}

type decodePairOp[K, V any] struct{}

func (decodePairOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, V])) {
	keys, values := newKeyCoder[K](), codec.New[V]()
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		emit(Pair[K, V]{keys.key(r), values.Decode(keys.value(r.Value))})
	})
}
