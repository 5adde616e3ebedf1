package kv

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"reflect"

	"github.com/brasa-engine/brasa/internal/store/coding"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// A Selection is a range of a collection's keys. Making one reads nothing.
type Selection[K, V any] struct {
	collection *Collection[K, V]
	selection
}

type selection struct {
	keys    proto.Keys
	limit   int
	nothing bool
	err     error
}

// All selects every key.
func (c *Collection[K, V]) All() Selection[K, V] { return Selection[K, V]{collection: c} }

// From selects first and the keys after it.
func (c *Collection[K, V]) From(first K) Selection[K, V] {
	s := c.All()
	s.keys.From, s.err = c.key(first)
	return s
}

// Range selects the keys from first up to end, but not end.
func (c *Collection[K, V]) Range(first, end K) Selection[K, V] {
	s := c.From(first)
	to, err := c.key(end)
	s.keys.To, s.nothing, s.err = to, bytes.Compare(s.keys.From, to) >= 0, cmp.Or(s.err, err)
	return s
}

// Prefix selects the keys that begin with prefix. For keys that are strings or bytes, that is
// any start of one. For a struct, it is a value of its first field, or a struct of its first
// few, which must match whole. For keys with a codec of their own, it is a start of the bytes.
func (c *Collection[K, V]) Prefix[P any](prefix P) Selection[K, V] {
	key := reflect.TypeFor[K]()
	if _, ok := c.keys.(standard[K]); !ok {
		key = reflect.TypeFor[[]byte]()
	}
	return Selection[K, V]{c, prefixed(c.name, key, &prefix)}
}

func prefixed(collection string, key reflect.Type, prefix any) selection {
	b, whole, err := coding.Prefix(key, prefix)
	s := selection{keys: proto.Prefix(b), err: encodingError(err, "a prefix for %s", collection)}
	if whole {
		s.keys.To = append(bytes.Clone(b), 0)
	}
	return s
}

// Limit keeps the first n keys of the selection.
func (s Selection[K, V]) Limit(n int) Selection[K, V] {
	s.limit, s.nothing = min(n, cmp.Or(s.limit, n)), s.nothing || n <= 0
	return s
}

// Bounds returns the encoded keys from and up to which the selection reaches. An empty end is
// no bound. It takes no account of a limit.
func (s Selection[K, V]) Bounds() (first, end []byte, _ error) {
	if s.nothing {
		return []byte{0}, []byte{0}, s.err
	}
	return bytes.Clone(s.keys.From), bytes.Clone(s.keys.To), s.err
}

// Collection returns the collection that the selection is of.
func (s Selection[K, V]) Collection() *Collection[K, V] { return s.collection }

// Scan yields the entries in the order of their keys, and ends after an error. It holds a few
// pages in memory, and is no snapshot: a key that exists throughout comes exactly once, and one
// that is written meanwhile may or may not.
func (s Selection[K, V]) Scan(ctx context.Context) iter.Seq2[Entry[K, V], error] {
	return s.entries(ctx, false)
}

// Keys is like Scan, but fetches no values.
func (s Selection[K, V]) Keys(ctx context.Context) iter.Seq2[K, error] {
	return func(yield func(K, error) bool) {
		s.entries(ctx, true)(func(e Entry[K, V], err error) bool { return yield(e.Key, err) })
	}
}

func (s Selection[K, V]) entries(ctx context.Context, keysOnly bool) iter.Seq2[Entry[K, V], error] {
	c := s.collection
	return func(yield func(Entry[K, V], error) bool) {
		s.rows(ctx, c.handle, keysOnly)(func(row proto.Row, err error) bool {
			e := Entry[K, V]{Found: err == nil, Expires: expires(row.Expires)}
			if err == nil {
				if e.Key, err = c.keys.Decode(row.Key[:len(row.Key):len(row.Key)]); err != nil {
					err = encodingError(err, "the key %.100q in %s", row.Key, c.name)
				}
			}
			if err == nil && !keysOnly {
				e.Value, err = c.decode(row.Key, row.Value)
			}
			return yield(e, err) && err == nil
		})
	}
}

func (s selection) check() error {
	return cmp.Or(s.err, (&proto.Op{Verb: proto.Get, Key: s.keys.From}).Check(),
		(&proto.Op{Verb: proto.Get, Key: bytes.TrimSuffix(s.keys.To, []byte{0})}).Check())
}

func (s selection) rows(ctx context.Context, h handle, keysOnly bool) iter.Seq2[proto.Row, error] {
	if err := s.check(); err != nil || s.nothing {
		return func(yield func(proto.Row, error) bool) {
			if err != nil {
				yield(proto.Row{}, err)
			}
		}
	}
	options := router.ScanOptions{Keys: s.keys, KeysOnly: keysOnly, Limit: s.limit}
	if h.stale {
		options.Freshness = proto.Stale
	}
	return h.client.router().Scan(ctx, h.name, options)
}

// Count returns the number of keys, which the shards count by reading them.
func (s Selection[K, V]) Count(ctx context.Context) (int64, error) {
	return s.count(ctx, s.collection.handle)
}

func (s selection) count(ctx context.Context, h handle) (n int64, _ error) {
	if s.check() == nil && !s.nothing && s.limit == 0 {
		return h.client.router().Count(ctx, h.name, s.keys)
	}
	for _, err := range s.rows(ctx, h, true) {
		if err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}
