package project

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/brasa-engine/brasa/internal/lift"
)

// NewPlugins builds the main package host, unless the user's cache has it, and compiles the engine
// and the packages of base for plugins. Its files go to dir. compiling is told how far it has come
// whenever Go compiles a package. The caller must call Release once it has started the host.
func NewPlugins(ctx context.Context, dir, host string, base []string, compiling func(fraction float64)) (_ *Plugins, err error) {
	if !slices.Contains([]string{"linux", "darwin", "freebsd"}, runtime.GOOS) {
		return nil, errors.New("the shell loads Go plugins, which " + runtime.GOOS + " does not have")
	}
	b := &Plugins{program: &program{target: target{plugins: true}, tempDir: dir}, dir: dir,
		archives: map[string]string{}, replace: map[string]string{}}
	entry, err := b.enterModule(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			b.Release()
		}
	}()
	if b.toolchain, err = findToolchain(b.workDir); err != nil {
		return nil, err
	}
	if err := b.findLinker(ctx); err != nil {
		return nil, err
	}
	base = append([]string{libraryPath, libraryPath + "/lifted", "runtime/cgo"}, base...)
	var engine []*lift.Package
	var done, total atomic.Int64
	step := func() {
		if n := done.Add(1); total.Load() > 0 {
			compiling(min(float64(n)/float64(total.Load()), 1))
		}
	}
	b.Host = filepath.Join(entry, "brasa-shell")
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		if engine, err = b.list(ctx, base...); err != nil {
			return err
		}
		total.Store(3 * int64(len(engine))) // the host has about twice as many packages
		return b.export(ctx, step, base...)
	})
	g.Go(func() error {
		_, err := b.verbose(ctx, step, slices.Concat([]string{"build", "-o", b.Host}, b.toolchain.speedFlags()), host)
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, err
	}
	b.lifter = lift.NewSession(engine, lift.Build{Exports: b.archives, Arch: b.toolchain.Arch})
	return b, nil
}

// Release lets another shell rebuild the host.
func (b *Plugins) Release() { b.unlock() }

// enterModule chooses where the go command runs: here if the current module uses the library, or else
// in a module of the cache's. It locks and returns that module's entry.
func (b *Plugins) enterModule(ctx context.Context) (entry string, err error) {
	if root := moduleRoot("."); root != "" {
		if b.source = root; goCommand(ctx, "", "list", "-mod=readonly", "-m", libraryPath).Run() == nil {
			entry, b.unlock, err = b.lockEntry("shell")
			return entry, err
		}
		b.Foreign = root
	}
	lib, err := findLibrary()
	if err != nil {
		return "", err
	}
	goMod, err := lib.goMod("example.com/shell")
	if err != nil {
		return "", err
	}
	b.source = "beside " + lib.dir
	if entry, b.unlock, err = b.lockEntry("shell"); err != nil {
		return "", err
	}
	b.workDir, b.alone = entry, true
	for _, f := range []file{{"go.mod", goMod}, {"go.sum", lib.sum}} {
		// Other shells may be reading it.
		if old, _ := os.ReadFile(filepath.Join(entry, f.name)); !bytes.Equal(old, f.data) {
			err = errors.Join(err, os.WriteFile(filepath.Join(entry, f.name), f.data, 0o600))
		}
	}
	if err != nil {
		b.Release()
	}
	return entry, err
}

// findLinker fills goEnv, and fails if Go could not link a plugin.
func (b *Plugins) findLinker(ctx context.Context) error {
	cmd := goCommand(ctx, b.workDir, "env", "-json")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return goFailure(err)
	}
	if err := json.Unmarshal(out, &b.goEnv); err != nil {
		return fmt.Errorf("reading the output of go env: %w", err)
	}
	cc, _, _ := strings.Cut(b.goEnv["CC"], " ")
	if _, err := exec.LookPath(cc); err != nil {
		return fmt.Errorf("the shell needs a C linker to load what you type, and %q was not found: "+
			"install gcc or clang, or set CC. No other command needs one", cc)
	}
	if _, err := exec.LookPath("ld.gold"); err == nil {
		b.linkFlags = "-fuse-ld=gold" // faster than the default
	}
	return nil
}

// verbose runs a go command that compiles, calls compiling for each package unless that is nil, and
// returns the standard output.
func (b *Plugins) verbose(ctx context.Context, compiling func(), args []string, packages ...string) (string, error) {
	var out, report strings.Builder
	cmd := b.goCommand(ctx, append(args, "-v"), packages...)
	cmd.Stdout = &out
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	for lines := bufio.NewReader(stderr); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		if strings.ContainsAny(line, " \t") { // an import path has no blank
			report.WriteString(line)
		} else if compiling != nil {
			compiling()
		}
	}
	if err := cmd.Wait(); err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, strings.TrimSpace(report.String()))
	}
	return out.String(), nil
}
