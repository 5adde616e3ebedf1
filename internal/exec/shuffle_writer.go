package exec

import (
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/spool"
)

// The size of a shuffle block follows the number of partitions, since a writer has one
// open for each.
const (
	minShuffleBlock = 256
	maxShuffleBlock = 32 << 10
	maxStaging      = 32 << 20
)

// A shuffleWriter collects records by partition, and passes each full block on.
type shuffleWriter struct {
	task    *Task
	out     MapOutput
	staging []byte
	open    [][]byte // by partition, within staging
	sums    []uint32 // by partition, so that they do not depend on the size of blocks
	written Written
}

func newShuffleWriter(t *Task, out MapOutput, parts int) *shuffleWriter {
	size := min(max(min(t.Quota, maxStaging)/parts, minShuffleBlock), maxShuffleBlock)
	// An odd number of cache lines, or all blocks would fill the same few cache sets in step.
	size = (size/64 - 1 | 1) * 64
	w := &shuffleWriter{task: t, out: out, staging: t.Pool.Get(parts * size), open: make([][]byte, parts),
		sums: make([]uint32, parts), written: Written{Sizes: make([]int64, parts)}}
	for part := range w.open {
		w.open[part] = w.staging[part*size : part*size : (part+1)*size]
	}
	return w
}

func (w *shuffleWriter) add(part int, r record.Record) {
	w.written.Records++
	block := w.open[part]
	if cap(block)-len(block) < record.MaxSize(r) {
		w.flush(part, block)
		if block = block[:0]; cap(block) < record.MaxSize(r) {
			w.open[part] = block
			w.addLarge(part, r)
			return
		}
	}
	w.open[part] = w.open[part][:len(record.Append(block, r))]
}

// addLarge gives a record a block of its own.
func (w *shuffleWriter) addLarge(part int, r record.Record) {
	block := w.task.Pool.Get(record.MaxSize(r))
	defer w.task.Pool.Put(block)
	w.flush(part, record.Append(block[:0], r))
}

func (w *shuffleWriter) flush(part int, block []byte) {
	if len(block) > 0 {
		w.task.Check(w.out.Append(part, block))
		w.written.Sizes[part] += int64(len(block))
		w.sums[part] = spool.Checksum(w.sums[part], block)
	}
}

func (w *shuffleWriter) finish() Written {
	digest := uint64(0)
	for part, block := range w.open {
		w.flush(part, block)
		digest += record.Mix(uint64(w.sums[part]), part, 0)
	}
	if !w.task.Unsteady {
		w.written.Digest = max(uint32(digest), 1)
	}
	written, err := w.out.Finish(w.written)
	w.task.Check(err)
	return written
}

func (w *shuffleWriter) close() {
	w.task.Pool.Put(w.staging)
	w.out.Discard()
}
