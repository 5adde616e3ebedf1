package sched

import "github.com/brasa-engine/brasa/internal/plan"

// Progress describes a stage that is running.
type Progress struct {
	Node          *plan.Node
	Stage, Stages int // of its job, from 1
	Done, Tasks   int
	// Running has the older attempt at each task that runs, in order of launch.
	Running []TaskID
}

// Progress describes the oldest job for which a task runs, if there is one.
func (s *Scheduler) Progress() (p Progress, ok bool) {
	for j := range s.byAge.all() {
		st, unfinished := j.current()
		if st == nil {
			continue
		}
		p = Progress{
			Node: st.node, Stage: j.finished + 1, Stages: j.finished + unfinished,
			Done: len(st.units) - st.remaining, Tasks: len(st.units),
		}
		for t := range st.running.all() {
			if st.units[t.unit].attempt == t {
				p.Running = append(p.Running, t.id)
			}
		}
		return p, true
	}
	return p, false
}

// current is the job's stage with the oldest running task, or nil, and how many it has left.
func (j *job) current() (oldest *stage, unfinished int) {
	seen := map[*stage]bool{}
	for queue := []*stage{j.root}; len(queue) > 0; {
		st := shift(&queue)
		if seen[st] || !st.active() {
			continue
		}
		seen[st] = true
		if t := st.running.front(); t != nil && (oldest == nil || t.id < oldest.running.front().id) {
			oldest = st
		}
		for _, e := range st.inputs {
			queue = append(queue, e.input)
		}
	}
	return oldest, len(seen)
}
