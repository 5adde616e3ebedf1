package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/brasa-engine/brasa/internal/progress"
	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/shell/show"
)

// Run is a shell on the standard streams, with the engine's settings from the environment.
func Run() error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	files := scratch.Open("")
	defer files.Close()
	dir, err := files.NewPath()
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return err
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	life, end := context.WithCancel(context.Background())
	defer end()

	var s *session
	if sig := interruptible(life, signals, nil, func(ctx context.Context) { s, err = start(life, ctx, dir, &wg) }); sig != nil {
		err = stoppedBy(sig)
	}
	if s == nil {
		return err
	}
	if err == nil {
		in := openReader(s)
		err = s.converse(life, in, signals)
		in.close()
	}
	if closeErr := s.host.close(); err == nil || errors.Is(err, errEnded) {
		return closeErr
	}
	return err
}

func stoppedBy(sig os.Signal) error {
	return &project.ExitError{Status: 128 + int(sig.(syscall.Signal))}
}

// start builds and starts the host. If it returns a session, its host must be closed.
func start(life, ctx context.Context, dir string, wg *sync.WaitGroup) (*session, error) {
	const label = "Compiling Brasa for the shell, which later starts reuse"
	var done atomic.Pointer[float64]
	bar := progress.Start(os.Stderr, func() (progress.Status, bool) {
		fraction := done.Load()
		if fraction == nil {
			return progress.Status{}, false
		}
		return progress.Status{Label: label, Fraction: *fraction}, true
	})
	plugins, err := project.NewPlugins(ctx, dir, hostPath, []string{livePath}, func(fraction float64) {
		const many = 0.05 // the host's own package is compiled whenever it is linked
		if fraction > many && done.Swap(&fraction) == nil && bar == nil {
			fmt.Fprintln(os.Stderr, label+"...")
		}
	})
	if bar.Stop(); err != nil {
		return nil, err
	}
	h, err := startHost(plugins.Host)
	if plugins.Release(); err != nil {
		return nil, err
	}
	s := newSession(life, plugins, h)
	wg.Go(func() { _, _ = s.packages() }) // the first line that needs them tries again
	if err := s.prepare(ctx); err != nil {
		return s, err
	}
	select {
	case _, ok := <-h.replies:
		if !ok {
			return s, errEnded
		}
		return s, nil
	case <-ctx.Done():
		return s, h.cmd.Process.Kill() // it is still connecting
	}
}

// interruptible calls f with a context that a signal cancels, and returns the signal that matters most, or
// nil. Those after the first go to again.
func interruptible(ctx context.Context, signals <-chan os.Signal, again chan<- struct{}, f func(context.Context)) (got os.Signal) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(ctx)
	}()
	for {
		var pass chan<- struct{}
		select {
		case <-done:
			return got
		case sig := <-signals:
			if cancel(); got != nil || sig != os.Interrupt {
				pass = again
			}
			if got == nil || sig != os.Interrupt {
				got = sig
			}
		}
		if pass != nil {
			select {
			case pass <- struct{}{}:
			case <-done:
			}
		}
	}
}

// converse reads and runs inputs until there are no more.
func (s *session) converse(ctx context.Context, in reader, signals <-chan os.Signal) error {
	if in.interactive() {
		fmt.Fprintln(os.Stderr, "e is the engine and ctx its context. Type Go, or :help.")
		if s.plugins.Foreign != "" {
			fmt.Fprintf(os.Stderr, "The module in %s does not require Brasa, so its packages cannot be used.\n", show.Escape(s.plugins.Foreign))
		}
	}
	for {
		text, err := s.read(in, signals)
		if err == nil {
			sig := interruptible(ctx, signals, s.host.again, func(ctx context.Context) {
				if err = s.handle(ctx, text); err != nil && ctx.Err() != nil && !errors.Is(err, errShown) && !errors.Is(err, errEnded) {
					err = errors.New("interrupted")
				}
			})
			if sig != nil && (sig != os.Interrupt || !in.interactive()) {
				return stoppedBy(sig)
			}
		} else if !errors.Is(err, io.EOF) {
			return err
		}
		switch wrong, isMistake := errors.AsType[mistakes](err); {
		case err == nil:
			continue
		case err == io.EOF && s.failed && !in.interactive(): //nolint:errorlint // the reader's or :quit's own
			return &project.ExitError{Status: 1}
		case err == io.EOF: //nolint:errorlint // as above
			return nil
		case errors.Is(err, errEnded) && !in.interactive():
			return err
		case errors.Is(err, errEnded):
			fmt.Fprintf(os.Stderr, "%v. :save still works; then start a new shell\n", err)
		case isMistake:
			fmt.Fprintln(os.Stderr, show.Lines(wrong.pointInto(s.lines)))
		case !errors.Is(err, errShown):
			fmt.Fprintln(os.Stderr, show.Lines(show.Names(err.Error())))
		}
		s.failed = true
	}
}

// read returns the next input, which is as many lines as Go or a command needs.
func (s *session) read(in reader, signals <-chan os.Signal) (source, error) {
	first := len(s.lines)
	for {
		pending := source{strings.Join(s.lines[first:], "\n"), first + 1, 1}
		if name, rest := command(pending); len(s.lines) > first && (!takesGo(name) || !unfinished(rest.text)) {
			return pending, nil
		}
		var line string
		var err error
		done := make(chan struct{})
		go func() { // nothing can interrupt the read, so after a signal this ends with the process
			defer close(done)
			line, err = in.read(len(s.lines)+1, s.lines[first:])
		}()
		for waiting := true; waiting; {
			select {
			case <-done:
				waiting = false
			case sig := <-signals:
				if sig != os.Interrupt || !in.interactive() {
					return source{}, stoppedBy(sig)
				}
			}
		}
		switch {
		case errors.Is(err, errDiscarded):
			s.lines = s.lines[:first]
		case err != nil && len(s.lines) > first:
			return pending, nil // for its syntax error
		case err != nil:
			return source{}, err
		default:
			s.lines = append(s.lines, line)
		}
	}
}
