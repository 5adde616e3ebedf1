package parquet

import (
	"context"
	"io"
	"reflect"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/format/columnar"
)

// Write writes structs as Parquet files, which [Read] reads back equal. dir and the options
// are as for [brasa.Dataset.WriteText]. Pages are compressed with Snappy, unless [brasa.Gzip]
// or [brasa.Zstd] is given.
func Write[T any](ctx context.Context, rows brasa.Dataset[T], dir string, opts ...brasa.WriteOption) error {
	return rows.WriteFormat(ctx, dir, output[T]{}, opts...)
}

type output[T any] struct{}

func (output[T]) Kind(compression string) (brasa.FileKind, error) {
	suffix := map[string]string{"gzip": ".gz", "zstd": ".zstd"}[compression] + ".parquet"
	return brasa.FileKind{Suffix: suffix, Tags: columnar.TagKeys}, columnar.CheckWrite(reflect.TypeFor[T]())
}

func (output[T]) Create(out io.Writer, s brasa.FileSettings) (brasa.RowWriter[T], error) {
	w, err := columnar.NewWriter(out, reflect.TypeFor[T](), s.Omit, s.Compression, s.Memory)
	return writer[T]{w}, err
}

type writer[T any] struct{ *columnar.Writer }

func (w writer[T]) Write(row *T) error { return columnar.Write(w.Writer, row) }
