package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/blockfile"
	"github.com/brasa-engine/brasa/internal/rpc"
)

// maxBackoff bounds the pause before replacing an executor that died young.
const maxBackoff = 2 * time.Second

// A session keeps one executor running for one driver.
type session struct {
	node    *Node
	stream  *rpc.Stream
	program rpc.Program // Binary is the node's copy
	dir     string
	started time.Time
	share   *share
	pid     atomic.Int64
	gone    chan struct{} // closed when its processes and files are
}

func (n *Node) serveAttach(stream *rpc.Stream, p rpc.Program) error {
	if err := checkName(p.ID); err != nil {
		return err
	}
	if n.draining.Err() != nil {
		return errLeaving
	}
	binary, release, err := n.binaries.receive(stream)
	if err != nil {
		return err
	}
	defer release()
	p.Binary = binary

	out := rpc.NewOutbox()
	s := &session{
		node: n, stream: stream, program: p, dir: n.programDir(p.ID),
		started: time.Now(), share: n.slots.add(out), gone: make(chan struct{}),
	}
	n.enter(s)
	defer n.leave(s)
	first, err := s.startExecutor(out)
	if err != nil {
		return fmt.Errorf("starting an executor: %w", err)
	}
	n.log.Info("program attached", "program", p.ID, "name", p.Name)
	_ = stream.Put(true)

	ctx, cancel := context.WithCancel(stream.Context())
	var wg sync.WaitGroup
	wg.Go(func() { s.supervise(ctx, first) })
	wg.Go(func() { n.onDrain(ctx, func() { s.send(rpc.Frame{Kind: rpc.Draining}) }) })
	// This loop never waits for anything but the driver, whose silence it thus notices.
	for err == nil {
		var f rpc.Frame
		switch f, err = stream.Recv(); {
		case err != nil:
		case f.Kind != rpc.History:
			n.slots.submit(s.share, f)
		case n.config.History != nil:
			n.config.History(f.Data)
		}
	}
	n.log.Info("program left", "program", p.ID, "reason", reason(err))
	// A driver that closes waits for the end of the call, which comes after the clean-up.
	if !errors.Is(err, io.EOF) {
		stream.Abort(err)
	}
	// Nothing reads now, so nothing else would notice a driver that stops taking output.
	defer time.AfterFunc(stream.Timeout(), func() { stream.Abort(nil) }).Stop()
	cancel()
	wg.Wait()
	return nil
}

// checkName refuses what is not the name of a file in a directory.
func checkName(name string) error {
	if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/\\\x00") {
		return fmt.Errorf("%w: %q is not a plain name", rpc.ErrRefused, name)
	}
	return nil
}

func (n *Node) programDir(id string) string { return filepath.Join(n.dir, "programs", id) }

// enter makes s its program's session. The driver may have given up on an
// earlier one that the node still holds.
func (n *Node) enter(s *session) {
	n.mu.Lock()
	old := n.sessions[s.program.ID]
	n.sessions[s.program.ID] = s
	n.mu.Unlock()
	if old != nil {
		old.stream.Abort(fmt.Errorf("%w: the program has attached again", rpc.ErrRefused))
		<-old.gone
	}
}

func (n *Node) leave(s *session) {
	n.slots.remove(s.share)
	n.removeAll(s.dir)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.sessions[s.program.ID] == s {
		delete(n.sessions, s.program.ID)
	}
	close(s.gone)
}

// removeAll tries again for a moment, since a killed child may still finish a system call.
func (n *Node) removeAll(dir string) {
	var err error
	for range 10 {
		if err = os.RemoveAll(dir); err == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	n.log.Warn("cannot remove a program's files", "error", err)
}

func (n *Node) programs() (list []rpc.ProgramStatus) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.sessions {
		p := rpc.ProgramStatus{ID: s.program.ID, Name: s.program.Name, PID: int(s.pid.Load()), Started: s.started}
		p.Running, p.Queued = n.slots.tasks(s.share)
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b rpc.ProgramStatus) int { return a.Started.Compare(b.Started) })
	return list
}

// send passes f to the driver. If that fails, the session is ending anyway.
func (s *session) send(f rpc.Frame) { _ = s.stream.Send(f) }

// An executor is a process with a link.
type executor struct {
	*process
	out      *rpc.Outbox
	to, from *os.File
}

func (s *session) startExecutor(out *rpc.Outbox) (*executor, error) {
	// With a single processor, one busy task would hold up the link and the fetches.
	procs := max(s.node.config.Slots, 2)
	cmd, err := command(s.program, s.dir, rpc.ExecutorVariable+"="+rpc.Version, "GOMAXPROCS="+strconv.Itoa(procs))
	if err != nil {
		return nil, err
	}
	var pipes pipes
	childIn, to := pipes.toChild()
	from, childOut := pipes.fromChild()
	cmd.ExtraFiles = []*os.File{childIn, childOut}
	p, err := start(cmd, &pipes, s.send)
	if err != nil {
		return nil, err
	}
	s.pid.Store(int64(p.pid))
	return &executor{p, out, to, from}, nil
}

// supervise runs e and its successors until ctx ends.
func (s *session) supervise(ctx context.Context, e *executor) {
	var backoff time.Duration
	for err := error(nil); ; {
		began := time.Now()
		exited := rpc.Frame{Kind: rpc.Exited, Task: 1}
		if err == nil {
			exited = s.run(ctx, e)
		} else {
			exited.Data = fmt.Appendf(nil, "could not be started: %v", err)
		}
		if ctx.Err() != nil {
			return
		}
		s.node.log.Warn("executor died", "program", s.program.ID, "status", exited.Task)
		out := rpc.NewOutbox()
		s.node.slots.void(s.share, out)
		s.send(exited)

		if time.Since(began) > maxBackoff {
			backoff = 0
		}
		if rpc.Sleep(ctx, backoff) != nil {
			return
		}
		backoff = min(2*backoff+10*time.Millisecond, maxBackoff)
		e, err = s.startExecutor(out)
	}
}

// run relays the frames of e until it is dead, and returns its Exited frame.
func (s *session) run(ctx context.Context, e *executor) rpc.Frame {
	link := rpc.NewLink(e.from, e.to)
	var wg sync.WaitGroup
	wg.Go(func() {
		n := s.node
		_ = link.Greet(rpc.Hello{
			Node: n.member(), Program: s.program.ID, Dir: s.dir, Token: n.config.Token, Timeout: n.config.Timeout,
		})
		e.out.Deliver(link.SendAll)
	})
	wg.Go(func() {
		defer e.kill() // it is of no use without its link
		for {
			f, err := link.Recv()
			if err != nil {
				return
			}
			if f.Kind == rpc.End {
				s.node.slots.end(s.share, f.Task)
				e.flush()
			}
			s.send(f)
		}
	})
	return e.wait(ctx, func() {
		s.pid.Store(0)
		e.out.Close()
		// A process that has left the group may hold the other ends for ever.
		_ = e.to.SetWriteDeadline(time.Now())
		_ = e.from.SetReadDeadline(time.Now().Add(time.Second))
		wg.Wait()
	})
}

func (n *Node) serveFetch(s *rpc.Stream, r rpc.FetchRequest) error {
	n.served.Add(1)
	n.fetches.Add(1)
	defer n.fetches.Add(-1)
	for _, name := range append([]string{r.Program}, r.Files...) {
		if err := checkName(name); err != nil {
			return err
		}
	}
	// What was read before an error is sent before it, so the reader can tell the file.
	defer func() { _ = s.Send() }()
	for _, name := range r.Files {
		section, err := blockfile.Open(filepath.Join(n.programDir(r.Program), name), r.First, r.End)
		if err != nil {
			return err
		}
		_, err = s.ReadFrom(section)
		_ = section.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
