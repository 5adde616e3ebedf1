package brasa

import (
	"slices"

	"golang.org/x/text/encoding"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Text returns the lines of files, without their line ends.
//
// A path is a file, a directory or a glob. The files are listed by the first action, and it
// is an error if one changes after that. Directories are read in full, without names that
// start with a dot or an underscore. Files named .gz, .zst or .bz2 are decompressed.
func (e *Engine) Text(paths ...string) Dataset[string] {
	return e.TextWith(TextOptions{}, paths...)
}

// TextOptions says how to read text files.
type TextOptions struct {
	// Encoding is that of files which have no byte-order mark, such as charmap.Windows1252
	// from golang.org/x/text/encoding/charmap. Nil means UTF-8.
	Encoding encoding.Encoding
}

// TextWith is [Engine.Text] with options.
func (e *Engine) TextWith(options TextOptions, paths ...string) Dataset[string] {
	return Dataset[string]{e.filesWith("Text", nil, paths, encoded(options.Encoding), func(in files) any { return textOp{in} })}
}

// CSV returns the rows of CSV files as structs. Paths are as for [Engine.Text].
//
// Each exported field takes the column whose header is its name, ignoring case, spaces,
// underscores and hyphens, or the name in its `csv` tag. Other columns are skipped.
func (e *Engine) CSV[T any](paths ...string) Dataset[T] { return e.CSVWith[T](CSVOptions{}, paths...) }

// CSVOptions settles what a CSV file cannot tell by itself.
type CSVOptions = format.CSVOptions

// CSVWith is [Engine.CSV] with options.
func (e *Engine) CSVWith[T any](options CSVOptions, paths ...string) Dataset[T] {
	op := func(in files) any { return csvOp[T]{in, options} }
	return Dataset[T]{e.filesWith("CSV", format.CheckCSV[T](options), paths, encoded(options.Encoding), op)}
}

// JSONLines returns the values of files with one JSON value on each line, decoded as by
// encoding/json. Paths are as for [Engine.Text].
func (e *Engine) JSONLines[T any](paths ...string) Dataset[T] {
	return e.JSONLinesWith[T](JSONOptions{}, paths...)
}

// JSONOptions says how to read JSON Lines files.
type JSONOptions struct {
	// Encoding is as in [TextOptions].
	Encoding encoding.Encoding
}

// JSONLinesWith is [Engine.JSONLines] with options.
func (e *Engine) JSONLinesWith[T any](options JSONOptions, paths ...string) Dataset[T] {
	return Dataset[T]{e.filesWith("JSONLines", nil, paths, encoded(options.Encoding), func(in files) any { return jsonOp[T]{in} })}
}

// WholeFiles returns the absolute path and the contents of each file, which may have up to
// 1 GiB. Paths and decompression are as for [Engine.Text].
func (e *Engine) WholeFiles(paths ...string) Pairs[string, []byte] {
	whole := func(f *format.File) { f.Whole = true }
	return Pairs[string, []byte]{e.filesWith("WholeFiles", nil, paths, whole, func(in files) any { return wholeFilesOp{in} })}
}

// Records cuts binary files into records of size bytes. A file with bytes left over is an
// error. Paths and decompression are as for [Engine.Text].
func (e *Engine) Records(size int, paths ...string) Dataset[[]byte] {
	return Dataset[[]byte]{e.files("Records", format.CheckRecordSize(size), paths, func(in files) any { return recordsOp{in, size} })}
}

func encoded(as encoding.Encoding) func(*format.File) {
	return func(f *format.File) { f.Encoding = as }
}

func (e *Engine) files(name string, refusal error, paths []string, op func(files) any) *driver.Lazy {
	return e.filesWith(name, refusal, paths, nil, op)
}

// filesWith lets describe say how each file is to be read.
func (e *Engine) filesWith(name string, refusal error, paths []string, describe func(*format.File), op func(files) any) *driver.Lazy {
	paths = slices.Clone(paths)
	return e.driver.Describe(name, refusal, func(b *driver.Build, _ []*driver.Ref) *driver.Ref {
		in, err := format.PlanWith(b.Context, paths, b.Driver.SplitBytes, describe)
		if b.Err = err; err != nil {
			return nil
		}
		b.Err = checkPartitions(in.Partitions(), 0)
		ref := b.Add(op(files{in}), in.Partitions())
		ref.Traits = plan.Traits{Bytes: float64(in.Bytes), Fresh: true, Thinnable: true}
		ref.Note = plan.Count(len(in.Files), "file") + ", " + host.FormatSize(in.Bytes) + " in " + plan.Count(ref.Parts, "partition")
		return ref
	})
}

type files struct{ input *format.Input }

// read calls a reader for each piece of a partition.
func (f files) read(t *exec.Task, n *plan.Node, part int, read func(format.Piece) error) {
	pieces := f.input.Pieces(part)
	if t.Thin {
		pieces, t.Scale = f.input.Sample(part)
	}
	for piece := range format.Ahead(&t.Cursor, pieces) {
		err := read(piece)
		if t.At = (format.Place{}); err != nil {
			t.FailIn(n, t.Unshared("the input", err))
		}
	}
}

type textOp struct{ files }

func (op textOp) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	op.read(t, n, part, func(p format.Piece) error { return format.Lines(p, &t.Cursor, emit) })
}

type wholeFilesOp struct{ files }

func (op wholeFilesOp) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[string, []byte])) {
	op.read(t, n, part, func(p format.Piece) error {
		return format.WholeFile(p, &t.Cursor, func(data []byte) { emit(Pair[string, []byte]{p.File.Path, data}) })
	})
}

type recordsOp struct {
	files
	size int
}

func (op recordsOp) Each(t *exec.Task, n *plan.Node, part int, emit func([]byte)) {
	op.read(t, n, part, func(p format.Piece) error { return format.Records(p, op.size, &t.Cursor, emit) })
}

type csvOp[T any] struct {
	files
	options CSVOptions
}

func (op csvOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	op.read(t, n, part, func(p format.Piece) error { return format.CSV(p, op.options, &t.Cursor, emit) })
}

type jsonOp[T any] struct{ files }

func (op jsonOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	op.read(t, n, part, func(p format.Piece) error { return format.JSONLines(p, &t.Cursor, emit) })
}
