package sched

import (
	"errors"
	"fmt"
	"slices"
)

type worker struct {
	id     WorkerID
	name   string
	places []*place // its own, and then those of its names

	slots   int
	busy    int // slots in use
	dying   int // of those, by killed tasks
	running line[task]
	outputs map[*stage]map[int]bool
	cached  map[*partition]bool
	// handed has the last task that may look here for output that has moved.
	handed map[*stage]TaskID

	lost, draining bool
	slow           bool // a backup outran it, and it has not kept pace since
	credit         int  // see fullCredit
	health

	// refresh derives these, and the lines that the worker is in, from the fields above.
	open, prompt                       bool
	inUsable, inFree, inWoken, inAside link[worker]
}

func (w *worker) usable() bool  { return w.inUsable.line != nil }
func (w *worker) hasSlot() bool { return w.inFree.line != nil }
func (w *worker) isAside() bool { return w.inAside.line != nil }

// solo reports whether there is no choice of worker.
func (s *Scheduler) solo() bool { return s.usable.len <= 1 }

func (s *Scheduler) workerUp(e WorkerUp) {
	w := s.workers[e.Worker]
	if w == nil {
		w = &worker{id: e.Worker, name: fmt.Sprint("worker ", e.Worker),
			outputs: map[*stage]map[int]bool{}, cached: map[*partition]bool{}, handed: map[*stage]TaskID{}}
		s.workers[w.id] = w
		w.join(&place{})
		for _, name := range slices.Compact([]string{e.Host, e.Address}) {
			if name != "" {
				w.name = "the worker at " + name
				w.join(s.host(name))
			}
		}
	}
	w.slots = e.Slots
	s.refresh(w)
}

// refresh follows every change to a worker's slots or standing.
func (s *Scheduler) refresh(w *worker) {
	usable, solo := !w.lost && !w.draining && !w.isAside(), s.solo()
	if s.usable.keep(&w.inUsable, w, usable); solo != s.solo() {
		s.touchAll()
	}
	free := usable && w.busy < w.slots
	s.free.keep(&w.inFree, w, free && !w.slow)
	s.spare.keep(&w.inFree, w, free && w.slow)
	s.woken.keep(&w.inWoken, w, free)
	s.open += flip(&w.open, usable && w.dying < w.slots)
	if change := flip(&w.prompt, usable && !w.slow); change != 0 {
		for _, p := range w.places {
			if p.prompt += change; p.prompt == 0 {
				s.release(p)
			}
		}
	}
}

// flip sets a flag, and returns the change in a count of such flags.
func flip(flag *bool, to bool) int {
	if *flag == to {
		return 0
	}
	if *flag = to; to {
		return 1
	}
	return -1
}

func (s *Scheduler) drain(w *worker) {
	w.draining = true
	w.inAside.leave()
	s.refresh(w)
}

func (s *Scheduler) workerLost(w *worker) {
	w.lost = true
	s.drain(w)
	delete(s.workers, w.id)
	s.loseCached(w)
	s.loseOutputs(w)
	s.leavePlaces(w)
	s.endTasks(w, func(t *task) error {
		trouble := t.stage.units[t.unit].troubled()
		if trouble.losses++; trouble.losses < maxLosses {
			return nil
		}
		return fmt.Errorf("task %d of %s: %w", t.stage.index(t.unit), describe(t.stage.node), ErrWorkersLost)
	})
}

func (s *Scheduler) executorLost(w *worker, err error) {
	if err == nil {
		err = errors.New("the executor of " + w.name + " was lost")
	}
	s.loseCached(w)
	crash := &fault{worker: w} // one fault, however many tasks it ended
	s.endTasks(w, func(t *task) error {
		s.stats.Failed++
		if t.stage.units[t.unit].fail(crash) {
			return nil
		}
		return err
	})
}

// endTasks ends all tasks of a worker. verdict is an error for one that may not run again.
// Jobs fail only once all the tasks are gone, so that none of those gets a Kill.
func (s *Scheduler) endTasks(w *worker, verdict func(*task) error) {
	var stages []*stage
	var errs []error
	for t := range w.running.all() {
		if s.retire(t); t.killed {
			s.sweep(t)
			continue
		}
		if err := verdict(t); s.retry(t) && err != nil {
			stages, errs = append(stages, t.stage), append(errs, err)
		}
	}
	for i, st := range stages {
		s.endJobs(st.jobs(), errs[i])
	}
}
