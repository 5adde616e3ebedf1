package brasa

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/progress"
)

// An Engine makes datasets and runs their actions. It is safe for concurrent use.
type Engine struct {
	driver *driver.Driver
	bar    *progress.Bar // nil if there is none
	page   page
}

// An Error is a failure of the program's own code, or of one of its calls. Use
// [errors.AsType] to get it from an action's error. Its fields are:
//
//	Op         the call that failed, such as "TryMap"; empty for a panic
//	File, Line the program's line: of that call, or of the panic
//	Input      the file of the record that was being handled, if known
//	InputLine  that record's line
//	Stack      the program's frames of a panic
//	Err        the cause, which Unwrap returns
type Error = exec.Error

var (
	// ErrEmpty is the error of reducing no rows.
	ErrEmpty = errors.New("the dataset is empty")
	// ErrClosed is the error of an action on a closed engine.
	ErrClosed = driver.ErrClosed
)

const minMemory = 1 << 20

type settings struct {
	driver.Config
	slots    int
	cluster  driver.Cluster
	progress *os.File
	// shares, if set, replaces the division of the budget. It is for tests.
	shares func(*exec.Shares)
}

// An Option changes a setting of [Open]. It wins over the environment.
type Option func(*settings)

// Memory sets the memory budget in bytes, at least 1 MiB. Data beyond it goes to disk. The
// default is BRASA_MEMORY, or else half of the machine's or the container's memory. On a cluster
// it is for each process, and no more than a node allows.
func Memory(bytes int64) Option {
	return func(s *settings) { s.Budget, s.cluster.Memory = bytes, bytes }
}

// Slots sets how many tasks run at once. The default is [runtime.GOMAXPROCS]. A small
// budget lowers it, to one for each 8 MiB but not below two.
func Slots(n int) Option { return func(s *settings) { s.slots = n } }

// TempDir sets where data beyond the budget goes. The default is [os.TempDir].
func TempDir(dir string) Option { return func(s *settings) { s.TempDir = dir } }

// SplitSize sets how many bytes of input files make a partition. The default grows with
// the input, up to 128 MiB.
func SplitSize(bytes int64) Option { return func(s *settings) { s.SplitBytes = bytes } }

// BroadcastLimit sets the encoded size up to which a side of a join is broadcast, so that
// the other needs no shuffle. The default is 64 MiB; a negative limit turns that off.
func BroadcastLimit(bytes int64) Option { return func(s *settings) { s.BroadcastBytes = bytes } }

// Progress shows a progress bar on w during long actions, if w is a terminal.
func Progress(w *os.File) Option { return func(s *settings) { s.progress = w } }

// Open starts an engine, for a program that cannot use [Main]. It must be closed.
func Open(ctx context.Context, options ...Option) (*Engine, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	s, err := environment()
	if err != nil {
		return nil, err
	}
	for _, option := range options {
		option(&s)
	}
	switch {
	case s.Budget < minMemory:
		return nil, fmt.Errorf("a memory budget of %d bytes is too small: BRASA_MEMORY must be at least 1MiB", s.Budget)
	case s.slots < 1:
		return nil, fmt.Errorf("the number of slots is %d: the least is 1", s.slots)
	case s.SplitBytes < 0:
		return nil, fmt.Errorf("the split size is %d: it must not be negative", s.SplitBytes)
	}
	if s.Shares = exec.Divide(s.Budget, s.slots); s.shares != nil {
		s.shares(&s.Shares)
	}
	e := &Engine{}
	var connected atomic.Bool
	e.bar = progress.Start(s.progress, func() (progress.Status, bool) {
		if !connected.Load() {
			return progress.Status{}, false
		}
		return e.status()
	})
	s.JobEnded = func() { e.bar.Clear() }
	s.Notify = func(text string) {
		e.bar.Clear()
		fmt.Fprintf(os.Stderr, "%s: %s\n", programName(), text)
	}
	connect, err := s.connector(ctx)
	if err == nil {
		e.page, err = openPage(&s.Config)
	}
	if err == nil {
		e.driver, err = driver.New(s.Config, connect)
	}
	if err != nil {
		e.bar.Stop()
		e.page.close()
		return nil, err
	}
	connected.Store(true)
	return e, nil
}

func environment() (s settings, err error) {
	s.slots, s.BroadcastBytes = runtime.GOMAXPROCS(0), 64<<20
	if s.cluster, err = clusterEnvironment(); err != nil {
		return s, err
	}
	s.ProfileDir = os.Getenv("BRASA_PROFILE_DIR")
	if size := os.Getenv("BRASA_MEMORY"); size == "" {
		s.Budget = host.Memory() / 2
	} else if s.Budget, err = host.ParseSize(size); err != nil {
		return s, fmt.Errorf("BRASA_MEMORY: %w", err)
	} else {
		s.cluster.Memory = s.Budget
	}
	return s, nil
}

func (e *Engine) status() (progress.Status, bool) {
	p, fraction, ok := e.driver.Progress()
	if !ok {
		return progress.Status{}, false
	}
	label := p.Node.Name + " at " + p.Node.Site.String()
	return progress.Status{Label: label, Stage: p.Stage, Stages: p.Stages, Fraction: fraction}, true
}

// Close cancels running actions, and frees the engine's memory and temporary files.
func (e *Engine) Close() error {
	defer e.page.close()
	return e.close(true)
}

// Abandon is Close for a program that has failed: it keeps the stages that [Resume] saved.
// After either, the other does nothing.
func (e *Engine) Abandon() error {
	defer e.page.close()
	return e.close(false)
}

func (e *Engine) close(done bool) error {
	e.bar.Stop()
	return e.driver.Close(done)
}

// Slots is the number of tasks that can run at once. On a cluster it changes as nodes come and go.
func (e *Engine) Slots() int { return e.driver.Slots() }

// Usage is the size of an engine's shuffles, caches and spills, in bytes.
type Usage struct {
	// Memory and Disk are what is held now.
	Memory, Disk int64
	// Written is all that was ever stored, and Spilled the part of it that went to disk.
	Written, Spilled int64
}

// Usage reports what the engine stores in this process, which on a cluster is results alone.
func (e *Engine) Usage() Usage { return Usage(e.driver.Executor.Store.Usage()) }
