package kv_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/storetest"
	"github.com/brasa-engine/brasa/kv"
)

// The examples, and the tests that break nothing, share a cluster of one node.
var (
	ctx    = context.Background()
	client *kv.Client
)

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "kv"))
	defer os.RemoveAll(dir)
	config := daemon.Config{FS: vfs.NewMem()}
	config.Node.Dir, config.Node.Token, config.Node.Slots, config.Node.Memory = dir, rpc.NewToken(), 1, 256<<20
	node := must(daemon.Start(ctx, config))
	defer node.Close()
	if err := errors.Join(os.Setenv("BRASA_CLUSTER", node.Address()), os.Setenv("BRASA_TOKEN", config.Node.Token)); err != nil {
		log.Fatal(err)
	}
	client = must(kv.Dial(ctx, ""))
	defer client.Close()
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func create[K, V any](t *testing.T, client *kv.Client, layout kv.Layout, splits ...K) *kv.Collection[K, V] {
	t.Helper()
	c := client.Collection[K, V](strings.ReplaceAll(t.Name(), "/", "."))
	is(t, c.Create(ctx, layout, splits...), nil)
	return c
}

func dropLater[K, V any](t *testing.T, c *kv.Collection[K, V]) *kv.Collection[K, V] {
	t.Cleanup(func() { is(t, client.Drop(ctx, c.Name()), nil) })
	return c
}

func TestAgainstAMap(t *testing.T) {
	type key struct {
		Group string
		N     int
	}
	compare := func(a, b key) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.N, b.N)) }
	for name, layout := range map[string]kv.Layout{"hash": {Shards: 5}, "range": {Ranged: true}, "salt": {Ranged: true, Salt: 3}} {
		t.Run(name, func(t *testing.T) {
			var splits []key
			if layout.Ranged {
				splits = []key{{"a", 0}, {"a b", -3}}
			}
			c, model := dropLater(t, create[key, int](t, client, layout, splits...)), map[key]int{}
			rng := rand.New(rand.NewPCG(1, 1))
			random := func() key { return key{[]string{"", "a", "a b", "ab", "{\xff}"}[rng.IntN(5)], rng.IntN(200) - 100} }
			scans := func(s kv.Selection[key, int], keep func(key) bool) {
				want := slices.DeleteFunc(slices.SortedFunc(maps.Keys(model), compare), func(k key) bool { return !keep(k) })
				if limit := rng.IntN(400); limit < 100 {
					s, want = s.Limit(limit), want[:min(limit, len(want))]
				}
				var got []key
				for e, err := range s.Scan(ctx) {
					if got = append(got, e.Key); err != nil || e.Value != model[e.Key] {
						t.Fatalf("scanned %v, %v; want %d", e, err, model[e.Key])
					}
				}
				if n := must(s.Count(ctx)); !slices.Equal(got, want) || int(n) != len(want) {
					t.Fatalf("counted %d and scanned\n%v, want\n%v", n, got, want)
				}
			}
			for round := 0; round < 4 || round < 40 && !testing.Short(); round++ {
				batch := c.Batch()
				for range rng.IntN(100) {
					switch k, n := random(), rng.IntN(9); n % 3 {
					case 0:
						batch.Delete(k)
						delete(model, k)
					case 1:
						batch.Add(k, int64(-n))
						model[k] -= n
					default:
						batch.Put(k, n)
						model[k] = n
					}
				}
				is(t, batch.Apply(ctx), nil)

				a, b := random(), random()
				_, had := model[a]
				if delete(model, a); must(c.Delete(ctx, a)) != had {
					t.Fatalf("deleting %v did not report %v", a, had)
				}
				for _, e := range must(c.GetMany(ctx, b, a, random(), b)) {
					if value, found := model[e.Key]; e.Value != value || e.Found != found {
						t.Fatalf("got %v, want %d, %v", e, value, found)
					}
				}
				scans(c.All(), func(key) bool { return true })
				scans(c.From(a), func(k key) bool { return compare(k, a) >= 0 })
				scans(c.Range(a, b), func(k key) bool { return compare(k, a) >= 0 && compare(k, b) < 0 })
				scans(c.Prefix(a.Group), func(k key) bool { return k.Group == a.Group })
				scans(c.Prefix(b), func(k key) bool { return k == b })
			}
		})
	}
}

func TestEmptyKeysAndValues(t *testing.T) {
	c := dropLater(t, create[string, string](t, client, kv.Layout{Ranged: true}))
	is(t, c.Batch().Put("", "").Put("\xff", "a").Put("\xff\xff", "b").Apply(ctx), nil)
	if !must(c.CompareAndSet(ctx, "", "", "x")) || must(c.CompareAndSet(ctx, "absent", "", "x")) {
		t.Error("an empty value and none are confused")
	}
	got := []int64{must(c.Prefix("").Count(ctx)), must(c.Prefix("\xff").Count(ctx)), must(c.Range("", "").Count(ctx))}
	if !slices.Equal(got, []int64{3, 2, 0}) {
		t.Errorf("counted %v", got)
	}
}

func TestExpiry(t *testing.T) {
	c := dropLater(t, create[string, int](t, client, kv.Layout{Shards: 1}))
	later := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	expires := func(step string, want time.Time) {
		t.Helper()
		if e := must(c.GetMany(ctx, "k"))[0]; !e.Found || !e.Expires.Equal(want) {
			t.Errorf("after %s: %v, want the expiry %v", step, e, want)
		}
	}
	must(c.Add(ctx, "k", 1, kv.Until(later)))
	expires("the first Add", later)
	must(c.Add(ctx, "k", 1, kv.TTL(time.Second)))
	must(c.CompareAndSet(ctx, "k", 2, 3))
	must(c.Update(ctx, "k", func(n int, _ bool) (int, error) { return n + 1, nil }))
	is(t, c.Put(ctx, "k", 5, kv.KeepExpiry()), nil)
	must(c.Expire(ctx, "k", kv.KeepExpiry()))
	expires("the writes that keep it", later)
	is(t, c.Put(ctx, "k", 6), nil)
	expires("Put", time.Time{})
	must(c.Expire(ctx, "k", kv.Until(later)))
	expires("Expire", later)
	must(c.Expire(ctx, "k", kv.Never()))
	must(c.Add(ctx, "k", 1, kv.TTL(time.Second)))
	expires("Never, and Add to a key that exists", time.Time{})

	is(t, c.Put(ctx, "k", 1, kv.TTL(0)), kv.ErrInvalid)
	is(t, c.Batch().Put("k", 1, kv.TTL(time.Nanosecond)).Put("past", 1, kv.Until(time.Unix(0, 0))).Apply(ctx), nil)
	time.Sleep(5 * time.Millisecond)
	if n := must(c.All().Count(ctx)); n != 0 || must(c.Expire(ctx, "k", kv.Never())) {
		t.Errorf("%d keys outlived their expiry", n)
	}
}

func TestContention(t *testing.T) {
	c := dropLater(t, create[string, struct{ N int }](t, client, kv.Layout{Shards: 4}))
	counter := client.Counter(c.Name(), "hits")
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 20 {
				_, err := c.Update(ctx, "k", func(v struct{ N int }, _ bool) (struct{ N int }, error) { v.N++; return v, nil })
				if err = errors.Join(err, counter.Add(ctx, 1)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	shards := map[uint64]bool{}
	for key, err := range c.Prefix("hits#").Keys(ctx) {
		is(t, err, nil)
		shards[must(c.Locate(ctx, key)).Shard] = true
	}
	if v, _, err := c.Get(ctx, "k"); v.N != 160 || must(counter.Value(ctx)) != 160 || len(shards) != 4 {
		t.Errorf("updated to %v, %v; counted %d in %d shards", v, err, must(counter.Value(ctx)), len(shards))
	}
	if is(t, counter.Delete(ctx), nil); must(c.All().Count(ctx)) != 1 {
		t.Error("the counter left keys behind")
	}
}

func TestValuesOfOtherPrograms(t *testing.T) {
	type point struct{ X, Y int }
	points := dropLater(t, create[string, point](t, client, kv.Layout{Shards: 1}))
	text := client.Collection[string, string](points.Name())
	is(t, text.Batch().Put("a", `{ "Y": 2, "X": 1 }`).Put("b", "not JSON").Put("c", "{}").Apply(ctx), nil)
	if must(points.CompareAndSet(ctx, "a", point{1, 3}, point{})) || !must(points.CompareAndSet(ctx, "a", point{1, 2}, point{3, 4})) {
		t.Error("CompareAndSet went by the spelling")
	}
	var errs []error
	for _, err := range points.All().Scan(ctx) {
		errs = append(errs, err)
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], kv.ErrEncoding) || !strings.Contains(errs[1].Error(), `the value of "b"`) {
		t.Errorf("the scan gave %v", errs)
	}
}

func TestRefusals(t *testing.T) {
	if testing.Short() {
		t.Skip("moves the largest rows")
	}
	c := dropLater(t, create[string, string](t, client, kv.Layout{Ranged: true}, "m"))
	is(t, c.Create(ctx, kv.Layout{}), kv.ErrExists)
	is(t, client.Create(ctx, "a b", kv.Layout{}), kv.ErrInvalid)
	is(t, client.Drop(ctx, "missing"), kv.ErrNoCollection)
	is(t, client.Collection[int, int]("missing").Batch().Put(1, 1).Apply(ctx), kv.ErrNoCollection)
	is(t, client.Collection[*int, int](c.Name()).Batch().Delete(nil).Apply(ctx), kv.ErrEncoding)
	is(t, client.Counter(c.Name(), "{a}").Add(ctx, 1), kv.ErrInvalid)
	_, err := kv.Dial(ctx, "", kv.Token("wrong"))
	is(t, err, kv.ErrToken)

	longest, largest := strings.Repeat("k", kv.MaxKey), strings.Repeat("v", kv.MaxValue)
	is(t, c.Put(ctx, longest, largest), nil)
	if must(c.Prefix(longest).Count(ctx)) != 1 || len(must(c.GetMany(ctx, slices.Repeat([]string{longest}, 5)...))[4].Value) != kv.MaxValue {
		t.Error("the largest row does not read back")
	}
	is(t, c.Put(ctx, longest+"k", ""), kv.ErrTooLarge)
	is(t, c.Put(ctx, "k", largest+"v"), kv.ErrTooLarge)
	is(t, c.Batch().Put("a", largest).Put("b", largest).Put("c", largest).Put("d", largest).Apply(ctx), kv.ErrTooLarge)

	is(t, c.Batch().Put("a", "1").Put("z", "1").Commit(ctx), kv.ErrSpansShards)
	is(t, c.Batch().Put("a", "1").IfPresent("b").Commit(ctx), kv.ErrCondition)
	is(t, c.Batch().Put("a", "1").IfAbsent(longest).Commit(ctx), kv.ErrCondition)
	is(t, c.Batch().Put("a", "1").IfAbsent("b").Apply(ctx), kv.ErrInvalid)
	is(t, c.Batch().Put("a", "1").Add("a", math.MaxInt64).Commit(ctx), kv.ErrNotInteger)
	if n := must(c.All().Count(ctx)); n != 1 {
		t.Fatalf("refused writes left %d keys", n)
	}
	err = c.Batch().Put("a", "x").Add("a", 1).Apply(ctx)
	if partial, ok := errors.AsType[*kv.PartialError](err); !ok || partial.Errs[0] != nil || !errors.Is(partial.Errs[1], kv.ErrNotInteger) {
		t.Errorf("got %v", err)
	}
	if want := (kv.Info{Name: c.Name(), Layout: kv.Layout{Ranged: true, Shards: 2}}); !slices.Contains(must(client.List(ctx)), want) {
		t.Errorf("listed %v", must(client.List(ctx)))
	}
}

func TestANodeIsDown(t *testing.T) {
	cluster := storetest.Start(t, 3)
	addresses := cluster.Addresses()
	token := must(rpc.NewGate(cluster.Token)).DataToken()
	client := must(kv.Dial(ctx, addresses[0], kv.Token(token)))
	defer client.Close()
	safe, single := create[int, int](t, client, kv.Layout{Shards: 3}), client.Collection[int, int]("single")
	is(t, single.Create(ctx, kv.Layout{Shards: 3, Replicas: 1}), nil)
	cluster.Settle()
	fill := func(c *kv.Collection[int, int]) error {
		batch := c.Batch()
		for i := range 30 {
			batch.Add(i, 1)
		}
		return batch.Apply(ctx)
	}
	is(t, fill(safe), nil)
	cluster.Stop(0)
	is(t, fill(safe), nil)
	cluster.Await("the followers", func() error {
		for e, err := range safe.FromFollowers().All().Scan(ctx) {
			if err != nil || e.Value != 2 {
				return fmt.Errorf("scanned %v, %w", e, err)
			}
		}
		return nil
	})

	// An error of a batch that was partly written must not invite a retry of all of it.
	hasty := must(kv.Dial(ctx, strings.Join(addresses, ","), kv.Token(token), kv.Patience(500*time.Millisecond)))
	defer hasty.Close()
	single = hasty.Collection[int, int]("single")
	err := fill(single)
	partial, ok := errors.AsType[*kv.PartialError](err)
	if !ok || !errors.Is(err, kv.ErrPartial) || errors.Is(err, kv.ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
	for i, err := range partial.Errs {
		if at := must(single.Locate(ctx, i)); errors.Is(err, kv.ErrUnavailable) != (at.Leader == addresses[0]) {
			t.Errorf("key %d at %v: %v", i, at, err)
		}
	}
}
