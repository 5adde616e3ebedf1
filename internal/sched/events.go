package sched

import (
	"errors"

	"github.com/brasa-engine/brasa/internal/plan"
)

type (
	// A JobID names an action's run. The caller chooses it.
	JobID int64
	// A TaskID names one attempt at one task. IDs rise with time.
	TaskID int64
	// A WorkerID names a process that runs tasks. The caller chooses it.
	WorkerID int
)

// ErrChanged means that lost shuffle output came out differently the second time.
var ErrChanged = errors.New("lost shuffle output was computed again and gave other rows: " +
	"functions before a shuffle must be deterministic")

// An Event is something that happened.
type Event interface{ event() }

// WorkerUp offers slots.
type WorkerUp struct {
	Worker WorkerID
	Slots  int
}

// WorkerLost takes away a worker, with its tasks and its shuffle output.
type WorkerLost struct{ Worker WorkerID }

// Submit asks for some partitions of Root.
type Submit struct {
	Job   JobID
	Root  *plan.Node
	Parts []int
	// Unmetered tasks of Root take no slot. It is for tasks that wait for their reader,
	// who may be waiting for another job.
	Unmetered bool
}

// Cancel ends a job with an error.
type Cancel struct {
	Job JobID
	Err error
}

// Finished is the end of a launched task, killed or not.
type Finished struct {
	Task TaskID
	Err  error
	// Retry is set if another attempt may succeed.
	Retry bool
	// Missing is the shuffle output that the task could not read.
	Missing *Output
	// Digest identifies the shuffle output that the task wrote.
	Digest uint32
	// Cached lists the partitions that the task stored, even if it then failed.
	Cached []Output
}

// An Output is one map task's share of a shuffle, or one partition of a cache.
type Output struct {
	Node  *plan.Node
	Index int
}

// Hold says that the program can reach a shuffle, so later jobs may want it.
type Hold struct{ Node plan.ID }

// Forget says that the program can no longer reach a shuffle or a cache.
type Forget struct{ Node plan.ID }

func (WorkerUp) event()   {}
func (WorkerLost) event() {}
func (Submit) event()     {}
func (Cancel) event()     {}
func (Finished) event()   {}
func (Hold) event()       {}
func (Forget) event()     {}

// An Action is something that the caller must do.
type Action interface{ action() }

// Launch starts a task: map task Index of a shuffle, or partition Index of a job's root.
// The caller owes a Finished for it, unless the worker is lost.
type Launch struct {
	Task   TaskID
	Worker WorkerID
	Node   *plan.Node
	Index  int
	Job    JobID // of a root's task
}

// Kill asks a task to stop.
type Kill struct{ Task TaskID }

// Stored tells that all of a shuffle or a cache is there.
type Stored struct{ Node plan.ID }

// Drop frees what is stored of a shuffle or a cache.
type Drop struct{ Node plan.ID }

// JobDone ends a job. The tasks that were killed with it have finished.
type JobDone struct {
	Job JobID
	Err error
}

func (Launch) action()  {}
func (Kill) action()    {}
func (Stored) action()  {}
func (Drop) action()    {}
func (JobDone) action() {}
