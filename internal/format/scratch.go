package format

import (
	"sync"

	"github.com/brasa-engine/brasa/internal/format/cell"
	"github.com/brasa-engine/brasa/internal/format/scan"
)

// scratch is the working memory of one reader, pooled so that a small file allocates
// little. Nothing emitted points into it.
type scratch struct {
	index   scan.Index
	rows    []int32 // for each row of a block, the index in Ends of what precedes it
	cells   [maxBatch]cell.Span
	offsets [maxBatch]int64
	written []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }

func (m *scratch) release() {
	if m.index.Capacity() <= chunkBytes {
		scratches.Put(m)
	}
}
