package exec

import (
	"encoding/binary"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/work"
)

// Caches and results keep rows in blocks: the rows' encodings, then their count and the
// bytes that they will take once decoded, as 64 bits each.
const (
	trailerSize = 16
	// RowBlock is the size at which a block is ended. Eight of them nearly fill a page.
	RowBlock = 31 << 10
	// maxBlockRows ends blocks of rows that have no size.
	maxBlockRows = 1 << 16
)

// BlockSize returns a block's number of rows and their size once decoded.
func BlockSize(block []byte) (rows int, decoded int64) {
	trailer := block[len(block)-trailerSize:]
	return int(binary.LittleEndian.Uint64(trailer)), int64(binary.LittleEndian.Uint64(trailer[8:]))
}

// A blockWriter collects encoded rows.
type blockWriter struct {
	env     *work.Env
	send    func([]byte) error
	typ     *codec.Type
	block   []byte
	rows    int
	heap    int // what the rows point to
	measure bool
}

func (w *blockWriter) flush() {
	if w.rows == 0 {
		return
	}
	if !w.measure && !w.typ.Flat {
		w.heap = len(w.block)
	}
	w.block = binary.LittleEndian.AppendUint64(w.block, uint64(w.rows))
	w.block = binary.LittleEndian.AppendUint64(w.block, uint64(w.rows*w.typ.Size+w.heap))
	w.env.Check(w.send(w.block))
	w.block, w.rows, w.heap = w.block[:0], 0, 0
}

//go:noinline // or each caller would compile it again
func writeRows[T any](w *blockWriter, coder *codec.Coder[T]) func(T) {
	w.typ = coder.Type()
	return func(v T) {
		w.block = coder.Append(w.block, v)
		if w.measure {
			w.heap += coder.HeapSize(&v)
		}
		if w.rows++; len(w.block) >= RowBlock || w.rows == maxBlockRows {
			w.flush()
		}
	}
}

// ReadRows decodes a block, until emit returns false, and reports whether it never did.
func ReadRows[T any](coder *codec.Coder[T], block []byte, emit func(T) bool) bool {
	rows, _ := BlockSize(block)
	for range rows {
		var v T
		if v, block = coder.Next(block); !emit(v) {
			return false
		}
	}
	return true
}

// Deliver is the root of every action: it sends its parent's rows to the driver.
type Deliver[T any] struct {
	// Limit, if positive, is the most rows to send of each partition.
	Limit int
}

// Run implements [Root].
func (d Deliver[T]) Run(t *Task, n *plan.Node, index int) {
	coder := codec.New[T]()
	w := &blockWriter{env: &t.Env, send: t.send, measure: coder.Type().Mutable}
	write, halt := writeRows(w, coder), &Halt{task: t}
	t.EachPart(n, index, n.Parts, func(part int) {
		defer halt.Catch()
		Each(t, n.Deps[0], part, func(v T) {
			if halt.Thrown() {
				halt.Throw()
			}
			write(v)
			if d.Limit--; d.Limit == 0 {
				halt.Throw()
			}
		})
	})
	w.flush()
}

// Copied returns emit, behind a copy of each row that shares nothing that could be changed.
// Rows of a type that cannot be carried cannot be copied either, and pass as they are.
//
//go:noinline // or each caller would compile it again
func Copied[T any](emit func(T)) func(T) {
	if typ := codec.For[T](); !typ.Mutable || typ.Err != nil {
		return emit
	}
	coder := codec.New[T]()
	return func(v T) { emit(coder.Clone(v)) }
}

// Owned is [Each] for a reader that may keep the rows, which their maker may want to reuse.
func Owned[T any](t *Task, n *plan.Node, part int, emit func(T)) {
	if !n.Fresh {
		emit = Copied(emit)
	}
	Each(t, n, part, emit)
}
