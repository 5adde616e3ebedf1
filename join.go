package brasa

import (
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/table"
)

// Join returns f of every pair of values that p and other have under one key.
//
// Where equal keys look different, as one instant in two zones does, f gets that of p's row.
//
// Datasets that are partitioned alike are joined where they are. Otherwise a side that turns
// out small is broadcast and the other streams past it, or else both are shuffled.
func (p Pairs[K, V]) Join[W, R any](other Pairs[K, W], f func(K, V, W) R) Pairs[K, R] {
	return Pairs[K, R]{join("Join", p.lazy, other.lazy, joiner[K, V, W, R]{inner: f, needs: [2]bool{true, true}})}
}

// LeftJoin is [Pairs.Join], and also calls f for each value of p that other has no match
// for, with a zero W and found false.
func (p Pairs[K, V]) LeftJoin[W, R any](other Pairs[K, W], f func(key K, left V, right W, found bool) R) Pairs[K, R] {
	return Pairs[K, R]{join("LeftJoin", p.lazy, other.lazy, joiner[K, V, W, R]{outer: f, needs: [2]bool{true, false}})}
}

// RightJoin is [Pairs.Join], and also calls f for each value of other that p has no match
// for, with a zero V and found false.
func (p Pairs[K, V]) RightJoin[W, R any](other Pairs[K, W], f func(key K, left V, right W, found bool) R) Pairs[K, R] {
	return Pairs[K, R]{join("RightJoin", p.lazy, other.lazy, joiner[K, V, W, R]{outer: f, needs: [2]bool{false, true}})}
}

// FullJoin is [Pairs.Join], and also calls f for each value of either side that has no
// match, with a zero value for the side that is absent.
func (p Pairs[K, V]) FullJoin[W, R any](other Pairs[K, W], f func(key K, left V, right W, hasLeft, hasRight bool) R) Pairs[K, R] {
	return Pairs[K, R]{join("FullJoin", p.lazy, other.lazy, joiner[K, V, W, R]{full: f})}
}

// A joiner holds the user's function, in one of its three forms.
type joiner[K, V, W, R any] struct {
	inner func(K, V, W) R
	outer func(K, V, W, bool) R
	full  func(K, V, W, bool, bool) R
	needs [2]bool
}

func (j *joiner[K, V, W, R]) call(k K, v V, w W, hasV, hasW bool) R {
	switch {
	case j.needs[0] && j.needs[1]:
		return j.inner(k, v, w)
	case j.needs[0] || j.needs[1]:
		return j.outer(k, v, w, hasV && hasW)
	}
	return j.full(k, v, w, hasV, hasW)
}

func join[K, V, W, R any](name string, left, right *driver.Lazy, j joiner[K, V, W, R]) *driver.Lazy {
	return left.Join(name, right, driver.Joining{
		Codecs: [2]driver.Codec{pairCodec[K, V](), pairCodec[K, W]()}, Needs: j.needs,
		Probes: [2]any{probeLeftOp[K, V, W, R]{&j, false}, probeRightOp[K, V, W, R]{&j, false}}, Merge: mergeJoinOp[K, V, W, R]{&j},
		Follows: [2]any{probeLeftOp[K, V, W, R]{&j, true}, probeRightOp[K, V, W, R]{&j, true}},
	})
}

type mergeJoinOp[K, V, W, R any] struct{ j *joiner[K, V, W, R] }

func (m mergeJoinOp[K, V, W, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, R])) {
	left, right := newSide[K, V](t, n, 0), newSide[K, W](t, n, 1)
	var key K
	// Values are decoded for each call, so that every call owns its arguments.
	match := func(l, r []byte, hasV, hasW bool) {
		var v V
		var w W
		if hasV {
			v = left.decode(l)
		} else {
			l = r
		}
		if hasW {
			w = right.decode(r)
		}
		if left.keys.noted {
			key = left.keys.key(record.Record{Value: l})
		}
		emit(Pair[K, R]{key, m.j.call(key, v, w, hasV, hasW)})
	}
	exec.Each(t, n.Deps[0], part, func(g *op.Group) {
		key = left.key(g)
		g.Product(match)
	})
}

type probeLeftOp[K, V, W, R any] struct {
	j       *joiner[K, V, W, R]
	ordered bool
}

func (p probeLeftOp[K, V, W, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, R])) {
	probe(t, n, part, p.ordered, !p.j.needs[1], false, func(k K, v V, w W, found bool) { emit(Pair[K, R]{k, p.j.call(k, v, w, true, found)}) })
}

type probeRightOp[K, V, W, R any] struct {
	j       *joiner[K, V, W, R]
	ordered bool
}

func (p probeRightOp[K, V, W, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, R])) {
	probe(t, n, part, p.ordered, !p.j.needs[0], true, func(k K, w W, v V, found bool) { emit(Pair[K, R]{k, p.j.call(k, v, w, found, true)}) })
}

// probe streams the rows of n's first input past the broadcast of its second.
func probe[K, V, W any](t *exec.Task, n *plan.Node, part int, ordered, unmatched, smallIsLeft bool, match func(K, V, W, bool)) {
	if ordered {
		follow(t, n, part, unmatched, smallIsLeft, match)
		return
	}
	index := t.Broadcast(n.Deps[1])
	defer index.Close()
	rows, small := newBatch[Pair[K, V]](n.Deps[0]), newSide[K, W](t, n, 1)
	mutable := rows.coder.Type().Mutable
	var places [table.Batch]format.Place
	resolve := func() {
		for i := range index.Resolve() {
			t.At = places[i]
			index.Seek(i)
			value, found := index.Next()
			if !found && unmatched {
				match(rows.rows[i].Key, rows.rows[i].Value, *new(W), false)
			}
			for found {
				row, w := rows.rows[i], small.decode(value)
				if smallIsLeft && small.keys.noted {
					row.Key = small.keys.key(record.Record{Value: value})
				}
				if value, found = index.Next(); found && mutable {
					row = rows.coder.Clone(row) // the next match needs it unchanged
				}
				match(row.Key, row.Value, w, true)
			}
		}
		rows.heap = 0
	}
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) {
		i := index.Pending() & (table.Batch - 1)
		rows.rows[i], places[i] = p, t.At
		if full := index.Push(small.keys.coder.Key(p.Key)); !rows.flat && rows.keep(i) || full {
			resolve()
		}
	})
	resolve()
	t.At = format.Place{}
}

// follow is probe for inputs that are partitioned alike, and in the order of their hashes.
func follow[K, V, W any](t *exec.Task, n *plan.Node, part int, unmatched, smallIsLeft bool, match func(K, V, W, bool)) {
	buffered(t, n.Deps[1], part, func(buffer *record.Buffer) {
		cursor, small := op.NewCursor(buffer), newSide[K, W](t, n, 1)
		defer cursor.Close()
		call := func(p Pair[K, V], value []byte) {
			if smallIsLeft && small.keys.noted {
				p.Key = small.keys.key(record.Record{Value: value})
			}
			match(p.Key, p.Value, small.decode(value), true)
		}
		var value []byte
		callWithCopy := exec.Copied(func(p Pair[K, V]) { call(p, value) })
		exec.Owned(t, n.Deps[0], part, func(p Pair[K, V]) {
			if !cursor.Seek(small.keys.coder.Key(p.Key)) {
				if unmatched {
					match(p.Key, p.Value, *new(W), false)
				}
				return
			}
			if cursor.Earlier.Len() > 0 {
				for r := range cursor.Earlier.All {
					value = r.Value
					callWithCopy(p)
				}
			}
			call(p, cursor.Last)
		})
	})
}
