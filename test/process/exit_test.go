//go:build unix

package process_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestExit(t *testing.T) {
	for _, c := range []struct {
		mode, env    string
		status       int
		stderr, left string
	}{
		{"write", "", 0, `^$`, wholeOutput},
		{"other", "", 1, `^program: unknown mode\n$`, ""},
		{"error", "", 1, `^program: main.go:\d+: MapPartitions: no luck\n$`, ""},
		{"panic", "", 1, `^program: main.go:\d+: panic: no luck\n\n(main\..*\n\t.*main.go:\d+\n)+$`, ""},
		{"panic-main", "", 2, `^panic: no luck`, ""},
		{"collect", "BRASA_MEMORY=64MiB", 0, `^$`, ""},
		{"collect", "BRASA_MEMORY=1g", 0, `^$`, ""},
		{"collect", "BRASA_MEMORY=8MiB", 1, `^program: main.go:\d+: Collect: .*4.0 MiB.*All.*BRASA_MEMORY\n$`, ""},
		{"write", "BRASA_MEMORY=lots", 1, `^program: BRASA_MEMORY: invalid size "lots".*256MiB`, ""},
		{"write", "BRASA_MEMORY=-1GiB", 1, `^program: BRASA_MEMORY: invalid size`, ""},
		{"write", "BRASA_MEMORY=512", 1, `^program: .*512 bytes is too small`, ""},
	} {
		t.Run(c.mode+" "+c.env, func(t *testing.T) {
			dir := t.TempDir()
			p := command(t, dir, c.mode, strings.Fields(c.env)...).start()
			if p.exits(c.status); !regexp.MustCompile(c.stderr).Match(p.stderr.Bytes()) {
				t.Errorf("stderr is %q, want a match for %q", &p.stderr, c.stderr)
			}
			wantTree(t, dir, c.left)
		})
	}
}

func (p *process) signal(sig syscall.Signal) *process {
	p.t.Helper()
	if err := p.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func wantLitter(t *testing.T, dir string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if found := tree(t, dir); !regexp.MustCompile(pattern).MatchString(found) {
			t.Fatalf("nothing in %q matches %s, so the test would prove nothing", found, pattern)
		}
	}
}

const spills, staged = `brasa-scratch-\S*/\d+( |$)`, `\.brasa-staging-\S*/attempt-`

func TestSignalLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode   string
		sig    syscall.Signal
		litter []string
	}{
		{"wait", syscall.SIGINT, []string{spills, staged}},
		{"wait", syscall.SIGTERM, []string{spills, staged}},
		{"stuck-task", syscall.SIGINT, []string{spills, staged}},
		{"stuck-main", syscall.SIGTERM, []string{spills}},
	} {
		t.Run(c.mode+" "+c.sig.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			p := command(t, dir, c.mode).start().ready()
			wantLitter(t, dir, c.litter...)
			p.signal(c.sig).exits(128 + int(c.sig))
			if got, want := p.stderr.String(), "program: stopped by signal: "+c.sig.String()+"\n"; got != want {
				t.Errorf("stderr is %q, want %q", got, want)
			}
			wantTree(t, dir, "")
		})
	}
}

func TestNextStartClearsUpAfterAKill(t *testing.T) {
	dir := t.TempDir()
	command(t, dir, "wait").start().ready().signal(syscall.SIGKILL).exits(-1)
	wantLitter(t, dir, spills, staged)
	if _, err := os.Stat(filepath.Join(dir, "out")); err == nil {
		t.Error("a killed program published its output")
	}
	command(t, dir, "write").start().exits(0)
	wantTree(t, dir, wholeOutput)
}

func TestAStartSparesARunningProgram(t *testing.T) {
	dir := t.TempDir()
	running := command(t, dir, "read-stdin")
	stdin, err := running.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	running.start().ready()
	command(t, dir, "error").start().exits(1)
	wantLitter(t, dir, spills, staged)
	_ = stdin.Close()
	running.exits(0)
	wantTree(t, dir, wholeOutput)
}
