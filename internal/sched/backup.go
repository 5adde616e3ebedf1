package sched

import (
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A task is due a backup once it has run for a multiple of its stage's typical time.
const (
	// lateFactor applies once more than half of the stage is done. It must be under 7/3
	// for a task that is ten times slower to be replaced in a third of its time.
	lateFactor = 1.7
	// waryFactor applies when just half is done, or while backups have not been paying off.
	waryFactor = 3
	// slowFactor applies on a worker that is known to be slow.
	slowFactor = 1.1
	// paceFactor is how much longer than another a task may take without being slow.
	paceFactor = 1.5

	// minLate is the least running time before a backup, unless the worker is known to be slow.
	minLate = 50 * time.Millisecond
	// Times under briefTask are mostly noise. Such a task gets a backup only when it is stuck.
	briefTask = 10 * time.Millisecond
	stuckTask = time.Second

	// Each backup adds backupCost to a debt, unless it outruns a worker known to be slow, and
	// each ordinary launch pays off 1. Over waryDebt the scheduler is wary, which holds the
	// backups that noise causes near 1 in backupCost tasks.
	backupCost = 30
	waryDebt   = 2 * backupCost
	maxDebt    = 10 * backupCost

	// fullCredit makes a slow worker ordinary again. One task at the pace of the others
	// earns it, or this many brief ones.
	fullCredit = 8

	// recentTimes is the number of task times that a stage remembers.
	recentTimes = 32
)

// pace is what a stage knows about the speed of its tasks.
type pace struct {
	times  []time.Duration // a ring
	timed  int
	median time.Duration
	sorted bool // median is up to date
	// The tasks that may get a backup, oldest first: on ordinary workers, and on slow ones.
	watched, suspect line[task]
}

// SetBackups turns backup tasks on or off, from the next Step.
func (s *Scheduler) SetBackups(on bool) {
	s.backups = on
	s.touchAll()
}

// twins reports whether two attempts at a task of st may run at once.
func (s *Scheduler) twins(st *stage) bool {
	effects := func(dep *plan.Node) bool { return dep.Effects && dep.Kind != plan.Shuffle }
	return s.backups && len(st.units) > 1 && !st.unmetered && !st.node.Effects &&
		!slices.ContainsFunc(st.node.Deps, effects)
}

// typical is the median time of the stage's tasks. In a small stage the unfinished tasks
// count as the longest, since the first to finish are the fastest.
func (st *stage) typical() time.Duration {
	if !st.sorted {
		var buffer [recentTimes]time.Duration
		times := append(buffer[:0], st.times...)
		slices.Sort(times)
		st.median, st.sorted = times[min(len(times)-1, min(len(st.units), recentTimes)/2)], true
	}
	return st.median
}

func (p *pace) record(took time.Duration) {
	if len(p.times) < recentTimes {
		p.times = append(p.times, took)
	} else {
		p.times[p.timed%recentTimes] = took
	}
	p.timed, p.sorted = p.timed+1, false
}

// watch makes a task that has no twin a candidate for one. A cold task is expected to be
// long, and a backup of a unit that keeps failing would only use up its tries.
func (t *task) watch() {
	switch u := &t.stage.units[t.unit]; {
	case u.trouble != nil && u.trouble.failures >= maxAttempts/2:
	case t.worker.slow:
		t.stage.suspect.push(&t.inWatch, t)
	case !u.cold:
		t.stage.watched.push(&t.inWatch, t)
	default:
		t.inWatch.leave()
	}
}

// straggler is the task of st that is first due a backup, and when. That may be never.
func (s *Scheduler) straggler(st *stage) (first *task, due time.Duration) {
	due = never
	if s.solo() || !st.runnable() || len(st.times) == 0 || !s.twins(st) {
		return nil, due
	}
	consider := func(t *task, factor float64, least time.Duration) {
		if t == nil {
			return
		}
		if st.typical() < briefTask {
			least = stuckTask
		}
		if at := t.started + max(scale(st.typical(), factor), least); at < due {
			first, due = t, at
		}
	}
	consider(st.suspect.front(), slowFactor, 0)
	switch done := len(st.units) - st.remaining; {
	case done > st.remaining && s.debt <= waryDebt:
		consider(st.watched.front(), lateFactor, minLate)
	case done >= st.remaining:
		consider(st.watched.front(), waryFactor, minLate)
	}
	return first, due
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

// launchBackup uses a slot that nothing else wants.
func (s *Scheduler) launchBackup() bool {
	st := s.lagging.front()
	if st == nil || s.free.len == 0 {
		return false
	}
	t, due := s.straggler(st)
	if due > s.now { // the debt has grown since its review
		s.touch(st)
		return true
	}
	welcome := s.welcome(&st.units[t.unit])
	ok := func(w *worker) bool { return w != t.worker && w.prompt && w.hasSlot() && welcome(w) }
	w := s.free.find(ok)
	if w == nil {
		return false
	}
	if near := s.nearby(st, t.unit, ok); near != nil {
		w = near
	}
	st.stealing = true // tasks may be queued behind the straggler
	st.inLagging.leave()
	s.launch(st, t.unit, w)
	return true
}

// clock learns from a task that succeeded. Only a race marks a worker as slow, because a
// long task alone may just have had more to do.
func (s *Scheduler) clock(t *task) {
	st, w, took := t.stage, t.worker, s.now-t.started
	if t.twin != nil {
		s.judge(t, t.twin)
	} else if w.slow {
		if w.credit += st.credit(took); w.credit >= fullCredit {
			s.setSlow(w, false)
		}
	}
	if !w.slow && !st.units[t.unit].cold {
		st.record(took)
	}
}

// judge learns from the race between two attempts.
func (s *Scheduler) judge(winner, loser *task) {
	backupWon := winner.id > loser.id
	if !backupWon || !loser.worker.slow {
		s.debt = min(s.debt+backupCost, maxDebt)
	}
	if !backupWon {
		s.setSlow(winner.worker, false)
	} else if s.now-loser.started > scale(s.now-winner.started, paceFactor) {
		loser.worker.credit = 0
		s.setSlow(loser.worker, true)
	}
}

// credit is how much a task's time says for a worker that was slow.
func (st *stage) credit(took time.Duration) int {
	switch {
	case len(st.times) == 0 && st.watched.len == 0: // there is nothing to compare it with
		return 0
	case len(st.times) > 0 && took > scale(st.typical(), paceFactor):
		return 0
	case took < briefTask:
		return 1
	}
	return fullCredit
}

func (s *Scheduler) setSlow(w *worker, slow bool) {
	if w.slow == slow {
		return
	}
	w.slow = slow
	s.refresh(w)
	for t := range w.running.all() {
		if !t.killed && t.twin == nil && t.stage.units[t.unit].attempt == t {
			t.watch()
			s.touch(t.stage)
		}
	}
}
