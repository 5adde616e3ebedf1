package brasa

import (
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Numbers returns the lines of files as rows of numbers, which spaces or tabs separate. Paths are
// as for [Engine.Text]. Numbers are spelled and rounded as for strconv.ParseFloat. Rows may have
// any length, and blank lines are skipped.
//
// Neighbouring rows share an allocation, so use slices.Clone for a few that you keep.
func (e *Engine) Numbers(paths ...string) Dataset[[]float64] {
	return e.NumbersWith(NumberOptions{}, paths...)
}

// NumberOptions gives files of numbers a separator or a header.
type NumberOptions = format.NumberOptions

// NumbersWith is [Engine.Numbers] with options.
func (e *Engine) NumbersWith(options NumberOptions, paths ...string) Dataset[[]float64] {
	op := func(in files) any { return numbersOp{in, options} }
	return Dataset[[]float64]{e.files("Numbers", format.CheckNumbers(options), paths, op)}
}

type numbersOp struct {
	files
	options NumberOptions
}

func (op numbersOp) Each(t *exec.Task, n *plan.Node, part int, emit func([]float64)) {
	op.read(t, n, part, func(p format.Piece) error { return format.Numbers(p, op.options, &t.Cursor, emit) })
}
