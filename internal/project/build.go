package project

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Build compiles the main package pkg into the file output, lifted so that it can use a cluster.
func Build(pkg, output string) error { return BuildFor(pkg, output, "", "") }

// BuildFor is [Build] for another system. An empty goos or goarch is left to Go.
func BuildFor(pkg, output, goos, goarch string) error {
	p, err := load(pkg, target{lift: true, goos: goos, goarch: goarch})
	if err != nil {
		return err
	}
	return p.compile(output)
}

// BuildTest compiles the tests of the package in dir into the file output, lifted, as
// go test -c does.
func BuildTest(dir, output string, race bool) error {
	source, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	p := &program{target: target{lift: true, test: true, race: race}, workDir: source, pattern: ".", source: source}
	if p.toolchain, err = findToolchain(source); err != nil {
		return err
	}
	return p.compile(output)
}

// compile brings output up to date. Go does not link again if it already is.
func (p *program) compile(output string) error {
	output, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	ctx, stop := trapSignals()
	err = p.build(ctx, output)
	if sig, ok := stop().(syscall.Signal); ok {
		return &ExitError{Status: 128 + int(sig)}
	}
	return err
}

func (p *program) build(ctx context.Context, output string) (err error) {
	// An interrupted go command does not remove its work directory.
	if p.tempDir, err = os.MkdirTemp(os.Getenv("GOTMPDIR"), "brasa-build-"); err != nil {
		return err
	}
	defer os.RemoveAll(p.tempDir)
	if p.lift {
		return p.buildLifted(ctx, output)
	}
	return p.goBuild(ctx, output)
}

func (p *program) goBuild(ctx context.Context, output string, flags ...string) error {
	verb := []string{"build"}
	if p.test {
		verb = []string{"test", "-c", "-vet=off"}
	}
	cmd := p.goCommand(ctx, slices.Concat(verb, []string{"-o", output}, p.toolchain.speedFlags(), flags), p.pattern)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return goFailure(err)
	}
	return nil
}

// goCommand adds the target's settings to a go command that takes build flags and packages.
func (p *program) goCommand(ctx context.Context, args []string, packages ...string) *exec.Cmd {
	cmd := goCommand(ctx, p.workDir, slices.Concat(args, p.flags(), []string{"--"}, packages)...)
	// The compiler and linker are short-lived, so collecting less often is cheap.
	// A GOGC of the user's comes later in the list, and wins.
	cmd.Env = append([]string{"GOGC=400"}, cmd.Environ()...)
	for name, value := range map[string]string{"GOTMPDIR": p.tempDir, "GOOS": p.goos, "GOARCH": p.goarch} {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if p.plugins {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	}
	if p.alone {
		cmd.Env = append(cmd.Env, "GOWORK=off")
	}
	return cmd
}

func (p *program) flags() (flags []string) {
	var tags []string
	if p.lift {
		tags = append(tags, clusterTags...)
	}
	if os.Getenv("BRASA_UI") != "" {
		tags = append(tags, "brasa_ui") // links the web page
	}
	if tags != nil {
		flags = append(flags, "-tags="+strings.Join(append(p.toolchain.tags(), tags...), ","))
	}
	if p.plugins {
		// The host links the transport itself, so that no plugin does. No vendor directory has the host.
		flags = append(flags, "-tags="+strings.Join(append(p.toolchain.tags(), noTraceTag), ","), "-mod=readonly")
	}
	if p.race {
		flags = append(flags, "-race")
	}
	return flags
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
