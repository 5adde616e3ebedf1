package kv

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// A Collection reads and writes one collection, with keys of type K and values of type V.
type Collection[K, V any] struct {
	handle
	keys   Codec[K]
	values Codec[V]
}

// A handle is the part of a collection that knows only bytes.
type handle struct {
	client *Client
	name   string
	stale  bool
}

// An Entry is a key with what it holds.
type Entry[K, V any] struct {
	Key     K
	Value   V
	Found   bool      // false only for a key of [Collection.GetMany] that has no value
	Expires time.Time // zero for never
}

// Collection returns the collection of that name, without asking whether it exists. The store
// holds only bytes: the types are this program's view of them.
func (c *Client) Collection[K, V any](name string) *Collection[K, V] {
	return &Collection[K, V]{handle{client: c, name: name}, KeyCodec[K](), ValueCodec[V]()}
}

// WithKeys returns the same collection with another encoding of keys.
func (c *Collection[K, V]) WithKeys(keys Codec[K]) *Collection[K, V] {
	return &Collection[K, V]{c.handle, keys, c.values}
}

// WithValues returns the same collection with another encoding of values.
func (c *Collection[K, V]) WithValues(values Codec[V]) *Collection[K, V] {
	return &Collection[K, V]{c.handle, c.keys, values}
}

// FromFollowers returns the same collection with gets and scans that any replica may answer.
// They spread the load of a hot key, but may miss the latest writes, even this client's.
func (c *Collection[K, V]) FromFollowers() *Collection[K, V] {
	return &Collection[K, V]{handle{c.client, c.name, true}, c.keys, c.values}
}

// Name returns the collection's name.
func (c *Collection[K, V]) Name() string { return c.name }

// Client returns the collection's client.
func (c *Collection[K, V]) Client() *Client { return c.client }

// Codecs returns the encodings of the keys and the values.
func (c *Collection[K, V]) Codecs() (Codec[K], Codec[V]) { return c.keys, c.values }

// Create makes the collection, or fails with [ErrExists]. A ranged one is cut at the splits.
func (c *Collection[K, V]) Create(ctx context.Context, layout Layout, splits ...K) (err error) {
	cuts := make([][]byte, len(splits))
	for i, key := range splits {
		if cuts[i], err = c.key(key); err != nil {
			return err
		}
	}
	return c.client.create(ctx, c.name, layout, cuts)
}

func (c *Collection[K, V]) key(key K) ([]byte, error) {
	b, err := c.keys.Append(nil, key)
	if err != nil {
		return nil, encodingError(err, "a key for %s", c.name)
	}
	return b, nil
}

func (c *Collection[K, V]) value(key []byte, value V) ([]byte, error) {
	b, err := c.values.Append(nil, value)
	if err != nil {
		return nil, c.valueError(err, key)
	}
	return b, nil
}

func (c *Collection[K, V]) decode(key, value []byte) (V, error) {
	v, err := c.values.Decode(value[:len(value):len(value)])
	if err != nil {
		return v, c.valueError(err, key)
	}
	return v, nil
}

func (h handle) valueError(err error, key []byte) error {
	return encodingError(err, "the value of %.100q in %s", key, h.name)
}

// put returns the operation that stores a value.
func (c *Collection[K, V]) put(key K, value V, op proto.Op, expiry []Expiry) (_ proto.Op, err error) {
	op.Verb = proto.Put
	if op.Key, err = c.key(key); err != nil {
		return op, err
	}
	if op.Value, err = c.value(op.Key, value); err != nil {
		return op, err
	}
	return withExpiry(op, expiry)
}

// on carries out op on a key.
func (c *Collection[K, V]) on(ctx context.Context, key K, op proto.Op, expiry ...Expiry) (res proto.Result, err error) {
	if op.Key, err = c.key(key); err != nil {
		return res, err
	}
	if op, err = withExpiry(op, expiry); err != nil {
		return res, err
	}
	return c.do(ctx, op)
}

func (h handle) mode() router.Mode {
	if h.stale {
		return router.FromFollowers
	}
	return router.ByShard
}

// do carries out one operation. A condition that does not hold is no error.
func (h handle) do(ctx context.Context, op proto.Op) (proto.Result, error) {
	var results [1]proto.Result
	if err := h.client.router().Do(ctx, h.name, h.mode(), []proto.Op{op}, results[:]); err != nil {
		return results[0], err
	}
	return results[0], h.failure(&op, &results[0])
}

func (h handle) failure(op *proto.Op, res *proto.Result) error {
	switch res.Code {
	case proto.NotInteger:
		return fmt.Errorf("the value of %.100q in %s is %w", op.Key, h.name, ErrNotInteger)
	case proto.Overflow:
		return fmt.Errorf("the sum for %.100q in %s is %w", op.Key, h.name, ErrNotInteger)
	case proto.TooLarge:
		return fmt.Errorf("the value of %.100q in %s is %w", op.Key, h.name, ErrTooLarge)
	}
	return res.Err
}

// Get returns the value of a key, and whether it has one.
func (c *Collection[K, V]) Get(ctx context.Context, key K) (value V, found bool, _ error) {
	k, err := c.key(key)
	if err != nil {
		return value, false, err
	}
	res, err := c.do(ctx, proto.Op{Verb: proto.Get, Key: k})
	if err != nil || !res.Found {
		return value, false, err
	}
	value, err = c.decode(k, res.Value)
	return value, err == nil, err
}

// GetMany returns an entry for each key, in order. It asks all their shards at once.
func (c *Collection[K, V]) GetMany(ctx context.Context, keys ...K) (_ []Entry[K, V], err error) {
	ops, results := make([]proto.Op, len(keys)), make([]proto.Result, len(keys))
	for i, key := range keys {
		ops[i].Verb = proto.Get
		if ops[i].Key, err = c.key(key); err != nil {
			return nil, err
		}
	}
	if err := c.client.router().Do(ctx, c.name, c.mode(), ops, results); err != nil {
		return nil, err
	}
	entries := make([]Entry[K, V], len(keys))
	for i, res := range results {
		if entries[i] = (Entry[K, V]{Key: keys[i], Found: res.Found, Expires: expires(res.Expires)}); res.Found {
			if entries[i].Value, err = c.decode(ops[i].Key, res.Value); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// Put stores a value. The key then lasts for ever, unless an expiry is given.
func (c *Collection[K, V]) Put(ctx context.Context, key K, value V, expiry ...Expiry) error {
	op, err := c.put(key, value, proto.Op{}, expiry)
	if err == nil {
		_, err = c.do(ctx, op)
	}
	return err
}

// PutIfAbsent stores a value unless the key has one, and reports whether it did.
func (c *Collection[K, V]) PutIfAbsent(ctx context.Context, key K, value V, expiry ...Expiry) (bool, error) {
	op, err := c.put(key, value, proto.Op{When: proto.IfAbsent}, expiry)
	if err != nil {
		return false, err
	}
	res, err := c.do(ctx, op)
	return err == nil && res.Code == proto.OK, err
}

// CompareAndSet stores a value if the key holds old, and reports whether it did. The key keeps
// its expiry, unless another is given.
func (c *Collection[K, V]) CompareAndSet(ctx context.Context, key K, old, value V, expiry ...Expiry) (bool, error) {
	op, err := c.put(key, value, proto.Op{When: proto.IfEqual, Flags: proto.KeepExpiry | proto.ReturnOld}, expiry)
	if err != nil {
		return false, err
	}
	want, err := c.value(op.Key, old)
	if err != nil {
		return false, err
	}
	for op.Old = want; ; {
		res, err := c.do(ctx, op)
		if err != nil || res.Code == proto.OK || !res.Found {
			return err == nil && res.Code == proto.OK, err
		}
		// Another program may have spelled the same value otherwise, as JSON with spaces.
		op.Old = bytes.Clone(res.Value)
		held, err := c.decode(op.Key, res.Value)
		if err != nil {
			return false, err
		}
		if got, err := c.value(op.Key, held); err != nil || !bytes.Equal(got, want) {
			return false, err
		}
	}
}

// Update stores what change makes of a key's value, and returns that. If another write comes
// between, it calls change again. An error from change is returned, and nothing is stored. The
// key keeps its expiry, unless another is given.
func (c *Collection[K, V]) Update(ctx context.Context, key K, change func(value V, found bool) (V, error), expiry ...Expiry) (value V, _ error) {
	k, err := c.key(key)
	if err != nil {
		return value, err
	}
	var changed V
	err = c.update(ctx, k, expiry, func(old []byte, found bool) (_ []byte, err error) {
		var held V
		if found {
			if held, err = c.decode(k, old); err != nil {
				return nil, err
			}
		}
		if changed, err = change(held, found); err != nil {
			return nil, err
		}
		return c.value(k, changed)
	})
	if err != nil {
		return value, err
	}
	return changed, nil
}

func (h handle) update(ctx context.Context, key []byte, expiry []Expiry, change func([]byte, bool) ([]byte, error)) error {
	op, err := withExpiry(proto.Op{Verb: proto.Put, Flags: proto.KeepExpiry, Key: key}, expiry)
	if err != nil {
		return err
	}
	h.stale = false
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		res, err := h.do(ctx, proto.Op{Verb: proto.Get, Key: key})
		if err != nil {
			return err
		}
		if op.When, op.Old = proto.IfAbsent, res.Value; res.Found {
			op.When = proto.IfEqual
		}
		if op.Value, err = change(bytes.Clone(res.Value), res.Found); err != nil {
			return err
		}
		if res, err = h.do(ctx, op); err != nil || res.Code == proto.OK {
			return err
		}
		if err := rpc.Sleep(ctx, rand.N(pause)); err != nil {
			return err
		}
	}
}

// Delete removes a key, and reports whether it had a value.
func (c *Collection[K, V]) Delete(ctx context.Context, key K) (bool, error) {
	res, err := c.on(ctx, key, proto.Op{Verb: proto.Delete})
	return res.Found, err
}

// Add adds n to a key's integer, which starts at 0, and returns the sum. An expiry applies only
// if the key is new.
func (c *Collection[K, V]) Add(ctx context.Context, key K, n int64, expiry ...Expiry) (int64, error) {
	res, err := c.on(ctx, key, proto.Op{Verb: proto.Add, N: n}, expiry...)
	return res.N, err
}

// Expire sets the expiry of a key, and reports whether it has a value.
func (c *Collection[K, V]) Expire(ctx context.Context, key K, expiry Expiry) (bool, error) {
	res, err := c.on(ctx, key, proto.Op{Verb: proto.Expire}, expiry)
	return res.Found, err
}

// A Location is where a key lives: its Shard, its hash Slot, and the addresses of the shard's
// Leader and of all its Replicas.
type Location = dial.Location

// Locate asks the directory where a key lives. Other calls need no such step.
func (c *Collection[K, V]) Locate(ctx context.Context, key K) (Location, error) {
	k, err := c.key(key)
	if err != nil {
		return Location{}, err
	}
	return c.client.conn().Locate(ctx, c.name, k)
}
