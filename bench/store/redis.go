//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/csv"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// The gets come first, while the values are still those that were checked.
var redisWork = []struct {
	command  string
	pipeline int
}{{"GET", 1}, {"GET", 16}, {"SET", 1}, {"SET", 16}}

func (t *trial) besideRedis() error {
	theirs := make([]*result, len(redisWork))
	if t.peers {
		var err error
		if theirs, err = t.measureRedis(); err != nil {
			return fmt.Errorf("redis-server: %w", err)
		}
		t.clear()
	}
	c, err := t.up(1)
	if err != nil {
		return err
	}
	ours, err := t.measureRESP(c.Nodes[0].RESP, c.Token, c.Nodes[0].PID)
	for i, r := range ours {
		work := redisWork[i].command
		if n := redisWork[i].pipeline; n > 1 {
			work += fmt.Sprint(", pipelines of ", n)
		}
		t.compare(work, "Brasa, 1 node", "Redis, appendfsync always", *r, theirs[i], 1)
	}
	return err
}

func (t *trial) measureRedis() ([]*result, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addresses[0])
	password := rand.Text()
	// Without snapshots and rewrites of the log, which would only slow it.
	cmd := t.command("redis-server", "--bind", host, "--port", port, "--requirepass", password, "--dir", t.data,
		"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0")
	ended, err := t.start(cmd)
	if err == nil {
		err = t.await(ended, func() bool {
			conn, err := net.Dial("tcp", addresses[0])
			return err == nil && conn.Close() == nil
		})
	}
	if err != nil {
		return nil, err
	}
	return t.measureRESP(addresses[0], password, cmd.Process.Pid)
}

// measureRESP fills a server and times it with redis-benchmark. That looks at no values, so a
// sample is checked before it, and their number after.
func (t *trial) measureRESP(address, password string, pid int) (results []*result, _ error) {
	client := redisStore{redis.NewClient(&redis.Options{Addr: address, Password: password, ReadTimeout: time.Minute})}
	defer client.Close()
	l := newLoad(t.clients, t.keys, nil)
	if err := l.fill(t.ctx, client); err != nil {
		return nil, err
	}
	if err := l.check(t.ctx, client, 101); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	for _, work := range redisWork {
		// It takes a number of requests and no time, so a short run finds the number.
		r := result{Rate: float64(10_000 * work.pipeline)}
		for _, d := range []time.Duration{t.time / 10, t.time} {
			n := max(int(r.Rate*d.Seconds()), t.clients*work.pipeline)
			cmd := t.command("redis-benchmark", "-h", host, "-p", port, "-a", password, "--csv", "-t", work.command, "-n", strconv.Itoa(n),
				"-c", strconv.Itoa(t.clients), "-d", strconv.Itoa(valueSize), "-r", strconv.Itoa(t.keys), "-P", strconv.Itoa(work.pipeline))
			before := cpuTime(pid)
			out, err := cmd.Output()
			if err == nil {
				r, err = parseBenchmark(out)
			}
			if err != nil {
				return results, fmt.Errorf("redis-benchmark: %w", err)
			}
			r.ServerCPU = (cpuTime(pid) - before) / time.Duration(n)
			r.ClientCPU = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()) / time.Duration(n)
		}
		results = append(results, &r)
	}
	n, err := client.DBSize(t.ctx).Result()
	if err == nil && n != int64(t.keys) {
		err = fmt.Errorf("%w: there are %d keys, and not %d", errWrong, n, t.keys)
	}
	return results, err
}

func parseBenchmark(out []byte) (result, error) {
	rows, err := csv.NewReader(bytes.NewReader(out)).ReadAll()
	if err != nil || len(rows) != 2 {
		return result{}, fmt.Errorf("it printed %q", out)
	}
	figures := map[string]float64{}
	for i, name := range rows[0][1:] {
		if figures[name], err = strconv.ParseFloat(rows[1][i+1], 64); err != nil {
			return result{}, err
		}
	}
	latency := func(name string) time.Duration { return time.Duration(figures[name+"_latency_ms"] * 1e6) }
	return result{Rate: figures["rps"], P50: latency("p50"), P99: latency("p99")}, nil
}

type redisStore struct{ *redis.Client }

func (s redisStore) put(ctx context.Context, key string, value []byte) error {
	return s.Set(ctx, key, value, 0).Err()
}

func (s redisStore) get(ctx context.Context, key string) ([]byte, error) {
	return s.Get(ctx, key).Bytes()
}

func (s redisStore) putMany(ctx context.Context, keys []string, values [][]byte) error {
	var pairs []any
	for i, key := range keys {
		pairs = append(pairs, key, values[i])
	}
	return s.MSet(ctx, pairs...).Err()
}
