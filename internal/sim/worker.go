package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/brasa-engine/brasa/internal/sched"
)

// The errors with which simulated tasks end.
var (
	ErrCrash   = errors.New("the executor crashed")
	ErrBroken  = errors.New("the worker is broken")
	ErrBug     = errors.New("the user's function failed")
	ErrMissing = errors.New("shuffle output is missing")
	errKilled  = errors.New("killed")
)

// A Worker is a simulated node.
type Worker struct {
	// Slowdown multiplies the times of the tasks that it starts.
	Slowdown float64
	// Broken workers fail every task.
	Broken bool

	cluster  *Cluster
	id       sched.WorkerID
	tasks    map[sched.TaskID]*task
	busy     int
	dead     bool
	lost     bool // the scheduler knows that it is dead
	draining bool
	isolated bool
}

// Host is the name of the worker with the given number.
func Host(worker int) string { return fmt.Sprint("host", worker) }

// Join adds a worker.
func (c *Cluster) Join() *Worker {
	w := &Worker{Slowdown: 1, cluster: c, id: sched.WorkerID(len(c.workers)), tasks: map[sched.TaskID]*task{}}
	c.workers = append(c.workers, w)
	c.After(0, func() { c.step(sched.WorkerUp{Worker: w.id, Slots: c.Slots, Host: Host(int(w.id))}) })
	return w
}

// Worker finds a worker by its number. They are numbered from 0 as they join.
func (c *Cluster) Worker(number int) *Worker { return c.workers[number] }

// Die stops a worker for good. The scheduler is told after the Detection time.
func (w *Worker) Die() {
	if w.dead {
		return
	}
	c := w.cluster
	w.dead = true
	c.eachOutput(w, (*shuffle).doubt)
	c.After(c.Detection, func() {
		w.lost = true
		w.abandon()
		c.eachOutput(w, (*shuffle).lose)
		c.step(sched.WorkerLost{Worker: w.id})
	})
}

// Crash restarts a worker's executor.
func (w *Worker) Crash() {
	if !w.dead {
		w.abandon()
		w.cluster.step(sched.ExecutorLost{Worker: w.id, Err: ErrCrash})
	}
}

// Isolate cuts a worker off from the other workers, though not from the scheduler.
func (w *Worker) Isolate() {
	w.isolated = true
	w.cluster.eachOutput(w, (*shuffle).doubt)
}

// Drain stops new tasks on a worker.
func (w *Worker) Drain() {
	w.draining = true
	w.cluster.step(sched.WorkerDraining{Worker: w.id})
}

// Evict frees a worker's cached partitions, and tells nobody.
func (w *Worker) Evict() {
	for _, parts := range w.cluster.caches {
		for part, holders := range parts {
			parts[part] = slices.DeleteFunc(holders, func(h *Worker) bool { return h == w })
		}
	}
}

// abandon ends what lives in the executor's memory.
func (w *Worker) abandon() {
	for _, id := range slices.Sorted(maps.Keys(w.tasks)) {
		w.cluster.retire(w.tasks[id])
	}
	w.Evict()
}

func (w *Worker) reaches(holder *Worker) bool {
	return w == holder || !holder.dead && !holder.isolated && !w.isolated
}
