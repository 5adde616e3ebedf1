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

// ErrWorkersLost means that worker after worker was lost while it ran the same task.
var ErrWorkersLost = errors.New("worker after worker was lost while it ran this task, which may be the cause")

// An Event is something that happened.
type Event interface{ event() }

// WorkerUp offers slots. For a worker that is up, it changes only their number.
type WorkerUp struct {
	Worker WorkerID
	Slots  int
	// Host and Address are the names by which a source may ask for the worker.
	Host, Address string
}

// WorkerDraining stops new tasks on a worker. See [Scheduler.Needed].
type WorkerDraining struct{ Worker WorkerID }

// Moved says that To has a copy of shuffle output of From, which later tasks read instead.
type Moved struct {
	Output   Output
	From, To WorkerID
}

// ExecutorLost ends a worker's tasks as failed attempts, for which no Finished is owed.
// The worker's cached partitions are gone. Its slots and its shuffle output stay.
type ExecutorLost struct {
	Worker WorkerID
	Err    error
}

// Tick lets time pass. See [Scheduler.NextTick].
type Tick struct{}

// Adopt says that a shuffle is whole, in shared storage, from an earlier run.
type Adopt struct{ Node *plan.Node }

// WorkerLost takes away a worker, with its tasks, its cached partitions and its shuffle output.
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
	// Missing is the shuffle output that the task could not read, or a damaged cached
	// partition of its own worker.
	Missing *Output
	// Unreachable says that the worker that holds Missing did not answer.
	Unreachable bool
	// Digest identifies the shuffle output that the task wrote. 0 is unknown.
	Digest uint32
	// Durable output is in shared storage, and survives its worker.
	Durable bool
	// Cached lists the partitions that the task stored, even if it then failed.
	Cached []Output
}

// An Output is one map task's share of a shuffle, or one partition of a cache.
type Output struct {
	Node  *plan.Node
	Index int
	// Durable is set in Finished.Cached for a partition with a copy in shared storage.
	Durable bool
}

// Hold says that the program can reach a shuffle, so later jobs may want it.
type Hold struct{ Node plan.ID }

// Forget says that the program can no longer reach a shuffle or a cache.
type Forget struct{ Node plan.ID }

// Retire says that no lineage leads to a shuffle any more, so it will never be computed again.
type Retire struct{ Node plan.ID }

func (Retire) event()         {}
func (WorkerUp) event()       {}
func (WorkerLost) event()     {}
func (Submit) event()         {}
func (Cancel) event()         {}
func (Finished) event()       {}
func (Hold) event()           {}
func (Forget) event()         {}
func (WorkerDraining) event() {}
func (ExecutorLost) event()   {}
func (Tick) event()           {}
func (Moved) event()          {}
func (Adopt) event()          {}

// An Action is something that the caller must do.
type Action interface{ action() }

// Launch starts a task: map task Index of a shuffle, or partition Index of a job's root.
// The caller owes a Finished for it, unless the worker or its executor is lost.
type Launch struct {
	Task   TaskID
	Worker WorkerID
	Node   *plan.Node
	Index  int
	Job    JobID // of a root's task
	// Backup is set if another attempt at the task is running.
	Backup bool
}

// Accepted tells that this attempt's output is the one that counts. It comes before any
// Stored or JobDone that the output causes.
type Accepted struct{ Task TaskID }

// Notice is something that the user should hear.
type Notice struct{ Text string }

// Kill asks a task to stop.
type Kill struct{ Task TaskID }

// Stored tells that all of a shuffle or a cache is there. It comes again after a repair.
type Stored struct{ Node plan.ID }

// Drop frees what is stored of a shuffle or a cache.
type Drop struct{ Node plan.ID }

// JobDone ends a job. If the job failed, the tasks that were killed with it have finished.
// Attempts that lost to a twin may still run.
type JobDone struct {
	Job JobID
	Err error
}

func (Launch) action()   {}
func (Kill) action()     {}
func (Stored) action()   {}
func (Drop) action()     {}
func (JobDone) action()  {}
func (Accepted) action() {}
func (Notice) action()   {}
