package resp_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/resp"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

func TestStockClients(t *testing.T) {
	b := start(t, 4, func(i int, c *daemon.Config) { c.NoStore = i == 3 })
	b.proxy(0).want(":0", "dbsize")
	// Clients that go from node to node need the leaders to stay where they are, and all to know.
	b.Await("the leaders to settle", func() error {
		for i := range 3 {
			_, m := b.Node(i).Store().View()
			if m.Named(proto.Default) == nil {
				return proto.ErrNoCollection
			}
			for _, s := range m.Shards {
				if !s.Settled() || s.Leader != s.Preferred() && s.ID != proto.DirectoryShard {
					return fmt.Errorf("shard %d is %+v", s.ID, *s)
				}
			}
		}
		return nil
	})
	b.Settle()
	proxy, _ := b.Node(3).RESP()
	_, cluster := b.Node(1).RESP()
	t.Run("redirection", func(t *testing.T) { testRedirection(t, b) })
	for _, version := range []int{2, 3} {
		t.Run(fmt.Sprint("go-redis RESP", version), func(t *testing.T) {
			testGoRedis(t, redis.NewClient(&redis.Options{Addr: proxy, Password: b.Token, Protocol: version}))
			testGoRedis(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{cluster}, Password: b.gate.DataToken(), Protocol: version}))
		})
	}

	run := func(t *testing.T, name, address, input, want, args string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		host, port, _ := net.SplitHostPort(address)
		cmd := exec.CommandContext(ctx, program(t, name), append([]string{"-h", host, "-p", port, "-a", b.Token}, strings.Fields(args)...)...)
		cmd.Stdin = strings.NewReader(input)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "WARNING") {
			t.Errorf("%s %s: %v, want %q in:\n%s", name, args, err, want, out)
		}
	}
	t.Run("redis-cli", func(t *testing.T) {
		certificate := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(certificate, b.gate.Certificate(), 0o600); err != nil {
			t.Fatal(err)
		}
		run(t, "redis-cli", proxy, "mset a 1 b 2 c 3\nmget a b c\n", "OK\n1\n2\n3\n", "")
		for i, key := range []string{"a", "b", "c"} {
			run(t, "redis-cli", cluster, "", fmt.Sprintln(i+2), "-c incr "+key)
		}
		run(t, "redis-cli", proxy, strings.Repeat(resp.Encode("incr", "piped"), 5000), "errors: 0, replies: 5000", "--pipe")
		run(t, "redis-cli", proxy, "", "\npiped\n", "--scan --pattern *pe?")
		run(t, "redis-cli", proxy, "", `{"appendonly":"yes"}`, "-3 --json config get appendonly")
		run(t, "redis-cli", proxy, "", "\n5000\n", "--tls --cacert "+certificate+" get piped")
	})
	t.Run("redis-benchmark", func(t *testing.T) {
		const args = "-n 200 -c 10 -r 100 -q -t ping,set,get,incr,mset"
		run(t, "redis-benchmark", proxy, "", "MSET (10 keys)", args+" -P 4")
		run(t, "redis-benchmark", cluster, "", "Cluster has 3 master nodes", "-n 200 -c 9 -r 100 -q -t set,mset --cluster")
	})
}

func testRedirection(t *testing.T, b *bed) {
	var nodes []*client
	for i := range b.Size() {
		_, address := b.Node(i).RESP()
		nodes = append(nodes, b.dial(address))
	}
	var replies []string
	for _, c := range nodes {
		c.want("+OK", "auth", b.Token)
		c.want("-CROSSSLOT", "mget", "a", "b")
		c.want("-ERR SELECT is not allowed", "select", "1")
		if id := strings.Fields(c.do("cluster", "myid"))[1]; !strings.Contains(c.do("cluster", "nodes"), id+" "+c.socket.RemoteAddr().String()+"@0 myself") {
			t.Errorf("%s is not among the nodes", id)
		}
		replies = append(replies, c.do("set", "foo", "v"))
	}
	owner := slices.Index(replies, "+OK\r\n")
	for i, c := range nodes {
		if i == owner {
			c.want(":1", "dbsize")
			continue
		}
		if want := fmt.Sprintf("-MOVED 12182 %s\r\n", nodes[owner].socket.RemoteAddr()); replies[i] != want {
			t.Errorf("got %q, want %q", replies[i], want)
		}
		c.want("*0", "keys", "*")
		c.want("+OK", "flushall")
		if c.want("+OK", "readonly"); i < 3 {
			c.want("$-1", "get", "{foo}never")
		}
		c.want("-MOVED", "del", "foo")
	}
	nodes[owner].want(":1", "del", "foo")
}

func testGoRedis(t *testing.T, c redis.UniversalClient) {
	defer c.Close()
	ctx := t.Context()
	if _, err := c.Pipelined(ctx, func(p redis.Pipeliner) error {
		for i := range 100 {
			p.Set(ctx, "go:"+strconv.Itoa(i), i, time.Hour)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	want := func(cmd redis.Cmder, suffix string) {
		t.Helper()
		if !strings.HasSuffix(cmd.String(), suffix) {
			t.Errorf("%v, want %s", cmd, suffix)
		}
	}
	want(c.Get(ctx, "go:7"), ": 7")
	want(c.Get(ctx, "none"), "redis: nil")
	want(c.IncrByFloat(ctx, "go:1", 0.5), ": 1.5")
	want(c.ExpireGT(ctx, "go:2", time.Minute), ": false")
	want(c.DBSize(ctx), ": 100")
	if commands, err := c.Command(ctx).Result(); err != nil || commands["mset"].StepCount != 2 || !commands["get"].ReadOnly {
		t.Errorf("COMMAND: %v", err)
	}
	tx := c.TxPipeline()
	refused, sum := tx.SetNX(ctx, "go:3", "x", 0), tx.IncrBy(ctx, "go:3", 10)
	if _, err := tx.Exec(ctx); err != nil || refused.Val() || sum.Val() != 13 {
		t.Errorf("%v, %v, %v", refused, sum, err)
	}

	var count atomic.Int64
	scanAndFlush := func(ctx context.Context, node *redis.Client) error {
		for cursor := uint64(0); ; {
			keys, next, err := node.Scan(ctx, cursor, "go:*", 7).Result()
			if count.Add(int64(len(keys))); err != nil {
				return err
			} else if cursor = next; cursor == 0 {
				return node.FlushDB(ctx).Err()
			}
		}
	}
	var err error
	if cluster, ok := c.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, scanAndFlush)
	} else {
		err = scanAndFlush(ctx, c.(*redis.Client))
	}
	if err != nil || count.Load() != 100 {
		t.Errorf("scanned %d keys: %v", count.Load(), err)
	}
	want(c.DBSize(ctx), ": 0")
}
