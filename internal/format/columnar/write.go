package columnar

import (
	"io"
	"reflect"
	"slices"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/brasa-engine/brasa/internal/format"
)

const (
	maxGroupRows  = 512 << 10
	maxGroupBytes = 64 << 20
	// Values wait for their columns until there are this many bytes of them.
	pendingBytes = 64 << 10
	// A column with more distinct values than fit in this is stored plainly.
	dictionaryBytes = 1 << 20
)

// A Writer writes rows of one type to one file.
type Writer struct {
	file  *pq.GenericWriter[any]
	shred shredFunc
	shredder

	rows, bytes, limit int // of the row group
}

// CheckWrite reports why no file can be written from a t.
func CheckWrite(t reflect.Type) error {
	if err := Check(t); err != nil {
		return err
	}
	_, _, err := new(shredder).record(format.Members(t, TagKeys...), levels{})
	return err
}

// NewWriter starts a file of the fields of t, which must pass [CheckWrite], without those
// that omit names. It keeps about memory bytes.
func NewWriter(out io.Writer, t reflect.Type, omit []string, compression string, memory int) (*Writer, error) {
	codec := map[string]compress.Codec{"": &pq.Snappy, "gzip": &pq.Gzip, "zstd": &pq.Zstd}[compression]
	w := &Writer{limit: min(max(memory/2, 256<<10), maxGroupBytes)}
	members := slices.DeleteFunc(format.Members(t, TagKeys...), func(m format.Member) bool { return slices.Contains(omit, m.Name) })
	root, shred, err := w.record(members, levels{})
	if err != nil {
		return nil, err
	}
	// The first version of data pages is the one that every reader knows.
	w.shred, w.file = shred, pq.NewGenericWriter[any](out, pq.NewSchema("schema", root), pq.Compression(codec), pq.DataPageVersion(1),
		pq.DictionaryMaxBytes(dictionaryBytes), pq.PageBufferSize(min(max(w.limit/len(w.leaves)/4, 8<<10), 256<<10)))
	return w, nil
}

// Write adds the row that a pointer refers to. Nothing of it is kept.
func Write[T any](w *Writer, row *T) error { return w.write(unsafe.Pointer(row)) }

func (w *Writer) write(row unsafe.Pointer) error {
	if err := w.shred(row, 0); err != nil {
		return err
	}
	if w.rows++; w.pending < pendingBytes && w.rows < maxGroupRows {
		return nil
	}
	if err := w.drain(); err != nil || w.bytes < w.limit && w.rows < maxGroupRows {
		return err
	}
	w.rows, w.bytes = 0, 0
	return w.file.Flush()
}

// drain gives each column the values that wait for it.
func (w *Writer) drain() error {
	for i, column := range w.file.ColumnWriters() {
		l := w.leaves[i]
		if _, err := column.WriteRowValues(l.values); err != nil {
			return err
		}
		l.values = l.values[:0]
	}
	w.bytes, w.pending, w.copies = w.bytes+w.pending, 0, w.copies[:0]
	return nil
}

// Close writes the last row group and the footer.
func (w *Writer) Close() error {
	if w.pending > 0 {
		if err := w.drain(); err != nil {
			return err
		}
	}
	return w.file.Close()
}
