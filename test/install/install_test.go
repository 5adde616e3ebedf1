//go:build linux && !race

// Package install_test installs Brasa in each of the ways of docs/install.md, and uses it.
//
// All builds have the default flags and the usual module cache, so that only Brasa's own packages are compiled
// again. The archive's command therefore lacks a release's -trimpath and CGO_ENABLED=0.
package install_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/release"
)

const (
	module  = "github.com/brasa-engine/brasa"
	version = "v1.2.3"
)

func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the library several times")
	}
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	checkout := must(filepath.Abs("../.."))(t)
	// Listing the sources makes go test discard a cached result when one of them changes.
	for _, dir := range []string{".", "cmd/brasa", "internal/project", "internal/shell", "internal/lift"} {
		must(os.ReadDir(filepath.Join(checkout, dir)))(t)
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOROOT"} {
		t.Setenv(name, strings.TrimSpace(run(t, ".", "go", "env", name)))
	}
	proxy, home := os.Getenv("GOPROXY"), t.TempDir()
	for name, value := range map[string]string{
		"PATH": filepath.Join(os.Getenv("GOROOT"), "bin") + ":" + os.Getenv("PATH"), "GOTOOLCHAIN": "local", "GOPROXY": "off", "BRASA_HOME": "",
		"XDG_CACHE_HOME": filepath.Join(home, "cache"), "XDG_DATA_HOME": filepath.Join(home, "data"), "XDG_CONFIG_HOME": filepath.Join(home, "config"),
		"GIT_CONFIG_GLOBAL": filepath.Join(home, "gitconfig"), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file",
	} {
		t.Setenv(name, value)
	}

	// The repository has the checkout as it is now, committed or not.
	repository := filepath.Join(home, "brasa.git")
	run(t, home, "git", "init", "--bare", repository)
	git := []string{"git", "--git-dir=" + repository, "--work-tree=" + checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	run(t, checkout, append(git, "add", "--all")...)
	run(t, checkout, append(git, "commit", "--message=Test")...)
	commit := strings.TrimSpace(run(t, repository, "git", "rev-parse", "HEAD"))

	t.Run("clone", func(t *testing.T) {
		t.Parallel()
		bin := t.TempDir()
		run(t, checkout, "env", "GOBIN="+bin, "go", "install", "-ldflags=-w", "./cmd/brasa")
		use(t, filepath.Join(bin, "brasa"), checkout)
	})

	t.Run("archive", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		top := unpacked(t, checkout, repository, dir)
		for _, name := range []string{"LICENSE", "licenses/go/LICENSE", "licenses/github.com/cockroachdb/pebble/*/LICENSE",
			"licenses/github.com/aws/aws-sdk-go-v2@*/NOTICE.txt", "src/docs/install.md"} {
			if len(must(filepath.Glob(filepath.Join(top, name)))(t)) != 1 {
				t.Errorf("the archive lacks %s", name)
			}
		}
		brasa := filepath.Join(dir, "brasa")
		run(t, dir, "ln", "-s", filepath.Join(top, "bin", "brasa"), brasa)
		contains(t, run(t, dir, brasa, "version"), "brasa "+version+"\ncommit "+commit+"\n")
		use(t, brasa, filepath.Join(top, "src"))
	})

	t.Run("git URL", func(t *testing.T) {
		t.Parallel()
		bin := t.TempDir()
		run(t, bin, "git", "config", "--global", "url.file://"+repository+".insteadOf", "https://"+module)
		forget := forgetDownload(t, commit)
		// Go may want go.mod files of dependencies that no build of the checkout has needed.
		run(t, bin, "env", "GOBIN="+bin, "GOPRIVATE=github.com/brasa-engine", "GOSUMDB=off", "GOPROXY="+proxy,
			"go", "install", "-ldflags=-w", module+"/cmd/brasa@latest")
		brasa := filepath.Join(bin, "brasa")
		contains(t, run(t, bin, brasa, "version"), "\ncommit "+commit[:12]+"\n")
		run(t, bin, brasa, "init", "first")
		forget() // as go clean -modcache would
		use(t, brasa, filepath.Join(home, "data", "brasa"))
	})
}

// use does what a new user does first. The library must be found at or under source.
func use(t *testing.T, brasa, source string) {
	dir := t.TempDir()
	app := filepath.Join(dir, "app")
	run(t, dir, brasa, "init", "app")
	contains(t, string(must(os.ReadFile(filepath.Join(app, "go.mod")))(t)), "=> "+source)
	contains(t, run(t, app, brasa, "run", "--workers", "2", "."), "the 6\ncoal 3\n")
	const line = "e.Range(1000, 2).Filter(func(n int) bool { return n%8 == 0 }).Count(ctx)"
	contains(t, run(t, app, "sh", "-c", `echo "$1" | "$0" shell`, brasa, line), "125\n")
}

// unpacked makes the repository's archive, unpacks it in dir, and returns its top directory.
func unpacked(t *testing.T, checkout, repository, dir string) string {
	clone, binary := filepath.Join(dir, "clone"), filepath.Join(dir, "binary")
	run(t, dir, "git", "clone", repository, clone)
	run(t, clone, "git", "tag", version)
	r := must(release.Open(clone, ""))(t)
	run(t, checkout, "go", "build", "-ldflags="+r.LinkFlags(), "-o", binary, "./cmd/brasa")
	name := must(r.Pack("linux/"+runtime.GOARCH, binary, dir))(t)
	if err := release.WriteChecksums(dir, []string{name}); err != nil {
		t.Fatal(err)
	}
	run(t, dir, "sha256sum", "--check", "SHA256SUMS")
	run(t, dir, "tar", "-xzf", name)

	if _, err := release.Open(clone, "1.2"); err == nil {
		t.Error("1.2 was taken as a version")
	}
	run(t, clone, "touch", "extra.go")
	_, err := release.Open(clone, "")
	contains(t, fmt.Sprint(err), "extra.go")
	return filepath.Join(dir, strings.TrimSuffix(name, ".tar.gz"))
}

// forgetDownload returns a function that takes from the module cache what Go has since added of a commit.
// It also runs when the test ends.
func forgetDownload(t *testing.T, commit string) func() {
	glob := func(pattern string) []string {
		return must(filepath.Glob(filepath.Join(os.Getenv("GOMODCACHE"), pattern)))(t)
	}
	known := glob("cache/vcs/*.info")
	forget := func() {
		added := slices.Concat(glob(module+"@*-"+commit[:12]), glob("cache/download/"+module+"/@v/*-"+commit[:12]+".*"))
		for _, info := range glob("cache/vcs/*.info") {
			if !slices.Contains(known, info) && bytes.HasSuffix(must(os.ReadFile(info))(t), []byte(module)) {
				added = append(added, glob("cache/vcs/"+strings.TrimSuffix(filepath.Base(info), ".info")+"*")...)
			}
		}
		for _, path := range added {
			_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, _ error) error { return os.Chmod(name, 0o700) })
			if err := os.RemoveAll(path); err != nil {
				t.Error(err)
			}
		}
	}
	t.Cleanup(forget)
	return forget
}

// run returns the standard output of a command, which must succeed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = dir, &stderr, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", args, err, out, &stderr)
	}
	if used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(); used > time.Second {
		t.Logf("%.1fs of CPU for %s", used.Seconds(), args)
	}
	return string(out)
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("no %q in:\n%s", want, got)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
