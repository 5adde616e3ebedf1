package testbed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
)

// A Node is a place in the cluster, with an address and a directory that outlast its process.
// Start and Kill are for one goroutine at a time.
type Node struct {
	// Index is also its number as a host of the network.
	Index int

	bed     *Bed
	address string
	process atomic.Pointer[Process]
}

func (n *Node) String() string { return fmt.Sprint("node-", n.Index) }

func (n *Node) dir() string       { return n.bed.state(n.String()) }
func (n *Node) current() *Process { return n.process.Load() }

// PID is that of the node's latest process, which is the parent of its executors.
func (n *Node) PID() int { return n.current().cmd.Process.Pid }

// Start returns when the node has joined.
func (n *Node) Start(ctx context.Context) error {
	b := n.bed
	command := append([]string{b.brasa(), "node", "--listen", n.address, "--dir", n.dir()}, b.config.Flags...)
	if n.Index > 0 {
		command = append(command, "--join", b.Nodes[0].address)
	}
	p, err := b.launch(n.Index, nil, command)
	if err != nil {
		return err
	}
	n.process.Store(p)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, ErrHang)
	defer cancel()
	if n.address, err = p.Line(ctx); err != nil {
		return fmt.Errorf("starting %v: %w", n, err)
	}
	return nil
}

// Kill sends SIGKILL to the daemon alone: its executors must end by themselves. It fails if the
// daemon had already ended.
func (n *Node) Kill() error {
	p := n.current()
	if err := p.cmd.Process.Kill(); err != nil {
		<-p.ended
		return fmt.Errorf("%v ended by itself: %v", n, p.cmd.ProcessState)
	}
	_ = p.Wait(context.Background()) // the error is the signal
	return nil
}

// executors run copies of their programs' binaries, which the node keeps in its directory.
func (n *Node) executors() []process { return processesIn(n.dir()) }

// KillExecutors reports whether the node had any.
func (n *Node) KillExecutors() bool { return signalAll(n.executors(), syscall.SIGKILL) }

// A Freezer stops and continues a fixed set of processes.
type Freezer struct{ processes []process }

// Executors returns a freezer of the node's present executors.
func (n *Node) Executors() Freezer { return Freezer{n.executors()} }

// Machine returns a freezer of the daemon and its present executors.
func (n *Node) Machine() Freezer {
	return Freezer{append(n.executors(), process{n.PID(), n.bed.brasa()})}
}

// Freeze sends SIGSTOP, and reports whether any process got it.
func (f Freezer) Freeze() bool { return signalAll(f.processes, sigStop) }

// Thaw sends SIGCONT.
func (f Freezer) Thaw() { signalAll(f.processes, sigCont) }

// glob matches a pattern in the directory where the node keeps one directory for each program.
func (n *Node) glob(pattern string) []string {
	// How deep that lies is the node's own affair.
	for parent := n.dir(); len(glob(parent)) > 0; parent = filepath.Join(parent, "*") {
		if found := glob(filepath.Join(parent, "programs")); len(found) > 0 {
			return glob(filepath.Join(parent, "programs", pattern))
		}
	}
	return nil
}

// ShuffleFiles lists the map output on the node that has any bytes, finished or not, newest first.
func (n *Node) ShuffleFiles() (paths []string) {
	written := map[string]int64{}
	for _, path := range n.glob("*/*") {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			paths, written[path] = append(paths, path), info.ModTime().UnixMicro()
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return int(written[b] - written[a]) })
	return paths
}
