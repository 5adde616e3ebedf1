package sched

import (
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A stage is the tasks that write one shuffle, or that compute a job's root. It is active
// while it is unfinished and wanted. Only an active stage has inputs or running tasks.
type stage struct {
	node      *plan.Node
	job       *job  // of a root
	parts     []int // of a root: each unit's partition
	unmetered bool

	// A unit is done, running or pending. A pending one is in fresh, retries or placement.
	units     []unit
	remaining int // not done
	pending   int
	fresh     []int
	retries   []int // those that shun some workers
	placement
	running line[task] // those that were not killed
	pace

	starter  *job // that activated it, for progress
	inputs   []*edge
	readers  line[edge]
	waiting  int  // inputs that are not whole
	demanded bool // all of those are active
	filling  []*plan.Node

	owners    map[*worker]bool // that have or had some of its output
	published bool             // it has been whole, so its output may have been read
	repeat    bool             // it was dropped, and is computed again for a repair
	cached    bool             // a cache may have been filled from it

	inActive, inTouched, inUnmetered, inRetrying, inReady, inPatient, inLagging link[stage]

	turn  TaskID // the last launch before it joined the ready line
	alarm alarm
}

// An edge says that an active stage reads a shuffle.
type edge struct {
	reader, input *stage
	link          link[edge]
}

// A unit is the work of one task, over all its attempts.
type unit struct {
	attempt *task   // that is running, perhaps beside a twin
	owner   *worker // that last made its output; nil if that is durable
	trouble *trouble
	doneAt  TaskID // the last task launched before it was last done
	digest  uint32
	serial  uint32 // see ticket
	done    bool
	made    bool // it has been done before
	cold    bool // it must compute a lost cached partition again
}

func newStage(node *plan.Node, units int) *stage {
	st := &stage{node: node, units: make([]unit, units), fresh: make([]int, units), remaining: units, pending: units}
	for i := range units {
		st.fresh[i] = i
	}
	return st
}

func (st *stage) active() bool   { return st.inActive.line != nil }
func (st *stage) runnable() bool { return st.active() && st.waiting == 0 }

// index is a unit's Launch.Index.
func (st *stage) index(unit int) int {
	if st.job != nil {
		return st.parts[unit]
	}
	return unit
}

// touch asks for a review of st before the next launch.
func (s *Scheduler) touch(st *stage) { s.touched.keep(&st.inTouched, st, true) }

func (s *Scheduler) touchAll() {
	for st := range s.active.all() {
		s.touch(st)
	}
}

func (s *Scheduler) activate(st *stage, starter *job) {
	s.active.push(&st.inActive, st)
	st.starter = starter
	slices.Sort(st.fresh)
	var span plan.Range
	for _, units := range [][]int{st.fresh, st.retries} {
		for _, unit := range units {
			span = span.Hull(plan.Range{First: st.index(unit), End: st.index(unit) + 1})
		}
	}
	var shuffles []*plan.Node
	shuffles, st.filling = plan.Inputs(st.node, span, s.Stored, s.lacks)
	for _, shuffle := range shuffles {
		s.link(st, shuffle)
	}
	s.touch(st)
}

// shuffle finds or makes the stage that writes a shuffle.
func (s *Scheduler) shuffle(n *plan.Node) *stage {
	if s.shuffles[n.ID] == nil {
		s.shuffles[n.ID] = newStage(n, n.Maps)
	}
	return s.shuffles[n.ID]
}

// link makes a shuffle an input of st.
func (s *Scheduler) link(st *stage, shuffle *plan.Node) {
	if s.shuffles[shuffle.ID] == nil {
		s.shuffle(shuffle).repeat = st.published || st.repeat || s.versions[shuffle.ID] != 0
	}
	e := &edge{reader: st, input: s.shuffles[shuffle.ID]}
	st.inputs = append(st.inputs, e)
	e.input.readers.push(&e.link, e)
	e.input.cached = e.input.cached || len(st.filling) > 0
	if e.input.remaining > 0 {
		s.block(st)
	}
}

// block notes that an input of st is not whole.
func (s *Scheduler) block(st *stage) {
	st.waiting++
	st.demanded = false
	s.touch(st)
}

// demand activates the inputs that st waits for. That is put off while st has no pending
// unit, because its running tasks may have read all that they need.
func (s *Scheduler) demand(st *stage) {
	st.demanded = true
	for _, e := range st.inputs {
		if e.input.remaining > 0 && !e.input.active() {
			s.activate(e.input, st.starter)
		}
	}
}

// deactivate stops a stage, and the inputs that only it wanted. Its unfinished units will
// start afresh, with all their tries, if it is wanted again.
func (s *Scheduler) deactivate(st *stage) {
	st.inActive.leave()
	for t := range st.running.all() {
		if s.kill(t); st.units[t.unit].attempt == nil {
			s.requeue(st, t.unit)
		}
	}
	st.unplace()
	st.fresh, st.retries = append(st.fresh, st.retries...), nil
	for _, unit := range st.fresh {
		st.units[unit].trouble = nil
	}
	inputs := st.inputs
	st.starter, st.inputs, st.filling, st.waiting = nil, nil, nil, 0
	s.touch(st)
	for _, e := range inputs {
		if e.link.leave(); e.input.readers.len == 0 && e.input.active() {
			s.deactivate(e.input)
		}
		s.dropIfUnwanted(e.input)
	}
}

// requeue makes a unit pending.
func (s *Scheduler) requeue(st *stage, unit int) {
	st.pending++
	if len(st.units[unit].faults()) > 0 {
		st.retries = append(st.retries, unit)
	} else {
		st.fresh = append(st.fresh, unit)
	}
	s.touch(st)
}

// complete ends an active stage whose last unit is done.
func (s *Scheduler) complete(st *stage) {
	st.starter.finished++
	s.deactivate(st)
	if st.job != nil {
		s.jobDone(st.job)
	} else {
		s.publish(st)
	}
}

func (s *Scheduler) publish(st *stage) {
	st.published = true
	s.do(Stored{st.node.ID})
	for e := range st.readers.all() {
		e.reader.waiting--
		s.touch(e.reader)
	}
}
