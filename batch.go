package brasa

import (
	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/table"
)

// batchHeap ends a batch of large rows early.
const batchHeap = 64 << 10

// A batch holds rows while their keys wait to be looked up together.
type batch[T any] struct {
	rows        [table.Batch]T
	flat, fresh bool
	heap        int // what the rows point to
	coder       *codec.Coder[T]
}

func newBatch[T any](from *plan.Node) *batch[T] {
	coder := codec.New[T]()
	return &batch[T]{coder: coder, flat: coder.Type().Flat, fresh: from.Fresh || !coder.Type().Mutable}
}

// keep makes row i, which is not flat, safe to hold. It reports whether the batch must end:
// when it is large, or at once if the row cannot be copied.
func (b *batch[T]) keep(i int) (full bool) {
	if b.coder.Type().Err != nil {
		b.heap++
		return true
	}
	if !b.fresh {
		b.rows[i] = b.coder.Clone(b.rows[i])
	}
	b.heap += b.coder.HeapSize(&b.rows[i])
	return b.heap > batchHeap
}
