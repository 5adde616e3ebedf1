package store_test

import (
	"errors"
	"fmt"
	"testing"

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
