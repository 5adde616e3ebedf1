//go:build unix

package store

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

const nodeArgument = "-store.node"

func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, nodeArgument) {
		m.Run()
	} else if err := serveNode(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// serveNode runs a node until its standard input, which brings its settings, ends.
func serveNode() error {
	var config daemon.Config
	if err := json.NewDecoder(os.Stdin).Decode(&config.Node); err != nil {
		return err
	}
	config.Store.Faults.Tick = 50 * time.Millisecond
	d, err := daemon.Start(context.Background(), config)
	if err != nil {
		return err
	}
	fmt.Println(d.Address())
	_, _ = io.Copy(io.Discard, os.Stdin)
	return d.Close()
}

// processes is a cluster of real processes on a real disk.
type processes struct {
	t     *testing.T
	token string
	dirs  []string

	mu        sync.Mutex
	cmds      []*exec.Cmd
	addresses []string // empty while it is down
}

func (p *processes) up() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.addresses), func(a string) bool { return a == "" })
}

func (p *processes) start(i int) {
	p.t.Helper()
	var config daemon.Config
	if config.Node.Dir, config.Node.Token = p.dirs[i], p.token; len(p.up()) > 0 {
		config.Node.Join = p.up()[0]
	}
	cmd := exec.Command(os.Args[0], nodeArgument)
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	_ = json.NewEncoder(stdin).Encode(config.Node) // a node that has died gives no address
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		p.t.Fatalf("node %d did not start", i)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmds[i], p.addresses[i] = cmd, strings.TrimSpace(address)
}

func (p *processes) kill(nodes ...int) {
	p.t.Helper()
	for _, i := range nodes {
		if err := p.cmds[i].Process.Kill(); err != nil {
			p.t.Fatal(err)
		}
	}
	for _, i := range nodes {
		if err := p.cmds[i].Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			p.t.Fatalf("node %d ended with %v", i, err)
		}
		p.mu.Lock()
		p.addresses[i] = ""
		p.mu.Unlock()
	}
}

func (p *processes) connect(patience time.Duration) *router.Router {
	r, err := router.New(router.Config{Seeds: p.up, Token: p.token, Patience: patience})
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(r.Close)
	return r
}

func killProcesses(t *testing.T, nodes int) {
	p := &processes{t: t, token: rpc.NewToken(), cmds: make([]*exec.Cmd, nodes), addresses: make([]string, nodes)}
	var all []int
	for i := range nodes {
		p.dirs, all = append(p.dirs, t.TempDir()), append(all, i)
		p.start(i)
	}
	w := startWorkload(t, p.connect, nodes)
	leader := func() (node int) {
		await(t, "a leader", func() error {
			m, err := w.router.Order(t.Context(), proto.Order{})
			if err == nil {
				if node = int(ranged(m).Leader) - 1; node < 0 {
					err = fmt.Errorf("%+v has none", ranged(m))
				}
			}
			return err
		})
		return node
	}
	if nodes > 1 {
		node := leader()
		p.kill(node)
		w.progress()
		p.start(node)

		node = leader()
		resume := pause(t, p.cmds[node].Process)
		w.progress()
		w.progress()
		resume()
		w.progress()

		majority := []int{node, (node + 1) % nodes}
		p.kill(majority...)
		p.start(majority[0])
		p.start(majority[1])
		w.progress()
	}
	for range 2 {
		p.kill(all...)
		for i := range nodes {
			p.start(i)
		}
		w.progress()
	}
	w.check()
}

func TestKilledProcesses(t *testing.T) {
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			t.Parallel()
			killProcesses(t, nodes)
		})
	}
}

func pause(t *testing.T, p *os.Process) (resume func()) {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	return func() { _ = p.Signal(syscall.SIGCONT) }
}
