package brasa

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// Repartition shuffles the rows evenly into n partitions.
func (d Dataset[T]) Repartition(n int) Dataset[T] {
	return Dataset[T]{d.lazy.Repartition("Repartition", checkPartitions(n, 1), valueCodec[T](), n)}
}

// RepartitionBy shuffles each row into partition f(row), from 0 to n-1. A partition has its rows in
// the order that they had in d.
func (d Dataset[T]) RepartitionBy[N ~int](n int, f func(T) N) Dataset[T] {
	c := driver.Codec{Encode: addressOp[T, N]{f}, Decode: decodeValueOp[T]{}, Err: codec.For[T]().Err}
	return Dataset[T]{d.lazy.RepartitionBy("RepartitionBy", checkPartitions(n, 1), c, n, addressRouter{funcPartitions(n)})}
}

// addressOp encodes rows with their partition as the key.
type addressOp[T any, N ~int] struct{ f func(T) N }

func (op addressOp[T, N]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	coder := codec.New[T]()
	var key []byte
	exec.Each(t, n.Deps[0], part, func(v T) {
		value := coder.Bytes(v) // before f can change it
		key = binary.AppendVarint(key[:0], int64(op.f(v)))
		emit(record.Record{Key: key, Value: value})
	})
}

type addressRouter struct{ funcPartitions }

func (r addressRouter) Route(t *exec.Task, n *plan.Node) func(record.Record, int, int64) int {
	return func(rec record.Record, _ int, _ int64) int {
		part, _ := binary.Varint(rec.Key)
		return r.check(t, n, int(part))
	}
}

// Coalesce joins neighbouring partitions into at most n, keeping the order of the rows.
// There is no shuffle, so what comes before it in its stage runs in n tasks too.
func (d Dataset[T]) Coalesce(n int) Dataset[T] {
	return Dataset[T]{coalesce(d.lazy, coalesceOp[T]{}, n)}
}

// Coalesce is [Dataset.Coalesce] for pairs.
func (p Pairs[K, V]) Coalesce(n int) Pairs[K, V] {
	return Pairs[K, V]{coalesce(p.lazy, coalesceOp[Pair[K, V]]{}, n)}
}

func coalesce(l *driver.Lazy, op any, n int) *driver.Lazy {
	return l.Derive("Coalesce", checkPartitions(n, 1), func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		return b.Coalesce(in[0], op, n)
	})
}

type coalesceOp[T any] struct{}

func (coalesceOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	t.EachPart(n, part, n.Parts, func(from int) { exec.Each(t, n.Deps[0], from, emit) })
}

// ShufflePartitions makes the next sort or operator by key give n partitions. Without it,
// that keeps the number of its input, or of the larger of two. A join that broadcasts one side
// keeps the partitions of the other in any case.
func (d Dataset[T]) ShufflePartitions(n int) Dataset[T] {
	return Dataset[T]{shufflePartitions(d.lazy, passOp[T]{}, n)}
}

// ShufflePartitions is [Dataset.ShufflePartitions] for pairs.
func (p Pairs[K, V]) ShufflePartitions(n int) Pairs[K, V] {
	return Pairs[K, V]{shufflePartitions(p.lazy, passOp[Pair[K, V]]{}, n)}
}

func shufflePartitions(l *driver.Lazy, op any, n int) *driver.Lazy {
	return l.Derive("ShufflePartitions", checkPartitions(n, 1), func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		ref := b.Chain(in[0], op, passShape)
		ref.Width = n
		return ref
	})
}

// Partitions is the dataset's number of partitions. To plan a sort or a join, it may run tasks.
func (d Dataset[T]) Partitions(ctx context.Context) (int, error) { return partitions(ctx, d.lazy) }

// Partitions is [Dataset.Partitions] for pairs.
func (p Pairs[K, V]) Partitions(ctx context.Context) (int, error) { return partitions(ctx, p.lazy) }

func partitions(ctx context.Context, l *driver.Lazy) (int, error) {
	ref, err := l.Plan(ctx)
	if err != nil {
		return 0, err
	}
	return ref.Parts, nil
}

// PartitionByHash places the pairs in n partitions by the hash of their keys, as operators
// by key do. Pairs that are placed so, with the same n, join with no further shuffle.
func (p Pairs[K, V]) PartitionByHash(n int) Pairs[K, V] {
	return Pairs[K, V]{p.lazy.PartitionBy("PartitionByHash", checkPartitions(n, 1), pairCodec[K, V](), op.Hash(n))}
}

// PartitionByRange places the pairs in n partitions of about one size, each with a range
// of the keys, in rising order. It chooses the ranges from a sample.
func (p Pairs[K, V]) PartitionByRange(n int) Pairs[K, V] {
	ranges := &op.Ranges{Order: ascending, N: n}
	return Pairs[K, V]{p.lazy.PartitionBy("PartitionByRange", checkPartitions(n, 1), pairCodec[K, V](), ranges)}
}

// A Partitioner places keys by a function of the program's. Pairs that were placed by the
// same Partitioner join with no further shuffle.
type Partitioner[K comparable] struct{ router *funcRouter[K] }

// NewPartitioner returns a Partitioner that puts a key in partition f(key), from 0 to n-1.
// f sees the one form that equal keys share: times in UTC, and -0 as 0.
func NewPartitioner[K comparable](n int, f func(K) int) Partitioner[K] {
	return Partitioner[K]{&funcRouter[K]{funcPartitions(n), f}}
}

// PartitionBy places the pairs as a Partitioner says.
func (p Pairs[K, V]) PartitionBy(by Partitioner[K]) Pairs[K, V] {
	refusal := errNoPartitioner
	if by.router != nil {
		refusal = checkPartitions(by.router.Parts(), 1)
	}
	return Pairs[K, V]{p.lazy.PartitionBy("PartitionBy", refusal, pairCodec[K, V](), by.router)}
}

var errNoPartitioner = errors.New("the partitioner is a zero value: use NewPartitioner")

type funcRouter[K any] struct {
	funcPartitions
	f func(K) int
}

func (r *funcRouter[K]) Route(t *exec.Task, n *plan.Node) func(record.Record, int, int64) int {
	keys := codec.New[K]()
	return func(rec record.Record, _ int, _ int64) int { return r.check(t, n, r.f(keys.DecodeKey(rec.Key))) }
}

func (r *funcRouter[K]) Span(low, high []byte) (first, end int) {
	if string(low) != string(high) {
		return 0, r.Parts()
	}
	first = r.f(codec.New[K]().DecodeKey(low))
	return max(first, 0), min(first+1, r.Parts())
}

type funcPartitions int

func (n funcPartitions) Parts() int   { return int(n) }
func (funcPartitions) Gathers() bool  { return true }
func (funcPartitions) String() string { return "by function" }

func (n funcPartitions) check(t *exec.Task, node *plan.Node, part int) int {
	if part < 0 || part >= int(n) {
		t.FailIn(node, fmt.Errorf("the partitioner's function returned %d: it must be from 0 to %d", part, n-1))
	}
	return part
}

// KeyRange returns the pairs with keys from low to high, both included. After SortByKey or
// PartitionByRange it reads only the partitions that can hold them.
func (p Pairs[K, V]) KeyRange(low, high K) Pairs[K, V] {
	return Pairs[K, V]{p.keyRange("KeyRange", low, high, nil)}
}

// Lookup returns the values of a key, in order. If the pairs are partitioned by key, it
// reads only the partitions that can hold it.
func (p Pairs[K, V]) Lookup(ctx context.Context, key K) ([]V, error) {
	var span keySpan
	values := p.keyRange("Lookup", key, key, &span).Chain("Lookup", nil, valuesOp[K, V]{}, 0)
	return collect[V](ctx, values, func(q *driver.Query) { q.Parts = driver.Partitions(span.first, span.end) })
}

// A keySpan is a range of keys, and the partitions that can hold them.
type keySpan struct {
	low, high  []byte
	first, end int
}

func (s *keySpan) has(key []byte) bool {
	return bytes.Compare(s.low, key) <= 0 && bytes.Compare(key, s.high) <= 0
}

func (p Pairs[K, V]) keyRange(name string, low, high K, planned *keySpan) *driver.Lazy {
	keys, span := codec.New[K](), cmp.Or(planned, new(keySpan))
	if keys.Type().Err == nil {
		span.low, span.high = bytes.Clone(keys.Key(low)), bytes.Clone(keys.Key(high))
	}
	return spanKeys(name, p.lazy, keys.Type().Err, *span, planned, func(s keySpan) any { return keyRangeOp[K, V]{s} })
}

// spanKeys describes an operator on a span, and tells planned its partitions.
func spanKeys(name string, l *driver.Lazy, refusal error, span keySpan, planned *keySpan, rangeOp func(keySpan) any) *driver.Lazy {
	return l.Derive(name, refusal, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		span := span
		span.end = in[0].Parts
		ref := b.Chain(in[0], nil, filterShape)
		if p, ok := in[0].Partitioner.(op.Partitioner); ok {
			b.Err = exec.Protect(ref.Node, func() error {
				span.first, span.end = p.Span(span.low, span.high)
				return nil
			})
		}
		if ref.Op = rangeOp(span); planned != nil {
			*planned = span
		}
		return ref
	})
}

type keyRangeOp[K, V any] struct{ span keySpan }

func (op keyRangeOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, V])) {
	if part < op.span.first || part >= op.span.end {
		return
	}
	keys := codec.New[K]()
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		if op.span.has(keys.Key(p.Key)) {
			emit(p)
		}
	})
}
