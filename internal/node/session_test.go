//go:build unix

package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// fakeDriver prints its executor's facts and holds the session until its input ends.
func fakeDriver(address string) {
	client, err := rpc.NewClient(testToken)
	check(err)
	s, err := client.Attach(context.Background(), rpc.Member{Address: address}, rpc.Program{ID: "p", Binary: self()})
	check(err)
	check(s.Send(rpc.Frame{Kind: rpc.Start, Data: []byte("facts")}))
	f, err := s.Recv()
	check(err)
	fmt.Println(string(f.Data))
	_, _ = os.Stdin.Read(make([]byte, 1))
}

func TestExecutorLivesAsLongAsItsSession(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	for _, name := range withheld {
		t.Setenv(name, testToken)
	}
	dir := t.TempDir()
	n := startNode(t, Config{Slots: 3, Dir: dir})
	p := attach(t, n.Address(), "p")
	f := p.facts()
	if f.Hello.Token != testToken || f.Hello.Program != "p" || f.Hello.Node != n.member() {
		t.Errorf("hello is %+v", f.Hello)
	}
	if all := strings.Join(append(f.Env, f.Args...), "\n"); strings.Contains(all, testToken) || strings.Contains(all, rpc.ExecutorVariable) {
		t.Errorf("a withheld setting reached the executor:\n%s", all)
	}
	if !slices.Contains(f.Env, "GOMAXPROCS=3") || !slices.Contains(f.Env, "TMPDIR="+f.Hello.Dir+"/tmp") {
		t.Errorf("environment is %q", f.Env)
	}
	if runtime.GOOS == "linux" && exists(n.binaries.dir) {
		t.Error("a node in the driver's process copied the binary")
	}
	p.Close()
	eventually(t, "clean-up", func() bool { return syscall.Kill(f.PID, 0) != nil && dead(f.Child) && !exists(f.Hello.Dir) })
	if _, err := p.Recv(); !errors.Is(err, rpc.ErrClosed) || p.Send(rpc.Frame{Kind: rpc.Message}) == nil {
		t.Errorf("after Close: %v", err)
	}
	must(t, n.Close())
	if left := append(glob(dir, "*"), glob(home, "*")...); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestFramesOfAnySizeKeepTheirOrder(t *testing.T) {
	t.Parallel()
	p := attach(t, startNode(t, Config{}).Address(), "p")
	sizes := append(slices.Repeat([]int{0, 1, 1000, 20_000}, 200), 256<<10-17, 256<<10, 20<<20, 5)
	data := strings.Repeat("0123456", 3<<20)
	for i, size := range sizes {
		p.send(rpc.Message, int64(i), data[i:][:size])
	}
	for i, size := range sizes {
		if p.expect(rpc.Message, int64(i)) != data[i:][:size] {
			t.Fatalf("frame %d changed", i)
		}
	}
}

func TestOutputComesBeforeEnd(t *testing.T) {
	t.Parallel()
	p := attach(t, startNode(t, Config{}).Address(), "p")
	for task := range int64(200) {
		want := strings.Repeat("a line\n", int(task*task)) + "unfinished"
		p.send(rpc.Start, task, "print "+want)
		for got := ""; got != want; {
			text := p.expect(rpc.Stdout, 0)
			if got += text; !strings.HasSuffix(text, "\n") && got != want {
				t.Fatalf("a line was split: %q", text)
			}
		}
		p.expect(rpc.End, task)
	}
}

func TestStartsWaitForSlots(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{Slots: 1})
	a, b := attach(t, n.Address(), "a"), attach(t, n.Address(), "b")
	a.send(rpc.Start, 1, "")
	a.expect(rpc.Message, 1)
	b.send(rpc.Start, 1, "")
	b.send(rpc.Start, 2, "start")
	b.send(rpc.StartFree, 3, "")
	b.expect(rpc.Message, 3)
	b.send(rpc.Kill, 2, "end")
	if b.expect(rpc.Message, 2) != "start" {
		t.Error("the Kill came before its Start")
	}
	b.expect(rpc.End, 2)
	b.sync()
	a.send(rpc.Message, 1, "end")
	a.expect(rpc.End, 1)
	b.expect(rpc.Message, 1)
	a.send(rpc.Start, 2, "")
	b.Close()
	a.expect(rpc.Message, 2)
}

func TestCrashedExecutorIsReplaced(t *testing.T) {
	t.Parallel()
	p := attach(t, startNode(t, Config{Slots: 1}).Address(), "p")
	before := p.facts()
	kept := filepath.Join(before.Hello.Dir, "kept")
	must(t, os.WriteFile(kept, nil, 0o600))
	p.send(rpc.Start, 1, "panic the cause")
	p.send(rpc.Start, 2, "")
	f := rpc.Frame{Kind: rpc.Stderr}
	for f.Kind == rpc.Stderr {
		f, _ = p.Recv()
	}
	if f.Kind != rpc.Exited || !strings.HasPrefix(string(f.Data), "exited with status 2:\npanic: the cause") {
		t.Fatalf("got kind %d, %.200q", f.Kind, f.Data)
	}
	p.send(rpc.Message, 3, "dropped")
	p.send(rpc.Resume, 0, "")
	p.send(rpc.Start, 4, "end")
	p.expect(rpc.End, 4)
	after := p.facts()
	eventually(t, "the child's death", func() bool { return dead(before.Child) })
	if after.PID == before.PID || !exists(kept) {
		t.Error("want a new executor and the old files")
	}
	must(t, syscall.Kill(after.PID, syscall.SIGKILL))
	if how := p.expect(rpc.Exited, 137); !strings.Contains(how, "SIGKILL") {
		t.Error(how)
	}
}

func TestLostDriverLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		n := startNode(t, Config{Slots: 1, Timeout: short})
		driver, line := spawn(t, "driver", n.Address())
		var f facts
		must(t, json.Unmarshal([]byte(line), &f))
		must(t, driver.Process.Signal(sig))
		eventually(t, "clean-up", func() bool { return dead(f.PID) && dead(f.Child) && !exists(f.Hello.Dir) })
		next := attach(t, n.Address(), "next")
		next.send(rpc.Start, 1, "end")
		next.expect(rpc.End, 1)
	}
}

func TestKilledNodeTakesItsProcessesAndIsSwept(t *testing.T) {
	t.Parallel()
	c := Config{Dir: t.TempDir(), Timeout: time.Hour}
	node, address := spawnNode(t, c)
	p := attach(t, address, "p")
	f := p.facts()
	if runtime.GOOS == "linux" {
		must(t, syscall.Kill(f.PID, syscall.SIGSTOP)) // so that it cannot end by itself
	} else {
		must(t, syscall.Kill(f.Child, syscall.SIGKILL))
	}
	kill(node)
	if _, err := p.Recv(); !errors.Is(err, rpc.ErrUnreachable) {
		t.Error(err)
	}
	eventually(t, "the executor's death", func() bool { return dead(f.PID) && dead(f.Child) })
	must(t, startNode(t, c).Close())
	if left := glob(c.Dir, "*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestFrozenNodeEndsTheSession(t *testing.T) {
	t.Parallel()
	node, address := spawnNode(t, Config{Timeout: short})
	p := attach(t, address, "p")
	time.Sleep(2 * short)
	p.sync()
	must(t, node.Process.Signal(syscall.SIGSTOP))
	if _, err := p.Recv(); !errors.Is(err, rpc.ErrUnreachable) || !strings.Contains(err.Error(), "silent for 1s") {
		t.Error(err)
	}
}

// Both sides stop, as on a laptop that sleeps, and the node wakes first.
func TestStoppedProcessDoesNotBlameItsPeer(t *testing.T) {
	t.Parallel()
	node, address := spawnNode(t, Config{Timeout: 2 * short})
	driver, line := spawn(t, "driver", address)
	var f facts
	must(t, json.Unmarshal([]byte(line), &f))
	must(t, errors.Join(node.Process.Signal(syscall.SIGSTOP), driver.Process.Signal(syscall.SIGSTOP)))
	time.Sleep(3 * short)
	must(t, node.Process.Signal(syscall.SIGCONT))
	time.Sleep(short / 10)
	must(t, driver.Process.Signal(syscall.SIGCONT))
	time.Sleep(short)
	if dead(f.PID) {
		t.Error("the session ended")
	}
}

func TestSecondSessionReplacesTheFirst(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	first := attach(t, n.Address(), "p")
	old := first.facts()
	if f := attach(t, n.Address(), "p").facts(); !exists(f.Hello.Dir) || !dead(old.PID) {
		t.Error("want a directory, and the old executor dead")
	}
	if _, err := first.Recv(); !errors.Is(err, rpc.ErrRefused) {
		t.Error(err)
	}
}

func TestBadProgramsAreRefused(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	text := filepath.Join(t.TempDir(), "text")
	must(t, os.WriteFile(text, []byte("no program"), 0o600))
	for want, p := range map[string]rpc.Program{
		`"../p" is not a plain name`: {ID: "../p", Binary: self()},
		`"" is not a plain name`:     {Binary: self()},
		"no such file":               {ID: "p", Binary: text + ".missing"},
		"exec format error":          {ID: "p", Binary: text},
	} {
		if _, err := newClient(t).Attach(t.Context(), n.member(), p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if left := glob(n.dir, "programs", "*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{Linger: 100 * time.Millisecond})
	p := attach(t, n.Address(), "p")
	p.send(rpc.Start, 1, "")
	p.expect(rpc.Message, 1)
	drained := make(chan error)
	go func() { drained <- n.Drain(t.Context()) }()
	p.expect(rpc.Draining, 0)
	if _, err := newClient(t).Attach(t.Context(), n.member(), rpc.Program{ID: "late", Binary: self()}); !errors.Is(err, rpc.ErrUnreachable) {
		t.Errorf("attaching to a draining node: %v", err)
	}
	time.Sleep(3 * n.config.Linger)
	p.send(rpc.Message, 1, "end")
	p.expect(rpc.End, 1)
	must(t, <-drained)
	if _, err := p.Recv(); !errors.Is(err, rpc.ErrUnreachable) {
		t.Error(err)
	}

	n = startNode(t, Config{Linger: time.Hour})
	attach(t, n.Address(), "p")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := n.Drain(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("bounded drain: %v", err)
	}
}

func BenchmarkTask(b *testing.B) {
	_, address := spawnNode(b, Config{})
	p := attach(b, address, "p")
	for b.Loop() {
		p.send(rpc.Start, 1, "end")
		p.expect(rpc.End, 1)
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	for b.Loop() {
		n, err := Start(Config{})
		must(b, err)
		must(b, n.Close())
	}
}

func BenchmarkAttach(b *testing.B) {
	n := startNode(b, Config{})
	for b.Loop() {
		p := attach(b, n.Address(), "p")
		p.sync()
		p.Close()
	}
}
