package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
)

// own notes that w has the only copy of a map task's output.
func (w *worker) own(st *stage, unit int) {
	if w.outputs[st] == nil {
		w.outputs[st] = map[int]bool{}
		if st.owners == nil {
			st.owners = map[*worker]bool{}
		}
		st.owners[w] = true
	}
	w.outputs[st][unit] = true
	st.units[unit].owner = w
}

// owned lists the map tasks of st whose output w has.
func (w *worker) owned(st *stage) []int { return slices.Sorted(maps.Keys(w.outputs[st])) }

func (st *stage) disown() {
	for w := range st.owners {
		delete(w.outputs, st)
	}
	st.owners = nil
}

// giveUp undoes own.
func (w *worker) giveUp(st *stage, unit int) {
	if delete(w.outputs[st], unit); len(w.outputs[st]) == 0 {
		delete(w.outputs, st)
		delete(st.owners, w)
	}
}

// moved makes the output as new as the last task, so that an older task's failure to read it is no news.
func (s *Scheduler) moved(e Moved) {
	st, unit := s.shuffles[e.Output.Node.ID], e.Output.Index
	from, to := s.workers[e.From], s.workers[e.To]
	if st == nil {
		s.do(Drop{e.Output.Node.ID}) // the copy came after the shuffle was dropped
	} else if to != nil && s.Owns(e.From, e.Output) {
		from.giveUp(st, unit)
		to.own(st, unit)
		st.units[unit].doneAt, from.handed[st] = s.lastTask, s.lastTask
	}
}

// lose marks a finished map task as to be done again.
func (s *Scheduler) lose(st *stage, unit int) {
	u := &st.units[unit]
	if w := u.owner; w != nil {
		w.giveUp(st, unit)
	}
	u.done = false
	s.requeue(st, unit)
	if st.remaining++; st.remaining == 1 {
		for e := range st.readers.all() {
			s.block(e.reader)
		}
	}
}

func (s *Scheduler) loseOutputs(w *worker) {
	byID := func(a, b *stage) int { return cmp.Compare(a.node.ID, b.node.ID) }
	for _, st := range slices.SortedFunc(maps.Keys(w.outputs), byID) {
		for _, unit := range w.owned(st) {
			s.lose(st, unit)
		}
	}
}

// missing handles a task that could not read shuffle output. It reports whether that is
// news, which it is not if the output is known to be lost or is newer than the task.
func (s *Scheduler) missing(t *task, output Output, unreachable bool) (news bool) {
	if !slices.ContainsFunc(t.stage.inputs, func(e *edge) bool { return e.input.node.ID == output.Node.ID }) {
		s.link(t.stage, output.Node) // a cache that hid the shuffle has lost a partition
	}
	input := s.shuffles[output.Node.ID]
	u := &input.units[output.Index]
	holder := u.owner
	unreachable = unreachable && holder != nil
	if !u.done || u.doneAt >= t.id {
		if unreachable && !u.done {
			holder.accuser = t.worker
		}
		return false
	}
	if !unreachable {
		s.lose(input, output.Index)
	} else if s.blameHolder(holder, t.worker) {
		for _, unit := range holder.owned(input) {
			input.units[unit].shun(&fault{worker: holder, charged: true})
			s.lose(input, unit)
		}
	}
	return true
}

func (s *Scheduler) adopt(n *plan.Node) {
	st := s.shuffle(n)
	if st.remaining == 0 {
		return
	}
	if st.active() {
		s.deactivate(st)
	}
	st.disown()
	for i := range st.units {
		st.units[i] = unit{done: true, made: true, doneAt: s.lastTask}
	}
	st.remaining, st.pending, st.fresh, st.retries = 0, 0, nil, nil
	s.publish(st)
}

func (s *Scheduler) dropIfUnwanted(st *stage) {
	if st.readers.len > 0 || s.held[st.node.ID] {
		return
	}
	if st.cached && st.published && len(s.caches) > 0 {
		s.versions[st.node.ID] = st.fingerprint()
	}
	s.drop(st)
}

// drop frees a shuffle that has no readers.
func (s *Scheduler) drop(st *stage) {
	if s.shuffles[st.node.ID] == st {
		delete(s.shuffles, st.node.ID)
		st.disown()
		s.do(Drop{st.node.ID})
	}
}

// fingerprint combines the digests of all map tasks. It is 0 if one is unknown.
func (st *stage) fingerprint() (sum uint64) {
	for i := range st.units {
		if st.units[i].digest == 0 {
			return 0
		}
		sum = (sum ^ uint64(st.units[i].digest)) * 0x9e3779b97f4a7c15
	}
	return sum | 1
}

// changed reports whether a unit's new digest contradicts output that may have been read:
// the unit's own, or that of a dropped version which part of a cache still comes from.
func (s *Scheduler) changed(st *stage, u *unit, digest uint32) bool {
	if digest == 0 || st.job != nil {
		return false
	}
	before := u.digest
	u.digest = digest
	if st.published {
		return before != 0 && before != digest
	}
	if st.remaining > 1 {
		return false
	}
	old := s.versions[st.node.ID]
	if old == 0 || st.readers.find(func(e *edge) bool { return s.refills(e.reader) }) == nil {
		return false
	}
	now := st.fingerprint()
	return now != 0 && now != old
}

// refills reports whether st reads through a cache that has some partitions but not all.
func (s *Scheduler) refills(st *stage) bool {
	partial := func(n *plan.Node) bool { return s.caches[n.ID] != nil && s.caches[n.ID].present > 0 }
	filling := st.filling
	if len(filling) == 0 { // its caches were whole when it was activated
		_, filling = plan.Inputs(st.node, plan.Range{End: st.width()}, s.Stored, s.lacks)
	}
	return slices.ContainsFunc(filling, partial)
}

// width bounds the Launch.Index of the stage's tasks.
func (st *stage) width() int {
	if st.job != nil {
		return st.node.Parts
	}
	return st.node.Maps
}

// invalidate handles a shuffle whose recomputed output differs from what was lost. Its
// readers may have seen some of each, so their jobs fail and their work so far is void.
func (s *Scheduler) invalidate(st *stage) {
	var readers []*stage
	var caches []*plan.Node
	for e := range st.readers.all() {
		readers = append(readers, e.reader)
		_, unfilled := plan.Inputs(e.reader.node, plan.Range{End: e.reader.width()}, s.Stored, s.lacks)
		caches = slices.Concat(caches, e.reader.filling, unfilled)
	}
	for _, t := range s.endJobs(st.jobs(), fmt.Errorf("%s: %w", describe(st.node), ErrChanged)) {
		t.void = true
	}
	s.dropCaches(caches)
	for _, reader := range readers {
		s.drop(reader)
	}
	s.drop(st) // its other outputs may come from another version of its input
	delete(s.versions, st.node.ID)
}
