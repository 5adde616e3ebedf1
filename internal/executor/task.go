package executor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// A task is what the executor knows about an [exec.Task] beyond the task itself.
type task struct {
	x       *executor
	id      sched.TaskID
	spec    wire.Task
	plugins *loading
	ctx     context.Context
	cancel  context.CancelFunc

	running atomic.Pointer[exec.Task]
	unacked atomic.Int64
	acked   chan struct{}

	// For the task's goroutine alone.
	globals ship.Hash     // that it holds the gate for
	values  []*ship.Value // that its functions must leave unchanged
	output  string
	saved   map[wire.Part]string
}

func (x *executor) start(id sched.TaskID, spec wire.Task) {
	t := &task{x: x, id: id, spec: spec, plugins: x.plugins, acked: make(chan struct{}, 1), saved: map[wire.Part]string{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	x.mu.Lock()
	defer x.mu.Unlock()
	x.tasks[id] = t
	go t.run()
}

func (x *executor) task(id sched.TaskID) *task {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.tasks[id]
}

func (t *task) run() {
	var root *plan.Node
	err := t.plugins.wait(t.ctx)
	if err == nil {
		err = t.enter(t.spec.Code.Globals)
	}
	if err == nil {
		root, err = t.load(t.spec.Code)
	}
	if err != nil {
		t.end(exec.Report{Finished: sched.Finished{Err: err}})
		return
	}
	running := t.x.NewTask(t.ctx, t.id, root, t.spec.Index, t.spec.Span)
	t.running.Store(running)
	running.Run(t.send, t.end)
}

// load is called with the code's package variables in place, since decoding runs With's functions.
func (t *task) load(code wire.Code) (*plan.Node, error) {
	value, err := t.x.code.get(code)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(t.values, value) {
		t.values = append(t.values, value)
	}
	return value.V.(*plan.Node), nil
}

// enter gives up the package variables that the task had, and waits for others, or for none.
func (t *task) enter(globals ship.Hash) error {
	err := t.x.globals.leave(t.globals)
	if t.globals = (ship.Hash{}); err == nil {
		err = t.x.globals.enter(t.ctx, globals)
	}
	if err == nil {
		t.globals = globals
	}
	return err
}

func (t *task) send(block []byte) error {
	t.x.note(t.id, wire.Note{Block: block})
	if t.unacked.Add(int64(len(block))) <= wire.Window {
		return nil
	}
	// The reader may be waiting for another job, which may need other package variables.
	globals := t.globals
	if err := t.enter(ship.Hash{}); err != nil {
		return err
	}
	for t.unacked.Load() > wire.Window {
		select {
		case <-t.acked:
		case <-t.ctx.Done():
			return t.ctx.Err()
		}
	}
	return t.enter(globals)
}

func (t *task) acknowledge(bytes int) {
	t.unacked.Add(-int64(bytes))
	select {
	case t.acked <- struct{}{}:
	default:
	}
}

func (t *task) end(report exec.Report) {
	changed := t.enter(ship.Hash{})
	for _, value := range t.values {
		if changed == nil {
			changed = value.Changed()
		}
	}
	if changed != nil { // nothing that was computed so may be kept
		for _, cached := range report.Cached {
			t.x.Drop(cached.Node.ID)
		}
		report.Err, report.Cached, report.Tallies = cmp.Or(report.Err, changed), nil, nil
	}
	// A failure may be that of this machine, so all are tried again but a refusal.
	_, refused := errors.AsType[*ship.Refusal](report.Err)
	result := wire.Result{Err: wire.Pack(report.Err), Retry: !refused, Unreachable: report.Unreachable,
		Written: report.Written, Stored: report.Stored, Spilled: report.Spilled, Path: t.output}
	if m := report.Missing; m != nil {
		result.Missing = &wire.Part{Node: m.Node.ID, Index: m.Index}
	}
	for _, cached := range report.Cached {
		part := wire.Part{Node: cached.Node.ID, Index: cached.Index}
		part.Path = t.saved[part]
		result.Cached = append(result.Cached, part)
	}
	for _, tally := range report.Tallies {
		sent := wire.Tally{Part: wire.Part{Node: tally.Node.ID, Index: tally.Part}, Sums: tally.Sums, Whole: tally.Whole}
		for _, skip := range tally.Skipped {
			sent.Skipped = append(sent.Skipped, wire.Skip{Counter: skip.Counter, Err: wire.Pack(skip.Err)})
		}
		result.Tallies = append(result.Tallies, sent)
	}
	t.cancel()
	t.x.mu.Lock()
	delete(t.x.tasks, t.id)
	t.x.mu.Unlock()
	_ = t.x.link.Send(rpc.Frame{Kind: rpc.End, Task: int64(t.id), Data: wire.Encode(result)}) // as for a note
}

func (x *executor) reportProgress() {
	for range time.Tick(250 * time.Millisecond) {
		x.mu.Lock()
		tasks := slices.Collect(maps.Values(x.tasks))
		x.mu.Unlock()
		for _, t := range tasks {
			if running := t.running.Load(); running != nil && running.Fraction() > 0 {
				x.note(t.id, wire.Note{Fraction: running.Fraction()})
			}
		}
	}
}
