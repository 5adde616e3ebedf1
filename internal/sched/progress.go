package sched

import (
	"maps"
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
)

// Progress describes a stage that is running.
type Progress struct {
	Node          *plan.Node
	Stage, Stages int // of its job, from 1
	Done, Tasks   int
	Running       []TaskID
}

// Progress describes the job that has run longest, if any task runs.
func (s *Scheduler) Progress() (p Progress, ok bool) {
	var oldest *stage
	for _, t := range inOrder(s.tasks) {
		if !t.killed && (oldest == nil || t.stage.starter.submitted < oldest.starter.submitted) {
			oldest = t.stage
		}
	}
	if oldest == nil {
		return p, false
	}
	return Progress{
		Node: oldest.node, Stage: oldest.starter.finished + 1, Stages: oldest.starter.stages,
		Done: len(oldest.units) - oldest.remaining, Tasks: len(oldest.units),
		Running: slices.Sorted(maps.Keys(oldest.running)),
	}, true
}

// Failure is the error of a job that has failed, while it waits for its killed tasks.
func (s *Scheduler) Failure(id JobID) error {
	if j := s.jobs[id]; j != nil {
		return j.err
	}
	return nil
}
