//go:build unix

// Package process_test checks what only a real process shows: exit statuses, signals, files
// left behind, and the terminal.
package process_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// hang is how long a process may take before it is taken to hang.
const hang = time.Minute

var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "brasa-process-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	program = filepath.Join(dir, "program")
	status := 1
	if output, err := exec.Command("go", "build", "-o", program, "./testdata/program").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, output)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// A process has one directory for both its output and its temporary files.
type process struct {
	*exec.Cmd
	t      *testing.T
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func command(t *testing.T, dir, mode string, env ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, mode), t: t}
	p.Dir, p.Env, p.Stderr = dir, append([]string{"TMPDIR=" + dir, "TERM=xterm"}, env...), &p.stderr
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	stdout, err := p.StdoutPipe()
	if err != nil {
		p.t.Fatal(err)
	}
	p.stdout = bufio.NewReader(stdout)
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = p.Wait() }) // the test's context has killed it by then
	return p
}

func (p *process) ready() *process {
	p.t.Helper()
	if line, err := p.stdout.ReadString('\n'); line != "ready\n" {
		p.t.Fatalf("read %q, %v; want ready", line, err)
	}
	return p
}

// exits waits for a status, which is -1 for death by a signal, and returns the rest of stdout.
func (p *process) exits(status int) string {
	p.t.Helper()
	rest, _ := io.ReadAll(p.stdout)
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("ended with %v, want status %d; stderr:\n%s", err, status, &p.stderr)
	}
	return string(rest)
}

// tree lists all that is under dir.
func tree(t *testing.T, dir string) string {
	t.Helper()
	var paths []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(paths[1:], " ")
}

const wholeOutput = "out out/_SUCCESS out/part-00000 out/part-00001"

func wantTree(t *testing.T, dir, want string) {
	t.Helper()
	if got := tree(t, dir); got != want {
		t.Errorf("the directory holds %q, want %q", got, want)
	}
}
