package sched

import (
	"fmt"
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A stage is the tasks that write one shuffle, or that compute a job's root. It is active
// while it is unfinished and wanted. Only an active stage has inputs.
type stage struct {
	node      *plan.Node
	job       *job  // of a root
	parts     []int // of a root: each unit's partition
	unmetered bool

	units     []unit
	todo      []int // units that are neither done nor running
	running   map[TaskID]*task
	remaining int
	madeBy    map[*worker][]int

	active, queued bool
	starter        *job // that activated it, for progress
	inputs         []*stage
	readers        []*stage // that have it as an input
	waiting        int      // inputs that are not whole
	filling        []plan.ID
}

// A unit is the work of one task, over all its attempts.
type unit struct {
	owner    *worker // nil unless done
	doneAt   TaskID  // the last task launched before it was last done; 0 if it never was
	digest   uint32
	failures int
	lost     map[Output]bool // the inputs that it found lost since it was last done
}

// firstLoss notes a lost input. A task finds its losses one at a time, so only an input
// that is lost again counts as a failure.
func (u *unit) firstLoss(input Output) bool {
	if u.lost == nil {
		u.lost = map[Output]bool{}
	}
	again := u.lost[input]
	u.lost[input] = true
	return !again
}

func newStage(node *plan.Node, units int) *stage {
	st := &stage{node: node, units: make([]unit, units), remaining: units,
		running: map[TaskID]*task{}, madeBy: map[*worker][]int{}}
	for i := range units {
		st.todo = append(st.todo, i)
	}
	return st
}

func (st *stage) runnable() bool { return st.active && st.waiting == 0 && len(st.todo) > 0 }

// jobs lists the jobs that wait for st.
func (st *stage) jobs() (jobs []*job) {
	seen := map[*stage]bool{st: true}
	for queue := []*stage{st}; len(queue) > 0; {
		next := shift(&queue)
		if next.job != nil {
			jobs = append(jobs, next.job)
		}
		for _, reader := range next.readers {
			if !seen[reader] {
				seen[reader] = true
				queue = append(queue, reader)
			}
		}
	}
	return jobs
}

func (s *Scheduler) activate(st *stage, starter *job) {
	st.active, st.starter, st.filling = true, starter, nil
	starter.stages++
	plan.Stage(st.node, s.Stored, func(n *plan.Node) {
		if n.Kind == plan.Shuffle && n != st.node {
			s.link(st, n)
		} else if n.Kind == plan.Cache && !s.Stored(n) {
			st.filling = append(st.filling, n.ID)
		}
	})
	s.offer(st)
}

// link makes a shuffle an input of st.
func (s *Scheduler) link(st *stage, shuffle *plan.Node) {
	input := s.shuffles[shuffle.ID]
	if input == nil {
		input = newStage(shuffle, shuffle.Maps)
		s.shuffles[shuffle.ID] = input
	}
	st.inputs, input.readers = append(st.inputs, input), append(input.readers, st)
	if input.remaining > 0 {
		if st.waiting++; !input.active {
			s.activate(input, st.starter)
		}
	}
}

// deactivate stops a stage, and the inputs that only it wanted.
func (s *Scheduler) deactivate(st *stage) {
	for _, t := range inOrder(st.running) {
		t.killed = true
		st.todo = append(st.todo, t.unit)
		s.do(Kill{t.id})
	}
	clear(st.running)
	inputs := st.inputs
	st.active, st.starter, st.inputs, st.waiting = false, nil, nil, 0
	for _, input := range inputs {
		input.readers = slices.DeleteFunc(input.readers, func(r *stage) bool { return r == st })
		if len(input.readers) == 0 && input.active {
			s.deactivate(input)
		}
		s.dropIfUnwanted(input)
	}
}

func (s *Scheduler) dropIfUnwanted(st *stage) {
	if len(st.readers) == 0 && !s.held[st.node.ID] {
		delete(s.shuffles, st.node.ID)
		s.do(Drop{st.node.ID})
	}
}

func (s *Scheduler) requeue(st *stage, unit int) {
	st.todo = append(st.todo, unit)
	s.offer(st)
}

func (s *Scheduler) succeeded(t *task, digest uint32) {
	st, u := t.stage, &t.stage.units[t.unit]
	changed := u.doneAt != 0 && u.digest != digest
	*u = unit{owner: t.worker, doneAt: s.lastTask, digest: digest}
	st.madeBy[t.worker] = append(st.madeBy[t.worker], t.unit)
	if st.remaining--; st.remaining == 0 {
		s.complete(st)
	}
	if changed {
		s.invalidate(st)
	}
}

func (s *Scheduler) complete(st *stage) {
	st.starter.finished++
	s.deactivate(st)
	if st.job != nil {
		s.jobDone(st.job)
		return
	}
	s.do(Stored{st.node.ID})
	for _, reader := range st.readers {
		reader.waiting--
		s.offer(reader)
	}
}

// invalidate handles a shuffle whose recomputed output differs from what was lost. Its
// readers may have seen some of each, so their jobs fail and their work so far is void.
func (s *Scheduler) invalidate(st *stage) {
	readers := slices.Clone(st.readers)
	s.endJobs(st.jobs(), fmt.Errorf("%s at %s: %w", st.node.Name, st.node.Site, ErrChanged))
	for _, reader := range readers {
		for _, id := range reader.filling {
			delete(s.caches, id)
			s.do(Drop{id})
		}
		if s.shuffles[reader.node.ID] == reader {
			delete(s.shuffles, reader.node.ID)
			s.do(Drop{reader.node.ID})
		}
	}
	// Its other outputs may come from another version of its input.
	delete(s.shuffles, st.node.ID)
	s.do(Drop{st.node.ID})
}

// missing handles a task that could not read an output. It reports whether the output
// was really lost, rather than not yet made or already known to be lost.
func (s *Scheduler) missing(t *task, output Output) (lost bool) {
	if !slices.Contains(t.stage.inputs, s.shuffles[output.Node.ID]) {
		s.link(t.stage, output.Node) // a cache that hid the shuffle has lost a partition
	}
	input := s.shuffles[output.Node.ID]
	if u := input.units[output.Index]; u.owner == nil || u.doneAt >= t.id {
		return false
	}
	s.lose(input, output.Index)
	return true
}

// lose marks a finished map task as to be done again.
func (s *Scheduler) lose(st *stage, unit int) {
	st.units[unit].owner = nil
	st.remaining++
	s.requeue(st, unit)
	if st.remaining > 1 || len(st.readers) == 0 {
		return
	}
	for _, reader := range st.readers {
		reader.waiting++
	}
	s.activate(st, st.readers[0].starter)
}
