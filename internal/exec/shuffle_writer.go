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

// A shuffleWriter collects records by partition, and appends each full block to one spool.
type shuffleWriter struct {
	task    *Task
	out     *mapOutput
	staging []byte
	open    [][]byte // by partition, within staging
	owners  []int32  // each finished block's partition
	payload int64
}

func newShuffleWriter(t *Task, group *spool.Group, parts int) *shuffleWriter {
	size := min(max(min(t.Quota, maxStaging)/parts, minShuffleBlock), maxShuffleBlock)
	// An odd number of cache lines, or all blocks would fill the same few cache sets in step.
	size = (size/64 - 1 | 1) * 64
	w := &shuffleWriter{task: t, out: &mapOutput{spool: group.New()},
		staging: t.Pool.Get(parts * size), open: make([][]byte, parts)}
	for part := range w.open {
		w.open[part] = w.staging[part*size : part*size : (part+1)*size]
	}
	return w
}

func (w *shuffleWriter) add(part int, r record.Record) {
	w.out.records++
	w.payload += int64(len(r.Key) + len(r.Value) + 2)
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
	if len(block) == 0 {
		return
	}
	w.task.Check(w.out.spool.Append(block))
	w.out.bytes += int64(len(block))
	w.out.digest = spool.Checksum(w.out.digest+uint32(part), block)
	w.owners = append(w.owners, int32(part))
}

func (w *shuffleWriter) finish() *mapOutput {
	for part, block := range w.open {
		w.flush(part, block)
	}
	out := w.out
	w.task.Check(out.spool.Seal())
	// A counting sort. Filling moves starts[p+1] from the start of p to its end.
	out.starts, out.blocks = make([]int32, len(w.open)+2), make([]int32, len(w.owners))
	for _, part := range w.owners {
		out.starts[part+2]++
	}
	for part := range w.open {
		out.starts[part+2] += out.starts[part+1]
	}
	for i, part := range w.owners {
		out.blocks[out.starts[part+1]] = int32(i)
		out.starts[part+1]++
	}
	return out
}

// close drops the output too, unless it was taken.
func (w *shuffleWriter) close() {
	w.task.Pool.Put(w.staging)
	if w.out != nil {
		w.out.spool.Drop()
	}
}
