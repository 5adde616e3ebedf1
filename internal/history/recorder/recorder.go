// Package recorder turns what a driver sees into the revisions of its history, with advice.
//
// It has no lock, clock or I/O. A task costs it a map entry and a few appended bytes, and it
// holds nothing that keeps a plan or its data alive.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

const (
	maxText    = 8 << 10 // of an event
	maxCaches  = 50      // that were freed
	maxWorkers = 1000    // that were lost
)

// A Recorder is used by one goroutine at a time.
type Recorder struct {
	scheduler *sched.Scheduler
	sizes     func(shuffle *plan.Node) []int64
	now       history.Micros

	next    history.Run
	jobs    map[sched.JobID]*job
	roots   map[plan.ID]*job // that are running, or were since the last revision
	tasks   map[sched.TaskID]task
	caches  map[plan.ID]*cache
	advisor advisor
}

type task struct {
	history.Task
	job *job
}

type cache struct {
	history.Cache
	parts, bytes int64 // ever written
}

// New returns a Recorder that may ask the scheduler, and for the sizes of a shuffle's partitions.
func New(p history.Program, scheduler *sched.Scheduler, sizes func(*plan.Node) []int64) *Recorder {
	p.State, p.Rev = history.Running, 1
	return &Recorder{
		scheduler: scheduler, sizes: sizes, next: history.Run{Program: p},
		jobs: map[sched.JobID]*job{}, roots: map[plan.ID]*job{}, tasks: map[sched.TaskID]task{}, caches: map[plan.ID]*cache{},
		advisor: advisor{given: map[string]bool{}, computed: map[plan.ID]use{}},
	}
}

// At sets the time since the program's start.
func (r *Recorder) At(now time.Duration) *Recorder {
	r.now = now.Microseconds()
	return r
}

// Before takes an event that the scheduler is about to get.
func (r *Recorder) Before(event sched.Event) {
	switch e := event.(type) {
	case sched.Submit:
		r.submit(e)
	case sched.WorkerUp:
		if len(r.next.Workers) >= maxWorkers {
			r.next.Workers = slices.DeleteFunc(r.next.Workers, func(w history.Worker) bool { return w.Lost != 0 })
		}
		r.next.Workers = append(r.next.Workers, history.Worker{ID: int(e.Worker), Address: e.Address, Slots: e.Slots})
	case sched.WorkerLost:
		r.worker(e.Worker).Lost = r.now
		r.vanish(e.Worker)
	case sched.ExecutorLost:
		r.Tell(Failure(e.Err), e.Worker)
		r.vanish(e.Worker)
	case sched.Forget:
		if c := r.caches[e.Node]; c != nil {
			c.Freed = true
		}
	}
}

// After takes an action of the scheduler.
func (r *Recorder) After(action sched.Action) {
	switch a := action.(type) {
	case sched.Launch:
		r.launch(a)
	case sched.Accepted:
		r.decide(a.Task, history.Accepted)
	case sched.Kill:
		r.decide(a.Task, history.Killed)
	}
}

func (r *Recorder) worker(id sched.WorkerID) *history.Worker {
	if i := slices.IndexFunc(r.next.Workers, func(w history.Worker) bool { return w.ID == int(id) }); i >= 0 {
		return &r.next.Workers[i]
	}
	return &history.Worker{}
}

// Failure describes an error. It calls the user's code, so it is for use outside a lock.
func Failure(err error) history.Event {
	e := history.Event{Kind: history.Error, Text: clip(fmt.Sprint(err))}
	if cause, ok := errors.AsType[*exec.Error](err); ok {
		e.Stack = clip(cause.Stack)
	}
	return e
}

func clip(text string) string {
	if len(text) > maxText {
		return text[:maxText/2] + "\n[...]\n" + text[len(text)-maxText/2:]
	}
	return text
}

// NoWorker is where an event of the driver's own happens.
const NoWorker sched.WorkerID = -1

// Tell adds an event.
func (r *Recorder) Tell(e history.Event, where sched.WorkerID) {
	e.Rev, e.At, e.Node, e.Text = r.next.Rev, r.now, r.worker(where).Address, clip(e.Text)
	r.next.Tell(e)
}

func (r *Recorder) launch(l sched.Launch) {
	id, again := r.scheduler.Purpose(l.Task)
	j := r.jobs[id]
	if j == nil { // the job that began the stage has ended, and another goes on with it
		for _, other := range r.roots {
			if _, reads := other.index[l.Node.ID]; other.open > 0 && (j == nil || reads) {
				j = other
			}
		}
	}
	if j == nil {
		return
	}
	t := task{job: j, Task: history.Task{Stage: r.stage(j, l.Node, false), Index: l.Index, Worker: int(l.Worker), Start: r.now}}
	switch {
	case l.Backup:
		t.Cause = history.Backup
	case again:
		t.Cause = history.Recomputation
	case j.marks[t.Stage].troubled[l.Index]:
		t.Cause = history.Retry
	}
	r.tasks[l.Task] = t
}

func (r *Recorder) decide(id sched.TaskID, outcome int) {
	if t, ok := r.tasks[id]; ok {
		t.Outcome = outcome
		r.tasks[id] = t
	}
}

func (r *Recorder) vanish(worker sched.WorkerID) {
	for id, t := range r.tasks {
		if t.Worker == int(worker) {
			t.Outcome = cmp.Or(t.Outcome, history.Vanished)
			r.end(id, t)
		}
	}
}

// Finished takes the report of a task of node n, after the scheduler has. failure describes its error.
func (r *Recorder) Finished(n *plan.Node, report *exec.Report, failure history.Event) {
	t, ok := r.tasks[report.Task]
	if !ok {
		return
	}
	t.Shuffled, t.Spilled = report.Written.Bytes(), report.Spilled
	for _, part := range report.Cached {
		c := r.caches[part.Node.ID]
		if c == nil {
			c = &cache{Cache: history.Cache{Step: step(part.Node), Parts: part.Node.Parts}}
			r.caches[part.Node.ID] = c
		}
		c.parts, c.bytes = c.parts+1, c.bytes+max(report.Stored-t.Shuffled, 0)/int64(len(report.Cached))
	}
	if t.Outcome = cmp.Or(t.Outcome, history.Errored); t.Outcome == history.Errored && report.Err != nil {
		failure.Job, failure.Title = t.job.ID, fmt.Sprintf("Task %d of stage %d failed", t.Index, t.Stage+1)
		r.Tell(failure, sched.WorkerID(t.Worker))
	}
	if r.end(report.Task, t) {
		r.complete(t.job, t.Stage, n)
	}
}

// end reports whether t was the last that its stage lacked.
func (r *Recorder) end(id sched.TaskID, t task) (completes bool) {
	delete(r.tasks, id)
	t.Took = r.now - t.Start
	j := t.job
	stage, marks := &j.Stages[t.Stage], &j.marks[t.Stage]
	stage.Add(t.Task)
	j.Add(t.Task)
	r.next.Add(t.Task)
	j.packed = t.Pack(j.packed)
	r.touch(j)
	switch {
	case t.Outcome == history.Accepted:
		if stage.Longest = max(stage.Longest, t.Took); !stage.Reused && marks.finish(t.Index) {
			stage.Done++
			return stage.Done == stage.Tasks
		}
	case t.Outcome != history.Killed:
		marks.trouble(t.Index)
	}
	return false
}

// Ended takes the result of a job. failure describes its error.
func (r *Recorder) Ended(id sched.JobID, err error, failure history.Event) {
	j := r.jobs[id]
	delete(r.jobs, id)
	r.touch(j)
	switch {
	case errors.Is(err, context.Canceled):
		j.outcome = cmp.Or(j.outcome, history.Cancelled)
	case err != nil:
		j.outcome, j.Error = history.Failed, &failure
	}
	if j.open--; j.open == 0 {
		j.State, j.End = cmp.Or(j.outcome, history.Done), r.now
	}
}

// Changed reports whether a revision would tell more than the time.
func (r *Recorder) Changed() bool { return len(r.roots)+len(r.next.Events) > 0 }

// Cut returns the next revision. fraction tells how far a running task has come.
func (r *Recorder) Cut(state string, counters map[string]int64, fraction func(sched.TaskID) float64) *history.Run {
	run := r.next
	r.next.Rev, r.next.Events = run.Rev+1, nil
	run.State, run.Now, run.Counters, run.Workers = state, r.now, counters, slices.Clone(run.Workers)

	running, begun := map[*job][]byte{}, map[*job]float64{}
	for id, t := range r.tasks {
		if t.Outcome == history.Underway && t.Cause != history.Backup {
			begun[t.job] += fraction(id)
		}
		t.Took, t.Outcome = r.now-t.Start, history.Underway
		running[t.job] = t.Pack(running[t.job])
	}
	for j, packed := range running {
		run.Running = append(run.Running, history.Batch{Job: j.ID, Packed: packed})
	}
	for _, j := range slices.SortedFunc(maps.Values(r.roots), func(a, b *job) int { return cmp.Compare(a.ID, b.ID) }) {
		if j.open > 0 && run.Current == "" {
			run.Current, run.Progress = call(j.Step), j.progress(begun[j])
		}
		if j.Rev == run.Rev {
			copied := j.Job
			copied.Stages = slices.Clone(j.Stages)
			run.Jobs = append(run.Jobs, &copied)
		} else if j.open == 0 {
			delete(r.roots, j.root)
		}
		if len(j.packed) > 0 {
			run.Batches, j.packed = append(run.Batches, history.Batch{Job: j.ID, Rev: run.Rev, Packed: j.packed}), nil
		}
	}
	run.Caches = r.listCaches()
	return &run
}

// listCaches has the newest first.
func (r *Recorder) listCaches() (list []history.Cache) {
	freed := 0
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(r.caches))) {
		c := r.caches[id]
		if !c.Freed {
			c.Stored = r.scheduler.Cached(id)
		} else if freed++; freed > maxCaches {
			delete(r.caches, id)
			continue
		} else {
			c.Stored = min(int(c.parts), c.Parts)
		}
		c.Bytes = c.bytes * int64(c.Stored) / c.parts
		list = append(list, c.Cache)
	}
	return list
}
