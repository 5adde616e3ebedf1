package exec

import (
	"sync"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// A Lender gives a reader rows in blocks, whose memory it reuses. That memory is on the Go heap
// and is never the cache's own, so a reader that keeps or changes a block harms nothing else.
type Lender[T any] struct {
	rows []T
	arena
}

// NewLender returns a Lender for one partition. It must be closed.
func NewLender[T any]() *Lender[T] { return new(Lender[T]) }

// arenas outlive tasks, so that a loop's rounds allocate nothing for their rows.
var arenas = sync.Pool{New: func() any { return new([]byte) }}

// An arena is the memory that lent rows point to.
type arena struct{ memory *[]byte }

// fit returns room for what a block's rows point to, with their alignment.
func (a *arena) fit(block []byte) []byte {
	if a.memory == nil {
		a.memory = arenas.Get().(*[]byte)
	}
	if need := len(block) + len(block)/16; len(*a.memory) < need {
		*a.memory = make([]byte, max(need+need/8, 2*RowBlock))
	}
	return *a.memory
}

// Close ends the life of the last block.
func (a *arena) Close() {
	if a.memory != nil {
		arenas.Put(a.memory)
		a.memory = nil
	}
}

// Encoded pushes the rows of a partition as the values of records.
type Encoded func(part int, visit func(record.Record))

// EncodedBy returns the records of n.
func EncodedBy(t *Task, n *plan.Node) Encoded {
	return func(part int, visit func(record.Record)) { Each(t, n, part, visit) }
}

// Coalesced returns the records of n, which joins the partitions of e. It is nil if e is.
func (e Encoded) Coalesced(t *Task, n *plan.Node) Encoded {
	if e == nil {
		return nil
	}
	return func(part int, visit func(record.Record)) {
		t.EachPart(n, part, n.Parts, func(from int) { e(from, visit) })
	}
}

// Each pushes the rows of one partition of n, until yield returns false. Where blocks end follows
// from n's operator and its rows, and not from whether a cache holds them. encoded, if not nil,
// has the same rows.
func (l *Lender[T]) Each(t *Task, n *plan.Node, part int, encoded Encoded, yield func([]T) bool) {
	halt := &Halt{task: t}
	defer halt.Catch()
	lend := func(rows []T) {
		at := t.At
		if len(rows) > 1 {
			t.At = format.Place{} // it is the last row's, and a failure may be any row's
		}
		if halt.Thrown() || !yield(rows) {
			halt.Throw()
		}
		t.At = at
	}
	coder := codec.New[T]()
	typ := coder.Type()
	if c, cached := n.Op.(Cache[T]); cached {
		t.cachedBlocks(n, part, func(block []byte) {
			var room []byte
			if typ.Mutable {
				room = l.fit(block)
			}
			count, _ := BlockSize(block)
			l.rows = coder.Lend(l.rows, room, block, count)
			lend(l.rows[:count:count])
		}, func(parent *plan.Node, w *blockWriter) { Each(t, parent, part, c.writer(w, coder)) })
		return
	}
	if encoded != nil && typ.Mutable {
		encoded(part, func(r record.Record) {
			l.rows = coder.Lend(l.rows, l.fit(r.Value), r.Value, 1)
			lend(l.rows[:1:1])
		})
		return
	}
	l.rows = l.rows[:0]
	size := 1 // a row that points to anything may be reused by its maker
	if typ.Flat {
		size = max(1, RowBlock/max(typ.Size, 1))
	}
	Each(t, n, part, func(v T) {
		if l.rows = append(l.rows, v); len(l.rows) == size {
			lend(l.rows[:size:size])
			l.rows = l.rows[:0]
		}
	})
	if len(l.rows) > 0 {
		lend(l.rows)
	}
}

// cachedBlocks is cached for a reader that wants blocks even of rows that are being computed.
func (t *Task) cachedBlocks(n *plan.Node, part int, visit func(block []byte), write func(parent *plan.Node, w *blockWriter)) {
	replay := func(block []byte) {
		t.Poll()
		visit(block)
	}
	t.cached(n, part, replay, func(parent *plan.Node, w *blockWriter, emits bool) {
		if w == nil {
			w = &blockWriter{env: &t.Env, send: func([]byte) error { return nil }}
		}
		if store := w.send; emits {
			w.send = func(block []byte) error {
				replay(block)
				return store(block)
			}
		}
		write(parent, w)
		w.flush()
	})
}

// Fill computes a partition of the cache node n, and decodes none of it.
func (c Cache[T]) Fill(t *Task, n *plan.Node, part int) {
	t.cachedBlocks(n, part, func([]byte) {}, func(parent *plan.Node, w *blockWriter) {
		Each(t, parent, part, c.writer(w, codec.New[T]()))
	})
}
