package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/wire"
)

// An attempt is a task on a worker.
type attempt struct {
	worker  *worker
	launch  driver.Launch
	started time.Time
	durable bool
	// snapshots has the task's own first, and then those of the caches that it asked about.
	snapshots []*snapshot
	cached    map[wire.Part]*snapshot // what each such partition was to be computed with

	inbox    []delivery // bounded by wire.Window
	mail     chan struct{}
	fraction float64
	result   *wire.Result
}

// A delivery has one field set.
type delivery struct {
	block  []byte
	result *wire.Result
	void   error
}

func (c *cluster) Start(_ context.Context, launch driver.Launch) driver.Attempt {
	w, st := c.workers[launch.Worker], stateOf(launch.Node)
	snap := st.snapshotFor(launch.Index)
	a := &attempt{worker: w, launch: launch, started: time.Now(), snapshots: []*snapshot{snap}, mail: make(chan struct{}, 1)}
	task := wire.Task{Code: snap.code, Index: launch.Index, Span: launch.Span, Epoch: c.epoch}
	if launch.Node.Kind == plan.Shuffle {
		task.SaveIn = c.storage.dirFor(launch.Node)
		a.durable = task.SaveIn != ""
	}
	kind := rpc.Start
	if launch.Unmetered {
		kind = rpc.StartFree
	}
	w.attempts[launch.Task] = a
	w.send(rpc.Frame{Kind: kind, Task: int64(launch.Task), Data: wire.Encode(task)})
	return a
}

func (a *attempt) Kill()             { a.worker.send(rpc.Frame{Kind: rpc.Kill, Task: int64(a.launch.Task)}) }
func (a *attempt) Fraction() float64 { return a.fraction }

func (a *attempt) post(d delivery) {
	a.inbox = append(a.inbox, d)
	select {
	case a.mail <- struct{}{}:
	default:
	}
}

func (a *attempt) Run(send func([]byte) error, done func(exec.Report)) {
	mu := &a.worker.cluster.driver.Mu
	var refused error // by send
	unacked := 0
	for range a.mail {
		mu.Lock()
		inbox := a.inbox
		a.inbox = nil
		mu.Unlock()
		for _, d := range inbox {
			switch {
			case d.block == nil:
				done(a.report(d, refused))
				return
			case refused != nil:
			default:
				if refused = send(d.block); refused != nil {
					a.Kill()
				} else if unacked += len(d.block); unacked >= wire.Window/4 {
					a.worker.tell(a.launch.Task, wire.Order{Ack: unacked})
					unacked = 0
				}
			}
		}
	}
}

func (a *attempt) node(id plan.ID) *plan.Node {
	for _, snap := range a.snapshots {
		if n := snap.nodes[id]; n != nil {
			return n
		}
	}
	return nil
}

func (a *attempt) report(d delivery, refused error) exec.Report {
	c := a.worker.cluster
	report := exec.Report{Finished: sched.Finished{Task: a.launch.Task, Err: d.void}}
	if d.void != nil {
		return report // the scheduler has ended the task already
	}
	r := d.result
	report.Err, report.Retry, report.Unreachable = r.Err.Unpack(), r.Retry, r.Unreachable
	report.Written, report.Digest, report.Durable = r.Written, r.Written.Digest, a.durable
	report.Stored, report.Spilled = r.Stored, r.Spilled
	if refused != nil {
		report.Err, report.Retry, r.Missing = refused, false, nil
	}

	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	a.result = r
	delete(a.worker.attempts, a.launch.Task)
	if m := r.Missing; m != nil {
		report.Missing = &sched.Output{Node: a.node(m.Node), Index: m.Index}
	}
	report.Tallies = tallies(r.Tallies, a.node)
	c.storage.count(r.Tallies)
	for _, part := range r.Cached {
		n := a.node(part.Node)
		stateOf(n).stored(part.Index, a.cached[wire.Part{Node: part.Node, Index: part.Index}], time.Since(a.started)/time.Duration(len(r.Cached)))
		if part.Path != "" {
			stateOf(n).outputs[part.Index] = output{Place: wire.Place{Path: part.Path}}
		}
		if _, enabled := c.caches[n.ID]; enabled {
			report.Cached = append(report.Cached, sched.Output{Node: n, Index: part.Index, Durable: part.Path != ""})
		}
	}
	return report
}

func tallies(sent []wire.Tally, node func(plan.ID) *plan.Node) (all []exec.Tally) {
	for _, t := range sent {
		tally := exec.Tally{Node: node(t.Part.Node), Part: t.Part.Index, Sums: t.Sums, Whole: t.Whole}
		for _, skip := range t.Skipped {
			if cause, ok := errors.AsType[*exec.Error](skip.Err.Unpack()); ok {
				tally.Skipped = append(tally.Skipped, exec.Skip{Counter: skip.Counter, Err: cause})
			}
		}
		if tally.Node != nil {
			all = append(all, tally)
		}
	}
	return all
}

func (c *cluster) Accepted(accepted driver.Attempt) {
	a := accepted.(*attempt)
	n, index := a.launch.Node, a.launch.Index
	if n.Kind != plan.Shuffle {
		return
	}
	st := stateOf(n)
	if _, moved := st.outputs[index]; moved {
		c.epoch++
	}
	out := output{Place: a.worker.place(a.result.Path), Records: a.result.Written.Records, Bytes: a.result.Written.Bytes()}
	if a.durable {
		out.Place = wire.Place{Path: a.result.Path}
	}
	st.stored(index, a.snapshots[0], time.Since(a.started))
	st.outputs[index] = out
}
