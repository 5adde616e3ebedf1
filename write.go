package brasa

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/work"
)

// A WriteOption changes how an output directory is written.
type WriteOption func(*directory)

// Overwrite lets a write replace earlier output. A directory that holds any other file is
// still refused.
func Overwrite() WriteOption { return func(d *directory) { d.overwrite = true } }

// Gzip compresses each file, and adds .gz to its name.
func Gzip() WriteOption { return func(d *directory) { d.compression = "gzip" } }

// Zstd compresses each file, and adds .zst to its name.
func Zstd() WriteOption { return func(d *directory) { d.compression = "zstd" } }

// SplitBy puts each row below a key=value directory for each of these fields, as Hive does.
// A name is that of a field or of its column. CSV and Parquet files then leave the fields
// out, and reading fills them from the path.
//
// Every partition writes a file in each directory that it has rows for.
func SplitBy(fields ...string) WriteOption {
	return func(d *directory) { d.splitBy = append(d.splitBy, fields...) }
}

// WriteText writes a line for each row: a string or a []byte as it is, and anything else as
// [fmt.Sprint] gives it.
//
// dir gets a file for each partition, from part-00000, and _SUCCESS. They are synced, and
// appear all at once or not at all. dir must be absent or empty, unless [Overwrite] is given.
func (d Dataset[T]) WriteText(ctx context.Context, dir string, opts ...WriteOption) error {
	return writeRows[T](ctx, d.lazy, "WriteText", dir, lineFormat{textLines[T]{}, "", "csv"}, opts)
}

// WriteText is [Dataset.WriteText] for pairs, with a tab between the key and the value.
func (p Pairs[K, V]) WriteText(ctx context.Context, dir string, opts ...WriteOption) error {
	return writeRows[Pair[K, V]](ctx, p.lazy, "WriteText", dir, lineFormat{pairLines[K, V]{}, "", "csv"}, opts)
}

// WriteCSV writes structs as CSV files with a header, which [Engine.CSV] reads back equal.
// dir is as for [Dataset.WriteText].
//
// Text that a spreadsheet would take for a formula, such as =1+1, gets an apostrophe before
// it. Engine.CSV takes that off again, and other programs see it.
func (d Dataset[T]) WriteCSV(ctx context.Context, dir string, opts ...WriteOption) error {
	return d.WriteCSVWith(ctx, CSVWriteOptions{}, dir, opts...)
}

// CSVWriteOptions says how to write CSV files.
type CSVWriteOptions = format.CSVWriteOptions

// WriteCSVWith is [Dataset.WriteCSV] with options.
func (d Dataset[T]) WriteCSVWith(ctx context.Context, options CSVWriteOptions, dir string, opts ...WriteOption) error {
	return writeRows[T](ctx, d.lazy, "WriteCSV", dir, csvFormat(options), opts)
}

// WriteJSONLines writes a line for each row, encoded by encoding/json. dir is as for
// [Dataset.WriteText].
func (d Dataset[T]) WriteJSONLines(ctx context.Context, dir string, opts ...WriteOption) error {
	return writeRows[T](ctx, d.lazy, "WriteJSONLines", dir, lineFormat{jsonLines{}, ".jsonl", "json"}, opts)
}

// WriteRecords writes rows of exactly size bytes, with nothing between them. A row is a
// string, a []byte or an array of bytes. dir is as for [Dataset.WriteText].
func (d Dataset[T]) WriteRecords(ctx context.Context, size int, dir string, opts ...WriteOption) error {
	return writeRows[T](ctx, d.lazy, "WriteRecords", dir, lineFormat{fixedRecords(size), ".bin", "csv"}, opts)
}

// A lineFormat is one whose files are a header and then each row by itself.
type lineFormat struct {
	lines interface {
		bind(row any, omit []string) (header []byte, line format.AppendFunc, err error)
	}
	suffix, tag string
}

func (f lineFormat) kind(row any, compression string) (FileKind, error) {
	_, _, err := f.lines.bind(row, nil)
	return FileKind{f.suffix + compressedSuffix(compression), []string{f.tag}}, err
}

func compressedSuffix(compression string) string {
	return map[string]string{"gzip": ".gz", "zstd": ".zst"}[compression]
}

func (f lineFormat) create(env *work.Env, w io.Writer, settings FileSettings, row any) (boundWriter, error) {
	header, line, err := f.lines.bind(row, settings.Omit)
	if err != nil {
		return nil, err
	}
	page := env.Pool.Get(mem.PageSize)
	return &lineWriter{w, line, env.Pool, page, append(page[:0], header...)}, nil
}

// A lineWriter buffers the lines of one file.
type lineWriter struct {
	file      io.Writer
	line      format.AppendFunc
	pool      *mem.Pool
	page, buf []byte
}

func (w *lineWriter) write() (err error) {
	if w.buf, err = w.line(w.buf); err == nil && len(w.buf) > mem.PageSize*3/4 {
		return w.flush()
	}
	return err
}

func (w *lineWriter) flush() error {
	_, err := w.file.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}

func (w *lineWriter) Close() error { return w.flush() }
func (w *lineWriter) release()     { w.pool.Put(w.page) }

// plainAppenders format the commonest types as fmt does, but without reflection.
var plainAppenders = []any{
	func(b []byte, v string) []byte { return append(b, v...) },
	func(b, v []byte) []byte { return append(b, v...) },
	func(b []byte, v int) []byte { return strconv.AppendInt(b, int64(v), 10) },
	func(b []byte, v int32) []byte { return strconv.AppendInt(b, int64(v), 10) },
	func(b []byte, v int64) []byte { return strconv.AppendInt(b, v, 10) },
	func(b []byte, v uint64) []byte { return strconv.AppendUint(b, v, 10) },
}

//go:noinline // or each caller would compile it again
func appender[T any]() func([]byte, T) []byte {
	for _, f := range plainAppenders {
		if f, ok := f.(func([]byte, T) []byte); ok {
			return f
		}
	}
	return func(b []byte, v T) []byte { return fmt.Append(b, v) }
}

type textLines[T any] struct{}

func (textLines[T]) bind(row any, _ []string) ([]byte, format.AppendFunc, error) {
	v, text := row.(*T), appender[T]()
	return nil, func(b []byte) ([]byte, error) { return append(text(b, *v), '\n'), nil }, nil
}

type pairLines[K, V any] struct{}

func (pairLines[K, V]) bind(row any, _ []string) ([]byte, format.AppendFunc, error) {
	p, key, value := row.(*Pair[K, V]), appender[K](), appender[V]()
	return nil, func(b []byte) ([]byte, error) { return append(value(append(key(b, p.Key), '\t'), p.Value), '\n'), nil }, nil
}

type csvLines CSVWriteOptions

func csvFormat(o CSVWriteOptions) lineFormat {
	if o.Separator == '\t' {
		return lineFormat{csvLines(o), ".tsv", "csv"}
	}
	return lineFormat{csvLines(o), ".csv", "csv"}
}

func (o csvLines) bind(row any, omit []string) ([]byte, format.AppendFunc, error) {
	return format.BindCSV(row, CSVWriteOptions(o), omit)
}

type jsonLines struct{}

func (jsonLines) bind(row any, _ []string) ([]byte, format.AppendFunc, error) {
	return nil, format.BindJSON(row), nil
}

type fixedRecords int

func (size fixedRecords) bind(row any, _ []string) ([]byte, format.AppendFunc, error) {
	record, err := format.BindRecord(row, int(size))
	return nil, record, err
}
