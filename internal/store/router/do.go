package router

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A Mode says how [Router.Do] treats its operations.
type Mode uint8

// The modes.
const (
	// ByShard sends each shard its operations as one request, which takes effect at one instant.
	// Operations on one key keep their order.
	ByShard Mode = iota
	// AllOrNothing refuses keys of several shards, and changes nothing unless every operation ends OK.
	AllOrNothing
	// FromFollowers is ByShard, but any replica may answer a request that only reads.
	FromFollowers
)

// Do carries out ops on a collection, and fills results, which is as long. An operation whose
// shard gave no answer has the code Failed and an Err, and Do returns the gravest of those.
// Do keeps nothing of ops, and the values in results are the caller's.
func (r *Router) Do(ctx context.Context, collection string, mode Mode, ops []proto.Op, results []proto.Result) error {
	todo := make([]item, len(ops))
	for i := range todo {
		todo[i].op = int32(i)
	}
	size, err := check(ops)
	var held lease
	defer r.sequences.release(&held)
	for err == nil && len(todo) > 0 {
		var c *proto.Collection
		if c, err = r.Collection(ctx, collection); err != nil {
			break
		}
		b := batch{router: r, collection: c, mode: mode, ops: ops, results: results}
		if err = b.prepare(ctx, todo, size, &held); err == nil {
			r.deliver(ctx, c, b.errands)
			todo, err = b.collect(ctx, todo)
		}
	}
	for _, it := range todo {
		results[it.op] = proto.Result{Code: proto.Failed, Err: err}
	}
	for i := range results {
		if e := results[i].Err; e != nil && (err == nil || errors.Is(e, proto.ErrUnknown)) {
			err = e
		}
	}
	return err
}

func check(ops []proto.Op) (size int, _ error) {
	for i := range ops {
		if err := ops[i].Check(); err != nil {
			return 0, err
		}
		size += ops[i].Size()
	}
	if size > proto.MaxRequest {
		return 0, fmt.Errorf("%w: a request of %d bytes is over the limit of 16 MiB", proto.ErrTooLarge, size)
	}
	return size, nil
}

// An item is an operation that has yet to happen, with the index of its shard.
type item struct {
	shard, op int32
	bucket    uint16
}

// A batch is one round of a Do: an errand for each shard.
type batch struct {
	router     *Router
	collection *proto.Collection
	mode       Mode
	ops        []proto.Op
	results    []proto.Result
	errands    []errand
}

// runs yields the items of each shard.
func runs(todo []item) func(func(int, []item) bool) {
	return func(yield func(int, []item) bool) {
		for i := 0; len(todo) > 0; i++ {
			n := 1
			for n < len(todo) && todo[n].shard == todo[0].shard {
				n++
			}
			if !yield(i, todo[:n]) {
				return
			}
			todo = todo[n:]
		}
	}
}

// prepare sorts todo by shard, and makes the errands.
func (b *batch) prepare(ctx context.Context, todo []item, size int, held *lease) error {
	c := b.collection
	position := make([]byte, 0, 128)
	for i := range todo {
		key := b.ops[todo[i].op].Key
		bucket := proto.Bucket(key, c.Buckets)
		position = proto.AppendPosition(position[:0], bucket, key)
		todo[i].shard, todo[i].bucket = int32(c.Find(position)), uint16(bucket)
	}
	slices.SortFunc(todo, func(a, b item) int {
		if a.shard != b.shard {
			return int(a.shard - b.shard)
		}
		return int(a.op - b.op)
	})
	shards := 0
	for _, run := range runs(todo) {
		shards++
		size += 2 + len(b.ops[run[0].op].Key)
	}
	if shards > 1 && b.mode == AllOrNothing {
		return b.spanError(ctx, todo)
	}

	b.errands = make([]errand, shards)
	data := make([]byte, 0, size+4*len(todo))
	var first, low uint64
	for i, run := range runs(todo) {
		e := &b.errands[i]
		q := &e.call.Request
		e.shard, q.Collection, q.Kind = &c.Shards[run[0].shard], c.ID, proto.Read
		start := len(data)
		data = proto.AppendPosition(data, int(run[0].bucket), b.ops[run[0].op].Key)
		q.At, start = data[start:], len(data)
		for _, it := range run {
			if data = b.ops[it.op].Append(data); b.ops[it.op].Verb.Writes() {
				q.Kind = proto.Write
			}
		}
		q.Body = data[start:]
		if b.mode == AllOrNothing {
			q.Kind = proto.Atomic
		}
		if q.Kind.Writes() {
			if first == 0 {
				first, low = b.router.sequences.take(held, shards)
			}
			q.Client, q.Sequence, q.Low = b.router.sequences.client, first+uint64(i), low
		} else if b.mode == FromFollowers {
			q.Freshness = proto.Stale
		}
	}
	return nil
}

// spanError refuses an atomic batch, unless the map was that of a replaced collection.
func (b *batch) spanError(ctx context.Context, todo []item) error {
	if _, err := b.router.Refresh(ctx); err == nil {
		if _, m := b.router.known(); m.Collection(b.collection.ID) == nil {
			return nil
		}
	}
	return fmt.Errorf("%w: %.60q and %.60q", proto.ErrSpansShards, b.ops[todo[0].op].Key, b.ops[todo[len(todo)-1].op].Key)
}

// collect takes the errands' results, and returns the items for another round.
func (b *batch) collect(ctx context.Context, todo []item) (again []item, _ error) {
	if b.errands == nil {
		return todo, nil
	}
	var split *proto.Shard
	for i, run := range runs(todo) {
		e := &b.errands[i]
		err := e.err
		switch {
		case errors.Is(err, errReplaced):
			err = nil
		case err != nil:
		case e.reply.Status == proto.Oversize:
			err = fmt.Errorf("%w: the values that an atomic batch returns are over the limit of 16 MiB", proto.ErrTooLarge)
		case e.reply.Status == proto.Spans:
			split = e.shard
		default:
			in := proto.Reader{Data: e.reply.Body}
			for ; in.More() && len(run) > 0; run = run[1:] {
				b.results[run[0].op].Read(&in)
			}
		}
		if err == nil {
			again = append(again, run...)
			continue
		}
		for _, it := range run {
			b.results[it.op] = proto.Result{Code: proto.Failed, Err: err}
		}
	}
	if split != nil {
		return again, b.router.awaitSplit(ctx, split)
	}
	return again, nil
}

// awaitSplit returns once the map knows that s has lost some positions. It may know already
// where, although the directory has yet to hear that it happened.
func (r *Router) awaitSplit(ctx context.Context, s *proto.Shard) error {
	_, err := r.Await(ctx, fmt.Sprintf("the directory to list the split of shard %d", s.ID), func(m *proto.Map) bool {
		c := m.Collection(s.Collection)
		if c == nil {
			return true
		}
		now := &c.Shards[c.Find(s.Start)]
		if now.Split != nil && slices.Equal(now.End, s.End) {
			m = m.Clone()
			m.Ahead = true
			m.Collection(c.ID).FinishSplit(c.Find(s.Start))
			_ = r.adopt(m) // it is of this cluster
			return true
		}
		return !slices.Equal(now.End, s.End) || now.ID != s.ID || now.Epoch > s.Epoch
	})
	return err
}
