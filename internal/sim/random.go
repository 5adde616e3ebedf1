package sim

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// horizon is the time within which a random run's jobs and mishaps begin.
const horizon = 2 * time.Second

// Random returns a small cluster with random plans, jobs and mishaps booked. Its last worker
// to join is healthy and stays, so every job can end.
func Random(seed uint64) *Cluster {
	r := rand.New(rand.NewPCG(seed, 1))
	g := generator{Rand: r, cluster: New(Config{
		Seed: seed, Workers: 1 + r.IntN(6), Slots: 1 + r.IntN(3), NoBackups: r.IntN(8) == 0,
		Noise: r.Float64(), Detection: time.Duration(r.IntN(3)) * 100 * time.Millisecond,
	})}
	for range 2 + r.IntN(14) {
		g.nodes = append(g.nodes, g.node())
		g.lifetime(g.nodes[len(g.nodes)-1])
	}
	for range 1 + r.IntN(8) {
		g.sometime(g.job)
	}
	for range r.IntN(8) {
		g.sometime(g.mishap)
	}
	g.cluster.After(horizon, func() { g.cluster.Join() })
	return g.cluster
}

type generator struct {
	*rand.Rand
	Plans
	cluster *Cluster
	nodes   []*plan.Node
}

func (g *generator) within(d time.Duration) time.Duration { return time.Duration(g.Int64N(int64(d))) }
func (g *generator) sometime(f func())                    { g.cluster.After(g.within(horizon), f) }

// pick favours late nodes, which makes for deep plans.
func (g *generator) pick() *plan.Node {
	return g.nodes[max(g.IntN(len(g.nodes)), g.IntN(len(g.nodes)))]
}

func (g *generator) node() *plan.Node {
	op := Op{Cost: g.within(60 * time.Millisecond), Fails: g.IntN(60) == 0}
	if len(g.nodes) == 0 || g.IntN(10) == 0 {
		return g.source(op)
	}
	a, b := g.pick(), g.pick()
	switch kind := g.IntN(10); {
	case kind < 3:
		n := g.Plans.Shuffle(a, 1+g.IntN(a.Parts), 1+g.IntN(8))
		n.Op = Op{Durable: g.IntN(6) == 0}
		return n
	case kind < 5:
		return g.Cache(a, op.Cost/4)
	case kind == 5 && a.Parts+b.Parts < 24:
		return g.Node(op, plan.Concat, a.Parts+b.Parts, a, b)
	case kind == 6 && a.Parts*b.Parts < 24:
		return g.Node(op, plan.Product, a.Parts*b.Parts, a, b)
	case kind == 7:
		return g.Node(op, plan.Blocks, 1+g.IntN(a.Parts), a)
	case a.Parts == b.Parts:
		return g.Node(op, plan.Same, a.Parts, a, b)
	}
	n := g.Node(op, plan.Same, a.Parts, a)
	n.Effects = n.Effects || g.IntN(4) == 0
	return n
}

func (g *generator) source(op Op) *plan.Node {
	n := g.Node(op, plan.Same, 1+g.IntN(12))
	if g.IntN(2) == 0 {
		for range n.Parts {
			n.Hosts = append(n.Hosts, []string{Host(g.IntN(8)), Host(g.IntN(8))})
		}
	}
	return n
}

// lifetime has the program hold, adopt and forget what a node stores.
func (g *generator) lifetime(n *plan.Node) {
	c := g.cluster
	if n.Kind == plan.Shuffle && g.IntN(3) > 0 {
		c.After(0, func() { c.step(sched.Hold{Node: n.ID}) })
	}
	if n.Kind == plan.Shuffle && g.IntN(10) == 0 {
		g.sometime(func() {
			if !c.Scheduler.Stored(n) {
				for i := range n.Maps {
					c.shuffle(n).store(i, nil)
				}
			}
			c.step(sched.Adopt{Node: n})
		})
	}
	if n.Kind != plan.Narrow && g.IntN(3) == 0 {
		g.sometime(func() {
			if n.Kind == plan.Cache {
				delete(c.caches, n.ID)
			}
			c.step(sched.Forget{Node: n.ID})
		})
	}
}

func (g *generator) job() {
	c, dep := g.cluster, g.pick()
	op := Op{Cost: g.within(100 * time.Millisecond), unmetered: g.IntN(6) == 0}
	parts := g.Perm(dep.Parts)
	if g.IntN(3) == 0 {
		parts = parts[:g.IntN(len(parts))]
	}
	slices.Sort(parts)
	j := c.submit(sched.Submit{Root: g.Node(op, plan.Same, dep.Parts, dep), Parts: parts, Unmetered: op.unmetered}, nil)
	if g.IntN(6) == 0 {
		c.After(g.within(horizon/4), func() { c.step(sched.Cancel{Job: j.id, Err: context.Canceled}) })
	}
}

func (g *generator) mishap() {
	c := g.cluster
	switch w := c.workers[g.IntN(len(c.workers))]; g.IntN(10) {
	case 0, 1:
		w.Die()
	case 2:
		w.Crash()
	case 3:
		w.Drain()
	case 4:
		w.Evict()
	case 5:
		w.Slowdown = 10
	case 6:
		w.Broken = true
	case 7:
		w.Isolate()
	case 8:
		c.Join()
	case 9:
		if n := g.pick(); n.Kind == plan.Shuffle {
			c.Damage(n, g.IntN(n.Maps))
		}
	}
}
