// Package history is what the web page knows of programs: their jobs, stages and tasks.
//
// A driver describes each stretch of time as a [Run] with the next revision. Merging those in
// order gives the whole, and [Run.Since] cuts it apart again. So every copy, be it on a node or in
// a browser, is brought up to date from one number. All that is kept has a bound.
package history

import (
	"cmp"
	"slices"
	"time"
)

// What a run keeps. The oldest goes first.
const (
	maxJobs   = 1000
	maxEvents = 200 // of each kind
	maxWeight = 32 << 20
)

// Micros is a length of time, or a time since the program's start, in microseconds.
type Micros = int64

// The states of a program or a job.
const (
	Running   = "running"
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
	Lost      = "lost" // its driver has fallen silent
)

// A Program is the summary of a run.
type Program struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	State   string    `json:"state"`
	Rev     int64     `json:"rev"`
	Now     Micros    `json:"now_us"`
	Jobs    int       `json:"job_count"`
	// Current names the oldest running job, of whose tasks the share Progress is done.
	Current  string  `json:"current,omitempty"`
	Progress float64 `json:"progress"`
	Advised  int     `json:"advice_count"`
	Totals
}

// Totals add up attempts at tasks.
type Totals struct {
	Attempts   int    `json:"attempts"`
	Failed     int    `json:"failed"` // or lost with their node
	Backups    int    `json:"backups"`
	Recomputed int    `json:"recomputed"`
	Busy       Micros `json:"busy_us"`
	Shuffled   int64  `json:"shuffle_bytes"`
	Spilled    int64  `json:"spill_bytes"`
}

// Add counts an attempt that has ended.
func (s *Totals) Add(t Task) {
	s.Attempts++
	s.Busy += t.Took
	s.Spilled += t.Spilled
	switch t.Outcome {
	case Accepted:
		s.Shuffled += t.Shuffled
		if t.Cause == Recomputation {
			s.Recomputed++
		}
	case Errored, Vanished:
		s.Failed++
	}
	if t.Cause == Backup {
		s.Backups++
	}
}

// A Run is a program's history, or what some revisions added to it. What it points to is never
// changed once it is shared.
type Run struct {
	Program `json:"program"`

	// These are whole in every revision.
	Workers  []Worker         `json:"workers"`
	Counters map[string]int64 `json:"counters"`
	Caches   []Cache          `json:"caches"`
	Running  []Batch          `json:"running_batches,omitempty"`

	Jobs    []*Job  `json:"jobs"` // by ID
	Events  []Event `json:"events"`
	Batches []Batch `json:"batches,omitempty"`
}

// A Worker is a node that the program has used, or its own process.
type Worker struct {
	ID      int    `json:"id"`
	Address string `json:"address"`
	Slots   int    `json:"slots"`
	Lost    Micros `json:"lost_us,omitempty"`
}

// A Step is a call in the program.
type Step struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	Note string `json:"note,omitempty"`
}

// A Cache is a cached dataset.
type Cache struct {
	Step
	Parts  int   `json:"partitions"`
	Stored int   `json:"stored"`
	Bytes  int64 `json:"bytes"`
	Freed  bool  `json:"freed"`
}

// A Job is an action, or what planning ran for one.
type Job struct {
	ID  int   `json:"id"`
	Rev int64 `json:"rev"`
	Step
	State string `json:"state"`
	Start Micros `json:"start_us"`
	End   Micros `json:"end_us,omitempty"`
	Error *Event `json:"error,omitempty"`
	// Stages come after their inputs, unless those were lost and had to be computed again.
	Stages []Stage `json:"stages"`
	Totals
}

// A Stage is the tasks that write one shuffle, or a job's result.
type Stage struct {
	Steps  []Step `json:"steps"`
	Inputs []int  `json:"inputs"` // indexes of the job's stages
	Tasks  int    `json:"tasks"`
	Done   int    `json:"done"`
	// Reused is set if an earlier job had stored the stage's output.
	Reused  bool   `json:"reused"`
	Longest Micros `json:"longest_us"`
	Skew    *Skew  `json:"skew,omitempty"`
	Totals
}

// Skew describes the sizes of a shuffle's partitions, in bytes.
type Skew struct {
	Parts   int   `json:"partitions"`
	Total   int64 `json:"total"`
	Largest int64 `json:"largest"`
	// Outline has the largest of each of a few runs of neighbours.
	Outline []int64 `json:"outline"`
}

// The kinds of events.
const (
	Advice = "advice"
	Error  = "error"
	Notice = "notice"
	Output = "output" // of an executor
)

// An Event is something to tell the user.
type Event struct {
	Rev   int64  `json:"rev"`
	Kind  string `json:"kind"`
	At    Micros `json:"at_us"`
	Job   int    `json:"job,omitempty"`
	Node  string `json:"node,omitempty"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
	Stack string `json:"stack,omitempty"`
}

// Tell adds an event, and drops the oldest of its kind if there are too many.
func (r *Run) Tell(e Event) {
	first, alike := 0, 0
	for i := len(r.Events) - 1; i >= 0; i-- {
		if r.Events[i].Kind == e.Kind {
			first, alike = i, alike+1
		}
	}
	if alike >= maxEvents {
		r.Events = slices.Delete(r.Events, first, first+1)
	}
	r.Events = append(r.Events, e)
}

// Merge adds later revisions to r. It ignores those that r has.
func (r *Run) Merge(next *Run) {
	had := r.Rev
	if next.Rev <= had {
		return
	}
	r.Program, r.Workers, r.Counters, r.Caches, r.Running = next.Program, next.Workers, next.Counters, next.Caches, next.Running
	next = next.Since(had, AllJobs)
	for _, j := range next.Jobs {
		if i, found := r.find(j.ID); found {
			r.Jobs[i] = j
		} else {
			r.Jobs = slices.Insert(r.Jobs, i, j)
		}
	}
	for _, e := range next.Events {
		r.Tell(e)
	}
	if r.Batches = append(r.Batches, next.Batches...); len(next.Jobs)+len(next.Batches) > 0 {
		r.trim()
	}
}

func (r *Run) find(job int) (int, bool) {
	return slices.BinarySearchFunc(r.Jobs, job, func(j *Job, id int) int { return cmp.Compare(j.ID, id) })
}

// trim gives half of the weight to jobs, and half to their tasks.
func (r *Run) trim() {
	jobs, tasks, _ := r.weights()
	count := len(r.Jobs)
	r.Jobs = slices.DeleteFunc(r.Jobs, func(j *Job) bool {
		drop := (count > maxJobs || jobs > maxWeight/2) && count > 1 && j.State != Running
		if drop {
			count, jobs = count-1, jobs-j.weight()
		}
		return drop
	})
	r.Batches = slices.DeleteFunc(r.Batches, func(b Batch) bool {
		_, kept := r.find(b.Job)
		drop := !kept || tasks > maxWeight/2
		if drop {
			tasks -= b.weight()
		}
		return drop
	})
}

// weights estimates the bytes of memory that r takes.
func (r *Run) weights() (jobs, tasks, events int) {
	for _, j := range r.Jobs {
		jobs += j.weight()
	}
	for _, b := range r.Batches {
		tasks += b.weight()
	}
	for _, e := range r.Events {
		events += e.weight()
	}
	return jobs, tasks, events
}

func (b Batch) weight() int { return 48 + len(b.Packed) }
func (e Event) weight() int { return 128 + len(e.Text) + len(e.Stack) }

func (j *Job) weight() int {
	weight := 256
	if j.Error != nil {
		weight += j.Error.weight()
	}
	for _, s := range j.Stages {
		weight += 512 + 128*len(s.Steps)
	}
	return weight
}

// AllJobs asks [Run.Since] for the tasks of every job.
const AllJobs = -1

// Since returns what came after a revision, with the tasks of one job, or with none for job 0.
func (r *Run) Since(rev int64, job int) *Run {
	since := *r
	since.Jobs = pick(r.Jobs, func(j *Job) bool { return j.Rev > rev })
	since.Events = pick(r.Events, func(e Event) bool { return e.Rev > rev })
	since.Batches = pick(r.Batches, func(b Batch) bool { return b.Rev > rev && (job == AllJobs || b.Job == job) })
	since.Running = pick(r.Running, func(b Batch) bool { return job == AllJobs || b.Job == job })
	return &since
}

func pick[T any](all []T, wanted func(T) bool) []T {
	picked := []T{}
	for _, item := range all {
		if wanted(item) {
			picked = append(picked, item)
		}
	}
	return picked
}
