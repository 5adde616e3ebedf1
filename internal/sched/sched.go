// Package sched decides which task runs where and when. It is a state machine: an event
// and the time go in, and actions come out. It has no goroutine, lock, clock or I/O, and
// the same events give the same actions.
//
// What always holds:
//   - A task is launched only when all shuffles that its stage is known to read are whole.
//   - A shuffle is computed once for all jobs that need it, and only lost parts again.
//   - A shuffle is dropped when no unfinished stage reads it and the program cannot reach it.
//   - Each job gets exactly one JobDone.
//   - The end of a task costs constant work, unless it ends a stage or a job.
package sched

import (
	"maps"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// maxAttempts bounds the tries of a task whose failures may pass.
const maxAttempts = 4

// A Scheduler is used by one goroutine at a time.
type Scheduler struct {
	now     time.Duration
	actions []Action

	workers  map[WorkerID]*worker
	free     []*worker // an entry for each free slot, the longest free first
	anywhere *worker   // takes unmetered tasks

	jobs     map[JobID]*job
	shuffles map[plan.ID]*stage
	held     map[plan.ID]bool
	caches   map[plan.ID]map[int]bool // the partitions that were stored
	ready    []*stage                 // take turns at free slots
	urgent   []*stage                 // are ready and need no slot
	tasks    map[TaskID]*task
	lastTask TaskID
}

type worker struct {
	id      WorkerID
	lost    bool
	running map[TaskID]*task
}

type job struct {
	id        JobID
	root      *stage
	submitted time.Duration
	stages    int // found so far, the root among them
	finished  int
	err       error
	draining  int // killed tasks to wait for
}

type task struct {
	id     TaskID
	stage  *stage
	unit   int
	worker *worker
	killed bool
	waited []*job // jobs whose JobDone waits for this killed task
}

// New returns a Scheduler with no workers.
func New() *Scheduler {
	return &Scheduler{
		workers: map[WorkerID]*worker{}, jobs: map[JobID]*job{}, shuffles: map[plan.ID]*stage{},
		held: map[plan.ID]bool{}, caches: map[plan.ID]map[int]bool{}, tasks: map[TaskID]*task{},
	}
}

// Step takes an event at a time since any fixed start. The result is valid until the next Step.
func (s *Scheduler) Step(now time.Duration, event Event) []Action {
	clear(s.actions)
	s.now, s.actions = now, s.actions[:0]
	switch e := event.(type) {
	case WorkerUp:
		s.workerUp(e)
	case WorkerLost:
		s.workerLost(s.workers[e.Worker])
	case Submit:
		s.submit(e)
	case Cancel:
		if j := s.jobs[e.Job]; j != nil && j.err == nil {
			s.endJobs([]*job{j}, e.Err)
		}
	case Finished:
		if t := s.tasks[e.Task]; t != nil {
			s.finished(t, e)
		}
	case Hold:
		s.held[e.Node] = true
	case Forget:
		s.forget(e.Node)
	}
	s.dispatch()
	return s.actions
}

func (s *Scheduler) do(a Action) { s.actions = append(s.actions, a) }

func (s *Scheduler) workerUp(e WorkerUp) {
	w := &worker{id: e.Worker, running: map[TaskID]*task{}}
	s.workers[w.id], s.anywhere = w, w
	for range e.Slots {
		s.free = append(s.free, w)
	}
}

func (s *Scheduler) workerLost(w *worker) {
	if w == nil {
		return
	}
	w.lost = true
	delete(s.workers, w.id)
	if s.anywhere = nil; len(s.workers) > 0 {
		s.anywhere = s.workers[slices.Min(slices.Collect(maps.Keys(s.workers)))]
	}
	for _, t := range inOrder(w.running) {
		if s.retire(t); !t.killed {
			s.requeue(t.stage, t.unit)
		}
	}
	for _, st := range inOrder(s.shuffles) {
		for _, unit := range st.madeBy[w] {
			if st.units[unit].owner == w {
				s.lose(st, unit)
			}
		}
		delete(st.madeBy, w)
	}
}

func (s *Scheduler) submit(e Submit) {
	j := &job{id: e.Job, submitted: s.now}
	j.root = newStage(e.Root, len(e.Parts))
	j.root.job, j.root.parts, j.root.unmetered = j, e.Parts, e.Unmetered
	s.jobs[j.id] = j
	if len(e.Parts) == 0 {
		s.jobDone(j)
		return
	}
	s.activate(j.root, j)
}

func (s *Scheduler) jobDone(j *job) {
	delete(s.jobs, j.id)
	s.do(JobDone{j.id, j.err})
}

// endJobs fails jobs, and kills the tasks that only they needed.
func (s *Scheduler) endJobs(jobs []*job, err error) {
	first := len(s.actions)
	for _, j := range jobs {
		j.err = err
		s.deactivate(j.root)
	}
	killed := 0
	for _, a := range s.actions[first:] {
		if kill, ok := a.(Kill); ok {
			s.tasks[kill.Task].waited = jobs
			killed++
		}
	}
	for _, j := range jobs {
		if j.draining = killed; killed == 0 {
			s.jobDone(j)
		}
	}
}

func (s *Scheduler) forget(id plan.ID) {
	delete(s.held, id)
	delete(s.caches, id)
	if st := s.shuffles[id]; st != nil {
		s.dropIfUnwanted(st)
	}
}

// dispatch launches tasks while there are both tasks and slots. Ready stages take turns,
// so that a short job does not wait for the whole of a long one.
func (s *Scheduler) dispatch() {
	for len(s.urgent) > 0 && s.anywhere != nil {
		st := shift(&s.urgent)
		for st.queued = false; st.runnable(); {
			s.launch(st, s.anywhere)
		}
	}
	for len(s.ready) > 0 && len(s.free) > 0 {
		if s.free[0].lost {
			shift(&s.free)
			continue
		}
		st := shift(&s.ready)
		if st.queued = false; st.runnable() {
			s.launch(st, shift(&s.free))
			s.offer(st)
		}
	}
}

func (s *Scheduler) offer(st *stage) {
	if st.queued || !st.runnable() {
		return
	}
	st.queued = true
	if st.unmetered {
		s.urgent = append(s.urgent, st)
	} else {
		s.ready = append(s.ready, st)
	}
}

func (s *Scheduler) launch(st *stage, w *worker) {
	s.lastTask++
	t := &task{id: s.lastTask, stage: st, unit: shift(&st.todo), worker: w}
	s.tasks[t.id], st.running[t.id], w.running[t.id] = t, t, t
	launch := Launch{Task: t.id, Worker: w.id, Node: st.node, Index: t.unit}
	if st.job != nil {
		launch.Job, launch.Index = st.job.id, st.parts[t.unit]
	}
	s.do(launch)
}

// retire forgets a task that no longer runs, and frees its slot.
func (s *Scheduler) retire(t *task) {
	delete(s.tasks, t.id)
	delete(t.stage.running, t.id)
	delete(t.worker.running, t.id)
	if !t.stage.unmetered {
		s.free = append(s.free, t.worker)
	}
	for _, j := range t.waited {
		if j.draining--; j.draining == 0 {
			s.jobDone(j)
		}
	}
}

func (s *Scheduler) finished(t *task, e Finished) {
	s.retire(t)
	for _, part := range e.Cached {
		s.cached(part)
	}
	st := t.stage
	switch unit := &st.units[t.unit]; {
	case t.killed:
		if st.job == nil && s.shuffles[st.node.ID] == nil {
			s.do(Drop{st.node.ID}) // it may have stored its output after the shuffle was dropped
		}
	case e.Err == nil:
		s.succeeded(t, e.Digest)
	case e.Missing != nil && e.Missing.Node.Kind == plan.Shuffle && !s.missing(t, *e.Missing),
		e.Missing != nil && unit.firstLoss(*e.Missing):
		s.requeue(st, t.unit)
	case (e.Retry || e.Missing != nil) && unit.failures+1 < maxAttempts:
		unit.failures++
		s.requeue(st, t.unit)
	default:
		s.requeue(st, t.unit)
		s.endJobs(st.jobs(), e.Err)
	}
}

func (s *Scheduler) cached(part Output) {
	id := part.Node.ID
	if s.caches[id] == nil {
		s.caches[id] = map[int]bool{}
	}
	if s.caches[id][part.Index] {
		return
	}
	if s.caches[id][part.Index] = true; s.Stored(part.Node) {
		s.do(Stored{id})
	}
}

// Stored reports whether all of a shuffle or a cache was stored. A cached partition may
// have been evicted since; the task that finds so reports the shuffles that it then needs.
func (s *Scheduler) Stored(n *plan.Node) bool {
	if n.Kind == plan.Cache {
		return len(s.caches[n.ID]) == n.Parts
	}
	st := s.shuffles[n.ID]
	return st != nil && st.remaining == 0
}

func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}

// inOrder lists a map's values by key, so that actions never depend on map order.
func inOrder[K ~int | ~int64, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, k := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[k])
	}
	return values
}
