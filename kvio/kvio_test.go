package kvio_test

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/storetest"
	"github.com/brasa-engine/brasa/kv"
	"github.com/brasa-engine/brasa/kvio"
)

func is(t *testing.T, err, want error, text string) {
	t.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v with %q", err, want, text)
	}
}

func pairs[K comparable, V any](e *brasa.Engine, list ...brasa.Pair[K, V]) brasa.Pairs[K, V] {
	return brasa.AsPairs(e.Slice(list, 2))
}

type pair = brasa.Pair[int, string]

func TestInProcess(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	e, client, ctx := open(t, brasa.Memory(4<<20)), dial(t, c), t.Context()
	collection := func(name string) kvio.Collection[int, string] { return kvio.Open[int, string](e, name, reach(c)...) }
	small := kvio.Layout(kv.Layout{Shards: 2})

	for name, layout := range map[string]kv.Layout{"hash": {Shards: 5}, "range": {Ranged: true, Shards: 5}, "salt": {Ranged: true, Salt: 5}} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "range" {
				t.Skip("one layout will do")
			}
			const n = 3000
			target := collection(name)
			ok(t, target.Write(ctx, rows(e, n, 1), kvio.Layout(layout)))
			same(t, stored(t, client, name), model(0, n, 1))
			first := target.All()
			once(t, first, model(0, n, 1))
			once(t, target.From(n-5), model(n-5, n, 1))
			once(t, target.Range(7, 7), nil)
			once(t, target.Range(10, 200), model(10, 200, 1))
			if got, want := must(target.Range(10, 200).Partitions(ctx)), map[bool]int{true: 1, false: 5}[name == "range"]; got != want {
				t.Errorf("a narrow range reads %d shards, and not %d", got, want)
			}
			before := must(c.Router.Current(ctx, name))
			for _, s := range before.Shards {
				if size := must(c.Router.Page(ctx, before, proto.Query{Span: s.Span, Shape: proto.CountOnly}, proto.FromLeader)).Count; size < n/7 {
					t.Errorf("shard %d has only %d rows", s.ID, size)
				}
			}

			is(t, target.Write(ctx, rows(e, 1, 2)), kv.ErrExists, "kvio.Overwrite()")
			ok(t, target.Write(ctx, first.Filter(func(k int, _ string) bool { return k < 100 }), kvio.Overwrite()))
			same(t, stored(t, client, name), model(0, 100, 1))
			if after := must(c.Router.Current(ctx, name)); !reflect.DeepEqual(after.Spec(), before.Spec()) {
				t.Errorf("the layout went from %v to %v", before.Spec(), after.Spec())
			}
			_, err := first.Count(ctx)
			is(t, err, kv.ErrReplaced, "kvio_test.go")
			ok(t, target.Write(ctx, pairs[int, string](e), kvio.Overwrite(), kvio.Layout(layout)))
			once(t, target.All(), nil)
		})
	}

	t.Run("bad rows change nothing", func(t *testing.T) {
		target := collection("bad")
		twice := pairs(e, pair{Key: 1, Value: "b"}, pair{Key: 2, Value: "x"}, pair{Key: 2, Value: "x"}, pair{Key: 1, Value: "a"})
		ok(t, target.Write(ctx, twice, small, kvio.KeepLast()))
		is(t, target.Write(ctx, twice, kvio.Overwrite()), kvio.ErrDuplicate, `"b" and "a"`)
		is(t, target.Upsert(ctx, twice), kvio.ErrDuplicate, "KeepLast")
		is(t, target.Write(ctx, pairs(e, pair{Key: 1, Value: strings.Repeat("x", kv.MaxValue+1)}), kvio.Overwrite()), kv.ErrTooLarge, "4 MiB")
		is(t, collection("absent").Upsert(ctx, twice), kv.ErrNoCollection, "absent")
		_, err := kvio.Open[int, int](e, "bad", reach(c)...).All().Count(ctx)
		is(t, err, kv.ErrEncoding, "in bad")
		same(t, stored(t, client, "bad"), map[int]string{1: "a", 2: "x"})
		if slices.ContainsFunc(c.Settle().Collections, func(c *proto.Collection) bool { return c.Hidden }) {
			t.Error("a failed write has left its rows")
		}
	})

	t.Run("upsert and expiry", func(t *testing.T) {
		target, later := collection("live"), time.Now().Add(time.Hour).Truncate(time.Millisecond)
		ok(t, target.Write(ctx, rows(e, 5000, 1), kvio.Layout(kv.Layout{Ranged: true, Shards: 1})))
		want := model(0, 5000, 1)
		maps.Copy(want, model(0, 4500, 2))
		for range 2 {
			ok(t, target.Upsert(ctx, rows(e, 4500, 2), kvio.Expires(later)))
			same(t, stored(t, client, "live"), want)
		}
		ok(t, collection("copy").WriteEntries(ctx, target.Entries(), small))
		entries := must(client.Collection[int, string]("copy").GetMany(ctx, 4499, 4500))
		if !entries[0].Expires.Equal(later) || !entries[1].Found || !entries[1].Expires.IsZero() {
			t.Errorf("got %v", entries)
		}
	})

	t.Run("prefix of a struct", func(t *testing.T) {
		type key struct {
			Sensor string `kv:"together"`
			N      int
		}
		target := kvio.Open[key, []int](e, "structs", reach(c)...)
		ok(t, target.Write(ctx, e.Range(100, 2).MapPairs(func(i int) (key, []int) { return key{strings.Repeat("a", i%50), i}, []int{i} }), small))
		got, want := must(target.Prefix("a").Collect(ctx)), []brasa.Pair[key, []int]{{Key: key{"a", 1}, Value: []int{1}}, {Key: key{"a", 51}, Value: []int{51}}}
		if parts := must(target.Prefix("a").Partitions(ctx)); !reflect.DeepEqual(got, want) || parts != 1 {
			t.Errorf("got %v from %d shards", got, parts)
		}
	})

	t.Run("lookup of reused rows", func(t *testing.T) {
		target := collection("looked-up")
		ok(t, target.Write(ctx, rows(e, 6000, 1), small))
		reused := e.Range(1, 1).FlatMapPairs(func(_ int, emit func(int, []int)) {
			for row := []int{0}; row[0] < 10_000; row[0]++ {
				emit(row[0], row)
			}
		})
		want := model(0, 6000, 1)
		got := must(target.Lookup(reused, func(key int, row []int, stored string, found bool) bool {
			return row[0] == key && stored == want[key] && found == (key < 6000)
		}).Collect(ctx))
		for i := range 10_000 {
			if got[i].Key != i || !got[i].Value {
				t.Fatalf("row %d is %v", i, got[i])
			}
		}
	})
}

func storedOr(_ int, row, stored string, found bool) string {
	if found {
		return stored
	}
	return row
}

func TestWorkersGetTheTokenOutsideThePlan(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	e := open(t, brasa.Workers(1))
	target := kvio.Open[int, string](e, "rows", reach(c)...)
	ok(t, target.Write(t.Context(), rows(e, 100, 1), kvio.Layout(kv.Layout{Shards: 2})))
	once(t, target.All(), model(0, 100, 1))
	want := model(0, 200, 2)
	maps.Copy(want, model(0, 100, 1))
	once(t, target.Lookup(rows(e, 200, 2), storedOr), want)

	wrong := strings.ToLower(c.Token[1:]) + "x"
	_, err := kvio.Open[int, string](e, "rows", kvio.Address(c.Addresses()[0]), kvio.Token(wrong)).All().Count(t.Context())
	if !errors.Is(err, kv.ErrToken) || strings.Contains(err.Error(), wrong) {
		t.Errorf("with a wrong token: %v", err)
	}
}
