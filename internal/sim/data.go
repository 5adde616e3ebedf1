package sim

import (
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// A shuffle is the accepted output of map tasks.
type shuffle struct {
	node    *plan.Node
	outputs []output
	held    map[*Worker][]int // perhaps no longer
	absent  int               // outputs that the scheduler must know to be absent
	// doubtful has every output that some worker cannot read, and perhaps others,
	// so that a reader need not look at them all.
	doubtful []int
}

type output struct {
	holder   *Worker // nil if it is durable
	accepted bool    // and not known to be lost
	damaged  bool
	given    bool // the scheduler had cause to give it up
}

func (c *Cluster) shuffle(n *plan.Node) *shuffle {
	if c.shuffles[n.ID] == nil {
		s := &shuffle{node: n, outputs: make([]output, n.Maps), held: map[*Worker][]int{}, absent: n.Maps}
		for i := range n.Maps {
			s.doubt(i)
		}
		c.shuffles[n.ID] = s
	}
	return c.shuffles[n.ID]
}

func (c *Cluster) eachOutput(w *Worker, visit func(*shuffle, int)) {
	for _, s := range c.shuffles {
		s.each(w, visit)
	}
}

func (s *shuffle) each(w *Worker, visit func(*shuffle, int)) {
	for _, i := range s.held[w] {
		if s.outputs[i].holder == w {
			visit(s, i)
		}
	}
}

func (s *shuffle) doubt(i int)  { s.doubtful = append(s.doubtful, i) }
func (s *shuffle) giveUp(i int) { s.outputs[i].given = true }

func (s *shuffle) lose(i int) {
	if s.outputs[i].accepted {
		s.outputs[i].accepted = false
		s.absent++
	}
}

func (s *shuffle) store(i int, holder *Worker) {
	if !s.outputs[i].accepted {
		s.absent--
	}
	if s.outputs[i] = (output{holder: holder, accepted: true}); holder != nil {
		if s.held[holder] = append(s.held[holder], i); holder.isolated {
			s.doubt(i)
		}
	}
}

// Damage spoils the output of one map task, if it is there.
func (c *Cluster) Damage(n *plan.Node, index int) {
	if s := c.shuffles[n.ID]; s != nil {
		s.outputs[index].damaged = true
		s.doubt(index)
	}
}

// unreadable finds an output that w cannot read.
func (s *shuffle) unreadable(w *Worker) (index int, found bool) {
	bad := func(o output) bool { return !o.accepted || o.damaged || o.holder != nil && !w.reaches(o.holder) }
	if w.isolated {
		index = slices.IndexFunc(s.outputs, bad)
		return index, index >= 0
	}
	for ; len(s.doubtful) > 0; s.doubtful = s.doubtful[1:] {
		if index = s.doubtful[0]; bad(s.outputs[index]) {
			return index, true
		}
	}
	return 0, false
}

// A reading is what one task does, found by following the plan as an executor would.
type reading struct {
	cluster  *Cluster
	worker   *Worker
	seen     map[sched.Output]bool
	cost     time.Duration
	shuffles []*plan.Node
	direct   []*plan.Node // the shuffles that no cache hides
	cached   []sched.Output
	fails    bool
}

func (r *reading) compute(n *plan.Node, part int, hidden bool) {
	op, _ := n.Op.(Op)
	r.cost, r.fails = r.cost+op.Cost, r.fails || op.Fails
	switch {
	case n.Kind == plan.Shuffle:
		r.share(n.Deps[0], part, n.Maps, hidden)
	case n.Reads == plan.Blocks:
		r.share(n.Deps[0], part, n.Parts, hidden)
	case n.Reads == plan.Product:
		r.read(n.Deps[0], part/n.Deps[1].Parts, hidden)
		r.read(n.Deps[1], part%n.Deps[1].Parts, hidden)
	default:
		for _, dep := range n.Deps {
			if 0 <= part && part < dep.Parts {
				r.read(dep, part, hidden)
			}
			if n.Reads == plan.Concat {
				part -= dep.Parts
			}
		}
	}
}

func (r *reading) share(dep *plan.Node, i, of int, hidden bool) {
	for part, end := plan.Share(dep.Parts, i, of); part < end; part++ {
		r.read(dep, part, hidden)
	}
}

func (r *reading) read(n *plan.Node, part int, hidden bool) {
	here := sched.Output{Node: n, Index: part}
	if r.seen[here] {
		return
	}
	r.seen[here] = true
	holders := r.cluster.caches[n.ID][part]
	switch op, _ := n.Op.(Op); {
	case n.Kind == plan.Shuffle:
		if r.shuffles = append(r.shuffles, n); !hidden {
			r.direct = append(r.direct, n)
		}
	case n.Kind == plan.Narrow:
		r.compute(n, part, hidden)
	case slices.Contains(holders, r.worker):
	case slices.ContainsFunc(holders, r.worker.reaches):
		r.cost += op.Fetch
		r.cluster.Fetched++
	default:
		r.compute(n, part, true)
		r.cached = append(r.cached, here)
	}
}
