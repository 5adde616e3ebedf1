//go:build linux

package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

func (t *trial) residentMemory() error {
	keys := max(int(10*t.memory)/(len(keyOf(0))+valueSize), t.clients)
	c, l, err := t.filled(1, keys, "--store-memory", strconv.FormatUint(t.memory, 10))
	if err != nil {
		return err
	}
	r, err := l.measure(t.ctx, []store{c}, 0.5, t.time)
	if err != nil {
		return err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Nodes[0].PID))
	if err != nil {
		return err
	}
	var peak uint64
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(line, &peak); err != nil {
		return err
	}
	what := fmt.Sprintf("%s of data with --store-memory %s", humanize.IBytes(10*t.memory), humanize.IBytes(t.memory))
	t.report(what+": peak resident memory", fmt.Sprintf("%s, %.1fx", humanize.IBytes(peak<<10), float64(peak<<10)/float64(t.memory)), "")
	t.report(what+": puts and gets a second", humanize.Comma(int64(r.Rate)), "")
	return nil
}

func (t *trial) idle() error {
	c, _, err := t.filled(3, t.fewKeys())
	if err == nil {
		err = rpc.Sleep(t.ctx, t.time) // for the work that writes leave behind
	}
	if err != nil {
		return err
	}
	used := make([]time.Duration, len(c.Nodes))
	for i, pid := range c.pids() {
		used[i] = -cpuTime(pid)
	}
	if err := rpc.Sleep(t.ctx, t.time); err != nil {
		return err
	}
	for i, pid := range c.pids() {
		used[i] += cpuTime(pid)
	}
	share := 100 * slices.Max(used).Seconds() / t.time.Seconds()
	t.report("share of a core for the busiest of 3 idle nodes", fmt.Sprintf("%.1f%%", share), verdict("under 2%", share < 2))
	return nil
}

// fewKeys is the data of the parts that do not time it.
func (t *trial) fewKeys() int { return max(t.keys/10, t.clients) }

// during runs the load from a moment before an event to a moment after, and then checks all keys.
func (t *trial) during(c *cluster, l *load, putShare float64, event func() error) (result, error) {
	stop := make(chan struct{})
	var failure error
	go func() {
		defer close(stop)
		failure = cmp.Or(rpc.Sleep(t.ctx, t.time/10), event(), rpc.Sleep(t.ctx, t.time/10))
	}()
	r, err := l.run(t.ctx, []store{c}, putShare, stop)
	if <-stop; err != nil || failure != nil {
		return r, cmp.Or(failure, err)
	}
	return r, l.check(t.ctx, c, 1)
}

func (t *trial) reportErrors(what string, r result) {
	if r.Errors > 0 {
		fmt.Fprintln(os.Stderr, "the first error was:", r.FirstError)
	}
	t.report(what+": client errors", fmt.Sprintf("%d in %s calls", r.Errors, humanize.Comma(int64(r.Answers+r.Errors))), verdict("none", r.Errors == 0))
}

// failover kills the node that leads the directory, and with it a third of the shards' leaders.
func (t *trial) failover() error {
	c, l, err := t.filled(3, t.fewKeys())
	if err != nil {
		return err
	}
	r, err := t.during(c, l, 1, func() error {
		m, err := c.settle(t.ctx, 3)
		if err != nil {
			return err
		}
		for i, node := range c.Nodes {
			if node.Address == m.Node(m.Directory.Leader).Address {
				return cmp.Or(c.processes[i].Kill(), rpc.Sleep(t.ctx, max(t.time/2, 3*time.Second)))
			}
		}
		return fmt.Errorf("the directory's leader, node %d, is not in cluster.json", m.Directory.Leader)
	})
	if err != nil {
		return err
	}
	const what = "a leader is killed"
	t.report(what+": longest wait of a put", fmt.Sprintf("%.2f s", r.Longest.Seconds()), verdict("3 s", r.Longest <= 3*time.Second))
	t.reportErrors(what, r)
	return nil
}

// grow adds a node under load. At most goal percent of the replicas should move.
func (t *trial) grow(nodes int, goal float64) error {
	c, l, err := t.filled(nodes, t.fewKeys())
	if err != nil {
		return err
	}
	var before, after *proto.Map
	var took time.Duration
	r, err := t.during(c, l, 0.5, func() (err error) {
		if before, err = c.settle(t.ctx, nodes); err != nil {
			return err
		}
		start := time.Now()
		cmd := t.command(t.brasa, "node", "--join", c.Address, "--listen", "127.0.0.1:0", "--dir", filepath.Join(t.data, "joined"))
		cmd.Env = append(cmd.Env, "BRASA_TOKEN="+c.Token)
		if _, err = t.start(cmd); err == nil {
			after, err = c.settle(t.ctx, nodes+1)
		}
		took = time.Since(start)
		return err
	})
	if err != nil {
		return err
	}
	old, held := before.Named(proto.Default), map[proto.NodeID]int{}
	var replicas, moved, betweenOld int
	for _, s := range after.Named(proto.Default).Shards {
		was := &old.Shards[old.Find(s.Start)] // the shard may be a part of it now
		for _, voter := range s.Voters {
			replicas++
			if held[voter.Node()]++; was.On(voter.Node()) == voter {
				continue
			}
			if moved++; before.Node(voter.Node()) != nil {
				betweenOld++
			}
		}
	}
	what := fmt.Sprintf("%d to %d nodes", nodes, nodes+1)
	share := 100 * float64(moved) / float64(replicas)
	fullest := float64(slices.Max(slices.Collect(maps.Values(held)))*(nodes+1)) / float64(replicas)
	t.report(what+": replicas moved", fmt.Sprintf("%d of %d, %.1f%%", moved, replicas, share), verdict(fmt.Sprintf("%g%%", goal), share <= goal))
	t.report(what+": moves between old nodes", strconv.Itoa(betweenOld), verdict("none", betweenOld == 0))
	t.report(what+": fullest node over the mean", fmt.Sprintf("%.2fx", fullest), verdict("1.1x", fullest <= 1.1))
	t.reportErrors(what, r)
	t.report(what+": time to settle, longest wait of a call", fmt.Sprintf("%.1f s, %.2f s", took.Seconds(), r.Longest.Seconds()), "")
	return nil
}
