// Package pipe runs a shell command as a filter of lines, on behalf of a task.
//
// What always holds:
//   - Output is handed over on the caller's goroutine, whenever that would wait for the command.
//     So no order of reads and writes can deadlock, and memory is a few blocks and one line.
//   - The command's process group dies with its [Process], or with this program however that ends.
//   - A command that fails, or whose output may be incomplete, is an error.
package pipe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	blockSize = 64 << 10
	// maxLine is that of input files, so that what a command prints can be read again.
	maxLine = 64 << 20
	// linger is how long what a command left in the background may keep its output open in silence.
	linger = 10 * time.Second
)

// A Command is a line for sh.
type Command struct {
	Line string
	// Dir is the working directory, and Env is added to this process's environment.
	Dir string
	Env []string
	// Timeout, if positive, is how long the command may neither read nor print.
	Timeout time.Duration
	// AnyStatus accepts an exit status other than 0.
	AnyStatus bool
}

// A Process is a running command. Its methods are for one goroutine, which must call Close.
type Process struct {
	// Input is what the command has yet to get. Append a line to it, and call EndLine.
	Input []byte

	ctx     context.Context
	command Command
	emit    func(line string)
	group   *group
	files   []*os.File // our ends of its input and output
	stderr  *report
	wg      sync.WaitGroup
	spare   []byte // the block that was sent last
	timer   *time.Timer

	// A channel is set to nil when it has ended.
	in      chan []byte
	out     chan string // whole lines
	readErr error       // set before out is closed
	exited  chan error
	closed  chan struct{}
}

// Start starts a command. emit gets each line that it prints, without the LF, as a view into a block.
func Start(ctx context.Context, c Command, emit func(line string)) (*Process, error) {
	var ours, theirs [3]*os.File
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	defer closeAll(theirs[:])
	cmd := exec.Command(shell, "-c", "--", c.Line)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, theirs[0], theirs[1], theirs[2]
	cmd.Env = append(cmd.Environ(), c.Env...)
	var g *group
	err := cmp.Or(errs[:]...)
	if err == nil {
		widen(theirs[0])
		widen(theirs[1])
		g, err = startGroup(cmd)
	}
	if err != nil {
		closeAll(ours[:])
		return nil, fmt.Errorf("starting the command %q: %w", c.Line, err)
	}
	in, out, exited := make(chan []byte), make(chan string, 4), make(chan error, 1)
	p := &Process{ctx: ctx, command: c, emit: emit, group: g, files: ours[:2], stderr: newReport(ours[2]),
		timer: time.NewTimer(linger), in: in, out: out, exited: exited, closed: make(chan struct{})}
	p.wg.Go(func() { exited <- cmd.Wait() })
	p.wg.Go(func() { write(ours[0], in) })
	p.wg.Go(func() {
		p.readErr = read(ours[1], out, p.closed)
		close(out)
	})
	p.wg.Go(p.stderr.read)
	return p, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// write ignores errors: a command need not read all of its input, and its status tells the rest.
func write(to *os.File, blocks <-chan []byte) {
	for block := range blocks {
		_, _ = to.Write(block)
	}
	_ = to.Close()
}

var errLongLine = fmt.Errorf("printed a line of more than %d MiB", maxLine>>20)

// read sends blocks of whole lines, each without its last LF.
func read(from io.Reader, blocks chan<- string, closed <-chan struct{}) error {
	buf := make([]byte, 0, blockSize)
	for {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, min(len(buf), maxLine+1-len(buf)))
		}
		old := len(buf)
		n, err := from.Read(buf[old:min(cap(buf), old+blockSize, maxLine+1)])
		buf = buf[:old+n]
		end := -1
		switch last := bytes.LastIndexByte(buf[old:], '\n'); {
		case last >= 0:
			end = old + last
		case len(buf) > maxLine:
			return errLongLine
		case err == io.EOF && len(buf) > 0:
			end, buf = len(buf), append(buf, '\n')
		case err == io.EOF:
			return nil
		case err != nil:
			return fmt.Errorf("could not be read: %w", err)
		}
		if end >= 0 {
			select {
			case blocks <- string(buf[:end]):
			case <-closed:
				return nil
			}
			buf = buf[:copy(buf, buf[end+1:])]
		}
	}
}

// EndLine ends the line that was appended to Input. It may call emit. After an error, only Close
// may be called.
func (p *Process) EndLine() error {
	if p.Input = append(p.Input, '\n'); len(p.Input) < blockSize {
		return nil
	}
	return p.flush()
}

func (p *Process) flush() error {
	err := p.serve(p.in)
	// The writer has taken this block, so it is done with the one before.
	p.Input, p.spare = p.spare[:0], p.Input
	return err
}

// Wait ends the input, emits the rest of the output, and passes on the totals of the command's
// reporter:counter: lines.
func (p *Process) Wait(count func(name string, n int64)) error {
	if len(p.Input) > 0 {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.endInput()
	if err := p.serve(nil); err != nil {
		return err
	}
	if p.stderr.err != nil {
		return p.fail(p.stderr.err)
	}
	for name, n := range p.stderr.counters {
		count(name, *n)
	}
	return nil
}

// serve emits output until in has taken Input, or the command is over.
func (p *Process) serve(in chan<- []byte) error {
	for p.out != nil || p.exited != nil {
		patience := p.command.Timeout
		if p.exited == nil {
			patience = linger
		}
		if p.timer.Stop(); patience > 0 {
			p.timer.Reset(patience)
		}
		select {
		case in <- p.Input:
			return nil
		case block, ok := <-p.out:
			if ok {
				p.emitLines(block)
			} else if p.out = nil; p.readErr != nil {
				return p.fail(p.readErr)
			}
		case err := <-p.exited:
			if p.exited = nil; err != nil && !p.command.AnyStatus {
				return p.fail(describe(err))
			}
		case <-p.stderr.alive:
		case <-p.timer.C:
			if p.exited == nil {
				return p.fail(errors.New("ended, but left a process in the background that holds its output: " +
					"end the command with wait, or redirect that process's output"))
			}
			return p.fail(fmt.Errorf("has neither read nor printed anything for %v", patience))
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		}
	}
	p.Close()
	return nil
}

func (p *Process) emitLines(block string) {
	for {
		end := strings.IndexByte(block, '\n')
		if end < 0 {
			p.emit(block)
			return
		}
		p.emit(block[:end])
		block = block[end+1:]
	}
}

func describe(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return fmt.Errorf("exited with status %d", exit.ExitCode())
	}
	return fmt.Errorf("was ended: %w", err)
}

func (p *Process) fail(cause error) error {
	p.Close()
	return fmt.Errorf("the command %q %w%s", p.command.Line, cause, p.stderr.lastWords())
}

func (p *Process) endInput() {
	if p.in != nil {
		close(p.in)
		p.in = nil
	}
}

// Close kills what is left of the command, and waits for it. Later calls do nothing.
func (p *Process) Close() {
	if p.group == nil {
		return
	}
	p.group.kill()
	p.group = nil
	p.endInput()
	close(p.closed)
	closeAll(p.files)
	p.stderr.finish()
	p.wg.Wait()
}
