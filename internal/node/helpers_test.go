//go:build unix

package node

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

const (
	testToken = "a token that is long enough"
	// short is the timeout of tests that wait for one to pass.
	short = time.Second
)

// The test binary is also the executor, a node and a driver.
func TestMain(m *testing.M) {
	switch {
	case rpc.IsExecutor():
		fakeExecutor()
	case len(os.Args) == 3 && os.Args[1] == "node":
		var c Config
		check(json.Unmarshal([]byte(os.Args[2]), &c))
		c.Token = testToken
		n, err := Start(c)
		check(err)
		fmt.Println(n.Address())
		_, _ = os.Stdin.Read(make([]byte, 1))
		check(n.Close())
	case len(os.Args) == 3 && os.Args[1] == "driver":
		fakeDriver(os.Args[2])
	default:
		m.Run()
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// facts is what an executor knows about itself.
type facts struct {
	Hello      rpc.Hello
	PID, Child int
	Dir        string
	Env, Args  []string
}

// fakeExecutor obeys the Data of each frame, and echoes what it does not know.
func fakeExecutor() {
	link, hello, err := rpc.OpenLink()
	check(err)
	for {
		f, err := link.Recv()
		if err != nil {
			return
		}
		reply := rpc.Frame{Kind: rpc.Message, Task: f.Task, Data: f.Data}
		switch verb, arg, _ := bytes.Cut(f.Data, []byte(" ")); string(verb) {
		case "facts":
			child := exec.Command("sleep", "120")
			check(child.Start())
			dir, _ := os.Getwd()
			reply.Data, _ = json.Marshal(facts{hello, os.Getpid(), child.Process.Pid, dir, os.Environ(), os.Args})
		case "print":
			fmt.Printf("%s", arg)
			fallthrough
		case "end":
			reply = rpc.Frame{Kind: rpc.End, Task: f.Task}
		case "panic":
			fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 2000))
			panic(string(arg) + strings.Repeat("\nmore", 2000))
		}
		check(link.Send(reply))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually has a bound only so that a failure is not a hang.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func startNode(t testing.TB, c Config) *Node {
	t.Helper()
	c.Token = testToken
	if c.Dir == "" {
		c.Dir = t.TempDir()
	}
	n, err := Start(c)
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	return n
}

// spawn runs the test binary in a role, and returns the first line it prints.
func spawn(t testing.TB, role, arg string) (*exec.Cmd, string) {
	t.Helper()
	cmd := exec.Command(self(), role, arg)
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { kill(cmd) })
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return cmd, strings.TrimSpace(line)
}

func spawnNode(t testing.TB, c Config) (*exec.Cmd, string) {
	t.Helper()
	if c.Dir == "" {
		c.Dir = t.TempDir()
	}
	config, err := json.Marshal(c)
	must(t, err)
	return spawn(t, "node", string(config))
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func self() string {
	path, err := os.Executable()
	check(err)
	return path
}

func newClient(t testing.TB) *rpc.Client {
	c, err := rpc.NewClient(testToken)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// A peer is the driver's end of a session with a fakeExecutor.
type peer struct {
	*rpc.Session
	t testing.TB
}

func attach(t testing.TB, address, id string) peer {
	t.Helper()
	s, err := newClient(t).Attach(t.Context(), rpc.Member{Address: address}, rpc.Program{ID: id, Name: "fake", Binary: self()})
	must(t, err)
	t.Cleanup(s.Close)
	return peer{s, t}
}

func (p peer) send(kind rpc.FrameKind, task int64, data string) {
	p.t.Helper()
	must(p.t, p.Send(rpc.Frame{Kind: kind, Task: task, Data: []byte(data)}))
}

func (p peer) expect(kind rpc.FrameKind, task int64) string {
	p.t.Helper()
	f, err := p.Recv()
	if err != nil || f.Kind != kind || f.Task != task {
		p.t.Fatalf("got kind %d, task %d, %.80q, %v; want kind %d, task %d", f.Kind, f.Task, f.Data, err, kind, task)
	}
	return string(f.Data)
}

// sync proves that the session works, and that no earlier frame is on its way.
func (p peer) sync() {
	p.t.Helper()
	p.send(rpc.Message, -1, "")
	p.expect(rpc.Message, -1)
}

func (p peer) facts() (f facts) {
	p.t.Helper()
	p.send(rpc.Message, 0, "facts")
	must(p.t, json.Unmarshal([]byte(p.expect(rpc.Message, 0)), &f))
	return f
}

// dead counts a zombie as dead: an orphan is the system's to reap.
func dead(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func glob(pattern ...string) []string {
	paths, _ := filepath.Glob(filepath.Join(pattern...))
	return paths
}

// script writes an executable for sh.
func script(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "script")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700))
	return path
}
