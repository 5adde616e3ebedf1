package exec

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/work"
)

// Rows is the operator of a node whose rows have type T.
type Rows[T any] interface {
	// Each pushes the rows of one partition of n, in order. It fails by [work.Env.Fail].
	Each(t *Task, n *plan.Node, part int, emit func(T))
}

// Root is the operator of a node that a stage ends in.
type Root interface {
	Run(t *Task, n *plan.Node, index int)
}

// Each pushes the rows of one partition of n.
func Each[T any](t *Task, n *plan.Node, part int, emit func(T)) {
	n.Op.(Rows[T]).Each(t, n, part, emit)
}

// A Task is one attempt at one unit of a stage.
type Task struct {
	work.Env
	format.Cursor
	Context context.Context
	ID      sched.TaskID
	// Unsteady is set by an operator whose records, though not the job's result, depend on
	// the memory that it had.
	Unsteady bool

	// Thin asks sources for a sample of their rows. One that obliges sets Scale to the
	// number of rows that each stands for.
	Thin  bool
	Scale float64

	executor *Executor
	node     *plan.Node
	index    int
	span     *plan.Portion
	slice    plan.Slice
	halt     *Halt // that is on its way to its Catch
	send     func(block []byte) error
	cancel   context.CancelFunc
	fraction atomic.Uint64
	report   Report
}

// A Report is the outcome of a task.
type Report struct {
	sched.Finished
	Tallies []Tally
	// Stored is the bytes of map output and cached partitions that the task wrote.
	Stored int64
	// Written describes a map task's output.
	Written Written
	// Spilled is the bytes that the task wrote to disk for lack of memory.
	Spilled int64
}

// A Tally is what one partition of one node added to counters.
type Tally struct {
	Node *plan.Node
	Part int
	Sums map[string]int64
	// Whole is false if the node's reader stopped it early.
	Whole bool
	// Skipped has the first few rows that the node skipped.
	Skipped []Skip
}

// A Skip is the failure for which a row was skipped.
type Skip struct {
	Counter string
	Err     *Error
}

// NewTask readies task index of root's stage. span may be nil.
func (x *Executor) NewTask(ctx context.Context, id sched.TaskID, root *plan.Node, index int, span *plan.Portion) *Task {
	t := &Task{ID: id, executor: x, node: root, index: index, span: span}
	t.Context, t.cancel = context.WithCancel(ctx)
	t.Requests = t.Context
	holders := root.Deps[0].Holders
	if root.Kind == plan.Shuffle {
		holders++
	}
	t.Env = work.Env{Pool: x.pool, Spill: x.Spill, Quota: int(x.shares.Slot) / max(holders, 1), Stopped: &t.Stop}
	return t
}

// Share is the memory of all the task's operators together.
func (t *Task) Share() int64 { return t.executor.shares.Slot }

// Kill makes the task stop at its next row.
func (t *Task) Kill() {
	t.Stop.Store(true)
	t.cancel()
}

// Run runs the task and calls done, even if user code ends the goroutine. Blocks of results
// go to send, which must copy them.
func (t *Task) Run(send func(block []byte) error, done func(Report)) {
	t.send = send
	returned, unwatch := false, context.AfterFunc(t.Context, t.Kill)
	unlabel := labelGoroutine()
	defer func() {
		unlabel()
		unwatch()
		t.cancel()
		if value := recover(); !returned && t.Err == nil {
			t.Err = panicError(value, t.node, t.At)
		}
		t.report.Task, t.report.Err = t.ID, t.Err
		if t.report.Retry = errors.Is(t.Err, spool.ErrDamaged); t.report.Retry {
			t.executor.dropIndexes()
		}
		t.report.Spilled = t.Spilled
		done(t.report)
	}()
	t.node.Op.(Root).Run(t, t.node, t.index)
	returned = true
}

// FailIn ends the task with an error from the user's function in n.
func (t *Task) FailIn(n *plan.Node, err error) {
	if t.Stop.Load() || t.Err != nil {
		t.Fail(context.Canceled)
	}
	t.Fail(userError(err, n.Name, n.Site, t.At))
}

// Count reports a node's additions to counters.
func (t *Task) Count(tally Tally) { t.report.Tallies = append(t.report.Tallies, tally) }

// TakeSlice returns what to compute of the current partition. It is for the one operator at
// the bottom of a sliceable chain.
func (t *Task) TakeSlice() plan.Slice {
	slice := t.slice
	t.slice = plan.Slice{}
	return slice
}

// EachPart visits the share that task index has, of tasks, in the partitions of n's input.
// Shares are consecutive, which keeps rows in order.
func (t *Task) EachPart(n *plan.Node, index, tasks int, visit func(part int)) {
	first, end := plan.Share(n.Deps[0].Parts, index, tasks)
	spans := n.Spans && t.span != nil
	if spans {
		first, end = t.span.Parts()
	}
	for part := first; part < end; part++ {
		if t.Poll(); spans {
			t.slice = t.span.Slice(part)
		}
		if visit(part); end-first > 1 {
			t.fraction.Store(math.Float64bits(float64(part+1-first) / float64(end-first)))
		}
	}
}

// Fraction estimates how much of the task is done. Any goroutine may call it.
func (t *Task) Fraction() float64 { return math.Float64frombits(t.fraction.Load()) }

// A Halt ends a push of rows early, without failing the task.
type Halt struct {
	task   *Task
	thrown bool
}

// Throw unwinds to the deferred Catch.
func (h *Halt) Throw() {
	h.thrown, h.task.halt = true, h
	panic(h)
}

// Thrown reports whether Throw was called, which user code may have recovered from.
func (h *Halt) Thrown() bool { return h.thrown }

// Catch must be deferred. It leaves other panics alone, so that they keep their stack.
func (h *Halt) Catch() {
	if !h.thrown {
		return
	}
	if value := recover(); value != nil && value != h {
		panic(value)
	}
	h.task.At, h.task.halt = format.Place{}, nil
}

// While is [Owned] until yield returns false.
func While[T any](t *Task, n *plan.Node, part int, yield func(T) bool) {
	halt := &Halt{task: t}
	defer halt.Catch()
	Owned(t, n, part, func(v T) {
		if halt.Thrown() || !yield(v) {
			halt.Throw()
		}
	})
}
