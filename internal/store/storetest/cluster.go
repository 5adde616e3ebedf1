// Package storetest runs clusters of daemons in a test's own process, with real ports on
// loopback and disks in memory that can lose power.
package storetest

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Patience bounds every wait for something that should happen soon.
const Patience = 60 * time.Second

// A Cluster is some daemons. Their numbers start at 0, and node i of the first ones has the ID i+1.
type Cluster struct {
	Token string
	// Router is a client of the cluster.
	Router *router.Router

	t         testing.TB
	configure []func(i int, c *daemon.Config)

	mu    sync.Mutex
	nodes []*member
}

type member struct {
	daemon  *daemon.Daemon // nil while it is down
	disk    *vfs.MemFS
	cut     bool // disk is what a power cut has left
	dir     string
	address string
}

// Start starts n nodes, and stops them when the test ends. Each configure is called at each start of a node.
func Start(t testing.TB, n int, configure ...func(i int, c *daemon.Config)) *Cluster {
	t.Helper()
	c := &Cluster{Token: rpc.NewToken(), t: t, configure: configure}
	t.Cleanup(func() {
		for i := range c.Size() {
			c.Stop(i)
		}
	})
	for range n {
		c.Add()
	}
	c.Router = c.NewRouter(0)
	return c
}

// NewRouter returns another client. A patience of 0 is the default.
func (c *Cluster) NewRouter(patience time.Duration) *router.Router {
	r, err := router.New(router.Config{Seeds: c.Addresses, Token: c.Token, Patience: patience})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(r.Close)
	return r
}

// Size is the number of nodes, those that are down included.
func (c *Cluster) Size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.nodes)
}

// Node returns a node's daemon, or nil while it is down.
func (c *Cluster) Node(i int) *daemon.Daemon {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[i].daemon
}

// Disk returns a node's file system.
func (c *Cluster) Disk(i int) *vfs.MemFS {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[i].disk
}

// Addresses returns those of the nodes that are up.
func (c *Cluster) Addresses() (addresses []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.nodes {
		if m.daemon != nil {
			addresses = append(addresses, m.address)
		}
	}
	return addresses
}

// Add starts one more node, and returns its number.
func (c *Cluster) Add() int {
	c.t.Helper()
	m := &member{disk: vfs.NewCrashableMem(), dir: c.t.TempDir()}
	// The directories above the node's own are taken to be old.
	for path := m.dir; path != m.disk.PathDir(path); path = m.disk.PathDir(path) {
		if err := m.disk.MkdirAll(path, 0o700); err != nil {
			c.t.Fatal(err)
		}
		if dir, err := m.disk.OpenDir(m.disk.PathDir(path)); err != nil || dir.Sync() != nil || dir.Close() != nil {
			c.t.Fatal("cannot sync above ", path)
		}
	}
	c.mu.Lock()
	c.nodes = append(c.nodes, m)
	i := len(c.nodes) - 1
	c.mu.Unlock()
	c.Restart(i)
	return i
}

// Config returns what a node would be started with now.
func (c *Cluster) Config(i int) daemon.Config {
	c.mu.Lock()
	m := c.nodes[i]
	config := daemon.Config{FS: m.disk}
	c.mu.Unlock()
	config.Node.Dir, config.Node.Token, config.Node.Slots, config.Node.Memory = m.dir, c.Token, 1, 256<<20
	config.Store.Memory, config.Store.Faults.Tick = 16<<20, 50*time.Millisecond
	if os.Getenv("BRASA_TEST_LOG") != "" {
		config.Node.Log = slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})).With("i", i)
	}
	if up := c.Addresses(); len(up) > 0 {
		config.Node.Join = up[0]
	}
	for _, configure := range c.configure {
		configure(i, &config)
	}
	return config
}

// Restart starts a node that is down, at a new address. It joins a node that is up, if there is one.
func (c *Cluster) Restart(i int) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	d, err := daemon.Start(ctx, c.Config(i))
	if err != nil {
		c.t.Fatalf("starting node %d: %v", i, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.nodes[i]
	m.daemon, m.address, m.cut = d, d.Address(), false
}

func (c *Cluster) take(i int) (d *daemon.Daemon) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d, c.nodes[i].daemon = c.nodes[i].daemon, nil
	return d
}

// Stop closes a node at once, if it is up. Nothing that it has written is lost.
func (c *Cluster) Stop(i int) {
	if d := c.take(i); d != nil {
		if err := d.Close(); err != nil {
			c.t.Errorf("stopping node %d: %v", i, err)
		}
	}
}

// Crash takes a node's power: its disk keeps that percentage of what was not synced.
func (c *Cluster) Crash(i, keptPercent int) {
	c.CutPower(i, keptPercent)
	if d := c.take(i); d != nil {
		_ = d.Close() // its store may have failed before
	}
}

// CutPower is the instant of a Crash, which must follow. A node's own goroutines may call it.
// It reports whether the node was running.
func (c *Cluster) CutPower(i, keptPercent int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.nodes[i]
	if m.daemon == nil || m.cut || m.daemon.Store() == nil {
		return false
	}
	// It must acknowledge nothing that the copy of its disk lacks.
	m.daemon.Store().Halt()
	m.disk, m.cut = m.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: keptPercent, RNG: rand.New(rand.NewPCG(uint64(i), 1))}), true
	return true
}

// Wipe empties the store of a node that is down.
func (c *Cluster) Wipe(i int) {
	if err := c.Disk(i).RemoveAll(c.Disk(i).PathJoin(c.nodes[i].dir, "store")); err != nil {
		c.t.Fatal(err)
	}
}

// Await fails the test unless check returns nil in time.
func (c *Cluster) Await(what string, check func() error) {
	c.t.Helper()
	for giveUp := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(giveUp) {
			c.t.Fatalf("waited %v for %s: %v", Patience, what, err)
		}
	}
}

// Settle returns the map once every shard has its replicas where the directory wants them.
func (c *Cluster) Settle() (m *proto.Map) {
	c.t.Helper()
	c.Await("the shards to settle", func() (err error) {
		if m, err = c.Router.Order(c.t.Context(), proto.Order{}); err != nil {
			return err
		}
		for _, s := range m.Shards {
			if !s.Settled() || s.Leader == 0 {
				return fmt.Errorf("shard %d is %+v", s.ID, *s)
			}
		}
		return nil
	})
	return m
}
