package brasa

import (
	"context"
	"io"

	"github.com/brasa-engine/brasa/internal/work"
)

// An OutputFormat writes rows to files. The engine creates the files, and commits them as it
// does for [Dataset.WriteText].
type OutputFormat[T any] interface {
	// Kind describes the files, or says why the rows cannot be written. It is called once,
	// before any task. compression is "gzip", "zstd" or empty.
	Kind(compression string) (FileKind, error)
	// Create starts a file. It is called from several goroutines at once. w has no buffer.
	Create(w io.Writer, settings FileSettings) (RowWriter[T], error)
}

// A FileKind describes the files of an [OutputFormat].
type FileKind struct {
	// Suffix ends their names: up to two extensions, such as ".csv.gz". If the last is .gz or
	// .zst, the engine compresses what is written.
	Suffix string
	// Tags are the keys of the struct tags that name a field's column, for [SplitBy].
	Tags []string
}

// FileSettings says how to write one file.
type FileSettings struct {
	// Compression is "gzip", "zstd" or empty.
	Compression string
	// Omit has the Go names of the fields that the file's directory holds.
	Omit []string
	// Memory is about how many bytes the writer may keep.
	Memory int
}

// A RowWriter writes one file. If its task fails, it is dropped without Close.
type RowWriter[T any] interface {
	// Write adds a row. Only the row's strings may be kept.
	Write(row *T) error
	// Close writes what remains.
	Close() error
}

// WriteFormat writes files in a format of the program's own.
func (d Dataset[T]) WriteFormat(ctx context.Context, dir string, f OutputFormat[T], opts ...WriteOption) error {
	return writeRows[T](ctx, d.lazy, "WriteFormat", dir, userFormat[T]{f}, opts)
}

type userFormat[T any] struct{ OutputFormat[T] }

func (f userFormat[T]) kind(_ any, compression string) (FileKind, error) { return f.Kind(compression) }

func (f userFormat[T]) create(_ *work.Env, w io.Writer, settings FileSettings, row any) (boundWriter, error) {
	writer, err := f.Create(w, settings)
	return userWriter[T]{writer, row.(*T)}, err
}

type userWriter[T any] struct {
	RowWriter[T]
	row *T
}

func (w userWriter[T]) write() error { return w.Write(w.row) }
func (w userWriter[T]) release()     {}
