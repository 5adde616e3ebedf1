package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// A Batch gathers writes, up to [MaxRequest] bytes, to send together. They happen in order, and
// each sees those before it. If one cannot be encoded, none is sent.
type Batch[K, V any] struct {
	collection *Collection[K, V]
	batch
}

type batch struct {
	ops []proto.Op
	err error
}

// Batch returns an empty batch.
func (c *Collection[K, V]) Batch() *Batch[K, V] { return &Batch[K, V]{collection: c} }

func (b *batch) add(op proto.Op, err error) { b.ops, b.err = append(b.ops, op), cmp.Or(b.err, err) }

func (b *Batch[K, V]) on(key K, op proto.Op, expiry ...Expiry) *Batch[K, V] {
	var err error
	op.Key, err = b.collection.key(key)
	b.err = cmp.Or(b.err, err)
	b.add(withExpiry(op, expiry))
	return b
}

// Put is like [Collection.Put].
func (b *Batch[K, V]) Put(key K, value V, expiry ...Expiry) *Batch[K, V] {
	b.add(b.collection.put(key, value, proto.Op{}, expiry))
	return b
}

// Delete is like [Collection.Delete].
func (b *Batch[K, V]) Delete(key K) *Batch[K, V] { return b.on(key, proto.Op{Verb: proto.Delete}) }

// Add is like [Collection.Add].
func (b *Batch[K, V]) Add(key K, n int64, expiry ...Expiry) *Batch[K, V] {
	return b.on(key, proto.Op{Verb: proto.Add, N: n}, expiry...)
}

// IfAbsent adds the condition that a key has no value.
func (b *Batch[K, V]) IfAbsent(key K) *Batch[K, V] {
	return b.on(key, proto.Op{Verb: proto.Stat, When: proto.IfAbsent})
}

// IfPresent adds the condition that a key has a value.
func (b *Batch[K, V]) IfPresent(key K) *Batch[K, V] {
	return b.on(key, proto.Op{Verb: proto.Stat, When: proto.IfPresent})
}

// IfEqual adds the condition that a key holds the bytes that value encodes to.
func (b *Batch[K, V]) IfEqual(key K, value V) *Batch[K, V] {
	op, err := b.collection.put(key, value, proto.Op{}, nil)
	b.add(proto.Op{Verb: proto.Stat, When: proto.IfEqual, Key: op.Key, Old: op.Value}, err)
	return b
}

// Len is the number of writes and conditions.
func (b *Batch[K, V]) Len() int { return len(b.ops) }

// Apply sends the batch to all its shards at once, and empties it. Each shard takes its part at
// one instant. If only some writes succeed, the error is a [*PartialError]. Conditions need Commit.
func (b *Batch[K, V]) Apply(ctx context.Context) error {
	return b.send(ctx, b.collection.handle, router.ByShard)
}

// Commit carries out all of the batch or nothing, and empties it. It fails with [ErrCondition]
// unless every condition holds, and with [ErrSpansShards] unless the keys are in one shard. In a
// hash collection they always are if they have the same text in braces, as "{ana}:cash" and
// "{ana}:stock" do, or the same fields tagged `kv:"together"`.
func (b *Batch[K, V]) Commit(ctx context.Context) error {
	return b.send(ctx, b.collection.handle, router.AllOrNothing)
}

func (b *batch) send(ctx context.Context, h handle, mode router.Mode) error {
	ops, err := b.ops, b.err
	if *b = (batch{ops: ops[:0]}); err != nil {
		return err
	}
	defer clear(ops)
	if mode != router.AllOrNothing && slices.ContainsFunc(ops, func(op proto.Op) bool { return op.When != proto.Always }) {
		return fmt.Errorf("%w: a batch with conditions needs Commit, not Apply", ErrInvalid)
	}
	results := make([]proto.Result, len(ops))
	gravest := h.client.router().Do(ctx, h.name, mode, ops, results)
	var errs []error
	written := 0
	for i := range results {
		err := h.failure(&ops[i], &results[i])
		switch results[i].Code {
		case proto.OK:
			written++
			continue
		case proto.Unmet:
			err = fmt.Errorf("%w for %.100q in %s", ErrCondition, ops[i].Key, h.name)
		}
		if errs == nil {
			errs = make([]error, len(ops))
		}
		errs[i], gravest = err, cmp.Or(gravest, err)
	}
	if gravest == nil || written == 0 || mode == router.AllOrNothing {
		return gravest
	}
	return &PartialError{errs, fmt.Sprintf("%v, %d of %d: %v", ErrPartial, written, len(ops), gravest)}
}

// A PartialError is the error of a batch of which some writes took effect. It matches
// [ErrPartial], and [ErrUnknown] if one of the others may have. It matches no error which
// would say that nothing was written.
type PartialError struct {
	// Errs has the outcome of each write, in the order of the batch.
	Errs []error
	text string
}

func (e *PartialError) Error() string { return e.text }

// Is serves [errors.Is].
func (e *PartialError) Is(target error) bool {
	return target == ErrPartial || target == ErrUnknown && errors.Is(errors.Join(e.Errs...), ErrUnknown)
}
