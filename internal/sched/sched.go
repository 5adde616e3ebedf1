// Package sched decides which task runs where and when. It is a state machine: an event
// and the time go in, and actions come out. It has no goroutine, lock, clock or I/O, and
// the same events give the same actions.
//
// What always holds:
//   - A task is launched only when all shuffles that its stage is known to read are whole.
//   - One attempt at a task is accepted. Only map tasks whose output was lost run again,
//     and only once a task that is still to be launched reads their shuffle.
//   - A shuffle is computed once for all jobs that need it.
//   - A shuffle is dropped when no unfinished stage reads it and the program cannot reach it.
//   - Each job gets exactly one JobDone.
//   - With one worker nothing waits for time to pass, and a stage's tasks start in order.
//   - An event costs constant work, apart from what it starts or ends: a stage costs in
//     proportion to its tasks, and a worker's loss in proportion to what the worker held.
//
// An event only changes state and touches the stages concerned. Tasks are launched
// afterwards, by dispatch, which therefore never sees half of an event.
package sched

import (
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A Scheduler is used by one goroutine at a time.
type Scheduler struct {
	now     time.Duration
	actions []Action
	stats   Stats

	workers map[WorkerID]*worker
	hosts   map[string]*place
	usable  line[worker] // take new tasks; in turn, unmetered ones
	open    int          // usable workers with a slot that no killed task holds
	free    line[worker] // have a free slot, and take turns
	spare   line[worker] // have a free slot but are slow
	woken   line[worker] // may have both a free slot and a task that prefers them
	aside   line[worker] // the first to return first

	jobs     map[JobID]*job
	byAge    line[job]
	tasks    map[TaskID]*task
	lastTask TaskID

	shuffles map[plan.ID]*stage
	held     map[plan.ID]bool
	caches   map[plan.ID]*cache
	// forgotten caches may yet be reported by tasks that are running.
	forgotten map[plan.ID]bool
	// versions has the fingerprints of dropped shuffles that caches were filled from.
	versions map[plan.ID]uint64

	active    line[stage]
	touched   line[stage] // await review, which alone puts stages in the lines below
	unmetered line[stage] // have a task that needs no slot
	retrying  line[stage] // have a task that shuns some workers
	ready     line[stage] // have a task for any worker, and take turns
	patient   line[stage] // have only tasks that prefer busy workers, and have seen no idle slot
	lagging   line[stage] // have a task that is due a backup
	alarms    alarms

	backups bool
	debt    int // see backupCost
}

// New returns a Scheduler with no workers, and with backup tasks on.
func New() *Scheduler {
	return &Scheduler{
		workers: map[WorkerID]*worker{}, hosts: map[string]*place{},
		jobs: map[JobID]*job{}, tasks: map[TaskID]*task{},
		shuffles: map[plan.ID]*stage{}, held: map[plan.ID]bool{}, caches: map[plan.ID]*cache{},
		forgotten: map[plan.ID]bool{}, versions: map[plan.ID]uint64{},
		backups: true,
	}
}

// Step takes an event at a time since any fixed start. The result is valid until the next
// Step. Events about workers, jobs and tasks that are gone are ignored.
func (s *Scheduler) Step(now time.Duration, event Event) []Action {
	clear(s.actions)
	s.now, s.actions = max(now, s.now), s.actions[:0]
	s.handle(event)
	s.dispatch()
	if len(s.tasks) == 0 {
		clear(s.forgotten)
	}
	return s.actions
}

func (s *Scheduler) handle(event Event) {
	switch e := event.(type) {
	case WorkerUp:
		s.workerUp(e)
	case WorkerDraining:
		if w := s.workers[e.Worker]; w != nil {
			s.drain(w)
		}
	case Moved:
		s.moved(e)
	case WorkerLost:
		if w := s.workers[e.Worker]; w != nil {
			s.workerLost(w)
		}
	case ExecutorLost:
		if w := s.workers[e.Worker]; w != nil {
			s.executorLost(w, e.Err)
		}
	case Submit:
		s.submit(e)
	case Cancel:
		if j := s.jobs[e.Job]; j != nil && j.root.active() {
			s.endJobs([]*job{j}, e.Err)
		}
	case Finished:
		if t := s.tasks[e.Task]; t != nil {
			s.finished(t, e)
		}
	case Adopt:
		s.adopt(e.Node)
	case Hold:
		s.held[e.Node] = true
	case Forget:
		s.forget(e.Node)
	case Retire:
		delete(s.versions, e.Node)
	}
}

func (s *Scheduler) do(a Action) { s.actions = append(s.actions, a) }

func (s *Scheduler) forget(id plan.ID) {
	delete(s.held, id)
	if st := s.shuffles[id]; st != nil {
		s.dropIfUnwanted(st)
		return
	}
	s.uncache(id)
	s.forgotten[id] = true
}
