package deploy

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/kv"
)

// A trio is three nodes on loopback that have one command, but for their addresses and directories.
type trio struct {
	t          *testing.T
	dir, token string
	addresses  []string
	nodes      [3]*process
}

func newTrio(t *testing.T) *trio {
	slow(t)
	c := &trio{t: t, dir: t.TempDir(), token: token}
	for i := range c.nodes {
		// Outgoing connections use 127.0.0.1, so none takes the port while its node is down.
		l, err := net.Listen("tcp", fmt.Sprintf("127.0.1.%d:0", i+1))
		must(t, err)
		c.addresses = append(c.addresses, l.Addr().String())
		must(t, l.Close())
	}
	return c
}

func (c *trio) all() string       { return strings.Join(c.addresses, ",") }
func (c *trio) home(i int) string { return filepath.Join(c.dir, fmt.Sprint(i)) }

func (c *trio) start(i int) *process {
	c.nodes[i] = start(c.t, []string{"XDG_CONFIG_HOME=" + c.dir, "BRASA_TOKEN=" + c.token}, brasa(c.t), "node",
		"--listen", c.addresses[i], "--dir", c.home(i), "--slots", "1", "--join", c.all(), "--expect", "3")
	return c.nodes[i]
}

// up starts some nodes, and waits for all.
func (c *trio) up(nodes ...int) {
	c.t.Helper()
	for _, i := range nodes {
		c.start(i)
	}
	for _, p := range c.nodes {
		p.ready()
	}
}

func (c *trio) counters() *kv.Collection[int, int64] {
	client, err := kv.Dial(c.t.Context(), c.all(), kv.Token(c.token))
	must(c.t, err)
	c.t.Cleanup(func() { _ = client.Close() })
	return client.Collection[int, int64]("counters")
}

func (c *trio) status() string {
	return start(c.t, nil, brasa(c.t), "status", "--cluster", c.addresses[0]).output()
}

// whole waits until every shard has its three replicas.
func (c *trio) whole() {
	await(c.t, "three replicas", func() bool {
		text := start(c.t, nil, brasa(c.t), "kv", "status", "--cluster", c.all(), "counters").output()
		return !slices.ContainsFunc([]string{"?", "degraded", "moving", "no leader"}, func(s string) bool { return strings.Contains(text, s) })
	})
}

// A load has writers that each put new keys and count them, so that a write that is lost or doubled shows.
type load struct {
	t        *testing.T
	counters *kv.Collection[int, int64]
	written  [4]atomic.Int64
	stop     func()
}

func startLoad(t *testing.T, counters *kv.Collection[int, int64]) *load {
	l := &load{t: t, counters: counters}
	var stopped atomic.Bool
	var wg sync.WaitGroup
	for w := range l.written {
		wg.Go(func() {
			for n := int64(1); !stopped.Load(); n++ {
				err := counters.Put(t.Context(), l.key(w, n), n)
				count := int64(0)
				if err == nil {
					count, err = counters.Add(t.Context(), l.key(w, 0), 1)
				}
				if err != nil || count != n {
					t.Errorf("write %d of writer %d: counted %d, %v", n, w, count, err)
					return
				}
				l.written[w].Store(n)
			}
		})
	}
	l.stop = func() { stopped.Store(true); wg.Wait() }
	t.Cleanup(l.stop)
	return l
}

func (l *load) key(writer int, n int64) int { return int(n)*len(l.written) + writer }

func (l *load) progress() {
	for w := range l.written {
		before := l.written[w].Load()
		await(l.t, "writes", func() bool { return l.written[w].Load() > before+10 || l.t.Failed() })
	}
}

func (l *load) check() {
	l.stop()
	var keys []int
	for w := range l.written {
		for n := range l.written[w].Load() {
			keys = append(keys, l.key(w, n+1))
		}
	}
	found, err := l.counters.GetMany(l.t.Context(), keys...)
	must(l.t, err)
	found = slices.DeleteFunc(found, func(e kv.Entry[int, int64]) bool { return e.Value != int64(e.Key/len(l.written)) })
	if l.t.Logf("%d keys were written", len(keys)); len(found) != len(keys) {
		l.t.Errorf("%d of them are there", len(found))
	}
}

func TestRestartsUnderLoad(t *testing.T) {
	c := newTrio(t)
	job := program(t)
	c.start(2).says("waits for a member or for all the expected nodes")
	c.up(1, 0)
	if n := strings.Count(fmt.Sprint(&c.nodes[0].log, &c.nodes[1].log, &c.nodes[2].log), "founding a new cluster"); n != 1 {
		t.Fatalf("%d nodes founded a cluster", n)
	}
	counters := c.counters()
	must(t, counters.Create(t.Context(), kv.Layout{Shards: 6}))
	c.whole()
	writes := startLoad(t, counters)
	during := func(name string, disturb func()) string {
		hurry := filepath.Join(c.dir, name)
		p := start(t, []string{"BRASA_CLUSTER=" + c.addresses[0]}, job, "sum", "1200", hurry).says("the last stage runs")
		if disturb(); !p.running() {
			t.Fatal("the job did not last")
		}
		write(t, hurry, "")
		return p.output()
	}

	mentions(t, during("rolling", func() {
		for i, p := range c.nodes {
			if status := p.stop(syscall.SIGTERM); status != 0 {
				t.Fatalf("node %d ended with status %d", i, status)
			}
			writes.progress()
			c.up(i)
			c.whole()
		}
	}), rightSum, "recomputed=0 ")

	mentions(t, during("killed", func() {
		lines := strings.Split(c.status(), "\n")
		line := lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "coordinator") })]
		i := slices.Index(c.addresses, strings.Fields(line)[1])
		c.nodes[i].stop(syscall.SIGKILL)
		writes.progress()
		c.up(i)
	}), rightSum)
	writes.check()

	// A node that has lost its disk waits for the others, and then joins them. The token changes too.
	for _, p := range c.nodes {
		p.stop(syscall.SIGKILL)
	}
	must(t, os.RemoveAll(c.home(0)))
	c.token += "-rotated"
	empty := c.start(0).says("waits for a member")
	c.up(1, 2)
	if log := empty.says("joined the store").log.String(); strings.Contains(log, "founding") {
		t.Error(log)
	}
	writes.counters = c.counters()
	writes.check()
}

func TestOtherVersionsAreRefused(t *testing.T) {
	c := newTrio(t)
	source, err := filepath.Abs(module + "/internal/rpc/protocol.go")
	must(t, err)
	text, err := os.ReadFile(source)
	must(t, err)
	changed := write(t, filepath.Join(c.dir, "protocol.go"), strings.Replace(string(text), `const Version = "`, `const Version = "next-`, 1))
	overlay := write(t, filepath.Join(c.dir, "overlay.json"), fmt.Sprintf(`{"Replace": {%q: %q}}`, source, changed))
	next := built(t, "next", "go", "build", "-ldflags=-s -w", "-overlay", overlay, "-o", "OUT", "./cmd/brasa")

	env := []string{"XDG_CONFIG_HOME=" + c.dir}
	for i, binaries := range [][2]string{{brasa(t), next}, {next, brasa(t)}} {
		start(t, env, binaries[0], "node", "--listen", c.addresses[i], "--dir", c.home(i)).ready()
		for _, args := range [][]string{
			{"node", "--join", c.addresses[i], "--dir", c.home(2)},
			{"node", "--join", c.addresses[i], "--dir", c.home(2), "--expect", "3"},
			{"node", "--join", c.addresses[i], "--dir", c.home(2), "--role", "compute"},
			{"status", "--cluster", c.addresses[i]},
			{"kv", "list", "--cluster", c.addresses[i]},
		} {
			p := start(t, env, append(binaries[1:2:2], args...)...).says("incompatible protocol versions")
			mentions(t, p.log.String(), "the node speaks", "next-"+rpc.Version)
			if !slices.Contains(args, "--expect") && p.status() != 1 {
				t.Errorf("%v ended with status %d", args, p.status())
			}
			p.stop(syscall.SIGKILL)
		}
	}
}
