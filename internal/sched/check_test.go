package sched

import (
	"errors"
	"fmt"
	"slices"
)

// Check compares all that the scheduler keeps up step by step with what a full scan finds.
func (s *Scheduler) Check() error {
	c := &checker{Scheduler: s}
	c.must(s.touched.len == 0 && s.woken.len == 0, "dispatch left work undone")
	c.must(s.byAge.len == len(s.jobs), "the line of jobs is off")
	c.checkWorkers()
	for _, j := range s.jobs {
		c.must(j.root.active() != (j.draining > 0), "job %d is neither active nor draining", j.id)
		c.checkStage(j.root)
	}
	for _, st := range s.shuffles {
		c.must(!st.active() || st.readers.len > 0, "shuffle %d is active with no reader", st.node.ID)
		c.checkStage(st)
	}
	for st := range s.active.all() {
		c.must(s.shuffles[st.node.ID] == st || st.job != nil && s.jobs[st.job.id] != nil, "stage %d is stale", st.node.ID)
	}
	for id, cache := range s.caches {
		c.checkCache(int(id), cache)
	}
	if at, ok := s.NextTick(); ok {
		c.must(at > s.now && len(s.workers) > 1, "a tick is wanted at %v", at)
	}
	if p, ok := s.Progress(); ok {
		c.must(1 <= p.Stage && p.Stage <= p.Stages && len(p.Running) > 0 && p.Done+len(p.Running) <= p.Tasks, "progress is %+v", p)
	}
	return c.err
}

// Leftovers counts what the scheduler holds besides its workers.
func (s *Scheduler) Leftovers() int {
	n := len(s.jobs) + len(s.tasks) + len(s.shuffles) + len(s.caches) + len(s.versions) + len(s.forgotten) + len(s.alarms)
	for _, w := range s.workers {
		n += len(w.outputs) + len(w.cached)
		for _, p := range w.places {
			n += p.queues.len
		}
	}
	return n
}

type checker struct {
	*Scheduler
	err error
}

func (c *checker) must(ok bool, format string, args ...any) {
	if !ok {
		c.err = errors.Join(c.err, fmt.Errorf(format, args...))
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c *checker) checkWorkers() {
	usable, open, free, tasks := 0, 0, 0, 0
	for _, w := range c.workers {
		busy, dying := 0, 0
		for t := range w.running.all() {
			c.must(c.tasks[t.id] == t && t.killed == (t.inStage.line == nil), "task %d is stale", t.id)
			busy, dying = busy+count(!t.stage.unmetered), dying+count(!t.stage.unmetered && t.killed)
		}
		ok := !w.draining && !w.isAside()
		c.must(busy == w.busy && dying == w.dying && ok == w.usable(), "worker %d is miscounted", w.id)
		usable, open, free = usable+count(ok), open+count(ok && dying < w.slots), free+count(ok && busy < w.slots)
		tasks += w.running.len
		for st, units := range w.outputs {
			for unit := range units {
				u := st.units[unit]
				c.must(c.shuffles[st.node.ID] == st && u.done && u.owner == w, "worker %d has stale output", w.id)
			}
		}
		c.checkPlaces(w)
	}
	c.must(usable == c.usable.len && open == c.open && free == c.free.len+c.spare.len && tasks == len(c.tasks), "workers are miscounted")
	c.must(usable > 0 || c.aside.len == 0, "the last worker is set aside")
	c.must(free == 0 || c.ready.len+c.patient.len == 0, "a slot is idle beside a ready stage")
	c.must(usable == 0 || c.unmetered.len == 0, "an unmetered task waits")
}

func (c *checker) checkPlaces(w *worker) {
	for _, p := range w.places {
		prompt := 0
		for _, other := range p.workers {
			prompt += count(other.usable() && !other.slow)
		}
		c.must(prompt == p.prompt, "a place of worker %d is miscounted", w.id)
		c.must(!w.hasSlot() || p.queues.len == 0, "worker %d is idle beside local work", w.id)
	}
}

func (c *checker) checkStage(st *stage) {
	id := st.node.ID
	queued := make([]int, len(st.units))
	for _, unit := range slices.Concat(st.fresh, st.retries) {
		queued[unit]++
	}
	for _, t := range slices.Concat(st.anywhere, st.bound) {
		queued[t.unit] += count(t.valid(st))
	}
	remaining, pending, running := 0, 0, 0
	for i, u := range st.units {
		c.must(count(u.done)+count(u.attempt != nil)+queued[i] == 1, "unit %d of stage %d is not in one state", i, id)
		c.must(!u.done || u.owner == nil || !u.owner.lost && u.owner.outputs[st][i], "unit %d of stage %d has a stale owner", i, id)
		remaining, pending = remaining+count(!u.done), pending+queued[i]
		if t := u.attempt; t != nil {
			running += 1 + count(t.twin != nil)
			c.must(t.twin == nil || t.twin.twin == t && t.twin.worker != t.worker && t.inWatch.line == nil, "task %d has a bad twin", t.id)
		}
	}
	c.must(remaining == st.remaining && pending == st.pending && running == st.running.len, "stage %d is miscounted", id)
	c.must(st.active() || running+len(st.inputs)+len(st.locals)+st.alarm.index == 0, "stage %d is not at rest", id)
	waiting := 0
	for _, e := range st.inputs {
		waiting += count(e.input.remaining > 0)
		c.must(c.shuffles[e.input.node.ID] == e.input, "stage %d reads a dropped shuffle", id)
		c.must(pending == 0 || e.input.remaining == 0 || e.input.active(), "stage %d waits for a stage at rest", id)
	}
	c.must(waiting == st.waiting, "stage %d miscounts its inputs", id)
	if st.runnable() && pending > 0 {
		c.checkPending(st)
	}
}

// checkPending finds a stage that nothing would ever launch.
func (c *checker) checkPending(st *stage) {
	inLine := st.inUnmetered.line != nil || st.inRetrying.line != nil || st.inReady.line != nil || st.inPatient.line != nil
	c.must(inLine || st.alarm.index > 0, "stage %d is forgotten", st.node.ID)
}

func (c *checker) checkCache(id int, cache *cache) {
	present := 0
	for _, p := range cache.parts {
		present += count(p.present())
		for _, w := range p.holders {
			c.must(!w.lost && w.cached[p], "cache %d has a stale holder", id)
		}
	}
	c.must(present == cache.present, "cache %d is miscounted", id)
}
