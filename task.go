package brasa

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// A Task is one run of a function over one partition.
type Task struct {
	task  *exec.Task
	node  *plan.Node
	part  int
	guard *exec.Guard

	mu      sync.Mutex
	counts  []count
	ranged  [2]bool // by input
	skipped []exec.Skip
	ending  []func() // frees what the function was lent
}

type count struct {
	name string
	sum  int64
}

// Context is cancelled when the task's result is no longer wanted.
func (t *Task) Context() context.Context { return t.task.Context }

// Partition is the number of the task's partition, from 0.
func (t *Task) Partition() int { return t.part }

// Partitions is the number of partitions of the task's dataset.
func (t *Task) Partitions() int { return t.node.Parts }

// Attempt is a number that no other run of this partition has.
func (t *Task) Attempt() int { return int(t.task.ID) }

// InputFile is the absolute path of the file that the current row comes from. It is empty unless
// the rows come straight from files, or through row-by-row operators such as Map and Filter.
func (t *Task) InputFile() string {
	if file := t.task.At.File; file != nil && len(t.node.Deps) > 0 && t.node.Deps[0].Thinnable {
		return file.Path
	}
	return ""
}

// Memory is the task's share of the memory budget, in bytes.
func (t *Task) Memory() int64 { return t.task.Share() }

// runTask calls the user's function in n for one partition, and reports what it counted.
func runTask(task *exec.Task, n *plan.Node, part int, f func(*Task) error) {
	t, whole := &Task{task: task, node: n, part: part, guard: task.Guard(n)}, false
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, free := range t.ending {
			free()
		}
		if len(t.counts) == 0 {
			return
		}
		tally := exec.Tally{Node: n, Part: part, Sums: map[string]int64{}, Whole: whole, Skipped: t.skipped}
		for _, c := range t.counts {
			tally.Sums[c.name] = c.sum
		}
		task.Count(tally)
	}()
	if err := f(t); err != nil {
		task.FailIn(n, err)
	}
	t.guard.Check()
	task.Check(task.Err)
	whole = true
}

// input is the rows that t's function is given.
//
//go:noinline // or each caller would compile it again
func input[T any](t *Task) iter.Seq[T] {
	return func(yield func(T) bool) {
		t.beginInput(0)
		exec.While(t.task, t.node.Deps[0], t.part, yield)
		t.guard.Leave()
	}
}

func (t *Task) beginInput(dep int) {
	if t.ranged[dep] {
		t.task.FailIn(t.node, errors.New("a partition's rows are streamed, and can be ranged over only once: "+
			"keep them with slices.Collect"))
	}
	t.ranged[dep] = true
	t.guard.Enter()
}

// A Counter is a total that tasks add to. It is exact: each partition of a dataset counts
// once, however often it is computed, whether by a retry, after an eviction, for a sort's
// sampling or for another action.
type Counter struct {
	engine *Engine `ship:"-"`
	name   string
}

// Counter returns the engine's counter of that name, which starts at 0.
func (e *Engine) Counter(name string) *Counter { return &Counter{e, name} }

// Counters returns the value of every counter that a task has added to, by name.
func (e *Engine) Counters() map[string]int64 { return e.driver.Counters.Values() }

// Value is the total of the tasks that have ended.
// It is for the driver, not for tasks.
func (c *Counter) Value() int64 {
	if c.engine == nil || exec.InTask() {
		panic("a Counter's value cannot be read in a task, where it would depend on timing")
	}
	return c.engine.driver.Counters.Value(c.name)
}

// Add adds n on behalf of a task.
func (c *Counter) Add(t *Task, n int64) { t.Count(c.name, n) }

// Count adds n to the [Counter] of that name, for names that only the task knows.
func (t *Task) Count(name string, n int64) {
	t.mu.Lock()
	i := 0
	for i < len(t.counts) && t.counts[i].name != name {
		i++
	}
	if i == len(t.counts) {
		t.counts = append(t.counts, count{name: strings.Clone(name)})
	}
	t.counts[i].sum += n
	t.mu.Unlock()
}
