package sched

import "github.com/brasa-engine/brasa/internal/plan"

type job struct {
	id       JobID
	root     *stage
	age      link[job]
	finished int // stages, for progress
	err      error
	draining int // killed tasks to wait for
}

func (s *Scheduler) submit(e Submit) {
	j := &job{id: e.Job, root: newStage(e.Root, len(e.Parts))}
	j.root.job, j.root.parts, j.root.unmetered = j, e.Parts, e.Unmetered
	s.jobs[j.id] = j
	s.byAge.push(&j.age, j)
	if len(e.Parts) == 0 {
		s.jobDone(j)
		return
	}
	s.activate(j.root, j)
}

func (s *Scheduler) jobDone(j *job) {
	delete(s.jobs, j.id)
	j.age.leave()
	s.do(JobDone{j.id, j.err})
}

// endJobs fails jobs, and kills the tasks that only they needed, which it returns.
func (s *Scheduler) endJobs(jobs []*job, err error) (killed []*task) {
	first := len(s.actions)
	for _, j := range jobs {
		j.err = err
		s.deactivate(j.root)
	}
	for _, a := range s.actions[first:] {
		if kill, ok := a.(Kill); ok {
			t := s.tasks[kill.Task]
			t.waited, killed = jobs, append(killed, t)
		}
	}
	for _, j := range jobs {
		if j.draining = len(killed); j.draining == 0 {
			s.jobDone(j)
		}
	}
	return killed
}

// jobs lists the jobs that wait for st. A stage that is not active has none.
func (st *stage) jobs() (jobs []*job) {
	if !st.active() {
		return nil
	}
	seen := map[*stage]bool{st: true}
	for queue := []*stage{st}; len(queue) > 0; {
		next := shift(&queue)
		if next.job != nil {
			jobs = append(jobs, next.job)
		}
		for e := range next.readers.all() {
			if !seen[e.reader] {
				seen[e.reader] = true
				queue = append(queue, e.reader)
			}
		}
	}
	return jobs
}

// describe names a node as the user knows it.
func describe(n *plan.Node) string { return n.Name + " at " + n.Site.String() }
