package brasa

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/plan"
)

// A BadRow is a row of a file that could not be read.
type BadRow struct {
	Path   string
	Line   int64  // on which the row starts, from 1
	Text   string // the row as written, without its line end
	Reason string
}

// String gives the row on one line: path:line, the reason and the quoted text, with tabs between.
func (b BadRow) String() string {
	return fmt.Sprintf("%s:%d\t%s\t%s", b.Path, b.Line, strings.Join(strings.Fields(b.Reason), " "), strconv.Quote(b.Text))
}

// CSVOrSkip is [Engine.CSVWith], except that a row with a bad cell, the wrong number of cells or a
// misplaced quote is left out of rows, and counted by skipped as in [Dataset.MapOrSkip].
// A missing column and an ambiguous cell are still errors.
//
// bad has the rows that are left out, to be written or mended. An action on it reads the files
// again, and counts nothing.
func (e *Engine) CSVOrSkip[T any](skipped *Counter, options CSVOptions, paths ...string) (rows Dataset[T], bad Dataset[BadRow]) {
	reader := csvSkipper[T]{options}
	in := e.filesWith("CSVOrSkip", format.CheckCSV[T](options), paths, encoded(options.Encoding), func(in files) any { return in })
	return orSkip[T]("CSVOrSkip", in, skipped, reader)
}

// JSONLinesOrSkip is [Engine.JSONLinesWith], except that a line which cannot be decoded is
// left out, as in [Engine.CSVOrSkip].
func (e *Engine) JSONLinesOrSkip[T any](skipped *Counter, options JSONOptions, paths ...string) (rows Dataset[T], bad Dataset[BadRow]) {
	in := e.filesWith("JSONLinesOrSkip", nil, paths, encoded(options.Encoding), func(in files) any { return in })
	return orSkip[T]("JSONLinesOrSkip", in, skipped, jsonSkipper[T]{})
}

// A skipper reads a format that has bad rows.
type skipper[T any] interface {
	read(p format.Piece, c *format.Cursor, skip format.Skip, emit func(T)) error
}

type csvSkipper[T any] struct{ options CSVOptions }

func (s csvSkipper[T]) read(p format.Piece, c *format.Cursor, skip format.Skip, emit func(T)) error {
	return format.CSVOrSkip(p, s.options, c, skip, emit)
}

type jsonSkipper[T any] struct{}

func (jsonSkipper[T]) read(p format.Piece, c *format.Cursor, skip format.Skip, emit func(T)) error {
	return format.JSONLinesOrSkip(p, c, skip, emit)
}

// orSkip returns two readings of one listing, whose operator is its files.
func orSkip[T any](name string, listing *driver.Lazy, skipped *Counter, reader skipper[T]) (Dataset[T], Dataset[BadRow]) {
	return Dataset[T]{reread(name, listing, skipped, func(in files) any { return goodRowsOp[T]{in, reader, skipped} })},
		Dataset[BadRow]{reread(name, listing, skipped, func(in files) any { return badRowsOp[T]{in, reader} })}
}

func reread(name string, listing *driver.Lazy, skipped *Counter, op func(files) any) *driver.Lazy {
	var refusal error
	if skipped == nil {
		refusal = errors.New("the counter is nil: take one from Engine.Counter")
	}
	return listing.Derive(name, refusal, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		ref := b.Add(op(in[0].Op.(files)), in[0].Parts)
		ref.Traits, ref.Note = in[0].Traits, in[0].Note
		ref.Thinnable = false // a sample of a partition would be counted as all of it
		return ref
	})
}

type goodRowsOp[T any] struct {
	files
	reader  skipper[T]
	skipped *Counter
}

func (op goodRowsOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	op.counting(t, n, part, op.skipped, func(p format.Piece, skip format.Skip) error {
		return op.reader.read(p, &t.Cursor, skip, emit)
	})
}

// counting reads a partition, and adds its bad rows to skipped.
func (f files) counting(t *exec.Task, n *plan.Node, part int, skipped *Counter, read func(format.Piece, format.Skip) error) {
	runTask(t, n, part, func(task *Task) error {
		skip := func(bad format.BadRow) { task.try(skipped, func() error { return bad.Err }) }
		f.read(t, n, part, func(p format.Piece) error { return read(p, skip) })
		return nil
	})
}

type badRowsOp[T any] struct {
	files
	reader skipper[T]
}

func (op badRowsOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(BadRow)) {
	op.listing(t, n, part, emit, func(p format.Piece, skip format.Skip) error {
		return op.reader.read(p, &t.Cursor, skip, func(T) {})
	})
}

// listing emits the bad rows of a partition.
func (f files) listing(t *exec.Task, n *plan.Node, part int, emit func(BadRow), read func(format.Piece, format.Skip) error) {
	lines := format.LineCounter{Cursor: &t.Cursor}
	defer lines.Close()
	skip := func(bad format.BadRow) {
		line, err := lines.Line(bad.Start)
		if err != nil {
			t.FailIn(n, err)
		}
		emit(BadRow{bad.Start.File.Path, line, strings.Clone(bad.Text), bad.Err.Error()})
	}
	f.read(t, n, part, func(p format.Piece) error { return read(p, skip) })
}
