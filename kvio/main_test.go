package kvio_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/store/storetest"
	"github.com/brasa-engine/brasa/internal/transport"
	"github.com/brasa-engine/brasa/kv"
	"github.com/brasa-engine/brasa/kvio"
)

// writerVariable makes the test binary a program that writes that version of the rows.
const writerVariable = "KVIO_TEST_WRITER"

// This binary is not lifted, so the functions of its plans capture nothing, or come from With.
func TestMain(m *testing.M) {
	transport.Start()
	if version, err := strconv.Atoi(os.Getenv(writerVariable)); err == nil {
		brasa.MainWith([]brasa.Option{brasa.Workers(0)}, func(ctx context.Context, e *brasa.Engine) error { return writeVersion(ctx, e, version) })
		return
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options ...brasa.Option) *brasa.Engine {
	e := must(brasa.Open(t.Context(), options...))
	t.Cleanup(func() { ok(t, e.Close()) })
	return e
}

// on returns an engine whose tasks run on the cluster.
func on(t *testing.T, c *storetest.Cluster) *brasa.Engine {
	return open(t, brasa.Cluster(c.Addresses()[0]), brasa.Token(c.Token))
}

func reach(c *storetest.Cluster) []kvio.Option {
	return []kvio.Option{kvio.Address(strings.Join(c.Addresses(), ",")), kvio.Token(c.Token)}
}

func dial(t *testing.T, c *storetest.Cluster) *kv.Client {
	client := must(kv.Dial(t.Context(), strings.Join(c.Addresses(), ","), kv.Token(c.Token)))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// rows has the keys from 0 to n-1, with values that tell the version.
func rows(e *brasa.Engine, n, version int) brasa.Pairs[int, string] {
	return e.Range(n, 4).MapPairs(brasa.With(version, rowOf))
}

func rowOf(version int) func(int) (int, string) {
	return func(i int) (int, string) { return i, fmt.Sprintf("%d:%0100d", version, i) }
}

func model(first, end, version int) map[int]string {
	m := map[int]string{}
	for i := first; i < end; i++ {
		_, m[i] = rowOf(version)(i)
	}
	return m
}

// stored reads a collection as a client does.
func stored(t *testing.T, client *kv.Client, name string) map[int]string {
	t.Helper()
	m := map[int]string{}
	for entry, err := range client.Collection[int, string](name).All().Scan(t.Context()) {
		ok(t, err)
		m[entry.Key] = entry.Value
	}
	return m
}

func same(t *testing.T, got, want map[int]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("got %d rows, which are not the %d wanted", len(got), len(want))
	}
}

// once checks that pairs has each wanted row once.
func once(t *testing.T, pairs brasa.Pairs[int, string], want map[int]string) {
	t.Helper()
	all, err := pairs.Collect(t.Context())
	ok(t, err)
	got := map[int]string{}
	for _, p := range all {
		got[p.Key] = p.Value
	}
	if same(t, got, want); len(all) != len(want) {
		t.Fatalf("%d rows for %d keys", len(all), len(want))
	}
}

const versionRows = 12_000 // two chunks for each shard

func writeVersion(ctx context.Context, e *brasa.Engine, version int) error {
	return kvio.Open[int, string](e, "rows").Write(ctx, rows(e, versionRows, version), kvio.Overwrite(), kvio.Layout(kv.Layout{Shards: 2}))
}
