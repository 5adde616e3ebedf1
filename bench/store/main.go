//go:build linux

// Store measures the store on this machine, beside etcd and Redis, and prints Markdown tables. It
// exits with status 1 if a process fails or an answer is wrong; a goal that is missed is only marked.
//
//	go run ./bench/store [FLAGS] [etcd | redis | memory | idle | failover | bulk1 | bulk3 | grow3 | grow10]...
//
// bench/README.md describes the parts.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

type benchmark struct {
	clients, keys int
	time, limit   time.Duration
	memory        uint64
	peers         bool

	dir                     string
	brasa, etcd, etcdClient string // binaries
	speeds, goals           []string
}

type part struct {
	name string
	run  func(*trial) error
}

var parts = []part{
	{"etcd", (*trial).besideEtcd}, {"redis", (*trial).besideRedis}, {"memory", (*trial).residentMemory},
	{"idle", (*trial).idle}, {"failover", (*trial).failover},
	{"bulk1", func(t *trial) error { return t.bulk(1) }}, {"bulk3", func(t *trial) error { return t.bulk(3) }},
	{"grow3", func(t *trial) error { return t.grow(3, 27) }}, {"grow10", func(t *trial) error { return t.grow(10, 10) }},
}

func main() {
	b := benchmark{memory: 64 << 20}
	flag.IntVar(&b.clients, "clients", 64, "the number of clients")
	flag.IntVar(&b.keys, "keys", 1_000_000, "the number of keys")
	flag.DurationVar(&b.time, "time", 10*time.Second, "the length of each measurement")
	flag.DurationVar(&b.limit, "limit", 10*time.Minute, "the time limit of each part, and of its processes")
	flag.Func("memory", "the node's --store-memory in the part memory (default 64MiB)", func(size string) (err error) {
		b.memory, err = humanize.ParseBytes(size)
		return err
	})
	flag.BoolVar(&b.peers, "peers", true, "measure etcd and Redis too")
	flag.StringVar(&b.dir, "dir", os.TempDir(), "where data goes; use a real disk")
	flag.StringVar(&b.brasa, "brasa", "", "a brasa binary to use, and not build")
	flag.StringVar(&b.etcd, "etcd", "", "an etcd binary to use, and not build")
	flag.StringVar(&b.etcdClient, "etcd-client", "", "a binary of bench/store/etcd to use, and not build")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "store:", err)
		os.Exit(1)
	}
}

func (b *benchmark) run(names []string) (err error) {
	var chosen []part
	for _, name := range names {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return fmt.Errorf("there is no part %q", name)
		}
		chosen = append(chosen, parts[i])
	}
	if len(names) == 0 {
		chosen = parts
	}
	if b.clients < 1 || b.keys < b.clients {
		return errors.New("there must be a client, and a key for each")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(b.dir, "brasa-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	defer b.print()
	for _, p := range chosen {
		fmt.Fprintln(os.Stderr, "measuring", p.name)
		if failure := b.try(ctx, p); failure != nil {
			if err = errors.Join(err, fmt.Errorf("%s: %w", p.name, failure)); ctx.Err() != nil {
				break
			}
		}
	}
	return err
}

func (b *benchmark) print() {
	fmt.Printf("%d clients, %s keys, %d-byte values, all writes synced.\n", b.clients, humanize.Comma(int64(b.keys)), valueSize)
	table := func(head string, rows []string) {
		if len(rows) > 0 {
			fmt.Printf("\n%s\n", head)
		}
		for _, row := range rows {
			fmt.Println(row)
		}
	}
	table("| work | system | a second | p50 | p99 | CPU of servers, client | Brasa over peer | goal |\n"+
		"| --- | --- | --: | --: | --: | --: | --: | --- |", b.speeds)
	table("| measure | result | goal |\n| --- | --: | --- |", b.goals)
}

// compare adds the rows of one kind of work. theirs is nil if the peer did not run.
func (b *benchmark) compare(work, system, peer string, ours result, theirs *result, goal float64) {
	row := func(system string, r result, ratio, goal string) {
		if r.How != "" {
			system += ", " + r.How
		}
		b.speeds = append(b.speeds, fmt.Sprintf("| %s | %s | %s | %s | %s | %.1f, %.1f µs | %s | %s |", work, system,
			humanize.Comma(int64(r.Rate)), milliseconds(r.P50), milliseconds(r.P99), 1e6*r.ServerCPU.Seconds(), 1e6*r.ClientCPU.Seconds(), ratio, goal))
	}
	if theirs == nil {
		row(system, ours, "", "")
		return
	}
	ratio := ours.Rate / theirs.Rate
	row(system, ours, fmt.Sprintf("%.2fx", ratio), verdict(fmt.Sprintf("%gx", goal), ratio >= goal))
	row(peer, *theirs, "", "")
}

func (b *benchmark) report(measure, result, goal string) {
	b.goals = append(b.goals, fmt.Sprintf("| %s | %s | %s |", measure, result, goal))
}

func verdict(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": MISSED"
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", 1000*d.Seconds()) }
