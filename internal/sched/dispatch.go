package sched

// dispatch launches tasks while there are both tasks and workers for them.
func (s *Scheduler) dispatch() {
	s.restoreDue()
	s.ringAlarms()
	for more := true; more; {
		for st := range s.reviews {
			s.review(st)
		}
		more = s.launchUnmetered() || s.launchRetry() || s.launchLocal() || s.launchReady() ||
			s.launchBackup() || s.startWait()
	}
}

// reviews empties the line of touched stages, which a review may add to.
func (s *Scheduler) reviews(yield func(*stage) bool) {
	for st := s.touched.front(); st != nil; st = s.touched.front() {
		if st.inTouched.leave(); !yield(st) {
			return
		}
	}
}

// review puts a stage in the lines where it belongs, and sets its alarm.
func (s *Scheduler) review(st *stage) {
	if st.waiting > 0 && st.pending > 0 && !st.demanded {
		s.demand(st)
	}
	metered := st.runnable() && !st.unmetered
	if metered {
		s.place(st)
	}
	bound := metered && st.bound.any(st)
	next := never
	if bound && st.idle && !st.stealing && !s.solo() {
		if next = st.idleAt + st.wait(); next <= s.now {
			st.stealing, next = true, never
		}
	}
	ready := metered && (len(st.fresh) > 0 || st.anywhere.any(st) || bound && (st.stealing || s.solo()))
	if st.inReady.line == nil {
		st.turn = s.lastTask
	}
	_, due := s.straggler(st)
	if due > s.now {
		next = min(next, due)
	}
	s.unmetered.keep(&st.inUnmetered, st, st.runnable() && st.unmetered && st.pending > 0)
	s.retrying.keep(&st.inRetrying, st, metered && len(st.retries) > 0)
	s.ready.keep(&st.inReady, st, ready)
	s.patient.keep(&st.inPatient, st, bound && !ready && !st.idle)
	s.lagging.keep(&st.inLagging, st, due <= s.now)
	s.alarms.set(st, next)
}

// freeWorker is the next worker with a slot that ok accepts, and a slow one only at need.
// ok must refuse only a few.
func (s *Scheduler) freeWorker(ok func(*worker) bool) *worker {
	if w := s.free.find(ok); w != nil {
		return w
	}
	return s.spare.find(ok)
}

func (s *Scheduler) launchUnmetered() bool {
	st := s.unmetered.front()
	if st == nil || s.usable.len == 0 {
		return false
	}
	queue := &st.fresh
	if len(st.retries) > 0 {
		queue = &st.retries
	}
	unit := shift(queue)
	ok := s.welcome(&st.units[unit])
	w := s.nearby(st, unit, func(w *worker) bool { return w.prompt && ok(w) })
	if w == nil {
		w = s.usable.find(ok)
	}
	s.usable.push(&w.inUsable, w)
	s.launch(st, unit, w)
	return true
}

// launchRetry looks at the first retry alone: others wait with it, but no longer than it
// takes a worker that it accepts to finish a task.
func (s *Scheduler) launchRetry() bool {
	st := s.retrying.front()
	if st == nil {
		return false
	}
	w := s.freeWorker(s.welcome(&st.units[st.retries[0]]))
	if w == nil {
		return false
	}
	st.inRetrying.leave()
	s.launch(st, shift(&st.retries), w)
	return true
}

// launchLocal gives a worker a task that prefers it. If no other worker is free, a stage
// that has waited longer goes first, so that local tasks do not starve the rest.
func (s *Scheduler) launchLocal() bool {
	for w := range s.woken.all() {
		w.inWoken.leave()
		q := w.localWork()
		if q == nil {
			continue
		}
		st := q.stage
		if other := s.ready.front(); other != nil && other.turn < q.turn && s.free.len+s.spare.len == 1 {
			st = other
		}
		s.launch(st, s.take(st, w), w)
		return true
	}
	return false
}

// launchReady lets stages take turns, so that a short job does not wait for the whole of a long one.
func (s *Scheduler) launchReady() bool {
	st := s.ready.front()
	if st == nil {
		return false
	}
	w := s.freeWorker(func(*worker) bool { return true })
	if w == nil {
		return false
	}
	s.launch(st, s.take(st, w), w)
	return true
}

// startWait starts the clock of a stage that leaves a slot idle for the sake of locality.
func (s *Scheduler) startWait() bool {
	st := s.patient.front()
	if st == nil || s.free.len+s.spare.len == 0 {
		return false
	}
	st.idle, st.idleAt = true, s.now
	s.touch(st)
	return true
}
