// Package executor is the main function of a program's binary when a node starts it. It runs
// the driver's tasks on an [exec.Executor] whose shuffles are files.
//
// It holds nothing that cannot be lost, and ends when its node's pipe does.
package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"sync"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// Main does not return if a node started this process, and otherwise does nothing.
func Main() {
	if !rpc.IsExecutor() {
		return
	}
	if err := serve(); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "executor:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

type executor struct {
	*exec.Executor // nil until the driver's Setup
	link           *rpc.Link
	hello          rpc.Hello
	files          *files
	code           *library
	globals        gate
	profile        bytes.Buffer
	plugins        *loading // the latest; nil if the driver has none

	mu          sync.Mutex
	tasks       map[sched.TaskID]*task
	replies     map[int64]chan *wire.Reply
	lastRequest int64
}

// serve reads the driver's frames. The goroutines that it starts end with the process.
func serve() error {
	link, hello, err := rpc.OpenLink()
	if err != nil {
		return err
	}
	x := &executor{link: link, hello: hello, tasks: map[sched.TaskID]*task{}, replies: map[int64]chan *wire.Reply{}}
	x.code = newLibrary(ship.NewDecoder(x.blob))
	x.globals.init(x.code.decoder)
	go x.reportProgress()
	for {
		frame, err := link.Recv()
		if err == nil {
			err = x.handle(frame)
		}
		if err != nil {
			if errors.Is(err, io.EOF) {
				_ = os.RemoveAll(hello.Dir) // the node is gone, and nobody else may do it
			}
			return err
		}
	}
}

func (x *executor) handle(frame rpc.Frame) error {
	id := sched.TaskID(frame.Task)
	switch frame.Kind {
	case rpc.Start, rpc.StartFree:
		spec, err := wire.Decode[wire.Task](frame.Data)
		if err == nil {
			x.start(id, spec)
		}
		return err
	case rpc.Kill:
		if t := x.task(id); t != nil {
			t.cancel()
		}
		return nil
	}
	order, err := wire.Decode[wire.Order](frame.Data)
	switch {
	case err != nil:
		return err
	case order.Setup != nil:
		return x.setUp(*order.Setup)
	case order.Drop != 0:
		x.Drop(order.Drop)
	case order.Disable != 0:
		x.DisableCache(order.Disable)
		x.files.Drop(order.Disable)
	case order.Reply != nil:
		x.deliver(order.Reply)
	case order.Profile:
		pprof.StopCPUProfile()
		x.note(0, wire.Note{Profile: new(x.profile.Bytes())})
	case order.Plugins != nil:
		x.loadPlugins(order.Plugins)
	case order.Export != nil:
		go x.export(*order.Export)
	default:
		if t := x.task(id); t != nil {
			t.acknowledge(order.Ack)
		}
	}
	return nil
}

func (x *executor) setUp(setup wire.Setup) error {
	budget := x.hello.Node.Memory
	if setup.Memory > 0 {
		budget = min(budget, setup.Memory)
	}
	host.LimitHeap(budget)
	if setup.Profile {
		_ = pprof.StartCPUProfile(&x.profile) // it stays empty if the program takes its own
	}
	client, err := rpc.NewClient(x.hello.Token)
	if err != nil {
		return err
	}
	client.SetTimeout(x.hello.Timeout)
	x.files = &files{x: x, client: client, networkOnly: setup.NetworkOnly}
	shares := exec.Divide(budget, x.hello.Node.Slots)
	shares.Slot = shares.Slot * int64(shares.Slots) / int64(x.hello.Node.Slots) // the node fills all its slots
	x.Executor = exec.New(shares, "")
	x.Shuffles, x.Origin, x.Node = x.files, x.origin, x.hello.Node.Address
	x.Secret = x.secret
	return nil
}

// note sends a Note. If that fails the node is gone, and serve is about to end the process.
func (x *executor) note(id sched.TaskID, note wire.Note) {
	_ = x.link.Send(rpc.Frame{Kind: rpc.Message, Task: int64(id), Data: wire.Encode(note)})
}

func (x *executor) ask(ctx context.Context, id sched.TaskID, ask wire.Ask) (*wire.Reply, error) {
	answer := make(chan *wire.Reply, 1)
	x.mu.Lock()
	x.lastRequest++
	ask.Request, x.replies[x.lastRequest] = x.lastRequest, answer
	x.mu.Unlock()
	x.note(id, wire.Note{Ask: &ask})
	select {
	case reply := <-answer:
		if reply.Err != "" {
			return nil, errors.New(reply.Err)
		}
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (x *executor) deliver(reply *wire.Reply) {
	// Here, and not in the task, so that it cannot overtake a later Disable.
	if c := reply.Cache; c != nil && c.Enabled {
		x.EnableCache(c.Node, c.Policy)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.replies[reply.Request] <- reply
	delete(x.replies, reply.Request)
}

// blob serves all tasks, so it goes on when the one that asked first is killed.
func (x *executor) blob(hash ship.Hash) ([]byte, error) {
	reply, err := x.ask(context.Background(), 0, wire.Ask{Blob: hash})
	if err != nil {
		return nil, err
	}
	return reply.Blob, nil
}

func (x *executor) secret(ctx context.Context, name string) ([]byte, error) {
	reply, err := x.ask(ctx, 0, wire.Ask{Secret: name})
	if err != nil {
		return nil, err
	}
	return reply.Blob, nil
}
