package cluster

import (
	"errors"
	"sync"
	"time"
	"weak"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// A snapshot is a root, a shuffle or a cache with the narrow nodes under it, encoded with the
// values that their functions used when an action started.
type snapshot struct {
	code   wire.Code
	blobs  [2]*ship.Blob // keeps them in the table
	nodes  map[plan.ID]*plan.Node
	inputs []*plan.Node // the shuffles and caches that it reads
}

// A state is what the cluster knows about a root, a shuffle or a cache. It lives as long as the
// node, and so as long as anything could be recomputed from it.
type state struct {
	latest *snapshot
	// first has what each map task or cached partition was first computed with. Computing it
	// again with the same gives the same rows, wherever the program has moved on to.
	first   map[int]*snapshot
	outputs map[int]output // of a shuffle, or the saved partitions of a cache
	took    time.Duration

	saving
}

type output struct {
	Place          wire.Place
	Records, Bytes int64
}

func stateOf(n *plan.Node) *state {
	notes := driver.NotesOf(n)
	if notes.Workers == nil {
		notes.Workers = &state{first: map[int]*snapshot{}, outputs: map[int]output{}}
	}
	return notes.Workers.(*state)
}

func (st *state) snapshotFor(index int) *snapshot {
	if snap := st.first[index]; snap != nil {
		return snap
	}
	return st.latest
}

func (st *state) stored(index int, with *snapshot, took time.Duration) {
	if st.first[index] == nil {
		st.first[index] = with
		st.took += took
	}
}

var errNoStorage = errors.New("the nodes are on several machines, so a checkpoint needs a directory that all of " +
	"them share: set BRASA_CHECKPOINTS")

func (c *cluster) Checker() func(*plan.Node) error {
	return func(root *plan.Node) error { return c.snapshots(root, func(*plan.Node, *snapshot) {}) }
}

func (c *cluster) Prepare(root *plan.Node) error {
	var nodes []*plan.Node
	var snaps []*snapshot
	err := c.snapshots(root, func(n *plan.Node, snap *snapshot) { nodes, snaps = append(nodes, n), append(snaps, snap) })
	if err != nil {
		return err
	}
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	for i, n := range nodes {
		stateOf(n).latest = snaps[i]
		c.resume(n)
	}
	return nil
}

// snapshots visits root and all that is not yet stored under it, inputs first.
func (c *cluster) snapshots(root *plan.Node, visit func(*plan.Node, *snapshot)) error {
	seen := map[*plan.Node]bool{}
	var walk func(n *plan.Node) error
	walk = func(n *plan.Node) error {
		if n.Checkpoint && c.storage == nil {
			return exec.CallError(errNoStorage, n.Name, n.Site)
		}
		c.driver.Mu.Lock()
		snap, detached := c.detach(n)
		c.driver.Mu.Unlock()
		if err := c.encode(snap, detached); err != nil {
			return err
		}
		for _, input := range snap.inputs {
			c.driver.Mu.Lock()
			stored := c.driver.Scheduler.Stored(input) && stateOf(input).latest != nil
			c.driver.Mu.Unlock()
			if !stored && !seen[input] {
				seen[input] = true
				if err := walk(input); err != nil {
					return err
				}
			}
		}
		visit(n, snap)
		return nil
	}
	return walk(root)
}

func (c *cluster) Saves() bool { return c.storage != nil && !c.storage.apart }

func (c *cluster) Severed(n *plan.Node) {
	if snap, detached := c.detach(n); c.encode(snap, detached) == nil {
		st := stateOf(n)
		st.latest = snap
		for index := range st.first {
			st.first[index] = snap
		}
	}
}

// detach begins a snapshot, and copies its nodes without what lies behind stored data.
func (c *cluster) detach(root *plan.Node) (*snapshot, *plan.Node) {
	snap := &snapshot{nodes: map[plan.ID]*plan.Node{}}
	copies := map[*plan.Node]*plan.Node{}
	var detach func(n *plan.Node) *plan.Node
	detach = func(n *plan.Node) *plan.Node {
		if copies[n] != nil {
			return copies[n]
		}
		copied := &plan.Node{ID: n.ID, Kind: n.Kind, Name: n.Name, Site: n.Site, Parts: n.Parts, Op: n.Op,
			Maps: n.Maps, Spans: n.Spans, Traits: n.Traits}
		copies[n], snap.nodes[n.ID] = copied, n
		// A cache that was given up is computed like any narrow node, with today's values.
		if _, cached := c.caches[n.ID]; n == root || n.Kind != plan.Shuffle && !cached {
			for _, dep := range n.Deps {
				copied.Deps = append(copied.Deps, detach(dep))
			}
			return copied
		}
		if snap.inputs = append(snap.inputs, n); n.Kind == plan.Shuffle {
			copied.Op = exec.Shuffle{}
		}
		return copied
	}
	return snap, detach(root)
}

// encode finishes a snapshot.
func (c *cluster) encode(snap *snapshot, detached *plan.Node) error {
	nodes, globals, err := ship.Encode(detached)
	if err != nil {
		return err
	}
	snap.blobs = [2]*ship.Blob{c.blobs.add(nodes), c.blobs.add(globals)}
	if snap.code.Nodes = nodes.Hash; globals != nil {
		snap.code.Globals = globals.Hash
	}
	return nil
}

// A blobTable finds the blobs of live snapshots by hash, and lets equal ones share memory.
type blobTable struct {
	mu      sync.Mutex
	blobs   map[ship.Hash]weak.Pointer[ship.Blob]
	sweepAt int
}

func (t *blobTable) find(hash ship.Hash) *ship.Blob {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.blobs[hash].Value()
}

func (t *blobTable) add(blob *ship.Blob) *ship.Blob {
	if blob == nil {
		return nil
	}
	if known := t.find(blob.Hash); known != nil {
		return known
	}
	own := &ship.Blob{Hash: blob.Hash, Data: blob.Data}
	for _, part := range blob.Parts {
		own.Parts = append(own.Parts, t.add(part))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.blobs[own.Hash].Value(); known != nil {
		return known
	}
	if len(t.blobs) >= t.sweepAt {
		live := map[ship.Hash]weak.Pointer[ship.Blob]{}
		for hash, blob := range t.blobs {
			if blob.Value() != nil {
				live[hash] = blob
			}
		}
		t.blobs, t.sweepAt = live, 2*len(live)+64
	}
	t.blobs[own.Hash] = weak.Make(own)
	return own
}
