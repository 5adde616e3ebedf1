//go:build unix

// Command shellhost is the driver of a brasa shell, and its executors. It loads each line as a plugin.
// Only the driver calls a plugin's Run, so what a line does happens once.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"plugin"
	"sync/atomic"
	"syscall"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/shell/live"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/transport"
)

func main() {
	ship.OpenPlugin = openPlugin
	transport.Start()
	syscall.CloseOnExec(live.RequestFD)
	syscall.CloseOnExec(live.ReplyFD)
	brasa.Main(serve)
}

func openPlugin(path string) (func(), error) {
	p, err := plugin.Open(path)
	if err != nil {
		return nil, err
	}
	run, err := p.Lookup("Run")
	if err != nil {
		return nil, err
	}
	return run.(func()), nil
}

type host struct {
	engine *brasa.Engine
	ctx    context.Context    // for the lines
	given  context.Context    // the last that their variable was set to
	cancel context.CancelFunc // of ctx; nil if they need a new one
	failed atomic.Bool        // an error was shown since the last reply
}

func serve(ctx context.Context, e *brasa.Engine) error {
	// Ctrl-C reaches the command too, which knows whether a line is running.
	signal.Reset(os.Interrupt)
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	h := &host{engine: e}
	live.Show, live.Check, live.Panicked = h.show, func(values ...any) { h.check(values) }, h.panicked

	requests := make(chan live.Request)
	go func() { // nothing can interrupt the read, so this may end with the process
		defer close(requests)
		for in := json.NewDecoder(os.NewFile(live.RequestFD, "requests")); ; {
			var r live.Request
			if in.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	out := json.NewEncoder(os.NewFile(live.ReplyFD, "replies"))
	var running <-chan bool
	reply := func(finished bool) {
		running = nil
		_ = out.Encode(live.Reply{Finished: finished, Failed: h.failed.Swap(false)}) // or requests is about to close
	}
	reply(true)
	for {
		select {
		case <-ctx.Done():
			return nil
		case finished := <-running:
			reply(finished)
		case r, ok := <-requests:
			switch {
			case !ok:
				return nil
			case r.Plugin != "":
				running = h.run(ctx, r.Plugin)
			case r.Caches != nil:
				h.listCaches(r.Caches)
				reply(true)
			case !r.Interrupt:
				forget(r.Forget)
			case running == nil:
			case h.cancel != nil:
				h.cancel()
				h.cancel = nil
			default:
				h.fail("the line does not stop, and goes on in the background; what it declares is lost")
				reply(false)
			}
		}
	}
}

// run loads a line and starts it. The channel tells whether it reached its end.
func (h *host) run(ctx context.Context, path string) <-chan bool {
	done := make(chan bool, 1)
	data, err := os.ReadFile(path)
	var line func()
	if err == nil {
		line, err = ship.LoadPlugin(ship.Plugin{Path: path, Hash: sha256.Sum256(data)})
	}
	if err != nil {
		h.fail(fmt.Sprint("loading the line: ", err))
		done <- false
		return done
	}
	// A context lasts until it is interrupted, so that those derived from it serve later lines.
	if h.cancel == nil {
		h.ctx, h.cancel = context.WithCancel(ctx)
	}
	if variable, loaded := live.Vars[live.Context].(*context.Context); loaded && h.given != h.ctx {
		*variable, *live.Vars[live.Engine].(**brasa.Engine), h.given = h.ctx, h.engine, h.ctx
	}
	go func() {
		finished := false
		defer func() { done <- finished }()
		defer live.Recover()
		line()
		finished = true
	}()
	return done
}
