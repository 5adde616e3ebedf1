package sched

import (
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A stage whose pending tasks all prefer busy workers leaves other slots idle for the time
// of a typical task, within these bounds. After that it gives its tasks to any worker that
// has none of its own. A launch does not restart the wait, or a worker that holds all the
// data would keep all the work.
const (
	minWait   = 50 * time.Millisecond
	maxWait   = 3 * time.Second
	firstWait = 250 * time.Millisecond // until a task has finished

	// maxPlaces bounds the places that a unit prefers, and the workers tried at each.
	maxPlaces = 8
)

// A place is where a task may prefer to run: a worker, or all the workers that have a name.
type place struct {
	name    string
	workers []*worker
	prompt  int         // of those, the ones worth waiting for
	queues  line[local] // take turns
	epoch   int         // counts releases, which parked queues miss
}

// A local queue has the units of one stage that prefer one place.
type local struct {
	stage *stage
	place *place
	tickets
	link  link[local] // in the place's queues, or parked with the stage while that cannot run
	turn  TaskID
	epoch int
}

// placement is where the pending units of an active stage wait, once there is a choice of worker.
// A placed unit is in anywhere or bound, and in the local queue of each place that it prefers.
type placement struct {
	locator  *plan.Locator
	located  bool // locator is set, perhaps to nil
	anywhere tickets
	bound    tickets
	locals   map[*place]*local
	parked   line[local]
	idle     bool // it has left a slot idle, since idleAt
	idleAt   time.Duration
	stealing bool // its wait is over
}

// A ticket is a unit's entry in a queue. A unit leaves all its queues at once by changing
// its serial, and the void tickets are skipped later.
type ticket struct {
	unit   int
	serial uint32
}

type tickets []ticket

func (t ticket) valid(st *stage) bool { return st.units[t.unit].serial == t.serial }

// any reports whether a unit is in the queue. If so, the first and last tickets are valid.
func (q *tickets) any(st *stage) bool {
	for len(*q) > 0 && !(*q)[0].valid(st) {
		*q = (*q)[1:]
	}
	for len(*q) > 0 && !(*q)[len(*q)-1].valid(st) {
		*q = (*q)[:len(*q)-1]
	}
	return len(*q) > 0
}

func (s *Scheduler) host(name string) *place {
	if s.hosts[name] == nil {
		s.hosts[name] = &place{name: name}
	}
	return s.hosts[name]
}

func (w *worker) join(p *place) { w.places, p.workers = append(w.places, p), append(p.workers, w) }

func (s *Scheduler) leavePlaces(w *worker) {
	for _, p := range w.places {
		if p.workers = slices.DeleteFunc(p.workers, func(x *worker) bool { return x == w }); len(p.workers) == 0 {
			s.release(p)
			delete(s.hosts, p.name)
		}
	}
}

func (st *stage) wait() time.Duration {
	if len(st.times) == 0 {
		return firstWait
	}
	return min(max(st.typical(), minWait), maxWait)
}

// locatable reports whether a unit of st may prefer a place. It is first asked when the
// stage can run, because the stages before it may fill the caches that it reads.
func (s *Scheduler) locatable(st *stage) bool {
	if s.solo() {
		return false
	}
	if !st.located {
		st.locator, st.located = plan.NewLocator(st.node, s.Stored), true
	}
	return st.locator != nil
}

// preferences lists the places that have the most of what a unit reads. A cached partition
// outweighs a source's. cold reports that the unit reads a cached partition that was lost.
func (s *Scheduler) preferences(st *stage, unit int) (best []*place, cold bool) {
	const hostVote, cacheVote = 1, 4
	var votes []int
	vote := func(p *place, weight int) {
		if i := slices.Index(best, p); i >= 0 {
			votes[i] += weight
		} else if len(best) < 4*maxPlaces {
			best, votes = append(best, p), append(votes, weight)
		}
	}
	st.locator.Locate(st.index(unit), func(n *plan.Node, part int) bool {
		if n.Kind != plan.Cache {
			for _, name := range n.Hosts[part] {
				vote(s.host(name), hostVote)
			}
			return true
		}
		p := s.partition(n.ID, part)
		if !p.present() {
			cold = cold || p != nil
			return false
		}
		for _, w := range p.holders[max(len(p.holders)-maxPlaces, 0):] {
			vote(w.places[0], cacheVote)
		}
		return true
	})
	if len(best) == 0 {
		return nil, cold
	}
	most, top := slices.Max(votes), best[:0]
	for i, p := range best {
		if votes[i] == most && len(top) < maxPlaces {
			top = append(top, p)
		}
	}
	return top, cold
}

// nearby is the least busy worker that a unit prefers and ok accepts, or nil.
func (s *Scheduler) nearby(st *stage, unit int, ok func(*worker) bool) (best *worker) {
	if !s.locatable(st) {
		return nil
	}
	places, _ := s.preferences(st, unit)
	for _, p := range places {
		for i := range min(len(p.workers), maxPlaces) {
			w := p.workers[(int(s.lastTask)+i)%len(p.workers)]
			if ok(w) && (best == nil || w.running.len < best.running.len) {
				best = w
			}
		}
	}
	return best
}

// place queues the fresh units of a stage that can run where they prefer to.
func (s *Scheduler) place(st *stage) {
	for q := range st.parked.all() {
		if q.epoch == q.place.epoch {
			s.offer(q)
		} else {
			q.dissolve()
		}
	}
	if len(st.fresh) == 0 || !s.locatable(st) {
		return
	}
	for _, unit := range st.fresh {
		s.placeUnit(st, unit)
	}
	st.fresh = nil
}

func (s *Scheduler) placeUnit(st *stage, unit int) {
	u := &st.units[unit]
	t, queue := ticket{unit, u.serial}, &st.anywhere
	var places []*place
	places, u.cold = s.preferences(st, unit)
	for _, p := range places {
		if p.prompt > 0 && !u.cold {
			queue = &st.bound
		}
		// A slow worker is offered its own tasks where a backup can make up for it,
		// which is how it shows that it has recovered.
		if p.prompt > 0 || len(p.workers) == 0 || s.twins(st) {
			q := s.local(st, p)
			q.tickets = append(q.tickets, t)
		}
	}
	*queue = append(*queue, t)
}

func (s *Scheduler) local(st *stage, p *place) *local {
	if st.locals == nil {
		st.locals = map[*place]*local{}
	}
	if st.locals[p] == nil {
		st.locals[p] = &local{stage: st, place: p, epoch: p.epoch}
		s.offer(st.locals[p])
	}
	return st.locals[p]
}

// offer shows a queue to the workers of its place.
func (s *Scheduler) offer(q *local) {
	q.turn = s.lastTask
	q.place.queues.push(&q.link, q)
	for _, w := range q.place.workers {
		s.woken.keep(&w.inWoken, w, w.hasSlot())
	}
}

// release has the units that prefer a place placed again, since it no longer is what it was.
func (s *Scheduler) release(p *place) {
	p.epoch++
	for q := range p.queues.all() {
		q.dissolve()
		s.touch(q.stage)
	}
}

func (q *local) dissolve() {
	q.stage.recall(q.tickets)
	q.link.leave()
	delete(q.stage.locals, q.place)
}

// recall makes the units of a queue fresh.
func (st *stage) recall(queue tickets) {
	for _, t := range queue {
		if t.valid(st) {
			st.units[t.unit].serial++
			st.fresh = append(st.fresh, t.unit)
		}
	}
}

func (st *stage) unplace() {
	st.recall(st.anywhere)
	st.recall(st.bound)
	for _, q := range st.locals {
		q.link.leave()
	}
	st.placement = placement{}
}

// localWork is the queue that has waited longest among those with a task for w, or nil.
func (w *worker) localWork() (oldest *local) {
	for _, p := range w.places {
		for q := range p.queues.all() {
			if !q.any(q.stage) {
				q.dissolve()
			} else if !q.stage.runnable() {
				q.stage.parked.push(&q.link, q)
			} else {
				if oldest == nil || q.turn < oldest.turn {
					oldest = q
				}
				break
			}
		}
	}
	return oldest
}

// take chooses the unit for w, of a stage that is ready or has one that prefers w. Failing
// all else it is the last that is bound elsewhere, which had the longest still to wait.
func (s *Scheduler) take(st *stage, w *worker) (unit int) {
	for _, p := range w.places {
		if q := st.locals[p]; q != nil && q.any(st) {
			q.turn = s.lastTask + 1
			p.queues.push(&q.link, q)
			return q.tickets[0].unit
		}
	}
	switch {
	case st.anywhere.any(st):
		return st.anywhere[0].unit
	case len(st.fresh) > 0:
		return shift(&st.fresh)
	case s.solo():
		return st.bound[0].unit
	}
	return st.bound[len(st.bound)-1].unit
}
