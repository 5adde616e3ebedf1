package project

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// Build compiles the main package pkg into the file output.
func Build(pkg, output string) error {
	output, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	p, err := load(pkg)
	if err != nil {
		return err
	}
	return p.compile(output)
}

// compile brings output up to date. Go does not link again if it already is.
func (p *program) compile(output string) error {
	ctx, stop := trapSignals()
	err := p.goBuild(ctx, output)
	if sig, ok := stop().(syscall.Signal); ok {
		return &ExitError{Status: 128 + int(sig)}
	}
	return err
}

func (p *program) goBuild(ctx context.Context, output string) error {
	// An interrupted go build does not remove its work directory.
	work, err := os.MkdirTemp(os.Getenv("GOTMPDIR"), "brasa-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	args := append([]string{"build", "-o", output}, p.toolchain.speedFlags()...)
	cmd := goCommand(ctx, p.workDir, append(args, "--", p.pattern)...)
	// The compiler and linker are short-lived, so collecting less often is cheap.
	// A GOGC of the user's comes later in the list, and wins.
	cmd.Env = append(append([]string{"GOGC=400"}, cmd.Environ()...), "GOTMPDIR="+work)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return goFailure(err)
	}
	return nil
}

// speedFlags leaves out work that a run does not need, unless GOFLAGS has its
// own value for the flag. Tracebacks and profiles take files and lines from the
// runtime's tables, not from DWARF.
func (tc toolchain) speedFlags() []string {
	var flags []string
	if !tc.sets("-buildvcs") {
		flags = append(flags, "-buildvcs=false")
	}
	if !tc.sets("-gcflags") && !tc.sets("-ldflags") {
		// The compiler flag is for the main package alone. With "all=", no
		// dependency could share the cache with go build and go test.
		flags = append(flags, "-gcflags=-dwarf=false", "-ldflags=-w")
	}
	return flags
}

// trapSignals cancels ctx on a signal that would end the process. stop restores
// the previous handling and returns the signal, or nil if none came.
func trapSignals() (ctx context.Context, stop func() os.Signal) {
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	caught := make(chan os.Signal)
	go func() {
		sig := <-signals
		cancel()
		caught <- sig
	}()
	return ctx, func() os.Signal {
		signal.Stop(signals)
		close(signals)
		return <-caught
	}
}
