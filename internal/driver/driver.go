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
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/history/recorder"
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
	// Notify tells the user of something that is no error.
	Notify func(text string)
	// Watcher, if set, is given to [Driver.Watch].
	Watcher func(*history.Run)
	// ProfileDir, if set, gets a CPU profile of each process at the end.
	ProfileDir string
}

// A Driver runs the jobs of one engine. It is safe for concurrent use.
type Driver struct {
	Config
	// Executor holds results on their way, and runs the tasks if there is no cluster.
	Executor *exec.Executor
	Counters Counters
	// Secrets has, by name, the bytes that executors may ask for and that no plan may hold.
	Secrets sync.Map
	// Home returns the addresses and the token of the cluster. It is nil for none, or a private one.
	Home func() (addresses []string, token string)

	workers  Workers
	started  time.Time
	lastNode atomic.Int64
	planning sync.Mutex // guards the fields of every Lazy
	cleaner  cleaner
	watching watching
	profile  *os.File

	Mu        sync.Mutex
	Scheduler *sched.Scheduler
	ticker    *time.Timer
	jobs      map[sched.JobID]*job
	lastJob   sched.JobID
	tasks     map[sched.TaskID]*task
	stored    map[plan.ID]*stored
	users     int           // tasks and results that touch the executor's memory
	unused    chan struct{} // closed when there are none after Close
	closed    bool
}

type job struct {
	ctx       context.Context
	receiver  receiver
	unmetered bool
	done      chan error
}

// A receiver takes the results of a job's tasks.
type receiver interface {
	// attempt begins to take a partition. Both functions are called by the task.
	attempt(ctx context.Context, part int) (send func(block []byte) error, end func(ok bool) error)
}

// A task is an attempt that has not ended.
type task struct {
	Attempt
	launch sched.Launch
	cancel context.CancelFunc
	sizes  []int64
}

// New returns a Driver. Its tasks run in this process, unless connect is set.
func New(config Config, connect func(*Driver) error) (*Driver, error) {
	d := &Driver{
		Config: config, Executor: exec.New(config.Shares, config.TempDir), started: time.Now(),
		Scheduler: sched.New(), jobs: map[sched.JobID]*job{}, tasks: map[sched.TaskID]*task{},
		stored: map[plan.ID]*stored{}, unused: make(chan struct{}),
	}
	if config.Watcher != nil {
		d.Watch(config.Watcher)
	}
	if connect == nil {
		d.workers = local{d.Executor, config.Shares.Slots}
		d.Step(sched.WorkerUp{Slots: config.Shares.Slots})
	} else if err := connect(d); err != nil {
		return nil, err
	}
	d.startWatching()
	d.startProfile()
	return d, nil
}

// SetWorkers is called by New's connect, before the first Step.
func (d *Driver) SetWorkers(w Workers) { d.workers = w }

// Slots is the number of tasks that can run at once.
func (d *Driver) Slots() int {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	return max(d.workers.Slots(), 1)
}

// Step gives the scheduler an event and carries out its actions. Mu must be held.
func (d *Driver) Step(event sched.Event) {
	switch e := event.(type) {
	case sched.WorkerLost:
		d.abandon(e.Worker)
	case sched.ExecutorLost:
		d.abandon(e.Worker)
	}
	now := time.Since(d.started)
	watched := d.watching.recorder
	if watched != nil {
		watched.At(now).Before(event)
	}
	for _, action := range d.Scheduler.Step(now, event) {
		if watched != nil {
			watched.After(action)
		}
		switch a := action.(type) {
		case sched.Launch:
			d.launch(a)
		case sched.Kill:
			if t := d.tasks[a.Task]; t != nil {
				t.Kill()
				t.cancel()
			}
		case sched.Accepted:
			d.accept(d.tasks[a.Task])
		case sched.Stored:
			d.cutLineage(a.Node)
		case sched.Drop:
			d.workers.Drop(a.Node)
		case sched.Notice:
			d.Notify(a.Text)
			d.Tell(history.Notice, a.Text, recorder.NoWorker)
		case sched.JobDone:
			d.jobs[a.Job].done <- a.Err
			delete(d.jobs, a.Job)
			d.cleanSoon()
		}
	}
	if at, ok := d.Scheduler.NextTick(); ok && !d.closed {
		if d.ticker == nil {
			d.ticker = time.AfterFunc(at-now, d.tick)
		}
		d.ticker.Reset(at - now)
	}
}

func (d *Driver) tick() {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	d.Step(sched.Tick{})
}

// abandon ends the attempts of a worker that will report on none of them.
func (d *Driver) abandon(worker sched.WorkerID) {
	for _, t := range d.tasks {
		if t.launch.Worker == worker {
			t.cancel()
		}
	}
}

func (d *Driver) accept(t *task) {
	if t.launch.Node.Kind == plan.Shuffle {
		NotesOf(t.launch.Node).Measure(t.launch.Index, t.sizes)
	}
	d.workers.Accepted(t.Attempt)
}

// FailJobs ends all jobs with an error. Mu must be held.
func (d *Driver) FailJobs(err error) {
	for id := range d.jobs {
		d.Step(sched.Cancel{Job: id, Err: err})
	}
}

func (d *Driver) launch(launch sched.Launch) {
	ctx, j := context.Background(), d.jobs[launch.Job]
	if j != nil {
		ctx = context.WithoutCancel(j.ctx) // the scheduler says when a task is to stop
	}
	ctx, cancel := context.WithCancel(ctx)
	t := &task{launch: launch, cancel: cancel, Attempt: d.workers.Start(ctx, Launch{launch, d.span(launch), j != nil && j.unmetered})}
	d.tasks[launch.Task] = t
	d.users++
	go func() {
		var send func([]byte) error
		end := func(bool) error { return nil }
		if j != nil {
			send, end = j.receiver.attempt(ctx, launch.Index)
		}
		t.Run(send, func(report exec.Report) {
			if err := end(report.Err == nil); err != nil {
				report.Err = err
			}
			d.finished(t, report)
		})
	}()
}

func (d *Driver) finished(t *task, report exec.Report) {
	t.cancel()
	d.Counters.Add(report)
	failure := d.failure(report.Err)
	d.Mu.Lock()
	defer d.Mu.Unlock()
	t.sizes = report.Written.Sizes
	d.cleaner.written += report.Stored
	d.Step(report.Finished)
	if r := d.watching.recorder; r != nil {
		r.Finished(t.launch.Node, &report, failure)
	}
	delete(d.tasks, t.launch.Task)
	d.leave()
}

// leave ends one use of the executor's memory. It is called with Mu held.
func (d *Driver) leave() {
	if d.users--; d.users == 0 && d.closed {
		d.Executor.FreeMemory()
		close(d.unused)
	}
}

// run computes partitions of root, and returns when its tasks have ended.
func (d *Driver) run(ctx context.Context, submit sched.Submit, r receiver) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j := &job{ctx: ctx, receiver: r, unmetered: submit.Unmetered, done: make(chan error, 1)}
	d.Mu.Lock()
	if d.closed {
		d.Mu.Unlock()
		return ErrClosed
	}
	d.lastJob++
	submit.Job, d.jobs[d.lastJob] = d.lastJob, j
	d.Step(submit)
	d.Mu.Unlock()
	defer func() { d.recordEnd(submit.Job, err) }()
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
			d.Mu.Lock()
			d.Step(sched.Cancel{Job: submit.Job, Err: context.Cause(ctx)})
			failure, cancelled = d.Scheduler.Failure(submit.Job), nil
			d.Mu.Unlock()
			check.Reset(grace)
		case <-check.C:
			if failure != nil {
				return failure
			}
			d.Mu.Lock()
			failure = d.Scheduler.Failure(submit.Job)
			d.Mu.Unlock()
		}
	}
}

// Progress describes the oldest job, and how much of its current stage is done.
func (d *Driver) Progress() (p sched.Progress, fraction float64, ok bool) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	if p, ok = d.Scheduler.Progress(); !ok {
		return p, 0, false
	}
	done := float64(p.Done)
	for _, id := range p.Running {
		done += d.tasks[id].Fraction()
	}
	return p, done / float64(p.Tasks), true
}

// Close cancels all jobs and removes the temporary files. Memory is freed when the last
// task has ended, which Close waits for unless user code is stuck. done is false if the
// program is known to have failed.
func (d *Driver) Close(done bool) error {
	d.Mu.Lock()
	if d.closed {
		d.Mu.Unlock()
		return nil
	}
	d.closed = true
	d.users++
	d.FailJobs(ErrClosed)
	d.cleaner.stop()
	if d.ticker != nil {
		d.ticker.Stop()
	}
	d.leave()
	d.Mu.Unlock()
	d.stopWatching(done)
	err := errors.Join(d.stopProfile(), d.workers.Close(done))
	select {
	case <-d.unused:
	case <-time.After(grace):
	}
	d.Executor.CloseResidents()
	return errors.Join(err, d.Executor.RemoveFiles())
}
