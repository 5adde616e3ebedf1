// Package driver turns the datasets that a program describes into plans, and runs them.
// It feeds the scheduler its events, carries out its actions, and collects results.
//
// Planning is lazy and happens once for each dataset, because some choices need the data:
// the files, a sort's ranges, a join's small side. Each such choice follows from the input
// and the program, never from timing or free memory.
package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// grace is how long a failed or cancelled job waits for user code to reach its next row.
const grace = time.Second

// ErrClosed is the error of an action on a closed engine.
var ErrClosed = errors.New("the engine is closed")

// Config holds a Driver's settings.
type Config struct {
	Budget  int64
	Shares  exec.Shares
	TempDir string
	// SplitBytes is the size of an input partition, or 0 to choose one.
	SplitBytes int64
	// BroadcastBytes is the largest side of a join that is broadcast.
	BroadcastBytes int64
	// JobEnded, if set, is called before a job's result is returned.
	JobEnded func()
}

// A Driver runs the jobs of one engine. It is safe for concurrent use.
type Driver struct {
	Config
	Executor *exec.Executor
	Counters Counters

	started  time.Time
	lastNode atomic.Int64
	planning sync.Mutex // guards the fields of every Lazy
	cleaner  cleaner

	mu        sync.Mutex
	scheduler *sched.Scheduler
	jobs      map[sched.JobID]*job
	lastJob   sched.JobID
	tasks     map[sched.TaskID]*exec.Task
	stored    map[plan.ID]*stored
	users     int           // tasks and results that touch the executor's memory
	unused    chan struct{} // closed when there are none after Close
	closed    bool
}

type job struct {
	ctx      context.Context
	receiver receiver
	done     chan error
}

// A receiver takes the results of a job's tasks.
type receiver interface {
	// attempt begins to take a partition. Both functions are called by the task.
	attempt(t *exec.Task, part int) (send func(block []byte) error, end func(ok bool) error)
}

// New returns a Driver that runs tasks in this process.
func New(config Config) *Driver {
	d := &Driver{
		Config: config, Executor: exec.New(config.Shares, config.TempDir), started: time.Now(),
		scheduler: sched.New(), jobs: map[sched.JobID]*job{}, tasks: map[sched.TaskID]*exec.Task{},
		stored: map[plan.ID]*stored{}, unused: make(chan struct{}),
	}
	d.step(sched.WorkerUp{Slots: config.Shares.Slots})
	return d
}

// step is called with mu held.
func (d *Driver) step(event sched.Event) {
	for _, action := range d.scheduler.Step(time.Since(d.started), event) {
		switch a := action.(type) {
		case sched.Launch:
			d.launch(a)
		case sched.Kill:
			d.tasks[a.Task].Kill()
		case sched.Stored:
			d.cutLineage(a.Node)
		case sched.Drop:
			d.Executor.Drop(a.Node)
		case sched.JobDone:
			d.jobs[a.Job].done <- a.Err
			delete(d.jobs, a.Job)
			d.cleanSoon()
		}
	}
}

func (d *Driver) launch(launch sched.Launch) {
	ctx, j := context.Background(), d.jobs[launch.Job]
	if j != nil {
		ctx = j.ctx
	}
	t := d.Executor.NewTask(ctx, launch)
	d.tasks[t.ID] = t
	d.users++
	go func() {
		end := func(bool) error { return nil }
		if j != nil {
			t.Send, end = j.receiver.attempt(t, launch.Index)
		}
		t.Run(func(report exec.Report) {
			if err := end(report.Err == nil); err != nil {
				report.Err = err
			}
			d.finished(launch, report)
		})
	}()
}

func (d *Driver) finished(launch sched.Launch, report exec.Report) {
	d.Counters.add(report)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.tasks, launch.Task)
	if s := d.stored[launch.Node.ID]; s != nil && report.Err == nil {
		s.payloads[launch.Index] = report.Payload
	}
	d.step(report.Finished)
	d.leave()
}

// leave ends one use of the executor's memory. It is called with mu held.
func (d *Driver) leave() {
	if d.users--; d.users == 0 && d.closed {
		d.Executor.FreeMemory()
		close(d.unused)
	}
}

// run computes partitions of root, and returns when its tasks have ended.
func (d *Driver) run(ctx context.Context, submit sched.Submit, r receiver) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j := &job{ctx: ctx, receiver: r, done: make(chan error, 1)}
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return ErrClosed
	}
	d.lastJob++
	submit.Job, d.jobs[d.lastJob] = d.lastJob, j
	d.step(submit)
	d.mu.Unlock()
	if d.JobEnded != nil {
		defer d.JobEnded()
	}

	// A job that has failed waits for its killed tasks, but not for ever: user code may be stuck.
	check := time.NewTicker(grace)
	defer check.Stop()
	var failure error
	for cancelled := ctx.Done(); ; {
		select {
		case err := <-j.done:
			return err
		case <-cancelled:
			d.mu.Lock()
			d.step(sched.Cancel{Job: submit.Job, Err: context.Cause(ctx)})
			failure, cancelled = d.scheduler.Failure(submit.Job), nil
			d.mu.Unlock()
			check.Reset(grace)
		case <-check.C:
			if failure != nil {
				return failure
			}
			d.mu.Lock()
			failure = d.scheduler.Failure(submit.Job)
			d.mu.Unlock()
		}
	}
}

// Progress describes the oldest job, and how much of its current stage is done.
func (d *Driver) Progress() (p sched.Progress, fraction float64, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p, ok = d.scheduler.Progress(); !ok {
		return p, 0, false
	}
	done := float64(p.Done)
	for _, id := range p.Running {
		done += d.tasks[id].Fraction()
	}
	return p, done / float64(p.Tasks), true
}

// Close cancels all jobs and removes the temporary files. Memory is freed when the last
// task has ended, which Close waits for unless user code is stuck.
func (d *Driver) Close() error {
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return nil
	}
	d.closed = true
	d.users++
	for id := range d.jobs {
		d.step(sched.Cancel{Job: id, Err: ErrClosed})
	}
	d.cleaner.stop()
	d.leave()
	d.mu.Unlock()
	select {
	case <-d.unused:
	case <-time.After(grace):
	}
	return d.Executor.RemoveFiles()
}
