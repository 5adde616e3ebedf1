package recorder

import (
	"slices"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// outlineSize is how many numbers stand for the sizes of a shuffle's partitions.
const outlineSize = 32

// A job stands for all the scheduler's jobs of one root: a stream submits one for each partition.
type job struct {
	history.Job
	root    plan.ID
	open    int
	outcome string
	index   map[plan.ID]int // of Stages
	marks   []marks         // beside Stages
	packed  []byte          // the tasks that have ended since the last revision
}

// marks say what became of a stage's tasks, by index.
type marks struct {
	done     []uint64
	troubled map[int]bool
}

// finish reports whether the task is done for the first time.
func (m *marks) finish(index int) bool {
	for len(m.done) <= index/64 {
		m.done = append(m.done, 0)
	}
	before := m.done[index/64]
	m.done[index/64] |= 1 << (index % 64)
	return m.done[index/64] != before
}

func (m *marks) trouble(index int) {
	if m.troubled == nil {
		m.troubled = map[int]bool{}
	}
	m.troubled[index] = true
}

func (r *Recorder) touch(j *job) {
	if j.Rev != r.next.Rev {
		j.Rev, r.roots[j.root] = r.next.Rev, j
	}
}

func (r *Recorder) submit(e sched.Submit) {
	j := r.roots[e.Root.ID]
	if j == nil {
		r.next.Program.Jobs++
		j = &job{root: e.Root.ID, index: map[plan.ID]int{}}
		j.ID, j.Step, j.Start = r.next.Program.Jobs, step(e.Root), r.now
	}
	j.open++
	j.State, j.End = history.Running, 0
	root := r.stage(j, e.Root, false)
	j.Stages[root].Tasks += len(e.Parts)
	r.jobs[e.Job] = j
	r.touch(j)
}

// stage returns the index of the stage that ends in n, which it adds after its inputs.
func (r *Recorder) stage(j *job, n *plan.Node, reused bool) int {
	if i, ok := j.index[n.ID]; ok {
		return i
	}
	stage := history.Stage{Tasks: n.Maps, Reused: reused, Inputs: []int{}}
	if reused {
		stage.Done, stage.Steps, stage.Skew = n.Maps, []history.Step{step(n)}, skew(r.sizes(n))
	} else {
		plan.Stage(n, r.scheduler.Stored, func(part *plan.Node) {
			s := step(part)
			switch {
			case part.Kind == plan.Shuffle && part != n:
				stage.Inputs = append(stage.Inputs, r.stage(j, part, r.scheduler.Stored(part)))
				return
			case part.Kind == plan.Shuffle:
				s.Note = "shuffle " + s.Note
			case part.Kind == plan.Cache && r.scheduler.Stored(part):
				s.Note = "read the cache"
			}
			if last := len(stage.Steps) - 1; last >= 0 && sameCall(stage.Steps[last], s) {
				stage.Steps[last].Note = joinNotes(stage.Steps[last].Note, s.Note)
			} else if s.Name != "" {
				stage.Steps = append(stage.Steps, s)
			}
		})
	}
	j.index[n.ID] = len(j.Stages)
	j.Stages, j.marks = append(j.Stages, stage), append(j.marks, marks{})
	r.touch(j)
	return len(j.Stages) - 1
}

func joinNotes(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

func step(n *plan.Node) history.Step {
	return history.Step{Name: n.Name, File: n.Site.File, Line: n.Site.Line, Note: n.Note}
}

func sameCall(a, b history.Step) bool {
	return a.Name == b.Name && a.File == b.File && a.Line == b.Line
}

func call(s history.Step) string {
	return s.Name + " at " + plan.Site{File: s.File, Line: s.Line}.String()
}

func skew(sizes []int64) *history.Skew {
	if len(sizes) == 0 {
		return nil
	}
	s := &history.Skew{Parts: len(sizes), Largest: slices.Max(sizes)}
	for _, size := range sizes {
		s.Total += size
	}
	for run := range slices.Chunk(sizes, (len(sizes)+outlineSize-1)/outlineSize) {
		s.Outline = append(s.Outline, slices.Max(run))
	}
	return s
}

// progress is the share of the job's tasks that is done. begun adds up those that are running.
func (j *job) progress(begun float64) float64 {
	done, tasks := begun, 0
	for _, s := range j.Stages {
		if !s.Reused {
			done, tasks = done+float64(s.Done), tasks+s.Tasks
		}
	}
	return min(done/float64(max(tasks, 1)), 1)
}
