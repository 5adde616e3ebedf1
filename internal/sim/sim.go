// Package sim runs the real scheduler against a model of a cluster, in simulated time.
//
// The model keeps its own record of where data is, and holds each of the scheduler's actions
// against it: [Cluster.Run] returns the first broken promise. All chance comes from the
// seed, so the same calls give the same run.
package sim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// Config describes a cluster.
type Config struct {
	Seed           uint64
	Workers, Slots int
	NoBackups      bool
	// Noise is the standard deviation of the logarithm of task times.
	Noise float64
	// Detection is how long the loss of a worker goes unnoticed.
	Detection time.Duration
	// Observe, if set, sees every step.
	Observe func(now time.Duration, event sched.Event, actions []sched.Action)
}

// A Cluster is a scheduler, its workers and their data.
type Cluster struct {
	Config
	Scheduler *sched.Scheduler
	// Fetched counts the cached partitions that were read from another worker.
	Fetched int

	now    time.Duration
	random *rand.Rand
	agenda agenda
	booked int
	err    error

	workers  []*Worker
	jobs     []*Job
	tasks    map[sched.TaskID]*task
	attempts map[work][]*task
	shuffles map[plan.ID]*shuffle
	caches   map[plan.ID]map[int][]*Worker
	ending   *task // whose success the scheduler is being told
}

// A Job is one submitted action.
type Job struct {
	// Done, Err and Took are set when it ends.
	Done bool
	Err  error
	Took time.Duration

	id        sched.JobID
	root      *plan.Node
	submitted time.Duration
	wanted    map[int]bool // partitions that were not accepted yet
	then      func()
}

// New returns a cluster whose workers come up as soon as it runs.
func New(config Config) *Cluster {
	c := &Cluster{
		Config: config, Scheduler: sched.New(), random: rand.New(rand.NewPCG(config.Seed, 0)),
		tasks: map[sched.TaskID]*task{}, attempts: map[work][]*task{},
		shuffles: map[plan.ID]*shuffle{}, caches: map[plan.ID]map[int][]*Worker{},
	}
	c.Scheduler.SetBackups(!config.NoBackups)
	for range config.Workers {
		c.Join()
	}
	return c
}

// Now is the simulated time.
func (c *Cluster) Now() time.Duration { return c.now }

// After calls f when some time has passed. Calls for one instant come in the order of booking.
func (c *Cluster) After(delay time.Duration, f func()) {
	c.booked++
	heap.Push(&c.agenda, entry{c.now + delay, c.booked, f})
}

// Submit starts a job for all partitions of root. then, if set, is called after its end.
func (c *Cluster) Submit(root *plan.Node, then func()) *Job {
	parts := make([]int, root.Parts)
	for i := range parts {
		parts[i] = i
	}
	return c.submit(sched.Submit{Root: root, Parts: parts}, then)
}

func (c *Cluster) submit(e sched.Submit, then func()) *Job {
	j := &Job{id: sched.JobID(len(c.jobs) + 1), root: e.Root, submitted: c.now, wanted: map[int]bool{}, then: then}
	for _, part := range e.Parts {
		j.wanted[part] = true
	}
	e.Job, c.jobs = j.id, append(c.jobs, j)
	c.After(0, func() { c.step(e) })
	return j
}

// Run goes on until nothing more can happen, by when every job must have ended.
func (c *Cluster) Run() error {
	for c.err == nil {
		tick, ok := c.Scheduler.NextTick()
		switch {
		case ok && tick <= c.now:
			c.failf("a tick is wanted at %v, which is past", tick)
		case ok && (len(c.agenda) == 0 || tick <= c.agenda[0].at):
			c.now = tick
			c.step(sched.Tick{})
		case len(c.agenda) > 0:
			next := heap.Pop(&c.agenda).(entry)
			c.now = next.at
			next.call()
		default:
			c.checkEnded()
			return c.err
		}
	}
	return c.err
}

func (c *Cluster) checkEnded() {
	for _, j := range c.jobs {
		if !j.Done {
			c.failf("job %d never ended", j.id)
		}
	}
}

func (c *Cluster) failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("seed %d, at %v: %s", c.Seed, c.now, fmt.Sprintf(format, args...))
	}
}

func (c *Cluster) step(event sched.Event) {
	actions := c.Scheduler.Step(c.now, event)
	if c.Observe != nil {
		c.Observe(c.now, event, actions)
	}
	for _, action := range actions {
		switch a := action.(type) {
		case sched.Launch:
			c.launch(a)
		case sched.Kill:
			c.kill(a.Task)
		case sched.Accepted:
			c.accept(a.Task)
		case sched.Drop:
			delete(c.shuffles, a.Node)
			delete(c.caches, a.Node)
		case sched.JobDone:
			c.jobDone(c.jobs[a.Job-1], a.Err)
		}
	}
}

func (c *Cluster) jobDone(j *Job, err error) {
	if j.Done {
		c.failf("job %d ended twice", j.id)
	}
	if err == nil && len(j.wanted) > 0 {
		c.failf("job %d succeeded without %d of its partitions", j.id, len(j.wanted))
	}
	j.Done, j.Err, j.Took = true, err, c.now-j.submitted
	if j.then != nil {
		c.After(0, j.then)
	}
}

type entry struct {
	at    time.Duration
	order int
	call  func()
}

// An agenda is a heap of what is still to happen.
type agenda []entry

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(entry)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
