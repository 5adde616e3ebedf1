package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

// hammer writes the keys that next gives until the test ends, and fails it at any error.
func hammer(t *testing.T, c *storetest.Cluster, collection string, next func() []byte) {
	ctx, stop := context.WithCancel(context.Background())
	r := c.NewRouter(storetest.Patience)
	var wg sync.WaitGroup
	wg.Go(func() {
		ops := make([]proto.Op, 20)
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			for i := range ops {
				ops[i] = proto.Op{Verb: proto.Put, Key: next()}
			}
			if err := r.Do(ctx, collection, router.ByShard, ops, make([]proto.Result, len(ops))); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}
	})
	t.Cleanup(func() { stop(); wg.Wait() })
}

func anyKey() []byte { return rowOf(rand.IntN(10000)).Key }

func TestAJoinMovesTheMinimumUnderLoad(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 3)
	fill(t, c.Router, proto.Default, 2000)
	before := c.Settle().Named(proto.Default)
	hammer(t, c, proto.Default, anyKey)
	c.Add()
	held := map[proto.NodeID]int{}
	for i, s := range c.Settle().Named(proto.Default).Shards {
		for _, voter := range s.Voters {
			if held[voter.Node()]++; voter.Node() != 4 && !slices.Contains(before.Shards[i].Voters, voter) {
				t.Errorf("shard %d went from %v to %v", s.ID, before.Shards[i].Voters, s.Voters)
			}
		}
	}
	if held[1] != 48 || held[2] != 48 || held[3] != 48 || held[4] != 48 {
		t.Errorf("the nodes hold %v", held)
	}
}

func TestReplicasKeepToZones(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 4, func(i int, c *daemon.Config) { c.Store.Contact.Zone = []string{"a", "a", "b", "c"}[i] })
	create(t, c, proto.Spec{Name: "c", Shards: 8})
	for _, s := range c.Settle().Named("c").Shards {
		if len(s.Voters) != 3 || !s.Votes(3) || !s.Votes(4) {
			t.Errorf("shard %d has %v", s.ID, s.Voters)
		}
	}
}

func shards(c *storetest.Cluster, name string, atLeast int) func() error {
	return func() error {
		if n := len(c.Settle().Named(name).Shards); n < atLeast {
			return fmt.Errorf("%s has %d shards", name, n)
		}
		return nil
	}
}

func TestShardsSplitBySize(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1, func(_ int, c *daemon.Config) { c.Store.Policy.SplitSize = 300 << 10 })
	for _, spec := range []proto.Spec{{Name: "ranged", Ranged: true}, {Name: "hashed", Shards: 1}} {
		create(t, c, spec)
		fill(t, c.Router, spec.Name, 5000)
	}
	for _, name := range []string{"ranged", "hashed"} {
		c.Await("splits", shards(c, name, 4))
		expectFilled(t, c.Router, name, 5000)
	}
}

func TestShardsSplitByLoadWhereThatHelps(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1, func(_ int, c *daemon.Config) { c.Store.Policy.SplitRate = 100 })
	var clock atomic.Int64
	for name, next := range map[string]func() []byte{
		"spread": anyKey, "timed": func() []byte { return rowOf(int(clock.Add(1))).Key }, "single": func() []byte { return []byte("hot") },
	} {
		create(t, c, proto.Spec{Name: name, Ranged: true})
		hammer(t, c, name, next)
	}
	c.Await("a split", shards(c, "spread", 2))
	m := c.Settle()
	if timed, single := len(m.Named("timed").Shards), len(m.Named("single").Shards); timed != 1 || single != 1 {
		t.Errorf("keys that follow the time made %d shards, and one key %d", timed, single)
	}
	for _, r := range c.Router.Reports(t.Context(), m, proto.Survey{}, storetest.Patience)[1].Replicas {
		if r.Collection == m.Named("single").ID && (len(r.Hot) != 1 || string(r.Hot[0].Key) != "hot" || r.Hot[0].Rate != r.Writes) {
			t.Errorf("at %v writes a second the hot keys are %+v", r.Writes, r.Hot)
		}
	}
}

func TestHotLeadersMove(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 3, func(_ int, c *daemon.Config) { c.Store.Policy.SplitRate = 100 })
	collection := create(t, c, proto.Spec{Name: "c", Shards: 6})
	// One key in each of the shards that node 1 leads.
	keys := map[int][]byte{}
	for n := 0; len(keys) < 2; n++ {
		if i := collection.Find(collection.Position(rowOf(n).Key)); collection.Shards[i].Preferred() == 1 {
			keys[i] = rowOf(n).Key
		}
	}
	for _, key := range keys {
		hammer(t, c, "c", func() []byte { return key })
	}
	c.Await("the hot shards to have different leaders", func() error {
		leaders := map[proto.NodeID]bool{}
		for i := range keys {
			leaders[c.Settle().Named("c").Shards[i].Leader] = true
		}
		if len(leaders) < 2 {
			return errors.New("they have one")
		}
		return nil
	})
}

func TestExpiredRowsAreDeleted(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	create(t, c, proto.Spec{Name: "c", Shards: 1})
	reports := func() (all []proto.ReplicaReport) {
		return c.Router.Reports(t.Context(), c.Settle(), proto.Survey{Recount: true}, storetest.Patience)[1].Replicas
	}
	do(t, c.Router, "c", proto.Op{Verb: proto.Put, Key: []byte("stays"), Value: []byte("v")}, proto.Op{Verb: proto.Put, Key: []byte("goes"), Expiry: 300})
	written := reports()[1].Applied
	c.Await("an entry that deletes the row", func() error {
		if r := reports()[1]; r.Applied == written || !r.Counted || r.Keys != 1 || r.Bytes != int64(len("staysv")) {
			return fmt.Errorf("the report is %+v", r)
		}
		return nil
	})
}

func TestTheStageOfADeadLoaderIsDropped(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1, func(_ int, c *daemon.Config) { c.Store.Policy.StageLife = 200 * time.Millisecond })
	loader := c.NewRouter(0)
	if _, err := loader.Stage(t.Context(), proto.Spec{Name: "c", Shards: 2}); err != nil {
		t.Fatal(err)
	}
	loader.Close()
	c.Await("the stage to go", func() error {
		m := c.Settle()
		if held := c.Router.Reports(t.Context(), m, proto.Survey{}, storetest.Patience)[1].Held; held+len(m.Collections) > 0 {
			return fmt.Errorf("%d replicas of %d collections", held, len(m.Collections))
		}
		return nil
	})
}
