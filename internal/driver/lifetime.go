package driver

import (
	"errors"
	"runtime"
	"slices"
	"time"
	"weak"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
)

// A Ref is a plan node together with a claim on the stored data that its readers need.
// Nodes keep their lineage, in a [Loop] back to the checkpoint before the last, so that anything can be
// recomputed; Refs reach back only to the nearest whole shuffles and caches, and checkpoints.
// Data is freed when the Go collector finds its Ref unreachable.
type Ref struct {
	*plan.Node

	// Guarded by the Driver's Mu.
	keeps []*Ref
	saved bool // the data survives any worker
}

// stored is what the Driver knows about a shuffle or a cache while its Ref lives.
type stored struct {
	ref weak.Pointer[Ref]
	// lasting data is never evicted, so once it is whole its inputs are not needed.
	lasting bool
}

func (d *Driver) hold(ref *Ref, policy spool.Policy) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	d.stored[ref.ID] = &stored{ref: weak.Make(ref), lasting: policy != spool.MemoryOnly}
	if ref.Kind == plan.Cache {
		d.workers.EnableCache(ref.ID, policy)
	} else {
		d.Step(sched.Hold{Node: ref.ID})
		runtime.AddCleanup(ref.Node, d.retire, ref.ID)
	}
	runtime.AddCleanup(ref, d.forget, ref.ID)
}

func (d *Driver) forget(id plan.ID) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	if !d.closed {
		d.release(id)
		d.workers.Forget(id)
	}
}

func (d *Driver) retire(id plan.ID) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	if !d.closed {
		d.Step(sched.Retire{Node: id})
	}
}

func (d *Driver) unpersist(id plan.ID) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	if !d.closed {
		d.release(id)
	}
}

func (d *Driver) release(id plan.ID) {
	delete(d.stored, id)
	d.workers.DisableCache(id)
	d.Step(sched.Forget{Node: id})
}

// cutLineage lets go of the inputs of what is now stored whole. It is called with Mu held.
func (d *Driver) cutLineage(id plan.ID) {
	if s := d.stored[id]; s != nil {
		if ref := s.ref.Value(); ref != nil {
			if ref.saved = d.workers.Stored(ref.Node); ref.saved {
				ref.keeps = nil
			} else if s.lasting {
				ref.keeps = checkpoints(ref)
			}
			if NotesOf(ref.Node).loop != 0 {
				d.severBehind(ref.Node)
			}
		}
	}
	d.cleanSoon()
}

// checkpoints lists the nearest saved data under ref, which is where its recovery would start.
func checkpoints(ref *Ref) (saved []*Ref) {
	seen := map[*Ref]bool{}
	for queue := slices.Clone(ref.keeps); len(queue) > 0; queue = queue[1:] {
		switch ref := queue[0]; {
		case seen[ref]:
		case ref.saved:
			saved = append(saved, ref)
		default:
			queue = append(queue, ref.keeps...)
		}
		seen[queue[0]] = true
	}
	return saved
}

// severBehind ends the lineage of a loop's checkpoint at that loop's checkpoint before it, which frees the
// nodes under that and all that their functions hold. Its own stays, in case its files are damaged.
func (d *Driver) severBehind(saved *plan.Node) {
	seen := map[*plan.Node]bool{}
	for _, t := range d.tasks {
		if t.launch.Node.Checkpoint {
			seen[t.launch.Node] = true // a task that was killed may still be reading its input
		}
	}
	for queue := slices.Clone(saved.Deps); len(queue) > 0; queue = queue[1:] {
		switch n := queue[0]; {
		case seen[n]:
		case !n.Checkpoint || NotesOf(n).loop != NotesOf(saved).loop || !d.Scheduler.Stored(n):
			queue = append(queue, n.Deps...)
		case len(n.Deps[0].Deps) > 0:
			n.Deps = []*plan.Node{{ID: n.Deps[0].ID, Name: n.Name, Site: n.Site, Parts: n.Deps[0].Parts, Op: severed{}}}
			d.workers.Severed(n)
		}
		seen[queue[0]] = true
	}
}

// severed takes the place of what a checkpoint was computed from.
type severed struct{}

func (severed) Each(t *exec.Task, n *plan.Node, _ int, _ func(record.Record)) {
	t.FailIn(n, errors.New("a file of this checkpoint is lost or damaged, and it cannot be computed again, "+
		"since a later checkpoint of its loop has ended its lineage"))
}

// A cleaner runs the Go collector. Stored data is outside the Go heap, so the collector
// would otherwise not notice that it piles up. It is guarded by the Driver's Mu.
type cleaner struct {
	written int64     // bytes that tasks have stored since the last collection
	after   time.Time // keeps collections to a twentieth of the time
	running bool
	idle    *time.Timer
}

// cleanSoon collects now if much was stored, and in any case once the engine is idle.
func (d *Driver) cleanSoon() {
	c := &d.cleaner
	if d.closed {
		return
	}
	if c.written > min(d.Shares.Storage/8, 64<<20) && len(d.stored) > 1 && !c.running && time.Now().After(c.after) {
		c.running, c.written = true, 0
		go d.collect()
	}
	if c.idle == nil {
		c.idle = time.AfterFunc(time.Second, d.cleanIdle)
	}
	c.idle.Reset(time.Second)
}

func (d *Driver) collect() {
	start := time.Now()
	runtime.GC()
	d.Mu.Lock()
	defer d.Mu.Unlock()
	d.cleaner.running, d.cleaner.after = false, start.Add(20*time.Since(start))
}

func (d *Driver) cleanIdle() {
	d.Mu.Lock()
	idle := len(d.jobs) == 0 && !d.closed
	collect := idle && d.cleaner.written > 1<<20
	if collect {
		d.cleaner.written = 0
		d.cleaner.idle.Reset(time.Second) // to trim what the collection frees
	}
	d.Mu.Unlock()
	if collect {
		runtime.GC()
	}
	if idle {
		d.Executor.Trim()
	}
}

func (c *cleaner) stop() {
	if c.idle != nil {
		c.idle.Stop()
	}
}
