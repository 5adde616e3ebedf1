//go:build unix

package node

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa/internal/rpc"
)

func runDriver(t *testing.T, n *Node, d rpc.Driver) *rpc.Remote {
	t.Helper()
	r, err := newClient(t).Run(t.Context(), n.Address(), d)
	must(t, err)
	t.Cleanup(r.Close)
	return r
}

// follow relays r, and returns its first line of output and then its exit status.
func follow(t *testing.T, r *rpc.Remote) (string, <-chan int) {
	in, out := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		status, err := r.Relay(out, out)
		out.CloseWithError(err)
		exit <- status
	}()
	line, err := bufio.NewReader(in).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line), exit
}

func TestRemoteDriver(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	d := rpc.Driver{Args: []string{"an argument"}, Env: []string{"SETTING=set"}}
	d.Dir = t.TempDir()
	d.Binary = script(t, `trap 'exit 7' INT; touch here
echo "$1,$SETTING,$BRASA_CLUSTER,$BRASA_TOKEN,$(cat "$BRASA_TOKEN_FILE")"; while :; do sleep 0.05; done`)
	r := runDriver(t, n, d)
	line, exit := follow(t, r)
	if want := "an argument,set," + n.Address() + ",," + testToken; line != want || !exists(d.Dir+"/here") {
		t.Errorf("got %q, want %q and a file", line, want)
	}
	must(t, r.Signal(int(syscall.SIGINT)))
	if status := <-exit; status != 7 {
		t.Errorf("status %d", status)
	}

	r = runDriver(t, n, d)
	_, exit = follow(t, r)
	r.Close()
	<-exit
	eventually(t, "the end of an abandoned driver", func() bool { return len(n.drivers.status()) == 0 })
	if left := glob(n.dir, "drivers", "*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestDetachedDriver(t *testing.T) {
	t.Parallel()
	n, c := startNode(t, Config{}), newClient(t)
	d := rpc.Driver{Binary: script(t, "echo started >&2; exec sleep 120"), Detach: true}
	r := runDriver(t, n, d)
	r.Close()
	for range 2 { // while it runs, and afterwards
		logs, err := c.Logs(t.Context(), n.Address(), r.ID)
		must(t, err)
		line, exit := follow(t, logs)
		status, err := c.Stop(t.Context(), n.Address(), r.ID)
		if followed := <-exit; line != "started" || status != 143 || followed != 143 || err != nil {
			t.Errorf("printed %q; status %d and %d; %v", line, status, followed, err)
		}
		logs.Close()
	}
	left, err := n.drivers.find(runDriver(t, n, d).ID)
	must(t, err)
	if must(t, n.Close()); !dead(left.process.pid) {
		t.Error("a driver outlived its node")
	}
}

func TestBinariesAreSentOnceAndBounded(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{CacheSize: 2500})
	run := func(name string) (cached string, info os.FileInfo) {
		cached, exit := follow(t, runDriver(t, n, rpc.Driver{Binary: script(t, "echo $0 #"+strings.Repeat(name, 1000))}))
		<-exit
		info, err := os.Stat(cached)
		must(t, err)
		return cached, info
	}
	a, first := run("a")
	b, _ := run("b")
	if path, again := run("a"); path != a || !again.ModTime().Equal(first.ModTime()) {
		t.Error("a binary was sent twice")
	}
	if run("c"); !exists(a) || exists(b) {
		t.Error("want the least recently used binary gone, and only that")
	}
}
