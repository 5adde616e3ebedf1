package brasa

import (
	"errors"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// Union returns the rows of d and then those of the others, duplicates included.
func (d Dataset[T]) Union(others ...Dataset[T]) Dataset[T] {
	return Dataset[T]{union(d.lazy, unionOp[T]{}, valueCodec[T](), lazies(others))}
}

// Union is [Dataset.Union] for pairs.
func (p Pairs[K, V]) Union(others ...Pairs[K, V]) Pairs[K, V] {
	return Pairs[K, V]{union(p.lazy, unionOp[Pair[K, V]]{}, pairCodec[K, V](), lazies(others))}
}

func lazies[D ~struct{ lazy *driver.Lazy }](datasets []D) []*driver.Lazy {
	all := make([]*driver.Lazy, len(datasets))
	for i, d := range datasets {
		all[i] = struct{ lazy *driver.Lazy }(d).lazy
	}
	return all
}

func union(first *driver.Lazy, op any, c driver.Codec, others []*driver.Lazy) *driver.Lazy {
	return first.Derive("Union", nil, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		for i := range in {
			in[i] = b.Input(i, in[i], c)
		}
		ref := b.Concat(op, in)
		b.Err = checkPartitions(ref.Parts, 0)
		return ref
	}, others...)
}

type unionOp[T any] struct{}

func (unionOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	i := 0
	for ; part >= n.Deps[i].Parts; i++ {
		part -= n.Deps[i].Parts
	}
	exec.Each(t, n.Deps[i], part, emit)
}

// Distinct returns one of each set of equal rows. Rows are compared as keys are.
func (d Dataset[T]) Distinct() Dataset[T] {
	c := keyCodec[T]()
	return Dataset[T]{countKeys("Distinct", d.lazy, c).Chain("Distinct", nil, c.Decode, driver.Fresh)}
}

// countKeys returns a record for each distinct key of l, with its [op.CountOf].
func countKeys(name string, l *driver.Lazy, c driver.Codec) *driver.Lazy {
	return l.Chain(name, c.Err, c.Encode, driver.Rowwise).
		Fold(name, nil, driver.Folding{Coalesce: coalesceOp[record.Record]{}, Combine: op.CountKeys{}, Fold: op.SumCounts{}})
}

// Intersect returns the distinct rows that are in both datasets.
func (d Dataset[T]) Intersect(other Dataset[T]) Dataset[T] {
	return Dataset[T]{compareSets("Intersect", d.lazy, other.lazy, keyCodec[T](), op.Intersect{}, true)}
}

// Subtract returns the rows of d that are not in other. Duplicates stay.
func (d Dataset[T]) Subtract(other Dataset[T]) Dataset[T] {
	return Dataset[T]{compareSets("Subtract", d.lazy, other.lazy, keyCodec[T](), op.Subtract{}, false)}
}

func compareSets(name string, left, right *driver.Lazy, c driver.Codec, finish any, needsRight bool) *driver.Lazy {
	return left.Group(name, op.CoGroup{Needs: [2]bool{true, needsRight}}, finish, []driver.Codec{c, c}, right).
		Chain(name, nil, c.Decode, driver.Fresh|driver.Piecewise)
}

// Cartesian returns f of every row of d with every row of other. It has a partition for
// each pair of theirs, so each input is computed many times unless it is cached.
func (d Dataset[T]) Cartesian[U, R any](other Dataset[U], f func(T, U) R) Dataset[R] {
	return Dataset[R]{pairUp("Cartesian", d.lazy, other.lazy, valueCodec[T](), valueCodec[U](), cartesianOp[T, U, R]{f}, plan.Product)}
}

// pairUp describes an operator that holds the records of a partition of right, and streams
// the rows of left past them.
func pairUp(name string, left, right *driver.Lazy, l, r driver.Codec, op any, reads plan.Mapping) *driver.Lazy {
	return left.Derive(name, r.Err, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		in[0], in[1] = b.Input(0, in[0], l), b.Input(1, in[1], r)
		ref := b.Chain(b.ShallowRows(in[0], l), op, driver.Holder, b.Shallow(b.Encode(in[1], r)))
		if ref.Reads = reads; reads == plan.Product {
			ref.Parts *= in[1].Parts
			b.Err = checkPartitions(ref.Parts, 0)
		} else if in[0].Parts != in[1].Parts {
			b.Err = errZip
		}
		return ref
	}, right)
}

func buffered(t *exec.Task, n *plan.Node, part int, use func(*record.Buffer)) {
	buffer := &record.Buffer{Env: &t.Env}
	defer buffer.Reset()
	exec.Each(t, n, part, buffer.Add)
	use(buffer)
}

type cartesianOp[T, U, R any] struct{ f func(T, U) R }

func (op cartesianOp[T, U, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(R)) {
	left, right, coder := n.Deps[0], n.Deps[1], codec.New[U]()
	buffered(t, right, part%right.Parts, func(buffer *record.Buffer) {
		var u U
		call := exec.Copied(func(v T) { emit(op.f(v, u)) })
		exec.Each(t, left, part/right.Parts, func(v T) {
			for r := range buffer.All {
				u = coder.Decode(r.Value)
				call(v)
			}
		})
	})
}

var errZip = errors.New("the datasets must have as many partitions, each with as many rows: " +
	"use WithIndex and Join for others")

// Zip returns f of the rows at the same position in both datasets. They must have the same
// number of partitions and of rows in each, as when one is a Map of the other.
func (d Dataset[T]) Zip[U, R any](other Dataset[U], f func(T, U) R) Dataset[R] {
	return Dataset[R]{pairUp("Zip", d.lazy, other.lazy, valueCodec[T](), valueCodec[U](), zipOp[T, U, R]{f}, plan.Same)}
}

type zipOp[T, U, R any] struct{ f func(T, U) R }

func (op zipOp[T, U, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(R)) {
	coder := codec.New[U]()
	buffered(t, n.Deps[1], part, func(buffer *record.Buffer) {
		right := buffer.Scan()
		defer right.Close()
		exec.Each(t, n.Deps[0], part, func(v T) {
			r, ok := right.Next()
			if !ok {
				t.FailIn(n, errZip)
			}
			emit(op.f(v, coder.Decode(r.Value)))
		})
		if _, more := right.Next(); more {
			t.FailIn(n, errZip)
		}
	})
}

// WithIndex returns f of each row and its position in the dataset, from 0. It takes one
// more pass over d, to count its partitions.
func (d Dataset[T]) WithIndex[U any](f func(index int64, item T) U) Dataset[U] {
	return Dataset[U]{withIndex(d.lazy, countOp[T]{}, func(starts []int64) any { return indexOp[T, U]{f, starts} })}
}

func withIndex(l *driver.Lazy, count any, op func(starts []int64) any) *driver.Lazy {
	return l.Derive("WithIndex", nil, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		starts := []int64{0}
		if b.Runs() {
			q := driver.Query{Ref: b.Chain(in[0], count, 0), Parts: driver.Partitions(0, in[0].Parts-1)}
			b.Err = driver.Fetch(b.Context, b.Driver, q, func(n int64) { starts = append(starts, starts[len(starts)-1]+n) })
		}
		return b.Chain(in[0], op(starts), 0)
	})
}

type indexOp[T, U any] struct {
	f      func(int64, T) U
	starts []int64
}

func (op indexOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	index := op.starts[part] - 1
	exec.Each(t, n.Deps[0], part, func(v T) {
		index++
		emit(op.f(index, v))
	})
}
