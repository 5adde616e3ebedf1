//go:build unix

package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

func replaceAfter(d time.Duration) func(int, *daemon.Config) {
	return func(_ int, c *daemon.Config) { c.Store.Policy.ReplaceAfter = d }
}

func one(t *testing.T, r *router.Router, collection string, op proto.Op) (proto.Result, error) {
	var results [1]proto.Result
	err := r.Do(t.Context(), collection, router.ByShard, []proto.Op{op}, results[:])
	return results[0], err
}

func (r *rig) create(spec proto.Spec) *proto.Collection {
	r.t.Helper()
	c, err := r.Router.Create(r.t.Context(), spec)
	if err != nil {
		r.t.Fatal(err)
	}
	return c
}

func (r *rig) put(collection, key, value string) {
	r.t.Helper()
	if _, err := one(r.t, r.Router, collection, proto.Op{Verb: proto.Put, Key: []byte(key), Value: []byte(value)}); err != nil {
		r.t.Fatal(err)
	}
}

type replies chan *proto.Call

func (c replies) Receive(call *proto.Call) { c <- call }

// An idle leader's clock stands still, so it does not notice that it is cut off.
func TestADeposedLeaderServesNoRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	c := r.create(proto.Spec{Name: "ranged", Ranged: true})
	r.put("ranged", "k", "old")
	r.Settle()
	node := r.leader(ranged)
	time.Sleep(time.Second)
	r.isolate(node, true, true)
	other := r.Node((node + 1) % 3).Store()
	await(t, "another leader", func() error {
		if _, m := other.View(); ranged(m).Leader == r.id(node) {
			return errors.New("there is none")
		}
		return nil
	})
	if _, err := one(t, other.Router(), "ranged", proto.Op{Verb: proto.Put, Key: []byte("k"), Value: []byte("new")}); err != nil {
		t.Fatal(err)
	}
	answered := make(replies, 1)
	get := proto.Op{Verb: proto.Get, Key: []byte("k")}
	r.Node(node).Store().Submit(&proto.Call{To: answered, Request: proto.Request{Kind: proto.Read, Collection: c.ID, At: c.Position(get.Key), Body: get.Append(nil)}})
	if call := <-answered; call.Reply.Status != proto.Moved {
		t.Fatalf("the old leader answered %+v", call.Reply)
	}
}

func TestAKeyThatWasSeenExpiredDoesNotReturn(t *testing.T) {
	t.Parallel()
	var syncs sync.RWMutex
	r := newRig(t, 1, func(_ int, c *daemon.Config) {
		c.FS = &faultyDisk{c.FS, func(kind syscall.Errno) error {
			if kind == syscall.EIO {
				syncs.RLock()
				defer syncs.RUnlock()
			}
			return nil
		}}
	})
	r.create(proto.Spec{Name: "c", Shards: 1})
	r.Settle()
	key := []byte("lease")
	found := func() bool {
		res, err := one(t, r.Router, "c", proto.Op{Verb: proto.Get, Key: key})
		if err != nil {
			t.Error(err)
		}
		return res.Found
	}
	if _, err := one(t, r.Router, "c", proto.Op{Verb: proto.Put, Key: key, Expiry: 400}); err != nil {
		t.Fatal(err)
	}
	// The key's time passes while its renewal waits for the disk.
	syncs.Lock()
	var renewal sync.WaitGroup
	renewal.Go(func() {
		if _, err := one(t, r.Router, "c", proto.Op{Verb: proto.Expire, Key: key}); err != nil {
			t.Error(err)
		}
	})
	time.Sleep(500 * time.Millisecond)
	before := found()
	syncs.Unlock()
	if renewal.Wait(); !before && found() {
		t.Error("the key was gone, and is back")
	}
}

func TestShardsServeWithoutTheDirectory(t *testing.T) {
	t.Parallel()
	r := newRig(t, 5)
	r.create(proto.Spec{Name: "c", Shards: 20})
	m := r.Settle()
	r.Crash(int(m.Directory.Targets[0])-1, 0)
	r.Crash(int(m.Directory.Targets[1])-1, 0)

	// A client that starts now gets the map from any node.
	client, c := r.NewRouter(3*time.Second), m.Named("c")
	var wg sync.WaitGroup
	tried, served := map[int]bool{}, 0
	for n := 0; len(tried) < len(c.Shards); n++ {
		key := []byte(strconv.Itoa(n))
		i := c.Find(c.Position(key))
		if tried[i] {
			continue
		}
		tried[i] = true
		lost := c.Shards[i].Votes(m.Directory.Targets[0]) && c.Shards[i].Votes(m.Directory.Targets[1])
		if !lost {
			served++
		}
		wg.Go(func() {
			if !lost {
				if _, err := one(t, r.Router, "c", proto.Op{Verb: proto.Put, Key: key}); err != nil {
					t.Error(err)
				}
			} else if _, err := one(t, client, "c", proto.Op{Verb: proto.Get, Key: key}); !errors.Is(err, proto.ErrUnavailable) ||
				!strings.Contains(err.Error(), fmt.Sprintf("shard %d of c has had no leader", c.Shards[i].ID)) {
				t.Errorf("a shard without a majority answered %v", err)
			}
		})
	}
	if _, err := client.Create(t.Context(), proto.Spec{Name: "d"}); !errors.Is(err, proto.ErrUnavailable) || !strings.Contains(err.Error(), "directory") {
		t.Errorf("creating a collection gave %v", err)
	}
	if wg.Wait(); served == 0 || served == len(c.Shards) {
		t.Fatalf("%d shards kept their majority, which shows only one side", served)
	}
}

func TestAnIncrementWhoseReplyIsLostAppliesOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.create(proto.Spec{Name: "c", Shards: 1})
	r.set(func() { r.lossy = true })
	const n = 30
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if _, err := one(t, r.Router, "c", proto.Op{Verb: proto.Add, Key: []byte("n"), N: 1}); err != nil {
				t.Error(err)
			}
		})
	}
	fired(t, "a lost reply", &r.lostReplies)
	r.heal()
	r.blackout(0) // the replies are remembered across it
	wg.Wait()
	if res, err := one(t, r.Router, "c", proto.Op{Verb: proto.Get, Key: []byte("n")}); err != nil || string(res.Value) != strconv.Itoa(n) {
		t.Fatalf("the counter is %s, %v", res.Value, err)
	}
}

const loadKeys = 40

// load replaces the collection with one in which every key has the value generation.
func (r *rig) load(generation int) error {
	ctx := r.t.Context()
	stage, err := r.Router.Stage(ctx, proto.Spec{Name: "loaded", Shards: 4})
	if err != nil {
		return err
	}
	c := stage.Collection
	receipts := make([]proto.Loading, len(c.Shards))
	for shard := range c.Shards {
		// An attempt that is overtaken leaves nothing.
		for attempt, value := range []string{"lost", strconv.Itoa(generation)} {
			filler, err := r.Router.Fill(ctx, c, shard, uint64(attempt+1))
			// Values are padded, so that rows in order are ingested as files.
			var rows []proto.Row
			for i := range loadKeys {
				row := proto.Row{Key: []byte(strconv.Itoa(i)), Value: fmt.Appendf(nil, "%050000s", value)}
				if attempt == 0 && shard == 0 {
					row.Key, row.Value = append(row.Key, "-lost"...), make([]byte, 1<<20)
				}
				if c.Find(c.Position(row.Key)) == shard {
					rows = append(rows, row)
				}
			}
			if shard != 1 {
				slices.SortFunc(rows, func(a, b proto.Row) int { return bytes.Compare(c.Position(a.Key), c.Position(b.Key)) })
			}
			for i := 0; i < len(rows) && err == nil; i++ {
				err = filler.Add(ctx, rows[i])
			}
			if err == nil && attempt == 1 {
				receipts[shard], err = filler.Seal(ctx)
			}
			if err != nil {
				return err
			}
		}
	}
	return stage.Publish(ctx, receipts, true)
}

func TestABulkLoadSwitchesAllAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	if err := r.load(0); err != nil {
		t.Fatal(err)
	}
	// Once any reader has seen a generation, none may see an earlier one on any shard.
	var newest int
	var mu sync.Mutex
	var readers sync.WaitGroup
	done := make(chan struct{})
	defer readers.Wait()
	defer close(done)
	for range 3 {
		client := r.NewRouter(time.Minute)
		readers.Go(func() {
			for i := 0; ; i++ {
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
				}
				mu.Lock()
				least := newest
				mu.Unlock()
				res, err := one(t, client, "loaded", proto.Op{Verb: proto.Get, Key: []byte(strconv.Itoa(i % loadKeys))})
				got, bad := strconv.Atoi(string(res.Value))
				if err != nil || bad != nil || got < least {
					t.Errorf("read %.20q, %v after generation %d was seen", res.Value, err, least)
					return
				}
				mu.Lock()
				newest = max(newest, got)
				mu.Unlock()
			}
		})
	}
	for i, step := range []string{"map stored", "loaded", "load ingested", "fenced", "destroyed"} {
		loaded := make(chan error, 1)
		r.crashAt(step, func() { go func() { loaded <- r.load(i + 1) }() })
		if err := <-loaded; err != nil {
			t.Fatalf("with a crash at %q: %v", step, err)
		}
		n := 0
		for row, err := range r.Router.Scan(t.Context(), "loaded", router.ScanOptions{}) {
			if n++; err != nil || strings.TrimLeft(string(row.Value), "0") != strconv.Itoa(i+1) {
				t.Fatalf("after a crash at %q: %q has %.10q, %v", step, row.Key, row.Value, err)
			}
		}
		if n != loadKeys {
			t.Fatalf("after a crash at %q there are %d rows", step, n)
		}
	}
	await(t, "the old generations to go", func() error { return alike(t.Context(), r.Router) })
}
