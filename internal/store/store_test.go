package store_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

func do(t *testing.T, r *router.Router, collection string, ops ...proto.Op) []proto.Result {
	t.Helper()
	results := make([]proto.Result, len(ops))
	if err := r.Do(t.Context(), collection, router.ByShard, ops, results); err != nil {
		t.Fatal(err)
	}
	return results
}

func rowOf(i int) proto.Row {
	return proto.Row{Key: fmt.Appendf(nil, "key-%06d", i), Value: fmt.Appendf(nil, "%0200d", i)}
}

func fill(t *testing.T, r *router.Router, collection string, rows int) {
	t.Helper()
	ops := make([]proto.Op, rows)
	for i := range ops {
		row := rowOf(i)
		ops[i] = proto.Op{Verb: proto.Put, Key: row.Key, Value: row.Value}
	}
	do(t, r, collection, ops...)
}

// expectFilled checks that a collection holds exactly what fill wrote.
func expectFilled(t *testing.T, r *router.Router, collection string, rows int) {
	t.Helper()
	i := 0
	for row, err := range r.Scan(t.Context(), collection, router.ScanOptions{}) {
		if want := rowOf(i); err != nil || string(row.Key) != string(want.Key) || string(row.Value) != string(want.Value) {
			t.Fatalf("row %d is %q, %.20q, %v", i, row.Key, row.Value, err)
		}
		i++
	}
	if i != rows {
		t.Fatalf("%d rows, want %d", i, rows)
	}
}

func create(t *testing.T, c *storetest.Cluster, spec proto.Spec) *proto.Collection {
	t.Helper()
	collection, err := c.Router.Create(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return collection
}

func TestOneNodeGrowsToFourAndLosesItsFounder(t *testing.T) {
	t.Parallel()
	const rows = 5000
	c := storetest.Start(t, 1)
	fill(t, c.Router, proto.Default, rows)
	create(t, c, proto.Spec{Name: "big", Ranged: true})
	fill(t, c.Router, "big", rows)
	for nodes := 2; nodes <= 4; nodes++ {
		c.Add()
		for _, s := range c.Settle().Shards {
			if len(s.Voters) != min(nodes, 3) {
				t.Fatalf("with %d nodes shard %d has the voters %v", nodes, s.ID, s.Voters)
			}
		}
	}
	c.Crash(0, 0)
	expectFilled(t, c.Router, proto.Default, rows)
	expectFilled(t, c.Router, "big", rows)
	if _, err := c.Router.Order(t.Context(), proto.Order{Drain: 1}); err != nil {
		t.Fatal(err)
	}
	c.Await("the founder to be removed", func() error {
		if c.Settle().Node(1) != nil {
			return errors.New("it is listed")
		}
		return nil
	})
	for i := 1; i < 4; i++ {
		c.Crash(i, 0)
	}
	for i := 1; i < 4; i++ {
		c.Restart(i)
	}
	expectFilled(t, c.Router, proto.Default, rows)
	expectFilled(t, c.Router, "big", rows)
	if err := c.Router.Drop(t.Context(), "big"); err != nil {
		t.Fatal(err)
	}
}

func TestAChangeForAnEarlierEpochIsIgnored(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	shard := create(t, c, proto.Spec{Name: "c", Ranged: true}).Shards[0]
	put := proto.Op{Verb: proto.Put, Key: []byte("a")}
	do(t, c.Router, "c", put)
	first, second := proto.Split{At: proto.At(0, []byte("t")), Child: 100}, proto.Split{At: proto.At(0, []byte("m")), Child: 101}
	if err := c.Node(0).Store().ProposeAtOneEpoch(t.Context(), shard.ID, first, second); err != nil {
		t.Fatal(err)
	}
	do(t, c.Router, "c", put) // it follows them in the log
	m, err := c.Router.Map(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	report, err := c.Router.Report(t.Context(), m.Nodes[0].Contact, proto.Survey{})
	if err != nil {
		t.Fatal(err)
	}
	if got := report.Replicas[1]; got.Epoch != shard.Epoch+1 || string(got.End) != string(first.At) {
		t.Errorf("the shard is %+v", got.Descriptor)
	}
}

// Each request is a few bytes and rewrites a large value, so the shard takes a few at a time.
func TestManyAppendsToALargeValueApplyOnceEach(t *testing.T) {
	t.Parallel()
	const size, clients = proto.MaxValue / 2, 40
	c := storetest.Start(t, 1)
	create(t, c, proto.Spec{Name: "c", Shards: 1})
	r, key := c.NewRouter(time.Minute), []byte("k")
	do(t, r, "c", proto.Op{Verb: proto.Put, Key: key, Value: make([]byte, size)})
	var wg sync.WaitGroup
	for range clients {
		wg.Go(func() {
			op := proto.Op{Verb: proto.Append, Key: key, Value: []byte("x")}
			if err := r.Do(t.Context(), "c", router.ByShard, []proto.Op{op}, make([]proto.Result, 1)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	c.Crash(0, 0)
	c.Restart(0)
	if n := do(t, r, "c", proto.Op{Verb: proto.Stat, Key: key})[0].N; n != size+clients {
		t.Errorf("the value has grown by %d", n-size)
	}
}

// A leaver is a node that is removed from the store during the first call that it gets.
type leaver struct{ view *proto.Map }

func (l *leaver) View() (proto.NodeID, *proto.Map) {
	if l.view == nil {
		return 0, nil
	}
	return 1, l.view
}

func (l *leaver) Submit(calls ...*proto.Call) {
	l.view = nil
	calls[0].Answer(proto.Reply{Status: proto.Moved, Leader: 2})
}

func (*leaver) Finish(*proto.Call) {}

func TestACallGoesOnWhenItsNodeLeavesTheStore(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	create(t, c, proto.Spec{Name: "c", Shards: 1})
	r, err := router.New(router.Config{Seeds: c.Addresses, Token: c.Token, InNode: true, Local: &leaver{c.Settle()}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	fill(t, r, "c", 1)
	expectFilled(t, c.Router, "c", 1)
}
