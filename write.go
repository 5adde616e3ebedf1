package brasa

import (
	"context"
	"fmt"
	"strconv"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/output"
	"github.com/brasa-engine/brasa/internal/plan"
)

// A WriteOption changes how an output directory is written.
type WriteOption func(*directory)

// Overwrite lets a write replace earlier output. A directory that holds any other file is
// still refused.
func Overwrite() WriteOption { return func(d *directory) { d.overwrite = true } }

// WriteText writes a line for each row: a string or a []byte as it is, and anything else as
// [fmt.Sprint] gives it.
//
// dir gets a file for each partition, from part-00000, and _SUCCESS. They are synced, and
// appear all at once or not at all. dir must be absent or empty, unless [Overwrite] is given.
func (d Dataset[T]) WriteText(ctx context.Context, dir string, opts ...WriteOption) error {
	to := newDirectory(dir, opts)
	return to.write(ctx, d.lazy.Chain("WriteText", nil, writeTextOp[T]{&to.staging}, 0))
}

// WriteText is [Dataset.WriteText] for pairs, with a tab between the key and the value.
func (p Pairs[K, V]) WriteText(ctx context.Context, dir string, opts ...WriteOption) error {
	to := newDirectory(dir, opts)
	return to.write(ctx, p.lazy.Chain("WriteText", nil, writePairsOp[K, V]{&to.staging}, 0))
}

// A directory is the driver's half of an output directory.
type directory struct {
	path      string
	overwrite bool
	job       *output.Job
	staging   output.Staging // set by Begin, before any task reads it
}

func newDirectory(path string, opts []WriteOption) *directory {
	d := &directory{path: path}
	for _, opt := range opts {
		opt(d)
	}
	return d
}

func (d *directory) write(ctx context.Context, receipts *driver.Lazy) error {
	if err := receipts.Err(); err != nil {
		return err
	}
	// Planning may run whole stages, so a directory that will be refused is refused first.
	if err := output.Check(d.path, d.overwrite); err != nil {
		return receipts.Failed(ctx, err)
	}
	return write(ctx, receipts, d)
}

func (d *directory) Begin(_ context.Context, partitions int) (err error) {
	if d.job, err = output.Begin(d.path, partitions, d.overwrite); err == nil {
		d.staging = d.job.Staging()
	}
	return err
}

func (d *directory) Commit(_ context.Context, receipts []string) error { return d.job.Commit(receipts) }
func (d *directory) Abort(context.Context) error                       { return d.job.Abort() }

// A lineWriter buffers the lines of one part.
type lineWriter struct {
	task *exec.Task
	file *output.Part
	buf  []byte
}

func writePart(t *exec.Task, staging *output.Staging, part int, lines func(*lineWriter)) (receipt string) {
	file, err := staging.Create(part, int(t.ID))
	t.Check(t.Unshared("the output directory", err))
	defer file.Discard()
	page := t.Pool.Get(mem.PageSize)
	defer t.Pool.Put(page)
	w := &lineWriter{t, file, page[:0]}
	lines(w)
	w.flush()
	t.Check(t.Err)
	receipt, err = file.Finish()
	t.Check(err)
	return receipt
}

// endLine takes the buffer with a line's text appended.
func (w *lineWriter) endLine(buf []byte) {
	if w.buf = append(buf, '\n'); len(w.buf) > mem.PageSize*3/4 {
		w.flush()
	}
}

func (w *lineWriter) flush() {
	_, err := w.file.Write(w.buf)
	w.task.Check(err)
	w.buf = w.buf[:0]
}

// plainAppenders format the commonest types as fmt does, but without reflection.
var plainAppenders = []any{
	func(b []byte, v string) []byte { return append(b, v...) },
	func(b, v []byte) []byte { return append(b, v...) },
	func(b []byte, v int) []byte { return strconv.AppendInt(b, int64(v), 10) },
	func(b []byte, v int32) []byte { return strconv.AppendInt(b, int64(v), 10) },
	func(b []byte, v int64) []byte { return strconv.AppendInt(b, v, 10) },
	func(b []byte, v uint64) []byte { return strconv.AppendUint(b, v, 10) },
}

func appender[T any]() func([]byte, T) []byte {
	for _, f := range plainAppenders {
		if f, ok := f.(func([]byte, T) []byte); ok {
			return f
		}
	}
	return func(b []byte, v T) []byte { return fmt.Append(b, v) }
}

type writeTextOp[T any] struct{ staging *output.Staging }

func (op writeTextOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	row := appender[T]()
	emit(writePart(t, op.staging, part, func(w *lineWriter) {
		exec.Each(t, n.Deps[0], part, func(v T) { w.endLine(row(w.buf, v)) })
	}))
}

type writePairsOp[K, V any] struct{ staging *output.Staging }

func (op writePairsOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	key, value := appender[K](), appender[V]()
	emit(writePart(t, op.staging, part, func(w *lineWriter) {
		exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { w.endLine(value(append(key(w.buf, p.Key), '\t'), p.Value)) })
	}))
}
