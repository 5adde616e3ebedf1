package cluster

import (
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// answer replies to an executor's question. a is the attempt that asks, if it still runs.
func (w *worker) answer(a *attempt, ask wire.Ask) {
	reply := &wire.Reply{Request: ask.Request}
	send := func() { w.tell(0, wire.Order{Reply: reply}) }
	var n *plan.Node
	if a != nil {
		n = a.node(ask.Part.Node)
	}
	switch {
	case ask.Blob != ship.Hash{}:
		if blob := w.cluster.blobs.find(ask.Blob); blob != nil {
			reply.Blob = blob.Data
		} else if !answerPlugin(ask.Blob, reply) {
			reply.Err = "the driver no longer has the task's code"
		}
	case ask.Secret != "":
		secret, _ := w.cluster.driver.Secrets.Load(ask.Secret)
		if reply.Blob, _ = secret.([]byte); reply.Blob == nil {
			reply.Err = "the driver has no secret named " + ask.Secret
		}
	case n == nil:
		reply.Err = "the driver no longer knows the task"
	case n.Kind == plan.Shuffle:
		reply.Shuffle = w.cluster.locate(n)
	default:
		reply.Cache = a.origin(n, ask.Part.Index)
		if holder := w.otherHolder(n, ask.Part.Index); holder != nil && reply.Cache.Copy == (wire.Place{}) {
			w.copyFrom(holder, a, ask.Part, reply.Cache, send)
			return
		}
	}
	send()
}

func (c *cluster) locate(n *plan.Node) *wire.Shuffle {
	shuffle := &wire.Shuffle{Epoch: c.epoch, Outputs: make([]wire.Place, n.Maps)}
	for index, out := range stateOf(n).outputs {
		if c.driver.Scheduler.Has(n.ID, index) {
			shuffle.Outputs[index] = out.Place
			shuffle.Records, shuffle.Bytes = shuffle.Records+out.Records, shuffle.Bytes+out.Bytes
		}
	}
	return shuffle
}

func (a *attempt) origin(n *plan.Node, part int) *wire.Cache {
	c, st := a.worker.cluster, stateOf(n)
	snap := st.snapshotFor(part)
	if a.cached == nil {
		a.cached = map[wire.Part]*snapshot{}
	}
	if a.cached[wire.Part{Node: n.ID, Index: part}] = snap; !slices.Contains(a.snapshots, snap) {
		a.snapshots = append(a.snapshots, snap)
	}
	cache := &wire.Cache{Node: n.ID, Code: snap.code, Copy: st.outputs[part].Place}
	if cache.Policy, cache.Enabled = c.caches[n.ID]; cache.Enabled && cache.Copy == (wire.Place{}) {
		cache.SaveIn = c.storage.dirFor(n)
	}
	return cache
}

func (w *worker) otherHolder(n *plan.Node, part int) *worker {
	holders := w.cluster.driver.Scheduler.Holders(n.ID, part)
	if i := slices.IndexFunc(holders, func(id sched.WorkerID) bool { return id != w.id }); i >= 0 {
		return w.cluster.workers[holders[i]]
	}
	return nil
}

// copyFrom has a cached partition written to a file by its holder, and then sends the reply.
func (w *worker) copyFrom(holder *worker, a *attempt, part wire.Part, cache *wire.Cache, send func()) {
	holder.lastRequest++
	holder.exports[holder.lastRequest] = func(path string) {
		if path != "" {
			cache.Copy = holder.place(path)
		}
		if _, cache.Enabled = w.cluster.caches[part.Node]; w.attempts[a.launch.Task] == a {
			send() // but not to an executor that has replaced the one that asked
		}
	}
	holder.tell(0, wire.Order{Export: &wire.Export{Request: holder.lastRequest, Part: part}})
}
