package brasa

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/internal/host"
)

// interruptWait is how long run has to return after a signal.
const interruptWait = 2 * time.Second

// Main is the body of a program's main function. It opens an engine with the settings in
// the environment, calls run, and closes the engine. If run fails it prints the error and
// exits with status 1.
//
// Ctrl-C or SIGTERM cancels the context. The program then exits with 128 plus the signal's
// number: when run returns, after two seconds, or on a second signal.
func Main(run func(context.Context, *Engine) error) { MainWith(nil, run) }

// MainWith is [Main] with options, which win over the environment.
func MainWith(options []Option, run func(context.Context, *Engine) error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	e, err := Open(ctx, append([]Option{Progress(os.Stderr)}, options...)...)
	if err != nil {
		report(err)
		os.Exit(1)
	}
	defer func() { _ = e.Abandon() }() // if run panics
	host.LimitHeap(e.driver.Budget)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	returned, unsignalled := make(chan struct{}), make(chan struct{})
	go func() {
		select {
		case <-returned:
			close(unsignalled)
		case sig := <-signals:
			cancel()
			select {
			case <-returned:
			case <-signals:
			case <-time.After(interruptWait):
			}
			_ = e.Abandon() // what it fails to remove goes at the next start
			fmt.Fprintf(os.Stderr, "%s: stopped by signal: %v\n", programName(), sig)
			os.Exit(128 + int(sig.(syscall.Signal)))
		}
	}()

	err = run(ctx, e)
	close(returned)
	<-unsignalled
	e.reportSkipped(os.Stderr)
	if err = errors.Join(err, e.close(err == nil)); err != nil {
		report(err)
	}
	if e.page.linger(signals); err != nil {
		os.Exit(1)
	}
}

func report(err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", programName(), err)
	if cause, ok := errors.AsType[*Error](err); ok && cause.Stack != "" {
		fmt.Fprintf(os.Stderr, "\n%s", cause.Stack)
	}
}

func programName() string { return filepath.Base(os.Args[0]) }
