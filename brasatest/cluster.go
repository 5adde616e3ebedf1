package brasatest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
)

const (
	loopback = "127.0.0.1:"
	// The names of a cluster's directory, and of a node's within it, begin with these.
	clusterPrefix, nodePrefix = "brasatest-", "node-"
	// patience bounds every wait for a process, against hangs.
	patience = time.Minute
	poll     = 5 * time.Millisecond
)

// An Option changes a setting of every node of a cluster.
type Option func(*settings)

type settings struct{ node.Config }

// Slots sets how many tasks a node runs at once. The default is 1.
func Slots(n int) Option { return func(s *settings) { s.Slots = n } }

// Memory sets the budget of each executor, in bytes. The default is 256 MiB.
func Memory(bytes int64) Option { return func(s *settings) { s.Memory = bytes } }

// Timeout sets how long a node may be silent before it counts as lost. The default is 2 s. A
// killed node is noticed at once, so a test that freezes none can set a long time, and be safe
// on a busy machine.
func Timeout(d time.Duration) Option { return func(s *settings) { s.Timeout = d } }

// A Cluster is a test's nodes. It is safe for concurrent use.
type Cluster struct {
	t      testing.TB
	config node.Config // what the nodes have in common
	dir    string
	client *rpc.Client
	log    logBuffer

	mu    sync.Mutex
	nodes []*process
}

// Start starts a cluster of that many nodes, which lasts until the test ends.
func Start(t testing.TB, nodes int, options ...Option) *Cluster {
	t.Helper()
	requireMain(t)
	if nodes < 1 {
		t.Fatalf("brasatest: a cluster of %d nodes: the least is 1", nodes)
	}
	s := settings{node.Config{Token: rpc.NewToken(), Slots: 1, Memory: 256 << 20, Timeout: 2 * time.Second}}
	for _, option := range options {
		option(&s)
	}
	c := &Cluster{t: t, config: s.Config}
	var err error
	if c.client, err = rpc.NewClient(s.Token); err == nil {
		c.dir, err = os.MkdirTemp("", clusterPrefix)
	}
	if err != nil {
		t.Fatal("brasatest:", err)
	}
	t.Cleanup(c.close)
	for range nodes {
		if c.Add() < 0 {
			t.FailNow()
		}
	}
	return c
}

func (c *Cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.nodes {
		if p.frozen {
			_ = p.wake(thawSignal) // if that fails, so does wait
		}
		_ = p.lifeline.Close() // it is closed already if the node has ended
	}
	for i, p := range c.nodes {
		if err := p.wait(); err != nil && !p.killed {
			c.t.Errorf("brasatest: node %d: %v", i, err)
		}
	}
	c.client.Close()
	if err := os.RemoveAll(c.dir); err != nil {
		c.t.Error("brasatest:", err)
	}
	if c.t.Failed() {
		c.t.Logf("the nodes' logs:\n%s", &c.log)
	}
}

// start starts node i with c.mu held.
func (c *Cluster) start(i int, address string) (*process, error) {
	config := c.config
	if config.Listen, config.Dir = address, c.Dir(i); i > 0 {
		config.Join = c.nodes[0].address
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	return startNode(config, &c.log)
}

// Engine opens an engine on the cluster, which is closed when the test ends. It returns when
// every node that takes tasks has an executor for it. Like [testing.T.Fatal], it is for the
// test's own goroutine.
func (c *Cluster) Engine(options ...brasa.Option) *brasa.Engine {
	c.t.Helper()
	began := time.Now()
	options = append([]brasa.Option{brasa.Cluster(c.entrance()), brasa.Token(c.Token()), brasa.Checkpoints(c.SharedDir())}, options...)
	e, err := brasa.Open(c.t.Context(), options...)
	if err != nil {
		c.t.Fatal("brasatest:", err)
	}
	c.t.Cleanup(func() {
		if err := e.Close(); err != nil {
			c.t.Error("brasatest: closing an engine:", err)
		}
	})
	isNew := func(p rpc.ProgramStatus) bool { return p.PID != 0 && !p.Started.Before(began) }
	for i := range c.Len() {
		ok := c.on(i, "attaching to", func(p *process) error {
			return c.until(p, func(s rpc.Status) bool { return s.Node.Draining || slices.ContainsFunc(s.Programs, isNew) })
		})
		if !ok {
			c.t.FailNow()
		}
	}
	return e
}

// Env returns the settings that make another process, built with brasa build, use the cluster.
func (c *Cluster) Env() []string {
	return []string{"BRASA_CLUSTER=" + c.entrance(), "BRASA_TOKEN=" + c.Token(), "BRASA_CHECKPOINTS=" + c.SharedDir()}
}

// entrance is the address of the first node that can answer.
func (c *Cluster) entrance() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[max(slices.IndexFunc(c.nodes, (*process).answers), 0)].address
}

// Len is the number of nodes, with those that have ended.
func (c *Cluster) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.nodes)
}

// Token is the cluster's token.
func (c *Cluster) Token() string { return c.config.Token }

// Address is the address of node i, as [brasa.Cluster] and [brasa.Located] take it.
func (c *Cluster) Address(i int) (address string) {
	c.t.Helper()
	c.on(i, "asking for", func(p *process) error {
		address = p.address
		return nil
	})
	return address
}

// Dir is the directory under which node i keeps all its files.
func (c *Cluster) Dir(i int) string { return filepath.Join(c.dir, nodePrefix+strconv.Itoa(i)) }

// SharedDir is where the cluster's engines keep checkpoints.
func (c *Cluster) SharedDir() string { return filepath.Join(c.dir, "shared") }

// ShuffleFiles lists the files that node i serves to other nodes, for a test to count or damage.
func (c *Cluster) ShuffleFiles(i int) (paths []string) {
	_ = filepath.WalkDir(c.Dir(i), func(path string, entry os.DirEntry, err error) error {
		// Files come and go while jobs run, so an error only hides what is gone.
		if err == nil && !entry.IsDir() && filepath.Base(filepath.Dir(filepath.Dir(path))) == "programs" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// Executors returns the process IDs of the executors on node i, the oldest program's first. A
// node that is frozen or has ended has none.
func (c *Cluster) Executors(i int) (pids []int) {
	c.t.Helper()
	c.on(i, "asking", func(p *process) error {
		return c.until(p, func(s rpc.Status) bool {
			pids = executors(s)
			return true
		})
	})
	return pids
}

func executors(s rpc.Status) (pids []int) {
	for _, program := range s.Programs {
		if program.PID != 0 {
			pids = append(pids, program.PID)
		}
	}
	return pids
}

// on calls f with c.mu held, and reports its failure to the test.
func (c *Cluster) on(i int, doing string, f func(*process) error) (ok bool) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	err := fmt.Errorf("the cluster's nodes are numbered from 0 to %d", len(c.nodes)-1)
	if 0 <= i && i < len(c.nodes) {
		err = f(c.nodes[i])
	}
	if err != nil {
		c.t.Errorf("brasatest: %s node %d: %v", doing, i, err)
	}
	return err == nil
}

func (p *process) answers() bool { return p.running() && !p.frozen }

// until asks a node for its status until done accepts it, or the node can no longer answer.
func (c *Cluster) until(p *process, done func(rpc.Status) bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for p.answers() {
		status, err := c.client.Status(ctx, p.address)
		if err == nil && done(status) {
			break
		}
		if rpc.Sleep(ctx, poll) != nil {
			return fmt.Errorf("gave up after %v; its last answer was %+v, %v", patience, status, err) //nolint:errorlint // it may be nil
		}
	}
	return nil
}
