// Package kvio reads the store's collections as datasets, and writes datasets to them. Its manual
// is docs/kvio.md.
//
// What always holds:
//
//   - A read gives each key that exists throughout exactly once, whatever moves or splits.
//   - After [Collection.Write], however it ends, clients see all of the old rows or all of the new.
//   - No plan holds a token. Each process has one connection to a store, which the engine closes.
package kvio

import (
	"fmt"
	"reflect"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/store/coding"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/kv"
)

// A Collection is a collection of the store as an engine sees it, with keys of type K and values
// of type V. They are encoded as by package [kv].
type Collection[K comparable, V any] struct {
	handle
	codecs[K, V]
}

// A handle is the part of a collection that knows only bytes.
type handle struct {
	driver   *driver.Driver
	name     string
	settings dial.Settings
}

// An Option changes how [Open] reaches the store.
type Option func(*dial.Settings)

// Address names a node of the store, or several with commas between. The default is the cluster
// that the engine runs on, or else that of [kv.Dial].
func Address(address string) Option { return func(s *dial.Settings) { s.Address = address } }

// Token gives the store's token, or its data token. The default is that of the cluster that the
// engine runs on, or with another address that of [kv.Token].
func Token(token string) Option { return func(s *dial.Settings) { s.Token = token } }

// Patience is as [kv.Patience].
func Patience(d time.Duration) Option { return func(s *dial.Settings) { s.Patience = d } }

// Open returns the collection of that name. The first action that needs it connects.
func Open[K comparable, V any](e *brasa.Engine, name string, options ...Option) Collection[K, V] {
	h := handle{driver: driver.Of(e), name: name}
	for _, option := range options {
		option(&h.settings)
	}
	return Collection[K, V]{h, codecs[K, V]{name, kv.KeyCodec[K](), kv.ValueCodec[V]()}}
}

// WithKeys returns the same collection with another encoding of keys. Like a captured variable,
// it travels to the tasks.
func (c Collection[K, V]) WithKeys(keys kv.Codec[K]) Collection[K, V] {
	c.keys = keys
	return c
}

// WithValues returns the same collection with another encoding of values.
func (c Collection[K, V]) WithValues(values kv.Codec[V]) Collection[K, V] {
	c.values = values
	return c
}

// codecs is the part of a collection that travels.
type codecs[K, V any] struct {
	collection string
	keys       kv.Codec[K]
	values     kv.Codec[V]
}

// A coder is one task's use of the codecs.
type coder[K, V any] codecs[K, V]

func (c codecs[K, V]) coder() *coder[K, V] {
	return &coder[K, V]{c.collection, bind(c.keys, kv.KeyCodec[K](), true), bind(c.values, kv.ValueCodec[V](), false)}
}

func (c *coder[K, V]) appendKey(b []byte, key K) ([]byte, error) {
	b, err := c.keys.Append(b, key)
	if err != nil {
		return nil, fmt.Errorf("%w: a key for %s: %w", kv.ErrEncoding, c.collection, err)
	}
	return b, nil
}

func (c *coder[K, V]) key(b []byte) (K, error) {
	key, err := c.keys.Decode(b[:len(b):len(b)])
	if err != nil {
		return key, fmt.Errorf("%w: the key %.100q in %s: %w", kv.ErrEncoding, b, c.collection, err)
	}
	return key, nil
}

func (c *coder[K, V]) value(key, b []byte) (V, error) {
	value, err := c.values.Decode(b[:len(b):len(b)])
	if err != nil {
		return value, valueError(c.collection, key, err)
	}
	return value, nil
}

func valueError(collection string, key []byte, err error) error {
	return fmt.Errorf("%w: the value of %.100q in %s: %w", kv.ErrEncoding, key, collection, err)
}

// bind spares a standard codec its look-up and its allocation for each row.
func bind[T any](c, standard kv.Codec[T], keys bool) kv.Codec[T] {
	if c != standard {
		return c
	}
	return &bound[T]{codec: coding.For(reflect.TypeFor[T](), keys)}
}

type bound[T any] struct {
	codec *coding.Codec
	slot  T
}

func (c *bound[T]) Append(b []byte, v T) ([]byte, error) {
	c.slot = v
	return c.codec.Append(b, &c.slot)
}

func (c *bound[T]) Decode(b []byte) (T, error) {
	var zero T
	c.slot = zero
	err := c.codec.Decode(b, &c.slot)
	return c.slot, err
}

func expiryTime(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func expiryMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMilli(), 1)
}
