package sim

import (
	"math"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// latency is the time that a task takes besides its work, and that a killed one takes to stop.
const latency = 200 * time.Microsecond

// work is what the attempts at one task have in common.
type work struct {
	node  plan.ID
	job   sched.JobID
	index int
}

type task struct {
	sched.Launch
	reading
	work    work
	metered bool
	killed  bool
}

func (c *Cluster) launch(l sched.Launch) {
	w := c.workers[l.Worker]
	op, _ := l.Node.Op.(Op)
	t := &task{Launch: l, work: work{l.Node.ID, l.Job, l.Index}, metered: !op.unmetered,
		reading: reading{cluster: c, worker: w, seen: map[sched.Output]bool{}}}
	t.compute(l.Node, l.Index, false)
	t.seen = nil
	c.checkWorker(t)
	c.checkWork(t)
	c.tasks[l.Task], w.tasks[l.Task], c.attempts[t.work] = t, t, append(c.attempts[t.work], t)
	if t.metered {
		w.busy++
	}
	took := time.Duration(float64(t.cost) * w.Slowdown * math.Exp(c.Noise*c.random.NormFloat64()))
	if w.Broken {
		took = 0
	}
	c.After(latency+took/2, func() { c.fetch(t) })
	c.After(latency+took, func() { c.finish(t) })
}

func (c *Cluster) checkWorker(t *task) {
	w, twins := t.worker, c.attempts[t.work]
	switch {
	case w.lost || w.draining:
		c.failf("task %d is launched on worker %d, which has left", t.Task, w.id)
	case t.metered && w.busy >= c.Slots:
		c.failf("task %d is launched on worker %d, which is full", t.Task, w.id)
	case len(twins) > 1 || t.Backup != (len(twins) == 1):
		c.failf("task %d is launched beside %d attempts, with Backup %v", t.Task, len(twins), t.Backup)
	case t.Backup && (c.NoBackups || !t.metered || t.Node.Effects || twins[0].worker == w):
		c.failf("task %d may not be a backup", t.Task)
	}
}

func (c *Cluster) checkWork(t *task) {
	for _, n := range t.direct {
		if c.shuffle(n).absent > 0 {
			c.failf("task %d is launched before shuffle %d is whole", t.Task, n.ID)
		}
	}
	if t.Job != 0 {
		if j := c.jobs[t.Job-1]; j.Done || !j.wanted[t.Index] {
			c.failf("task %d computes what job %d does not want", t.Task, t.Job)
		}
	} else if o := c.shuffle(t.Node).outputs[t.Index]; o.accepted && !o.given {
		c.failf("task %d makes output that was not lost", t.Task)
	}
}

func (c *Cluster) kill(id sched.TaskID) {
	t := c.tasks[id]
	if t == nil || t.killed {
		c.failf("task %d is killed, but is not running", id)
		return
	}
	t.killed = true
	c.unlist(t)
	c.After(time.Duration(float64(latency)*t.worker.Slowdown), func() {
		if c.runs(t) {
			c.report(t, sched.Finished{Err: errKilled})
		}
	})
}

func (c *Cluster) runs(t *task) bool { return c.tasks[t.Task] == t && !t.worker.dead }

// fetch is the moment, half way, at which a task reads its shuffles.
func (c *Cluster) fetch(t *task) {
	if !c.runs(t) || t.killed {
		return
	}
	for _, n := range t.shuffles {
		s := c.shuffle(n)
		index, found := s.unreadable(t.worker)
		if !found {
			continue
		}
		o := s.outputs[index]
		unreachable := o.accepted && o.holder != nil && !t.worker.reaches(o.holder)
		if s.giveUp(index); unreachable {
			s.each(o.holder, (*shuffle).giveUp)
		}
		c.report(t, sched.Finished{Err: ErrMissing, Missing: &sched.Output{Node: n, Index: index}, Unreachable: unreachable})
		return
	}
}

func (c *Cluster) finish(t *task) {
	switch op, _ := t.Node.Op.(Op); {
	case !c.runs(t):
	case t.worker.Broken:
		c.report(t, sched.Finished{Err: ErrBroken, Retry: true})
	case t.fails:
		c.report(t, sched.Finished{Err: ErrBug, Retry: true})
	default:
		for _, part := range t.cached {
			if c.caches[part.Node.ID] == nil {
				c.caches[part.Node.ID] = map[int][]*Worker{}
			}
			c.caches[part.Node.ID][part.Index] = append(c.caches[part.Node.ID][part.Index], t.worker)
		}
		c.ending = t
		c.report(t, sched.Finished{Digest: uint32(t.Index + 1), Durable: op.Durable, Cached: t.cached})
		if c.ending != nil && !t.killed {
			c.failf("task %d succeeded, but was not accepted", t.Task)
		}
		c.ending = nil
	}
}

func (c *Cluster) report(t *task, e sched.Finished) {
	c.retire(t)
	e.Task = t.Task
	c.step(e)
}

func (c *Cluster) retire(t *task) {
	delete(c.tasks, t.Task)
	delete(t.worker.tasks, t.Task)
	if c.unlist(t); t.metered {
		t.worker.busy--
	}
}

// unlist takes a task from the attempts that may still win.
func (c *Cluster) unlist(t *task) {
	c.attempts[t.work] = slices.DeleteFunc(c.attempts[t.work], func(a *task) bool { return a == t })
	if len(c.attempts[t.work]) == 0 {
		delete(c.attempts, t.work)
	}
}

func (c *Cluster) accept(id sched.TaskID) {
	t := c.ending
	if c.ending = nil; t == nil || t.Task != id || t.killed {
		c.failf("task %d is accepted, but has not just won", id)
		return
	}
	switch op, _ := t.Node.Op.(Op); {
	case t.Job == 0 && op.Durable:
		c.shuffle(t.Node).store(t.Index, nil)
	case t.Job == 0:
		c.shuffle(t.Node).store(t.Index, t.worker)
	case !c.jobs[t.Job-1].wanted[t.Index]:
		c.failf("partition %d of job %d is accepted twice", t.Index, t.Job)
	default:
		delete(c.jobs[t.Job-1].wanted, t.Index)
	}
}
