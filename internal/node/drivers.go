package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

const (
	// stopGrace is the time between SIGTERM and SIGKILL for a driver that is stopped.
	stopGrace = 10 * time.Second
	// keptDrivers is how many detached drivers keep their logs after they exit.
	keptDrivers = 100
)

// A driver is a program whose main function runs on this node.
type driver struct {
	id, name string
	started  time.Time
	process  *process
	log      string // the file of a detached driver's output frames

	done   chan struct{} // closed when status is set and the log is complete
	status int
}

func (d *driver) exited() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

type drivers struct {
	mu   sync.Mutex
	list []*driver // the oldest first
}

// add lists d, and forgets those that have exited and have no log worth keeping.
func (ds *drivers) add(d *driver) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.list = slices.DeleteFunc(ds.list, func(d *driver) bool { return d.log == "" && d.exited() })
	if i := slices.IndexFunc(ds.list, (*driver).exited); i >= 0 && len(ds.list) >= keptDrivers {
		_ = os.Remove(ds.list[i].log)
		ds.list = slices.Delete(ds.list, i, i+1)
	}
	ds.list = append(ds.list, d)
}

func (ds *drivers) find(id string) (*driver, error) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if i := slices.IndexFunc(ds.list, func(d *driver) bool { return d.id == id }); i >= 0 {
		return ds.list[i], nil
	}
	return nil, fmt.Errorf("%w: no driver %q", rpc.ErrRefused, id)
}

func (ds *drivers) anyRunning() bool {
	return slices.ContainsFunc(ds.status(), func(d rpc.DriverStatus) bool { return !d.Exited })
}

func (ds *drivers) status() (list []rpc.DriverStatus) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, d := range ds.list {
		s := rpc.DriverStatus{ID: d.id, Name: d.name, Started: d.started, Exited: d.exited()}
		if s.Exited {
			s.Status = d.status
		}
		if !s.Exited || d.log != "" {
			list = append(list, s)
		}
	}
	return list
}

func (n *Node) serveRun(s *rpc.Stream, r rpc.Driver) error {
	if n.draining.Err() != nil {
		return errLeaving
	}
	binary, release, err := n.binaries.receive(s)
	if err != nil {
		return err
	}
	r.ID, r.Binary = newID(), binary
	d := &driver{id: r.ID, name: r.Name, started: time.Now(), done: make(chan struct{})}
	dir := filepath.Join(n.dir, "drivers", d.id)
	send := func(f rpc.Frame) { _ = s.Send(f) }
	var log *os.File
	cleanUp := func() {
		_ = log.Close()
		n.removeAll(dir)
		release()
	}
	tokenFile := filepath.Join(dir, "token")
	err = rpc.WriteSecret(tokenFile, n.config.Token)
	if err == nil && r.Detach {
		d.log = dir + ".log"
		log, err = os.Create(d.log)
		link := rpc.NewLink(nil, log)
		send = func(f rpc.Frame) { _ = link.Send(f) }
	}
	if err == nil {
		d.process, err = n.startDriver(r, dir, tokenFile, send)
	}
	if err != nil {
		cleanUp()
		_ = os.Remove(d.log)
		return fmt.Errorf("starting the driver: %w", err)
	}
	n.log.Info("driver started", "driver", d.id, "name", d.name)
	n.drivers.add(d)
	_ = s.Put(d.id)

	finish := func(ctx context.Context) {
		d.status = int(d.process.wait(ctx, func() {}).Task)
		n.log.Info("driver exited", "driver", d.id, "status", d.status)
		cleanUp()
		close(d.done)
	}
	if r.Detach {
		n.wg.Go(func() { finish(n.ctx) })
		return nil
	}
	// Only the end of the call interrupts this reader, so the node waits for it.
	n.wg.Go(func() { relaySignals(s, d.process) })
	finish(s.Context())
	return s.Send(rpc.Frame{Kind: rpc.Exited, Task: int64(d.status)})
}

func (n *Node) startDriver(r rpc.Driver, dir, tokenFile string, send func(rpc.Frame)) (*process, error) {
	env := append(r.Env, "BRASA_CLUSTER="+n.self.Address, rpc.TokenFileVariable+"="+tokenFile)
	cmd, err := command(r.Program, dir, env...)
	if err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, r.Args...)
	return start(cmd, new(pipes), send)
}

func relaySignals(s *rpc.Stream, p *process) {
	for {
		f, err := s.Recv()
		if err != nil {
			s.Abort(err)
			return
		}
		if f.Kind == rpc.Signal {
			p.signal(syscall.Signal(f.Task))
		}
	}
}

func (n *Node) serveLogs(s *rpc.Stream, id string) error {
	d, err := n.drivers.find(id)
	if err != nil {
		return err
	}
	if d.log == "" {
		return fmt.Errorf("%w: driver %s is not detached, so its output goes to the command that started it", rpc.ErrRefused, id)
	}
	file, err := os.Open(d.log)
	if err != nil {
		return err
	}
	defer file.Close()
	log := rpc.NewLink(&growing{s.Context(), file, d}, nil)
	for {
		f, err := log.Recv()
		if errors.Is(err, io.EOF) {
			return s.Send(rpc.Frame{Kind: rpc.Exited, Task: int64(d.status)})
		}
		if err == nil {
			err = s.Send(f)
		}
		if err != nil {
			return err
		}
	}
}

// growing reads a driver's log, which ends only when the driver has exited.
type growing struct {
	ctx    context.Context
	file   *os.File
	driver *driver
}

func (g *growing) Read(p []byte) (int, error) {
	for {
		complete := g.driver.exited()
		if n, err := g.file.Read(p); !errors.Is(err, io.EOF) || complete {
			return n, err
		}
		if err := rpc.Sleep(g.ctx, 50*time.Millisecond); err != nil {
			return 0, err
		}
	}
}

func (n *Node) serveStop(s *rpc.Stream, id string) error {
	d, err := n.drivers.find(id)
	if err != nil {
		return err
	}
	d.process.signal(syscall.SIGTERM)
	kill := time.AfterFunc(stopGrace, d.process.kill)
	defer kill.Stop()
	<-d.done
	return s.Put(d.status)
}
