package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/wire"
)

// A worker is one session with one node. A node that comes back is a new worker.
type worker struct {
	cluster *cluster
	id      sched.WorkerID
	member  rpc.Member
	program string
	session *rpc.Session
	profile chan []byte
	told    int64 // the revision of the history that its node has; for report alone

	slots       int // 0 once it drains
	attempts    map[sched.TaskID]*attempt
	exports     map[int64]func(path string)
	lastRequest int64
}

func (c *cluster) attach(m rpc.Member) (*worker, error) {
	if m.OS != runtime.GOOS || m.Arch != runtime.GOARCH {
		return nil, fmt.Errorf("%w: node %s runs %s/%s, and this binary is for %s/%s; brasa run --cluster builds for the node",
			rpc.ErrRefused, m.Address, m.OS, m.Arch, runtime.GOOS, runtime.GOARCH)
	}
	w := &worker{cluster: c, member: m, slots: m.Slots, attempts: map[sched.TaskID]*attempt{}, exports: map[int64]func(string){}}
	w.profile = make(chan []byte, 1)
	program := c.program
	c.driver.Mu.Lock()
	c.lastWorker++
	w.id = c.lastWorker
	c.driver.Mu.Unlock()
	program.ID = fmt.Sprintf("%s.%d", program.ID, w.id)
	w.program = program.ID

	var err error
	if w.session, err = c.client.Attach(c.ctx, m, program); err != nil {
		return nil, err
	}
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	w.setUp()
	c.storage.joined(m)
	c.workers[w.id] = w
	c.addSlots(w.slots)
	c.driver.Step(sched.WorkerUp{Worker: w.id, Slots: m.Slots, Host: m.Host, Address: m.Address})
	return w, nil
}

func (w *worker) setUp() {
	config := w.cluster.config
	w.tell(0, wire.Order{Setup: &wire.Setup{Memory: config.Memory, NetworkOnly: config.NetworkOnly, Profile: w.cluster.driver.ProfileDir != ""}})
	w.tellPlugins()
}

// send ignores a failure, which serve is about to see too.
func (w *worker) send(frame rpc.Frame) { _ = w.session.Send(frame) }

func (w *worker) tell(task sched.TaskID, order wire.Order) {
	w.send(rpc.Frame{Kind: rpc.Message, Task: int64(task), Data: wire.Encode(order)})
}

func (w *worker) place(path string) wire.Place {
	return wire.Place{Address: w.member.Address, Host: w.member.Host, Program: w.program, Path: path}
}

// serve handles the node's frames until the session ends, and returns why it did.
func (w *worker) serve() error {
	c := w.cluster
	ctx, leave := context.WithCancel(c.ctx)
	c.wg.Go(func() {
		<-ctx.Done()
		w.session.Close()
	})
	defer leave()
	for {
		frame, err := w.session.Recv()
		if err == nil {
			err = w.handle(ctx, frame, leave)
		}
		if err != nil {
			w.lose(err, ctx.Err() != nil)
			return err
		}
	}
}

func (w *worker) handle(ctx context.Context, frame rpc.Frame, leave func()) error {
	switch frame.Kind {
	case rpc.Stdout:
		w.output(os.Stdout, frame.Data)
	case rpc.Stderr:
		w.output(os.Stderr, frame.Data)
	case rpc.Exited:
		w.crashed(fmt.Errorf("the executor on node %s died: %s", w.member.Address, frame.Data))
	case rpc.Draining:
		w.cluster.wg.Go(func() { w.drain(ctx, leave) })
	case rpc.End:
		result, err := wire.Decode[wire.Result](frame.Data)
		if err == nil {
			w.post(frame.Task, delivery{result: &result})
		}
		return err
	default:
		note, err := wire.Decode[wire.Note](frame.Data)
		if err == nil {
			w.noted(frame.Task, note)
		}
		return err
	}
	return nil
}

func (w *worker) noted(task int64, note wire.Note) {
	if note.Block != nil {
		w.post(task, delivery{block: note.Block})
		return
	}
	w.cluster.driver.Mu.Lock()
	defer w.cluster.driver.Mu.Unlock()
	switch a := w.attempts[sched.TaskID(task)]; {
	case note.Profile != nil:
		w.profile <- *note.Profile
	case note.Ask != nil:
		w.answer(a, *note.Ask)
	case note.Exported != nil:
		if exported := w.exports[note.Exported.Request]; exported != nil {
			delete(w.exports, note.Exported.Request)
			exported(note.Exported.Part.Path)
		}
	case a != nil:
		a.fraction = note.Fraction
	}
}

func (w *worker) post(task int64, d delivery) {
	w.cluster.driver.Mu.Lock()
	defer w.cluster.driver.Mu.Unlock()
	if a := w.attempts[sched.TaskID(task)]; a != nil {
		a.post(d)
	}
}

// void ends all that waits for the executor.
func (w *worker) void(err error) {
	for _, a := range w.attempts {
		a.post(delivery{void: err})
	}
	for _, exported := range w.exports {
		exported("")
	}
	clear(w.attempts)
	clear(w.exports)
}

func (w *worker) crashed(err error) {
	w.cluster.driver.Mu.Lock()
	defer w.cluster.driver.Mu.Unlock()
	w.void(err)
	w.send(rpc.Frame{Kind: rpc.Resume})
	w.setUp()
	w.cluster.driver.Step(sched.ExecutorLost{Worker: w.id, Err: err})
}

func (w *worker) lose(err error, meant bool) {
	c := w.cluster
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	if !meant && w.slots > 0 && !errors.Is(err, rpc.ErrClosed) {
		node := "node " + w.member.Address
		c.driver.Tell(history.Notice, "The node was lost: "+err.Error(), w.id)
		c.driver.Notify(fmt.Sprintf("lost %s (%s); what it held is computed again if needed", node, strings.TrimPrefix(err.Error(), node+": ")))
	}
	w.void(err)
	delete(c.workers, w.id)
	c.addSlots(-w.slots)
	c.epoch++
	c.driver.Step(sched.WorkerLost{Worker: w.id})
}
