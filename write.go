package brasa

import (
	"context"
	"fmt"
	"io"
	"strconv"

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

// A lineWriter buffers the lines of one part.
type lineWriter struct {
	task *exec.Task
	file io.Writer
	buf  []byte
}

func writePart(t *exec.Task, staging *output.Staging, part int, lines func(*lineWriter)) (receipt string) {
	attempt, err := staging.Attempt(t.Context, part, int(t.ID))
	t.Check(err)
	defer attempt.Discard()
	file, err := attempt.Create("", "")
	t.Check(t.Unshared("the output directory", err))
	page := t.Pool.Get(mem.PageSize)
	defer t.Pool.Put(page)
	w := &lineWriter{t, file, page[:0]}
	lines(w)
	w.flush()
	t.Check(t.Err)
	receipt, err = attempt.Finish()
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
