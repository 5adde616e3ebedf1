package kvio

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/kv"
)

// ErrDuplicate means that the rows to write give one key different values. See [KeepLast].
var ErrDuplicate = errors.New("a key has several values")

type writing struct {
	overwrite, keepLast bool
	layout              *kv.Layout
	expires             int64
}

// A WriteOption changes a write or an upsert.
type WriteOption func(*writing)

// Overwrite lets [Collection.Write] replace a collection.
func Overwrite() WriteOption { return func(w *writing) { w.overwrite = true } }

// Layout says how [Collection.Write] partitions the collection. The default is the layout of the one
// that it replaces, or else by hash. A ranged one without salt is cut at keys from a sample.
func Layout(l kv.Layout) WriteOption { return func(w *writing) { w.layout = &l } }

// KeepLast keeps, of several values for a key, the last in the order of the dataset.
func KeepLast() WriteOption { return func(w *writing) { w.keepLast = true } }

// Expires gives an expiry to the keys that have none of their own.
func Expires(at time.Time) WriteOption { return func(w *writing) { w.expires = expiryMillis(at) } }

// Write makes the collection from pairs, in one step for all clients. It fails with [kv.ErrExists]
// if there is one, unless [Overwrite] is given. The pairs may come from the collection itself.
//
// After an error the store is as it was, unless the error is [kv.ErrUnknown]: it may then yet get
// all of the new rows.
func (c Collection[K, V]) Write(ctx context.Context, pairs brasa.Pairs[K, V], options ...WriteOption) error {
	return c.job("kvio.Write", *driver.Inside(&pairs), c.encodePairs, options).write(ctx)
}

// Upsert puts pairs into a collection that exists, and leaves its other keys. Clients see them as
// they arrive. A retried task puts the same values again, and so does a second Upsert after an
// error, which may leave some keys written.
func (c Collection[K, V]) Upsert(ctx context.Context, pairs brasa.Pairs[K, V], options ...WriteOption) error {
	return c.job("kvio.Upsert", *driver.Inside(&pairs), c.encodePairs, options).upsert(ctx)
}

// WriteEntries is [Collection.Write] with an expiry for each key. Found is ignored.
func (c Collection[K, V]) WriteEntries(ctx context.Context, entries brasa.Dataset[kv.Entry[K, V]], options ...WriteOption) error {
	return c.job("kvio.WriteEntries", *driver.Inside(&entries), c.encodeEntries, options).write(ctx)
}

// UpsertEntries is [Collection.Upsert] with an expiry for each key. Found is ignored.
func (c Collection[K, V]) UpsertEntries(ctx context.Context, entries brasa.Dataset[kv.Entry[K, V]], options ...WriteOption) error {
	return c.job("kvio.UpsertEntries", *driver.Inside(&entries), c.encodeEntries, options).upsert(ctx)
}

func (c Collection[K, V]) encodePairs(e encoding) any   { return encodePairsOp[K, V]{e, c.codecs} }
func (c Collection[K, V]) encodeEntries(e encoding) any { return encodeEntriesOp[K, V]{e, c.codecs} }

// A job is one write or upsert.
type job struct {
	handle
	writing
	call   string
	rows   *driver.Lazy
	encode func(encoding) any
}

func (h handle) job(call string, rows *driver.Lazy, encode func(encoding) any, options []WriteOption) *job {
	j := &job{handle: h, call: call, encode: encode}
	for _, option := range options {
		option(&j.writing)
	}
	j.rows = h.driver.Describe(call, nil, func(_ *driver.Build, in []*driver.Ref) *driver.Ref { return in[0] }, rows)
	return j
}

func (j *job) records(buckets int) *driver.Lazy {
	return j.rows.Chain(j.call, nil, j.encode(encoding{buckets, j.expires}), driver.Rowwise)
}

// sorted returns the records with a partition for each shard of c, in the order of their positions.
func (j *job) sorted(c *proto.Collection) *driver.Lazy {
	shards := &op.Ranges{Order: ascending, N: len(c.Shards)}
	for _, s := range c.Shards[1:] {
		shards.Bounds = append(shards.Bounds, op.Place{Key: s.Start, From: -1})
	}
	return j.records(c.Buckets).Derive(j.call, nil, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		return b.SortInto(in[0], shards, ascending)
	})
}

var ascending = record.Order{By: record.Ascending}

func collect[T any](ctx context.Context, l *driver.Lazy) (all []T, _ error) {
	ref, err := l.Plan(ctx)
	if err != nil {
		return nil, err
	}
	err = driver.Fetch(ctx, l.Driver, driver.Query{Ref: ref}, func(row T) { all = append(all, row) })
	return all, err
}

func (j *job) upsert(ctx context.Context) (err error) {
	if err := j.rows.Err(); err != nil {
		return err
	}
	defer func() { err = j.rows.Failed(ctx, err) }()
	if j.overwrite || j.layout != nil {
		return fmt.Errorf("%w: Overwrite and Layout are for Write", proto.ErrInvalid)
	}
	l, c, err := j.current(ctx)
	if err == nil {
		_, err = collect[int](ctx, j.sorted(c).Chain(j.call, nil, upsertOp{l.ticket, c.Name, j.keepLast}, driver.Effects))
	}
	return err
}

// abandonWait bounds the removal of a failed write's rows. They go in time without it.
const abandonWait = time.Second

func (j *job) write(ctx context.Context) (err error) {
	if err := j.rows.Err(); err != nil {
		return err
	}
	defer func() { err = j.rows.Failed(ctx, err) }()
	l, err := j.connect(ctx)
	if err != nil {
		return err
	}
	spec, err := j.spec(ctx, l)
	if err != nil {
		return err
	}
	stage, err := l.Stage(ctx, spec)
	if err != nil {
		return err
	}
	c := stage.Collection
	receipts, err := collect[proto.Loading](ctx, j.sorted(c).Chain(j.call, nil, fillOp{l.ticket, c, j.keepLast}, driver.Effects))
	if err == nil {
		err = context.Cause(ctx)
	}
	if err == nil { // a cancellation from here on could not tell the outcome
		err = stage.Publish(context.WithoutCancel(ctx), receipts, j.overwrite)
	}
	if err != nil {
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonWait)
		defer cancel()
		_ = stage.Abandon(briefly)
	}
	return err
}

// spec describes the collection to make.
func (j *job) spec(ctx context.Context, l *link) (spec proto.Spec, _ error) {
	if err := proto.CheckName(j.name); err != nil {
		return spec, err
	}
	switch old, err := l.Current(ctx, j.name); {
	case errors.Is(err, proto.ErrNoCollection):
		spec.Name = j.name
	case err != nil:
		return spec, err
	case !j.overwrite:
		return spec, fmt.Errorf("%w: %s; to replace it, give kvio.Overwrite()", proto.ErrExists, j.name)
	default:
		spec = old.Spec()
	}
	if l := j.layout; l != nil {
		spec = proto.Spec{Name: j.name, Ranged: l.Ranged, Salt: l.Salt, Shards: l.Shards, Replicas: l.Replicas}
	}
	if !spec.Ranged || spec.Salt > 1 || len(spec.Splits) > 0 || spec.Shards < 0 || spec.Shards == 1 || spec.Shards > proto.MaxShards {
		return spec, nil
	}
	splits, err := j.splits(ctx, spec.Shards)
	spec.Splits, spec.Shards = splits, 0
	return spec, err
}

const (
	// By default, a ranged collection gets a shard for so many rows, up to mostShards.
	shardRows  = 10_000
	mostShards = 64
	// maxSplit is the longest key that the directory cuts at.
	maxSplit = 1024
)

// splits returns keys that cut the rows into at most that many even shards, or as suits them for 0.
func (j *job) splits(ctx context.Context, shards int) (splits [][]byte, _ error) {
	samples, err := collect[op.Sampled](ctx, j.records(1).Derive(j.call, nil, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		return b.Sample(in[0], max(shards, mostShards), false)
	}))
	if shards == 0 {
		rows := 0.0
		for _, s := range samples {
			rows += s.Weight
		}
		shards = int(min(rows/shardRows+1, mostShards))
	}
	ranges := op.Ranges{Order: ascending, N: shards}
	ranges.Choose(samples)
	for _, bound := range ranges.Bounds {
		key := proto.Position(bound.Key).Key()
		splits = append(splits, key[:min(len(key), maxSplit)])
	}
	return splits, err
}
