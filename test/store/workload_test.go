//go:build unix

package store

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

var seed = flag.Uint64("seed", 1, "the seed of the clients' and the faults' choices")

const (
	clients       = 6
	registerCount = 8
	// The fixed rows make a snapshot of "ranged" large enough to travel as files.
	fixedRows = 600
)

var collections = []string{"hashed", "ranged"}

// A workload is clients that use the store until the test checks what they were told.
type workload struct {
	t      *testing.T
	router *router.Router
	start  time.Time
	stop   context.CancelFunc
	wg     sync.WaitGroup
	// done counts, for each collection, the writes that were acknowledged.
	done   [2]atomic.Int64
	scans  atomic.Int64
	failed atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
	ledger  [2][]string // keys that were put once, and acknowledged
}

func fixedRow(i int) proto.Row {
	return proto.Row{Key: fmt.Appendf(nil, "fixed-%04d", i), Value: fmt.Appendf(nil, "%01000d", i)}
}

// startWorkload makes the collections, and returns once both have taken writes.
func startWorkload(t *testing.T, connect func(patience time.Duration) *router.Router, replicas int) *workload {
	t.Helper()
	w := &workload{t: t, router: connect(storetest.Patience), start: time.Now()}
	ops := make([]proto.Op, fixedRows)
	for i := range ops {
		ops[i] = proto.Op{Verb: proto.Put, Key: fixedRow(i).Key, Value: fixedRow(i).Value}
	}
	for _, spec := range []proto.Spec{{Name: "hashed", Shards: 4, Replicas: replicas}, {Name: "ranged", Ranged: true, Replicas: replicas}} {
		if _, err := w.router.Create(t.Context(), spec); err != nil {
			t.Fatal(err)
		}
		if err := w.router.Do(t.Context(), spec.Name, router.ByShard, ops, make([]proto.Result, len(ops))); err != nil {
			t.Fatal(err)
		}
	}
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	for client := range clients {
		// Some give up soon, and so meet both kinds of failure.
		r := connect(time.Duration(1+client%2*59) * time.Second)
		w.wg.Go(func() { w.use(ctx, r, client) })
	}
	w.wg.Go(func() { w.scan(ctx) })
	t.Cleanup(func() { w.stop(); w.wg.Wait() })
	w.progress()
	return w
}

func await(t *testing.T, what string, check func() error) {
	t.Helper()
	for giveUp := time.Now().Add(storetest.Patience); ; time.Sleep(5 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(giveUp) || t.Failed() {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// progress returns once both collections have taken some more writes.
func (w *workload) progress() {
	w.t.Helper()
	for i := range w.done {
		goal := w.done[i].Load() + 15
		await(w.t, "writes to "+collections[i], func() error {
			if n := w.done[i].Load(); n < goal {
				return fmt.Errorf("%d are missing", goal-n)
			}
			return nil
		})
	}
}

func (w *workload) now() int64 { return int64(time.Since(w.start)) }

func (w *workload) use(ctx context.Context, r *router.Router, client int) {
	random := rand.New(rand.NewPCG(*seed, uint64(client)))
	seen := map[string]int64{}
	for n := int64(1); ctx.Err() == nil; n++ {
		time.Sleep(time.Duration(random.IntN(6)) * time.Millisecond)
		c := random.IntN(len(collections))
		if n%5 == 0 {
			w.deposit(ctx, r, c, fmt.Sprintf("ledger-%d-%d", n, client))
			continue
		}
		key := "register-" + strconv.Itoa(random.IntN(registerCount))
		in := access{register: collections[c] + "/" + key, n: (n*clients + int64(client)) * 1e6}
		switch in.verb = []string{"get", "get", "set", "swap", "add"}[random.IntN(5)]; in.verb {
		case "add":
			in.n = 1
		case "swap":
			in.old = seen[in.register]
		}
		if out, ok := w.access(ctx, r, c, key, in); ok && (in.verb == "get" || in.verb == "add") {
			seen[in.register] = out.n
		}
	}
}

// access records an operation, and reports whether it was answered.
func (w *workload) access(ctx context.Context, r *router.Router, c int, key string, in access) (answer, bool) {
	op := proto.Op{Verb: proto.Put, Key: []byte(key), Value: strconv.AppendInt(nil, in.n, 10)}
	switch {
	case in.verb == "get":
		op = proto.Op{Verb: proto.Get, Key: op.Key}
	case in.verb == "add":
		op = proto.Op{Verb: proto.Add, Key: op.Key, N: in.n}
	case in.verb == "swap" && in.old == 0:
		op.When = proto.IfAbsent
	case in.verb == "swap":
		op.When, op.Old = proto.IfEqual, strconv.AppendInt(nil, in.old, 10)
	}
	var res [1]proto.Result
	record := porcupine.Operation{Input: in, Call: w.now()}
	err := r.Do(ctx, collections[c], router.ByShard, []proto.Op{op}, res[:])
	out := answer{unknown: err != nil, n: res[0].N, swapped: res[0].Code == proto.OK}
	if record.Return = w.now(); in.verb == "get" {
		out.n, _ = strconv.ParseInt(string(res[0].Value), 10, 64)
	}
	switch record.Output = out; {
	case errors.Is(err, proto.ErrUnknown):
		record.Return = never
	case err == nil && in.verb != "get":
		w.done[c].Add(1)
	}
	// Any other error promises that nothing happened, which the check then holds it to.
	if w.expected(ctx, err); err == nil || record.Return == never {
		w.mu.Lock()
		w.history = append(w.history, record)
		w.mu.Unlock()
	}
	return out, err == nil
}

func (w *workload) expected(ctx context.Context, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.Is(err, proto.ErrUnknown) || errors.Is(err, proto.ErrUnavailable):
		w.failed.Add(1)
	default:
		w.t.Errorf("a client was told: %v", err)
	}
}

func (w *workload) deposit(ctx context.Context, r *router.Router, c int, key string) {
	op := proto.Op{Verb: proto.Put, Key: []byte(key), Value: []byte(key)}
	err := r.Do(ctx, collections[c], router.ByShard, []proto.Op{op}, make([]proto.Result, 1))
	if w.expected(ctx, err); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.ledger[c] = append(w.ledger[c], key)
	}
}

// scan reads the fixed rows again and again, in both ways. Each must come once.
func (w *workload) scan(ctx context.Context) {
	keys := proto.Prefix([]byte("fixed-"))
	for round := 0; ctx.Err() == nil; round++ {
		name, seen, n := collections[round%2], make([]bool, fixedRows), 0
		see := func(row proto.Row) error {
			i, _ := strconv.Atoi(string(row.Key[len("fixed-"):]))
			if seen[i] || !bytes.Equal(row.Value, fixedRow(i).Value) || round%4 < 2 && i != n {
				w.t.Errorf("round %d of %s gave %s as row %d, again: %v", round, name, row.Key, n, seen[i])
			}
			if seen[i], n = true, n+1; n%50 == 0 {
				time.Sleep(5 * time.Millisecond) // so that things happen during the scan
			}
			return nil
		}
		c, err := w.router.Collection(ctx, name)
		if err == nil && round%4 >= 2 {
			_, err = w.router.Dump(ctx, c, keys.Span(c.Buckets), keys, nil, see)
		} else if err == nil {
			for row, scanErr := range w.router.Scan(ctx, name, router.ScanOptions{Keys: keys}) {
				if err = scanErr; err == nil {
					_ = see(row)
				}
			}
		}
		if w.expected(ctx, err); err == nil {
			if w.scans.Add(1); n != fixedRows {
				w.t.Errorf("round %d of %s gave %d rows", round, name, n)
			}
		}
	}
}

// check ends the workload, on a cluster whose faults are over.
func (w *workload) check() {
	t := w.t
	t.Helper()
	w.progress()
	w.stop()
	w.wg.Wait()
	for c, name := range collections {
		for i := range registerCount {
			key := "register-" + strconv.Itoa(i)
			if _, ok := w.access(t.Context(), w.router, c, key, access{register: name + "/" + key, verb: "get"}); !ok {
				t.Fatalf("%s of %s cannot be read", key, name)
			}
		}
		kept := map[string]bool{}
		for row, err := range w.router.Scan(t.Context(), name, router.ScanOptions{Keys: proto.Prefix([]byte("ledger-"))}) {
			if err != nil {
				t.Fatal(err)
			}
			kept[string(row.Key)] = bytes.Equal(row.Key, row.Value)
		}
		for _, key := range w.ledger[c] {
			if !kept[key] {
				t.Fatalf("%s of %s was acknowledged, and is lost", key, name)
			}
		}
	}
	checkHistory(t, w.history)
	await(t, "all replicas to be alike", func() error { return alike(t.Context(), w.router) })
	t.Logf("%d operations, %d scans, %d errors", len(w.history), w.scans.Load(), w.failed.Load())
}

// alike checks that shards tile their collections, that each has exactly the replicas that the
// map lists, and that those are the same.
func alike(ctx context.Context, r *router.Router) error {
	m, err := r.Order(ctx, proto.Order{})
	if err != nil {
		return err
	}
	held := map[proto.ShardID][]proto.ReplicaReport{}
	for _, report := range r.Reports(ctx, m, proto.Survey{Hash: true}, storetest.Patience) {
		for _, replica := range report.Replicas {
			held[replica.ID] = append(held[replica.ID], replica)
		}
	}
	for _, c := range m.Collections {
		end := proto.At(0, nil)
		for _, s := range c.Shards {
			if !bytes.Equal(s.Start, end) || s.Empty() {
				return fmt.Errorf("shard %d starts at %q, after one that ends at %q", s.ID, s.Start, end)
			}
			end = s.End
		}
		if !bytes.Equal(end, proto.At(c.Buckets, nil)) {
			return fmt.Errorf("%s ends at %q", c.Name, end)
		}
	}
	for _, s := range m.Shards {
		replicas := held[s.ID]
		if delete(held, s.ID); !s.Settled() || len(replicas) != len(s.Members()) {
			return fmt.Errorf("shard %+v has %d replicas", *s, len(replicas))
		}
		for _, replica := range replicas {
			if replica.Hash != replicas[0].Hash || replica.Hash == 0 || !bytes.Equal(replica.End, s.End) {
				return fmt.Errorf("shard %d has the replicas %+v", s.ID, replicas)
			}
		}
	}
	if len(held) > 0 {
		return fmt.Errorf("replicas are left that the map lacks: %+v", held)
	}
	return nil
}
