// Package work is what a task lends to its operators: memory, a place to spill, and a
// way to stop.
//
// Rows are pushed through calls that return nothing, so a task stops by unwinding its
// stack. The first cause is remembered, so user code that recovers the panic cannot turn
// a failure into a short result.
package work

import (
	"context"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/spool"
)

// An Env belongs to one task's goroutine.
type Env struct {
	Pool  *mem.Pool
	Spill *spool.Group
	// Quota is the memory that each sorter, table or shuffle writer of the task may use.
	// It follows from the settings and the plan alone, so a job spills at the same rows
	// in every run.
	Quota int
	// Stopped is set, from any goroutine, to cancel the task.
	Stopped *atomic.Bool
	// Err is the first failure.
	Err error
	// Spilled is the bytes that the task has written to disk for lack of memory.
	Spilled int64
}

// Unwind is the value of the panic that ends a failed task.
type Unwind struct{}

// Check ends the task if err is not nil.
func (e *Env) Check(err error) {
	if err != nil {
		e.Fail(err)
	}
}

// Fail ends the task.
func (e *Env) Fail(err error) {
	if e.Err == nil {
		e.Err = err
	}
	panic(Unwind{})
}

// Poll ends the task if it was cancelled. It is cheap enough to call for every row.
func (e *Env) Poll() {
	if e.Stopped.Load() {
		e.Fail(context.Canceled)
	}
}
