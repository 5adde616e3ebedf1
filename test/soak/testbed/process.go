package testbed

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Process is a child that is spoken to in lines.
type Process struct {
	name   string
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Reader
	ended  chan struct{} // closed when err is set
	err    error
}

func (b *Bed) launch(host int, env, command []string) (*Process, error) {
	name := filepath.Base(command[0])
	command = b.Network.On(host, command...)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = slices.Concat(b.env, env), b.logFile, attributes()
	// The pipe of StdoutPipe would be closed at the exit, with lines still unread.
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	p := &Process{name: name, cmd: cmd, stdout: ours, lines: bufio.NewReader(ours), ended: make(chan struct{})}
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// Send writes a value as a line of JSON.
func (p *Process) Send(value any) error { return json.NewEncoder(p.stdin).Encode(value) }

// Receive reads a line of JSON. After ctx has ended, nothing more can be read.
func (p *Process) Receive(ctx context.Context, value any) error {
	line, err := p.Line(ctx)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(line), value); err != nil {
		return fmt.Errorf("%s printed %q: %w", p.name, line, err)
	}
	return nil
}

// Line reads a line. The error is io.EOF once the process has ended well.
func (p *Process) Line(ctx context.Context) (string, error) {
	defer context.AfterFunc(ctx, func() { _ = p.stdout.SetReadDeadline(time.Now()) })()
	line, err := p.lines.ReadString('\n')
	if err == nil {
		return strings.TrimSpace(line), nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if failure := p.Wait(ctx); failure != nil {
		return "", failure
	}
	return "", err
}

// Signal does nothing to a process that has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Wait ends the process's input, and waits a bounded time for it to exit.
func (p *Process) Wait(ctx context.Context) error {
	_ = p.stdin.Close()
	defer p.stdout.Close()
	var err error
	select {
	case <-p.ended:
		err = p.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(patience):
		err = fmt.Errorf("it has not exited in %v: %w", patience, ErrHang)
	}
	if err != nil {
		return fmt.Errorf("%s, process %d: %w", p.name, p.cmd.Process.Pid, err)
	}
	return nil
}

// ErrHang is the cause of an error for which [Bed.Dump] is worth calling.
var ErrHang = errors.New("a hang")

// A process is any of the bed's, whoever started it.
type process struct {
	pid    int
	binary string
}

func (p process) String() string { return fmt.Sprintf("process %d (%s)", p.pid, p.binary) }

func binaryOf(pid int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) // a dead process has none
	return strings.TrimSuffix(path, " (deleted)")
}

func (b *Bed) processes() []process { return processesIn(b.dir) }

// Running describes the processes whose binaries are under dir.
func Running(dir string) []string { return describe(processesIn(dir)) }

// processesIn lists the processes whose binaries are under dir.
func processesIn(dir string) (found []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if binary := binaryOf(pid); strings.HasPrefix(binary, dir+"/") {
				found = append(found, process{pid, binary})
			}
		}
	}
	return found
}

// signal reports whether the process was still there.
func (p process) signal(sig os.Signal) bool {
	// The handle pins the process, so the check cannot be outdated by a reuse of its number.
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return false
	}
	defer func() { _ = handle.Release() }()
	return binaryOf(p.pid) == p.binary && handle.Signal(sig) == nil
}

func signalAll(processes []process, sig os.Signal) (hit bool) {
	for _, p := range processes {
		hit = p.signal(sig) || hit
	}
	return hit
}

func describe(processes []process) (words []string) {
	for _, p := range processes {
		words = append(words, p.String())
	}
	return words
}
