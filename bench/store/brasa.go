//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
	"github.com/brasa-engine/brasa/kv"
)

// A cluster is what brasa up started, and a client of its default collection.
type cluster struct {
	Address, Token string
	Nodes          []struct {
		PID           int
		Address, RESP string
	}

	processes  []*os.Process
	router     *router.Router // for the map alone
	collection *kv.Collection[string, []byte]
}

func (t *trial) up(nodes int, flags ...string) (*cluster, error) {
	if err := t.build(&t.brasa, ".", "./cmd/brasa"); err != nil {
		return nil, err
	}
	dir := filepath.Join(t.data, "brasa")
	ended, err := t.start(t.command(t.brasa, append([]string{"up", "--nodes", strconv.Itoa(nodes), "--dir", dir}, flags...)...))
	if err != nil {
		return nil, err
	}
	c := new(cluster)
	if err := t.await(ended, func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "cluster.json"))
		return json.Unmarshal(text, c) == nil
	}); err != nil {
		return nil, err
	}
	var addresses []string
	for _, node := range c.Nodes {
		process, _ := os.FindProcess(node.PID) // it does not fail on Linux
		c.processes, addresses = append(c.processes, process), append(addresses, node.Address)
	}
	t.onClear(func() {
		for _, process := range c.processes {
			_ = process.Kill()
		}
		<-ended
	})
	if c.router, err = router.New(router.Config{Token: c.Token, Seeds: func() []string { return addresses }}); err != nil {
		return nil, err
	}
	t.onClear(c.router.Close)
	client, err := kv.Dial(t.ctx, strings.Join(addresses, ","), kv.Token(c.Token))
	if err != nil {
		return nil, err
	}
	t.onClear(func() { _ = client.Close() })
	c.collection = client.Collection[string, []byte](kv.Default)
	if _, err := c.router.Collection(t.ctx, kv.Default); err != nil {
		return nil, err
	}
	_, err = c.settle(t.ctx, nodes)
	return c, err
}

// filled starts a cluster and writes the keys.
func (t *trial) filled(nodes, keys int, flags ...string) (*cluster, *load, error) {
	c, err := t.up(nodes, flags...)
	if err != nil {
		return nil, nil, err
	}
	l := newLoad(t.clients, keys, c.pids())
	return c, l, l.fill(t.ctx, c)
}

func (c *cluster) pids() (pids []int) {
	for _, node := range c.Nodes {
		pids = append(pids, node.PID)
	}
	return pids
}

// settle returns the map once it has that many nodes, and each shard is where it should be.
func (c *cluster) settle(ctx context.Context, nodes int) (*proto.Map, error) {
	for {
		m, err := c.router.Order(ctx, proto.Order{})
		if err != nil {
			return nil, err
		}
		settled := len(m.Nodes) == nodes
		for _, s := range m.Shards {
			settled = settled && s.Settled() && s.Leader != 0
		}
		if settled {
			return m, nil
		}
		if err := rpc.Sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, fmt.Errorf("waiting for the shards to settle on %d nodes: %w", nodes, err)
		}
	}
}

func (c *cluster) put(ctx context.Context, key string, value []byte) error {
	return c.collection.Put(ctx, key, value)
}

func (c *cluster) get(ctx context.Context, key string) ([]byte, error) {
	value, _, err := c.collection.Get(ctx, key)
	return value, err
}

func (c *cluster) putMany(ctx context.Context, keys []string, values [][]byte) error {
	batch := c.collection.Batch()
	for i, key := range keys {
		batch.Put(key, values[i])
	}
	return batch.Apply(ctx)
}
