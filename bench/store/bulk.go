//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/kv"
	"github.com/brasa-engine/brasa/kvio"
)

// bulk times a bulk load beside pipelined SETs of as many keys, each on a new cluster.
func (t *trial) bulk(nodes int) error {
	ways := []struct {
		name string
		run  func(*cluster, *load) (time.Duration, error)
	}{{"kvio.Write", t.writeAll}, {"redis-cli --pipe", t.pipeAll}, {"redis-benchmark -P 16", t.setAll}}
	if !t.peers {
		ways = ways[:1]
	}
	var rates []float64
	for _, way := range ways {
		c, err := t.up(nodes)
		if err != nil {
			return err
		}
		took, err := way.run(c, newLoad(t.clients, t.keys, nil))
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		rates = append(rates, float64(t.keys)/took.Seconds())
		t.report(fmt.Sprintf("load by %s, %d-node cluster", way.name, nodes), fmt.Sprintf("%.2f s", took.Seconds()), "")
		t.clear()
	}
	if t.peers {
		ratio := rates[0] / max(rates[1], rates[2])
		t.report(fmt.Sprintf("bulk load over the faster SETs, %d-node cluster", nodes), fmt.Sprintf("%.2fx", ratio), verdict("3x", ratio >= 3))
	}
	return nil
}

// writeAll times all of a write: it makes the rows, the collection and the connection too.
func (t *trial) writeAll(c *cluster, l *load) (time.Duration, error) {
	e, err := brasa.Open(t.ctx, brasa.Workers(0))
	if err != nil {
		return 0, err
	}
	defer e.Close()
	rows := e.Range(t.keys, 16).MapPairs(func(i int) (string, []byte) { return keyOf(i), l.value(make([]byte, 0, valueSize+8), i) })
	began := time.Now()
	err = kvio.Open[string, []byte](e, kv.Default, kvio.Address(c.Address), kvio.Token(c.Token)).Write(t.ctx, rows, kvio.Overwrite())
	if took := time.Since(began); err == nil {
		return took, t.checkAll(c, l)
	}
	return 0, err
}

func (t *trial) checkAll(c *cluster, l *load) error {
	if n, err := c.collection.All().Count(t.ctx); err != nil {
		return err
	} else if n != int64(t.keys) {
		return fmt.Errorf("%w: there are %d keys, and not %d", errWrong, n, t.keys)
	}
	return l.check(t.ctx, c, 101)
}

// pipeAll makes the commands before the clock starts.
func (t *trial) pipeAll(c *cluster, l *load) (time.Duration, error) {
	var commands, value []byte
	for i := range t.keys {
		key := keyOf(i)
		value = l.value(value[:0], i)
		commands = fmt.Appendf(commands, "*3\r\n$3\r\nSET\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n", len(key), key, len(value), value)
	}
	out, took, err := t.redisTool(c, commands, "redis-cli", "--pipe")
	if err != nil {
		return 0, err
	} else if !strings.Contains(out, fmt.Sprintf("errors: 0, replies: %d", t.keys)) {
		return 0, fmt.Errorf("it printed %q", out)
	}
	return took, t.checkAll(c, l)
}

func (t *trial) setAll(c *cluster, _ *load) (time.Duration, error) {
	keys := strconv.Itoa(t.keys)
	_, took, err := t.redisTool(c, nil, "redis-benchmark", "--csv", "-t", "SET", "-P", "16",
		"-n", keys, "-r", keys, "-c", strconv.Itoa(t.clients), "-d", strconv.Itoa(valueSize))
	return took, err
}

func (t *trial) redisTool(c *cluster, input []byte, name string, args ...string) (string, time.Duration, error) {
	host, port, _ := net.SplitHostPort(c.Nodes[0].RESP)
	cmd := t.command(name, append([]string{"-h", host, "-p", port, "-a", c.Token}, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	began := time.Now()
	out, err := cmd.Output()
	return string(out), time.Since(began), err
}
