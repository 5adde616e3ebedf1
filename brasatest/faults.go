package brasatest

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

var errEnded = errors.New("it has ended")

// Add starts another node, and returns its number once it has joined, or -1 if it could not.
// Open engines take it up a moment later. The coordinator must be running.
func (c *Cluster) Add() int {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	i := len(c.nodes)
	p, err := c.start(i, loopback+"0")
	if err != nil {
		c.t.Errorf("brasatest: starting node %d: %v", i, err)
		return -1
	}
	c.nodes = append(c.nodes, p)
	return i
}

// Kill ends node i with SIGKILL, and removes its files. Its executors die with it. It does
// nothing to a node that has ended.
func (c *Cluster) Kill(i int) {
	c.t.Helper()
	c.on(i, "killing", func(p *process) error {
		c.kill(i, p)
		return nil
	})
}

func (c *Cluster) kill(i int, p *process) {
	if p.running() {
		p.killed = true
		_ = p.wake(syscall.SIGKILL) // it may just have ended
		<-p.ended
	}
	// An executor may make one more file while it dies. That goes with the cluster's directory.
	_ = os.RemoveAll(c.Dir(i))
}

// Restart kills node i if it still runs, and starts it again at the same address. Unless it is
// the coordinator, the coordinator must be running.
func (c *Cluster) Restart(i int) {
	c.t.Helper()
	c.on(i, "restarting", func(old *process) (err error) {
		c.kill(i, old)
		// Some short connection may have been given the port in the meantime.
		for range 10 {
			var p *process
			if p, err = c.start(i, old.address); err == nil {
				c.nodes[i] = p
				break
			}
			if !c.nodes[0].answers() && i > 0 {
				break
			}
			time.Sleep(100 * time.Millisecond)
		}
		return err
	})
}

// KillExecutor ends the executors of node i with SIGKILL, and returns when they are gone. It
// reports whether there were any.
func (c *Cluster) KillExecutor(i int) (killed bool) {
	c.t.Helper()
	c.on(i, "killing the executors of", func(p *process) error {
		var victims map[int]bool
		return c.until(p, func(s rpc.Status) bool {
			if victims == nil {
				victims = map[int]bool{}
				for _, pid := range executors(s) {
					victims[pid] = signalGroup(pid, syscall.SIGKILL) == nil
					killed = killed || victims[pid]
				}
			}
			for _, pid := range executors(s) {
				if victims[pid] {
					return false
				}
			}
			return true
		})
	})
	return killed
}

// Freeze stops node i and its executors with SIGSTOP. Their connections stay open, so only the
// [Timeout] shows that the node is gone.
func (c *Cluster) Freeze(i int) {
	c.t.Helper()
	c.on(i, "freezing", func(p *process) error {
		err := c.until(p, func(s rpc.Status) bool {
			p.frozenExecutors = executors(s)
			return true
		})
		if err != nil {
			return err
		}
		if p.cmd.Process.Signal(freezeSignal) != nil {
			return errEnded
		}
		p.frozen = true
		for _, pid := range p.frozenExecutors {
			_ = signalGroup(pid, freezeSignal) // it may just have died
		}
		return nil
	})
}

// Thaw lets a frozen node go on. If it was given up meanwhile, it joins again as an empty one.
func (c *Cluster) Thaw(i int) {
	c.t.Helper()
	c.on(i, "thawing", func(p *process) error {
		if p.wake(thawSignal) != nil {
			return errEnded
		}
		return nil
	})
}

// Drain asks node i to leave, as SIGTERM does, and returns when it has begun to. It ends once
// no running job needs it.
func (c *Cluster) Drain(i int) {
	c.t.Helper()
	c.on(i, "draining", func(p *process) error {
		if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
			return errEnded
		}
		return c.until(p, func(s rpc.Status) bool { return s.Node.Draining })
	})
}

// Wait waits for node i to end, as it does after [Cluster.Drain].
func (c *Cluster) Wait(i int) {
	c.t.Helper()
	c.on(i, "waiting for", func(p *process) error {
		c.mu.Unlock() // another fault may be what ends it
		err := p.wait()
		if c.mu.Lock(); p.killed {
			return nil
		}
		return err
	})
}
