// Package testbed runs a cluster of real node processes for the soak and the benchmarks, and
// gives them the means to harm it. It needs Linux, and a working directory in this module.
//
// Everything that a bed writes is in its own directory, and every process that it starts runs a
// binary from there. That is how it tells its processes from others, and finds what was left.
package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience bounds the wait for a process to start, to end or to clean up.
const patience = 20 * time.Second

// Config describes a cluster.
type Config struct {
	// Nodes is their number, and Flags are added to each one's command line.
	Nodes int
	Flags []string
	// Isolated gives each node, and the drivers, a network namespace. Otherwise all use loopback.
	Isolated bool
}

// A Bed is a running cluster.
type Bed struct {
	// Nodes has the coordinator first.
	Nodes []*Node
	// Network is nil unless the bed is isolated. Its hosts are the nodes, and then the drivers' one.
	Network *Network
	// Log writes to the file that also has the standard error of all processes.
	Log *log.Logger

	config      Config
	dir, module string
	env         []string
	logFile     *os.File
}

// With builds brasa, starts a cluster and calls use. If that succeeds it stops the cluster as a user
// would, and fails if a process, file or namespace is left. After any failure only the log remains.
func With(ctx context.Context, config Config, use func(*Bed) error) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("this needs Linux")
	}
	b := &Bed{config: config}
	if b.logFile, err = os.CreateTemp("", "brasa-testbed-*.log"); err != nil {
		return err
	}
	b.Log = log.New(b.logFile, "", log.Ltime|log.Lmicroseconds)
	if err = b.start(ctx); err == nil {
		err = use(b)
	}
	if err == nil {
		err = b.stop(ctx)
	}
	if err = errors.Join(err, b.destroy(), b.logFile.Close()); err != nil {
		return fmt.Errorf("%w\nthe log of all processes is %s", err, b.logFile.Name())
	}
	return os.Remove(b.logFile.Name())
}

func (b *Bed) start(ctx context.Context) (err error) {
	if b.dir, err = os.MkdirTemp("", "brasa-testbed-"); err != nil {
		return err
	}
	// The kernel gives the path of a process's binary without links.
	if b.dir, err = filepath.EvalSymlinks(b.dir); err != nil {
		return err
	}
	home := b.state("home")
	b.env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "BRASA_") }),
		"BRASA_TOKEN="+rand.Text(), "TMPDIR="+b.state("tmp"), "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	if err := os.MkdirAll(b.state("tmp"), 0o700); err != nil {
		return err
	}
	if b.module, err = output(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}"); err != nil {
		return err
	}
	if _, err := output(ctx, b.module, "go", "build", "-o", b.brasa(), "./cmd/brasa"); err != nil {
		return err
	}
	if b.config.Isolated {
		b.Network = &Network{prefix: filepath.Base(b.dir), hosts: b.config.Nodes + 1}
		if err := b.Network.create(); err != nil {
			return err
		}
	}
	for i := range b.config.Nodes {
		n := &Node{bed: b, Index: i, address: b.Network.address(i)}
		b.Nodes = append(b.Nodes, n)
		if err := n.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bed) brasa() string { return filepath.Join(b.dir, "brasa") }

// state is a path in the directory that must hold no file in the end, but for the stores'.
func (b *Bed) state(name string) string { return filepath.Join(b.dir, "state", name) }

func output(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w: %s", cmd, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// Build runs brasa build on a package, named from the module's root, and returns the binary.
func (b *Bed) Build(ctx context.Context, pkg string) (string, error) {
	binary := filepath.Join(b.dir, filepath.Base(pkg))
	_, err := output(ctx, b.module, b.brasa(), "build", "-o", binary, pkg)
	return binary, err
}

// Driver starts a program on the cluster. Its env may override any setting.
func (b *Bed) Driver(env []string, command ...string) (*Process, error) {
	return b.launch(len(b.Nodes), append([]string{"BRASA_CLUSTER=" + b.Nodes[0].address}, env...), command)
}

// Dump has every process write its goroutines to the log, which ends most of them. An executor's
// output goes through its node and its driver, so a driver should catch SIGQUIT and go on.
func (b *Bed) Dump() {
	signalAll(b.processes(), sigCont)
	var drivers, executors, nodes []process
	for _, p := range b.processes() {
		switch {
		case p.binary == b.brasa():
			nodes = append(nodes, p)
		case filepath.Dir(p.binary) == b.dir:
			drivers = append(drivers, p)
		default:
			executors = append(executors, p)
		}
	}
	for _, p := range slices.Concat(drivers, executors, nodes) {
		b.Log.Printf("goroutines of %v", p)
		p.signal(syscall.SIGQUIT)
		time.Sleep(300 * time.Millisecond) // so that dumps do not mingle
	}
}

// stop expects that the drivers have ended.
func (b *Bed) stop(ctx context.Context) error {
	err := nothingLeft("the drivers ended", func() (left []string) {
		for _, n := range b.Nodes {
			left = slices.Concat(left, describe(n.executors()), n.glob("*"))
		}
		return append(left, glob(filepath.Join(b.state("tmp"), "*"))...)
	})
	for _, n := range slices.Backward(b.Nodes) {
		n.current().Signal(syscall.SIGTERM)
		err = errors.Join(err, n.current().Wait(ctx))
	}
	if err != nil {
		return err
	}
	return nothingLeft("the nodes ended", func() []string {
		left := describe(b.processes())
		_ = filepath.WalkDir(b.state(""), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && entry.Name() == "store" {
				return fs.SkipDir // a node keeps it for its next start
			}
			if err == nil && !entry.IsDir() {
				left = append(left, path)
			}
			return nil
		})
		return left
	})
}

func (b *Bed) destroy() error {
	if b.dir == "" {
		return nil
	}
	err := nothingLeft("SIGKILL", func() []string {
		left := b.processes()
		signalAll(left, syscall.SIGKILL)
		return describe(left)
	})
	return errors.Join(err, b.Network.Remove(), os.RemoveAll(b.dir))
}

// nothingLeft waits for a list to become empty.
func nothingLeft(after string, list func() []string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		left := list()
		if len(left) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("left after %s: %s", after, strings.Join(left, ", "))
		}
	}
}

func glob(pattern string) []string {
	paths, _ := filepath.Glob(pattern) // it fails only for a malformed pattern
	return paths
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
