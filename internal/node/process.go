package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// withheld are the node's settings that a process started here must not inherit.
var withheld = []string{
	"BRASA_WORKERS", "BRASA_CLUSTER", "BRASA_RESUME", rpc.TokenVariable, rpc.TokenFileVariable, rpc.ExecutorVariable,
}

// command prepares to run p with its temporary files in dir, which it makes.
func command(p rpc.Program, dir string, env ...string) (*exec.Cmd, error) {
	tmp := filepath.Join(dir, "tmp")
	if err := os.MkdirAll(tmp, 0o700); err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: p.Binary, Args: []string{cmp.Or(p.Name, p.ID)}, Dir: dir}
	if canEnter(p.Dir) {
		cmd.Dir = p.Dir
	}
	inherited := slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, name)
	})
	cmd.Env = slices.Concat(inherited, env, []string{"TMPDIR=" + tmp})
	return cmd, nil
}

// pipes collects the pipes of a process to be started, and the first error.
type pipes struct {
	ours, theirs []*os.File
	err          error
}

func (p *pipes) toChild() (theirs, ours *os.File) {
	r, w, err := os.Pipe()
	p.theirs, p.ours, p.err = append(p.theirs, r), append(p.ours, w), cmp.Or(p.err, err)
	return r, w
}

func (p *pipes) fromChild() (ours, theirs *os.File) {
	r, w, err := os.Pipe()
	p.ours, p.theirs, p.err = append(p.ours, r), append(p.theirs, w), cmp.Or(p.err, err)
	return r, w
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// A process leads a process group, which dies with it. Its owner must call wait.
type process struct {
	cmd            *exec.Cmd
	pid            int
	files          []*os.File
	stdout, stderr *output

	mu     sync.Mutex
	reaped bool // its number may be another process's now
}

// start starts cmd and takes over pipes. Its output goes to send during wait.
func start(cmd *exec.Cmd, pipes *pipes, send func(rpc.Frame)) (*process, error) {
	stdout, childOut := pipes.fromChild()
	stderr, childErr := pipes.fromChild()
	lifeline, _ := pipes.toChild()
	defer closeAll(pipes.theirs)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = childOut, childErr, append(cmd.ExtraFiles, lifeline)
	cmd.SysProcAttr = OwnGroup()
	err := pipes.err
	if err == nil {
		cmd, err = startWhenIdle(cmd)
	}
	if err != nil {
		closeAll(pipes.ours)
		return nil, err
	}
	killOnHangUp(lifeline, cmd.Process.Pid)
	return &process{
		cmd: cmd, pid: cmd.Process.Pid, files: pipes.ours,
		stdout: &output{file: stdout, kind: rpc.Stdout, send: send},
		stderr: &output{file: stderr, kind: rpc.Stderr, send: send},
	}, nil
}

// startWhenIdle waits out a binary that counts as open for writing: a process
// forked while the node wrote it holds the file until its own exec.
func startWhenIdle(c *exec.Cmd) (*exec.Cmd, error) {
	for tries := 0; ; tries++ {
		cmd := &exec.Cmd{ // a Cmd starts only once
			Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir,
			Stdout: c.Stdout, Stderr: c.Stderr, ExtraFiles: c.ExtraFiles, SysProcAttr: c.SysProcAttr,
		}
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || tries == 200 {
			return cmd, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// signal sends sig to the whole group, as a terminal would.
func (p *process) signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reaped {
		signalGroup(p.pid, sig)
	}
}

func (p *process) kill() { p.signal(syscall.SIGKILL) }

// flush sends all that the process has printed so far.
func (p *process) flush() {
	p.stdout.flush()
	p.stderr.flush()
}

// wait relays the output until the process dies, which it does when ctx ends.
// It then kills the rest of the group, calls dead, closes the pipes and returns
// an Exited frame.
func (p *process) wait(ctx context.Context, dead func()) rpc.Frame {
	var wg sync.WaitGroup
	wg.Go(p.stdout.relay)
	wg.Go(p.stderr.relay)
	stop := context.AfterFunc(ctx, p.kill)
	err := p.cmd.Wait()
	stop()
	p.mu.Lock()
	signalGroup(p.pid, syscall.SIGKILL)
	p.reaped = true
	p.mu.Unlock()
	reapGroup(p.pid)

	dead()
	p.flush()
	closeAll(p.files)
	wg.Wait()

	status, how := 1, fmt.Sprint(err)
	if state := p.cmd.ProcessState; state != nil {
		status, how = describe(state.Sys().(syscall.WaitStatus))
	}
	if words := p.stderr.lastWords(status); words != "" {
		how += ":\n" + words
	}
	return rpc.Frame{Kind: rpc.Exited, Task: int64(status), Data: []byte(how)}
}

// describe returns the exit status as a shell has it, and in words.
func describe(s syscall.WaitStatus) (int, string) {
	switch {
	case !s.Signaled():
		return s.ExitStatus(), fmt.Sprintf("exited with status %d", s.ExitStatus())
	case s.Signal() == syscall.SIGKILL:
		return 128 + int(s.Signal()), "was killed by SIGKILL, perhaps for lack of memory"
	}
	return 128 + int(s.Signal()), fmt.Sprintf("was killed by signal %d (%v)", s.Signal(), s.Signal())
}
