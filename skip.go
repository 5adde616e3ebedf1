package brasa

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// MapOrSkip is [Dataset.TryMap], except that a row for which f fails or panics is left out.
// Such rows are counted by skipped, whose [Counter.Failures] tell why, and [Main] reports them.
func (d Dataset[T]) MapOrSkip[U any](skipped *Counter, f func(T) (U, error)) Dataset[U] {
	return Dataset[U]{d.lazy.Chain("MapOrSkip", nil, skipOp[T, U]{skipped, f}, 0)}
}

type skipOp[T, U any] struct {
	skipped *Counter
	f       func(T) (U, error)
}

func (op skipOp[T, U]) Each(t *exec.Task, n *plan.Node, part int, emit func(U)) {
	var in T
	var out U
	call := func() (err error) {
		out, err = op.f(in)
		return err
	}
	runTask(t, n, part, func(task *Task) error {
		exec.Each(t, n.Deps[0], part, func(v T) {
			if in = v; task.try(op.skipped, call) {
				emit(out)
			}
		})
		return nil
	})
}

func (t *Task) try(skipped *Counter, f func() error) (ok bool) {
	failed, cause := t.task.Attempt(t.node, f, len(t.skipped) < driver.MaxSkipped)
	if failed {
		if skipped.Add(t, 1); cause != nil {
			t.skipped = append(t.skipped, exec.Skip{Counter: skipped.name, Err: cause})
		}
	}
	return !failed
}

// Failures returns up to ten of the failures for which [Dataset.MapOrSkip], [Engine.CSVOrSkip]
// or [Engine.JSONLinesOrSkip] added to c.
func (c *Counter) Failures() []*Error { return c.engine.driver.Counters.Skipped()[c.name] }

func (e *Engine) reportSkipped(w io.Writer) {
	skipped := e.driver.Counters.Skipped()
	for _, name := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(w, "%s: %s: skipped %s, such as\n", programName(), name, plan.Count(int(e.Counter(name).Value()), "row"))
		for _, failure := range skipped[name][:min(3, len(skipped[name]))] {
			fmt.Fprintf(w, "  %v\n", failure)
		}
	}
}
