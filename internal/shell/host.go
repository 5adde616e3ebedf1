package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/shell/live"
)

const hostPath = enginePath + "/cmd/brasa/internal/shellhost"

// A host is the process that runs the lines.
type host struct {
	cmd      *exec.Cmd
	requests *os.File
	replies  chan live.Reply // closed when the process has ended
	err      error           // of the process, once it has
	// again has each Ctrl-C after the one that cancelled the input's context.
	again chan struct{}
}

// errEnded is the error of asking a host that is gone.
var errEnded = errors.New("the process that ran your lines has ended, and their values with it")

func startHost(binary string) (*host, error) {
	requests, toHost, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer requests.Close()
	fromHost, replies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toHost.Close())
	}
	defer replies.Close()
	h := &host{cmd: exec.Command(binary), requests: toHost, replies: make(chan live.Reply, 1), again: make(chan struct{})}
	h.cmd.Stdout, h.cmd.Stderr, h.cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{requests, replies}
	// A saved stage is known by its binary, which says nothing of what was typed.
	h.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BRASA_RESUME=") })
	if err := h.cmd.Start(); err != nil {
		return nil, errors.Join(err, toHost.Close(), fromHost.Close())
	}
	go func() {
		defer close(h.replies)
		defer fromHost.Close()
		for in := json.NewDecoder(fromHost); ; {
			var reply live.Reply
			if in.Decode(&reply) != nil {
				h.err = h.cmd.Wait()
				return
			}
			h.replies <- reply
		}
	}()
	return h, nil
}

// send ignores a failure, which the next ask sees too.
func (h *host) send(r live.Request) { _ = json.NewEncoder(h.requests).Encode(r) }

// ask passes on the end of ctx and each Ctrl-C after it, and goes on waiting.
func (h *host) ask(ctx context.Context, r live.Request) (live.Reply, error) {
	if err := ctx.Err(); err != nil {
		return live.Reply{}, err
	}
	h.send(r)
	for cancelled := ctx.Done(); ; h.send(live.Request{Interrupt: true}) {
		select {
		case reply, ok := <-h.replies:
			if !ok {
				return reply, errEnded
			}
			return reply, nil
		case <-cancelled:
			cancelled = nil
		case <-h.again:
		}
	}
}

// close waits for the process to end. It has said why if it failed.
func (h *host) close() error {
	_ = h.requests.Close() // perhaps again
	for range h.replies {
	}
	if exit, ok := errors.AsType[*exec.ExitError](h.err); ok && exit.Exited() {
		return &project.ExitError{Status: exit.ExitCode()}
	} else if h.err != nil {
		return fmt.Errorf("the process that ran the lines: %w", h.err)
	}
	return nil
}
