package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

const (
	// maxAttempts bounds the tries of a task whose failures may pass.
	maxAttempts = 4
	// maxLosses bounds the workers that may be lost under one task.
	maxLosses = 4
	// maxStrikes faults in a row, each of a task that then succeeded elsewhere, set a worker aside.
	maxStrikes = 3
	// maxCutoffs failures to reach its output, within asideFor of each other, set a worker aside.
	maxCutoffs = 2
	// manyHolders that one reader alone cannot reach set that reader aside instead.
	manyHolders = 3
	asideFor    = time.Minute
)

// trouble is what went wrong with a unit since it was last done.
type trouble struct {
	failures int
	losses   int      // of workers
	faults   []*fault // at most one for a worker, the latest last
	lost     map[lostInput]bool
}

type lostInput struct {
	node  plan.ID
	index int
	// An input that was out of reach is a new loss between each two workers.
	holder, reader *worker
}

// A fault is a reason to run a unit elsewhere. It is held against the worker only once the
// unit has succeeded elsewhere, so a task that fails everywhere harms no worker.
type fault struct {
	worker  *worker
	charged bool
}

// health is the evidence against a worker.
type health struct {
	strikes   int
	cutoffs   int
	cutoffAt  time.Duration
	accuser   *worker   // the last that could not reach it
	unreached []*worker // that it could not reach since it last read a shuffle
	returnAt  time.Duration
}

func (u *unit) troubled() *trouble {
	if u.trouble == nil {
		u.trouble = &trouble{}
	}
	return u.trouble
}

func (u *unit) faults() []*fault {
	if u.trouble == nil {
		return nil
	}
	return u.trouble.faults
}

func (u *unit) shun(f *fault) {
	t := u.troubled()
	t.faults = append(slices.DeleteFunc(t.faults, func(old *fault) bool { return old.worker == f.worker }), f)
}

// fail uses up a try, and reports whether any is left.
func (u *unit) fail(f *fault) bool {
	u.shun(f)
	u.trouble.failures++
	return u.trouble.failures < maxAttempts
}

func (u *unit) firstLoss(input lostInput) bool {
	t := u.troubled()
	if t.lost == nil {
		t.lost = map[lostInput]bool{}
	}
	again := t.lost[input]
	t.lost[input] = true
	return !again
}

// welcome tells where a unit may run. It overlooks the oldest faults until some open worker
// is left. The unit waits for that worker, because one that fails fast is always free first.
func (s *Scheduler) welcome(u *unit) func(*worker) bool {
	faults, shunned := u.faults(), 0
	for _, f := range faults {
		if f.worker.open {
			shunned++
		}
	}
	for len(faults) > 0 && shunned >= s.open {
		if faults[0].worker.open {
			shunned--
		}
		faults = faults[1:]
	}
	return func(w *worker) bool {
		return !slices.ContainsFunc(faults, func(f *fault) bool { return f.worker == w })
	}
}

// vindicate follows a task's success: it speaks for its worker, and against those where it failed.
func (s *Scheduler) vindicate(t *task) {
	if t.worker.strikes = 0; len(t.stage.inputs) > 0 {
		t.worker.unreached = nil
	}
	for _, f := range t.stage.units[t.unit].faults() {
		if w := f.worker; w != t.worker && !f.charged {
			f.charged = true
			if w.strikes++; w.strikes >= maxStrikes {
				s.setAside(w, "tasks that fail there succeed elsewhere")
			}
		}
	}
}

// blameHolder weighs a reader's failure to reach a holder. It reports whether the holder's
// output is to be given up, which it is not if the fault seems to be the reader's.
func (s *Scheduler) blameHolder(holder, reader *worker) bool {
	if reader.isAside() {
		return false
	}
	holder.accuser = reader
	reader.unreached = append(slices.DeleteFunc(reader.unreached, func(h *worker) bool {
		return h == holder || h.lost || h.accuser != reader
	}), holder)
	if len(reader.unreached) >= min(manyHolders, max(len(s.workers)-1, 2)) {
		for _, h := range reader.unreached {
			if h.cutoffs = 0; h.isAside() && h.strikes < maxStrikes {
				s.restore(h)
			}
		}
		if reader.unreached = nil; s.setAside(reader, "it cannot reach other workers") {
			return false
		}
	}
	if s.now-holder.cutoffAt > asideFor {
		holder.cutoffs = 0
	}
	holder.cutoffAt = s.now
	if holder.cutoffs++; holder.cutoffs >= maxCutoffs {
		s.setAside(holder, "other workers cannot reach it")
	}
	return true
}

// setAside gives a worker no new tasks for a while, unless it is the last.
func (s *Scheduler) setAside(w *worker, why string) bool {
	if !w.usable() || s.solo() {
		return false
	}
	w.returnAt = s.now + asideFor
	s.aside.push(&w.inAside, w)
	s.refresh(w)
	s.do(Notice{fmt.Sprintf("%s is set aside for %.0f s: %s", w.name, asideFor.Seconds(), why)})
	return true
}

// restore brings a worker back. If it was set aside for strikes, one more will do it again.
func (s *Scheduler) restore(w *worker) {
	w.strikes = min(w.strikes, maxStrikes-1)
	w.inAside.leave()
	s.refresh(w)
}

// restoreDue brings back the workers whose time is up, or one early if no other is left.
func (s *Scheduler) restoreDue() {
	for w := s.aside.front(); w != nil && (w.returnAt <= s.now || s.usable.len == 0); w = s.aside.front() {
		s.restore(w)
	}
}
