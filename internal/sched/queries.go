package sched

import "github.com/brasa-engine/brasa/internal/plan"

// Stats counts attempts at tasks.
type Stats struct {
	// Launched counts all of them, and Backups those launched beside a straggler.
	Launched, Backups int
	// Failed ones ended with an error or with their executor. Those that were killed, or
	// lost with their worker, do not count.
	Failed int
	// Recomputed ones succeeded in making lost shuffle output or a lost cached partition again.
	Recomputed int
}

// Stats counts the tasks so far.
func (s *Scheduler) Stats() Stats { return s.stats }

// Needed reports whether a worker runs tasks, or has the only copy of shuffle output that
// an active stage reads, or had output that a running task may not know to have moved.
func (s *Scheduler) Needed(id WorkerID) bool {
	w := s.workers[id]
	if w == nil {
		return false
	}
	for st := range w.outputs {
		if st.readers.len > 0 {
			return true
		}
	}
	for st, last := range w.handed {
		for e := range st.readers.all() {
			if t := e.reader.running.front(); t != nil && t.id <= last {
				return true
			}
		}
	}
	return w.running.len > 0
}

// Outputs lists the shuffle output of which a worker has the only copy, in no order.
func (s *Scheduler) Outputs(id WorkerID) (outputs []Output) {
	if w := s.workers[id]; w != nil {
		for st, units := range w.outputs {
			for unit := range units {
				outputs = append(outputs, Output{Node: st.node, Index: unit})
			}
		}
	}
	return outputs
}

// Owns reports whether o is among a worker's Outputs.
func (s *Scheduler) Owns(id WorkerID, o Output) bool {
	w := s.workers[id]
	return w != nil && w.outputs[s.shuffles[o.Node.ID]][o.Index]
}

// Demand counts the tasks that run or wait only for a slot, and tells whether anything is stored.
func (s *Scheduler) Demand() (tasks int, holds bool) {
	for st := range s.active.all() {
		if tasks += st.running.len; st.runnable() {
			tasks += st.pending
		}
	}
	return tasks, len(s.shuffles)+len(s.caches) > 0
}

// Holders lists the workers that stored a cached partition, the earliest first.
func (s *Scheduler) Holders(cache plan.ID, part int) (ids []WorkerID) {
	if p := s.partition(cache, part); p != nil {
		for _, w := range p.holders {
			ids = append(ids, w.id)
		}
	}
	return ids
}

// Has reports whether a map task's output was accepted, and is not known to be lost.
func (s *Scheduler) Has(shuffle plan.ID, index int) bool {
	st := s.shuffles[shuffle]
	return st != nil && index >= 0 && index < len(st.units) && st.units[index].done
}

// Stored reports whether all of a shuffle or a cache was stored, and none is known to be lost.
func (s *Scheduler) Stored(n *plan.Node) bool {
	if n.Kind == plan.Cache {
		c := s.caches[n.ID]
		return n.Parts == 0 || c != nil && c.present == n.Parts
	}
	st := s.shuffles[n.ID]
	return st != nil && st.remaining == 0
}

// Failure is the error of a job that has failed, while it waits for its killed tasks.
func (s *Scheduler) Failure(id JobID) error {
	if j := s.jobs[id]; j != nil {
		return j.err
	}
	return nil
}

// Cached counts the partitions that a cache has.
func (s *Scheduler) Cached(id plan.ID) int {
	if c := s.caches[id]; c != nil {
		return c.present
	}
	return 0
}

// Purpose returns the job that began a running task's stage, and whether the task makes again
// what was lost.
func (s *Scheduler) Purpose(id TaskID) (job JobID, again bool) {
	t := s.tasks[id]
	if t == nil || t.stage.starter == nil {
		return 0, false
	}
	u := &t.stage.units[t.unit]
	return t.stage.starter.id, u.made || u.cold || t.stage.repeat
}
