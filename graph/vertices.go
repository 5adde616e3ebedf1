package graph

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa"
)

// A state is a page of vertices between two supersteps. A partition has its pages in order.
//
// It is the row of every dataset of a run, since the compiler takes long over each row type. So
// some rows have only an inbox, a packet or a tally.
type state[V, M, A any] struct {
	number int
	values []V
	halted []bool
	// outbox[sent[i]:sent[i+1]] is what vertex i has sent.
	outbox []M
	sent   []int32
	tally  tally[A]
	inbox  inbox[M]
	packet packet[M]
}

// A tally sums up what a superstep did in some pages.
type tally[A any] struct {
	// A busy page has a message to send, or a vertex that has not halted.
	pages, busy, messages int64
	total                 A
	hasTotal              bool
}

func (t *tally[A]) aggregate(a A, merge func(A, A) A) {
	if t.hasTotal {
		a = merge(t.total, a)
	}
	t.total, t.hasTotal = a, true
}

func (t *tally[A]) add(other tally[A], merge func(A, A) A) {
	t.pages, t.busy, t.messages = t.pages+other.pages, t.busy+other.busy, t.messages+other.messages
	if other.hasTotal {
		t.aggregate(other.total, merge)
	}
}

type summer[V, M, A any] struct{ merge func(A, A) A }

func (s summer[V, M, A]) sum(_ *brasa.Task, states iter.Seq[[]state[V, M, A]], emit func(state[V, M, A])) error {
	var sum tally[A]
	clone := brasa.Cloner[A]()
	for page := range each(states) {
		page.tally.total = owned(clone, page.tally.total)
		sum.add(page.tally, s.merge)
	}
	emit(state[V, M, A]{tally: sum})
	return nil
}

type starter[K comparable, V, E, M, A any] struct{ value func(K) V }

// start makes the state before superstep 0.
func (s starter[K, V, E, M, A]) start(t *brasa.Task, values iter.Seq[[]brasa.Pair[K, V]], pages *brasa.Indexed[page[K, E]], emit func(state[V, M, A])) error {
	d, clone := directoryOf(pages), brasa.Cloner[V]()
	all, given := make([]V, d.Vertices), make([]bool, d.Vertices)
	var vertices *brasa.Numbering[K]
	var numbers []uint32
	for pair := range each(values) {
		if vertices == nil {
			vertices = t.NewNumbering[K]()
			for number := range int(d.Pages) {
				numbers = vertices.Append(numbers[:0], pages.At(d.firstIDs+number).ids...)
			}
		}
		numbers = vertices.Append(numbers[:0], pair.Key)
		if int(numbers[0]) >= len(all) {
			return fmt.Errorf("the graph has no vertex %v", pair.Key)
		} else if given[numbers[0]] {
			return fmt.Errorf("vertex %v has two values", pair.Key)
		}
		all[numbers[0]], given[numbers[0]] = owned(clone, pair.Value), true
	}
	for number := range int(d.Pages) {
		ids, first := pages.At(d.firstIDs+number).ids, number*pageSize
		for i, id := range ids {
			if !given[first+i] && s.value != nil {
				all[first+i] = owned(clone, s.value(id))
			}
		}
		emit(state[V, M, A]{number: number, values: all[first:][:len(ids)], halted: make([]bool, len(ids)), tally: tally[A]{pages: 1, busy: 1}})
	}
	return nil
}

// merge visits the rows of two partitions in the order of their numbers. One that lacks a number gives nil.
func merge[V, M, A any](left iter.Seq[[]state[V, M, A]], right *brasa.Indexed[state[V, M, A]], visit func(l, r *state[V, M, A])) {
	var r *state[V, M, A]
	next := 0
	advance := func() {
		if r = nil; next < right.Len() {
			r = right.At(next)
			next++
		}
	}
	advance()
	for l := range each(left) {
		for ; r != nil && r.number < l.number; advance() {
			visit(nil, r)
		}
		if r == nil || r.number > l.number {
			visit(l, nil)
			continue
		}
		visit(l, r)
		advance()
	}
	for ; r != nil; advance() {
		visit(nil, r)
	}
}

// meet brings pages and inboxes together. A page that states lacks has no values yet.
func meet[V, M, A any](_ *brasa.Task, states iter.Seq[[]state[V, M, A]], inboxes *brasa.Indexed[state[V, M, A]], emit func(state[V, M, A])) error {
	merge(states, inboxes, func(s, b *state[V, M, A]) {
		j := *cmp.Or(s, b)
		if b != nil {
			j.inbox = b.inbox
		}
		emit(j)
	})
	return nil
}

// wake takes the pages that have no values from the base.
func wake[V, M, A any](_ *brasa.Task, jobs iter.Seq[[]state[V, M, A]], base *brasa.Indexed[state[V, M, A]], emit func(state[V, M, A])) error {
	for j := range each(jobs) {
		if len(j.values) == 0 {
			inbox := j.inbox
			*j = *base.At(j.number)
			j.inbox = inbox
		}
		emit(*j)
	}
	return nil
}

func busy[V, M, A any](_ *brasa.Task, states iter.Seq[[]state[V, M, A]], emit func(state[V, M, A])) error {
	for s := range each(states) {
		if s.tally.busy > 0 {
			emit(*s)
		}
	}
	return nil
}

// overlay replaces the pages of a base with those that have changed.
func overlay[V, M, A any](_ *brasa.Task, base iter.Seq[[]state[V, M, A]], changed *brasa.Indexed[state[V, M, A]], emit func(state[V, M, A])) error {
	merge(base, changed, func(old, later *state[V, M, A]) {
		emit(*cmp.Or(later, old))
	})
	return nil
}

type computer[K comparable, V, E, M, A any] struct {
	compute func(*Vertex[K, V, M, A], []M)
	merge   func(A, A) A
	moment  moment[A]
}

// run computes the vertices that are active.
func (c computer[K, V, E, M, A]) run(_ *brasa.Task, jobs iter.Seq[[]state[V, M, A]], pages *brasa.Indexed[page[K, E]], emit func(state[V, M, A])) error {
	var next state[V, M, A]
	v := &Vertex[K, V, M, A]{step: &c.moment, page: &next, merge: c.merge, cloneMessage: brasa.Cloner[M](), cloneTotal: brasa.Cloner[A]()}
	firstIDs, cloneValue, sent := directoryOf(pages).firstIDs, brasa.Cloner[V](), make([]int32, pageSize+1)
	for j := range each(jobs) {
		next = state[V, M, A]{number: j.number, values: j.values, halted: j.halted, outbox: next.outbox[:0], tally: tally[A]{pages: 1}}
		if j.tally.busy == 0 && j.inbox.combined == nil && j.inbox.lists == nil {
			emit(next)
			continue
		}
		vertices := pages.At(firstIDs + j.number)
		for i, id := range vertices.ids {
			if messages := j.inbox.of(i); len(messages) > 0 || !j.halted[i] {
				v.ID, v.Value, v.Degree, v.halted = id, j.values[i], vertices.degrees[i], false
				c.compute(v, messages)
				if j.values[i], j.halted[i] = owned(cloneValue, v.Value), v.halted; !v.halted {
					next.tally.busy = 1
				}
			}
			sent[i+1] = int32(len(next.outbox))
		}
		if len(next.outbox) > 0 {
			next.sent, next.tally.busy = sent[:len(j.values)+1], 1
		}
		emit(next)
	}
	return nil
}

func pairs[K, V, E, M, A any](_ *brasa.Task, states iter.Seq[[]state[V, M, A]], pages *brasa.Indexed[page[K, E]], emit func(brasa.Pair[K, V])) error {
	firstIDs := directoryOf(pages).firstIDs
	for s := range each(states) {
		for i, id := range pages.At(firstIDs + s.number).ids {
			emit(brasa.Pair[K, V]{Key: id, Value: s.values[i]})
		}
	}
	return nil
}
