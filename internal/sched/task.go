package sched

import (
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A task is one attempt at a unit.
type task struct {
	id      TaskID
	stage   *stage
	unit    int
	worker  *worker
	started time.Duration
	twin    *task // the other running attempt at its unit
	backup  bool
	killed  bool
	void    bool   // it may have read two versions of a shuffle
	waited  []*job // jobs whose JobDone waits for this killed task

	inStage, inWorker, inWatch link[task]
}

// launch starts a unit that was taken from its queue, or a backup of one that is running.
func (s *Scheduler) launch(st *stage, unit int, w *worker) {
	s.lastTask++
	t := &task{id: s.lastTask, stage: st, unit: unit, worker: w, started: s.now}
	s.tasks[t.id] = t
	st.running.push(&t.inStage, t)
	w.running.push(&t.inWorker, t)
	s.stats.Launched++
	if u := &st.units[unit]; u.attempt != nil {
		t.backup, t.twin, u.attempt.twin = true, u.attempt, t
		t.twin.inWatch.leave()
		s.stats.Backups++
	} else {
		u.attempt = t
		u.serial++
		st.pending--
		s.debt = max(s.debt-1, 0)
		t.watch()
	}
	if !st.unmetered {
		w.busy++
		w.inFree.leave() // to the back of its lines, so that tasks spread
		w.inWoken.leave()
		s.refresh(w)
	}
	st.inReady.leave()
	s.touch(st)

	launch := Launch{Task: t.id, Worker: w.id, Node: st.node, Index: st.index(unit), Backup: t.backup}
	if st.job != nil {
		launch.Job = st.job.id
	}
	s.do(launch)
}

// detach takes a task from its unit, which is left to the twin if there is one.
func (s *Scheduler) detach(t *task) {
	t.inStage.leave()
	t.inWatch.leave()
	if t.stage.units[t.unit].attempt = t.twin; t.twin != nil {
		t.twin.twin = nil
	}
	s.touch(t.stage)
}

// kill stops a task. It keeps its slot until it has finished.
func (s *Scheduler) kill(t *task) {
	s.detach(t)
	t.killed, t.twin = true, nil
	if !t.stage.unmetered {
		t.worker.dying++
		s.refresh(t.worker)
	}
	s.do(Kill{t.id})
}

// retire forgets a task that no longer runs, and frees its slot.
func (s *Scheduler) retire(t *task) {
	delete(s.tasks, t.id)
	t.inWorker.leave()
	if !t.killed {
		s.detach(t)
	}
	if w := t.worker; !t.stage.unmetered {
		if w.busy--; t.killed {
			w.dying--
		}
		s.refresh(w)
	}
}

// sweep follows the end of a killed task.
func (s *Scheduler) sweep(t *task) {
	if st := t.stage; st.job == nil && s.shuffles[st.node.ID] == nil && !t.worker.lost {
		s.do(Drop{st.node.ID}) // it may have stored its output after the shuffle was dropped
	}
	for _, j := range t.waited {
		if j.draining--; j.draining == 0 {
			s.jobDone(j)
		}
	}
}

func (s *Scheduler) finished(t *task, e Finished) {
	s.retire(t)
	switch {
	case t.killed:
		s.store(t, e.Cached)
		s.sweep(t)
	case e.Err == nil:
		s.succeeded(t, e)
	default:
		s.store(t, e.Cached)
		s.failed(t, e)
	}
}

// store notes the partitions that a task cached, and reports whether one had been lost.
func (s *Scheduler) store(t *task, parts []Output) (repaired bool) {
	var void []*plan.Node
	for _, part := range parts {
		if t.void {
			void = append(void, part.Node)
		} else if s.cached(t.worker, part) {
			repaired = true
		}
	}
	if t.void {
		s.dropCaches(void)
	}
	return repaired
}

func (s *Scheduler) succeeded(t *task, e Finished) {
	st, u := t.stage, &t.stage.units[t.unit]
	if s.changed(st, u, e.Digest) {
		s.store(t, e.Cached)
		s.retry(t)
		s.invalidate(st)
		return
	}
	s.do(Accepted{t.id})
	if s.store(t, e.Cached) || u.made || st.repeat {
		s.stats.Recomputed++
	}
	s.clock(t)
	if t.twin != nil {
		s.kill(t.twin)
	}
	s.vindicate(t)
	*u = unit{done: true, made: true, doneAt: s.lastTask, digest: u.digest, serial: u.serial}
	if st.job == nil && !e.Durable {
		t.worker.own(st, t.unit)
	}
	if st.remaining--; st.remaining == 0 {
		s.complete(st)
	}
}

func (s *Scheduler) failed(t *task, e Finished) {
	s.stats.Failed++
	u := &t.stage.units[t.unit]
	again := e.Missing != nil && s.excused(t, e) ||
		u.fail(&fault{worker: t.worker, charged: e.Missing != nil}) && (e.Retry || e.Missing != nil)
	if s.retry(t) && !again {
		s.endJobs(t.stage.jobs(), e.Err)
	}
}

// excused handles a task that lacked an input, and reports whether that costs it no try.
// A task finds its losses one at a time, so only an input that it loses twice costs one.
func (s *Scheduler) excused(t *task, e Finished) bool {
	n, index := e.Missing.Node, e.Missing.Index
	switch {
	case n.Kind == plan.Cache:
		t.worker.evict(s.partition(n.ID, index))
	case n.Kind != plan.Shuffle || n.ID == t.stage.node.ID || index < 0 || index >= n.Maps:
		return false
	case !s.missing(t, *e.Missing, e.Unreachable):
		return true
	}
	u, input := &t.stage.units[t.unit], lostInput{node: n.ID, index: index}
	if e.Unreachable && n.Kind == plan.Shuffle {
		input.holder, input.reader = s.shuffles[n.ID].units[index].owner, t.worker
		u.shun(&fault{worker: t.worker, charged: true})
	}
	return u.firstLoss(input)
}

// retry makes the unit of a failed task pending, unless its twin runs on. The twin then
// decides the unit's fate, so that a backup never fails a job that would have succeeded.
func (s *Scheduler) retry(t *task) (pending bool) {
	if t.twin != nil {
		t.twin.watch()
		return false
	}
	s.requeue(t.stage, t.unit)
	return true
}
