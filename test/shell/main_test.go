//go:build linux && !race

// Package shell_test runs brasa shell as a user would. All tests share one command and one host, whose first
// build compiles the library a second time.
package shell_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience covers the host's first build on a busy machine.
const patience = 5 * time.Minute

var (
	brasa  string
	module string // made by brasa init, with the package in testdata/geo
)

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		return
	}
	dir, err := os.MkdirTemp("", "brasa-shell-test-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = setUp(dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func setUp(dir string) error {
	brasa, module = filepath.Join(dir, "brasa"), filepath.Join(dir, "app")
	// Go's own cache stays where it is, and the shell's, with its history, is the tests'.
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		return err
	}
	for name, value := range map[string]string{"GOCACHE": strings.TrimSpace(string(goCache)), "XDG_CACHE_HOME": filepath.Join(dir, "cache"),
		"XDG_CONFIG_HOME": filepath.Join(dir, "config"), "BRASA_TOKEN": "a token for the shell's tests", "GOPROXY": "off", "TERM": "xterm"} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"go", "build", "-ldflags=-w", "-o", brasa, "../../cmd/brasa"}, {brasa, "init", module}} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", args, err, out)
		}
	}
	// Listing the sources makes go test discard a cached result when one of them changes.
	for _, source := range []string{"../..", "../../internal/shell", "../../internal/ship", "../../internal/lift", "../../internal/project"} {
		if _, err := os.ReadDir(source); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(module, "geo"), os.DirFS("testdata/geo"))
}

// A process is a running command, and all that it has printed.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser

	mu     sync.Mutex
	output string
	seen   int
	ended  chan struct{}
}

func command(t *testing.T, dir string, args ...string) *process {
	p := &process{t: t, cmd: exec.Command(brasa, args...), ended: make(chan struct{})}
	p.cmd.Dir = dir
	return p
}

// piped starts the process with both its outputs in one pipe.
func (p *process) piped() *process {
	p.t.Helper()
	var err error
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	return p.start()
}

func (p *process) start() *process {
	p.t.Helper()
	p.cmd.WaitDelay = 5 * time.Second
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // exits checks the status
	}()
	p.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output += string(data)
	return len(data), nil
}

func (p *process) unseen() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output[p.seen:]
}

func (p *process) send(text string) {
	p.t.Helper()
	if _, err := io.WriteString(p.in, text); err != nil {
		p.t.Fatalf("%v after:\n%s", err, p.unseen())
	}
}

// await returns the output up to the end of a match.
func (p *process) await(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline, last := time.After(patience), false; ; {
		text := p.unseen()
		if match := re.FindStringIndex(text); match != nil {
			p.seen += match[1]
			return text[:match[1]]
		}
		if last {
			p.t.Fatalf("no match for %q in:\n%s", pattern, text)
		}
		select {
		case <-p.ended:
			last = true
		case <-deadline:
			last = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// ask types an input, and checks all that it prints. In want, ... stands for any text.
func (p *process) ask(input, want string) {
	p.t.Helper()
	p.send(input + "\n:end\n")
	const end = "there is no command :end: try :help\n"
	got := strings.TrimSuffix(p.await(end), end)
	if !regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + `$`).MatchString(got) {
		p.t.Errorf("%s\ngot:\n%s\nwant:\n%s", input, got, want)
	}
}

// exits returns the rest of the output.
func (p *process) exits(status int) string {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("it still runs after:\n%s", p.unseen())
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Errorf("exit status %d, want %d, after:\n%s", got, status, p.unseen())
	}
	return p.unseen()
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
