package store_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/store"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

var fixture = flag.Bool("fixture", false, "write the fixture of a new format; that of a released one never changes")

const (
	fixtureRows = 1500
	farFuture   = 1 << 50
)

// onDisk gives each node a real directory below dir.
func onDisk(dir string) func(int, *daemon.Config) {
	return func(i int, c *daemon.Config) { c.FS, c.Node.Dir = nil, filepath.Join(dir, fmt.Sprint("node-", i+1)) }
}

// The fixture has rows in tables and in Pebble's log, a snapshot that was ingested, a split,
// changes of members, a dropped collection, and a client's replies.
func writeFixture(t *testing.T, dir string) {
	c := storetest.Start(t, 1, onDisk(dir))
	for _, spec := range []proto.Spec{{Name: "hashed", Shards: 3}, {Name: "ranged", Ranged: true}, {Name: "salted", Ranged: true, Salt: 2}, {Name: "dropped", Shards: 1}} {
		create(t, c, spec)
	}
	fill(t, c.Router, "ranged", fixtureRows)
	c.Add()
	ranged := c.Settle().Named("ranged")
	if _, err := c.Router.Order(t.Context(), proto.Order{Split: ranged.ID, At: ranged.Position(rowOf(700).Key)}); err != nil {
		t.Fatal(err)
	}
	if err := c.Router.Drop(t.Context(), "dropped"); err != nil {
		t.Fatal(err)
	}
	c.Settle()
	for i := range 2 {
		c.Stop(i)
		c.Restart(i)
	}
	fill(t, c.Router, "salted", 10)
	do(t, c.Router, "hashed", proto.Op{Verb: proto.Add, Key: []byte("n"), N: 42, Expiry: farFuture, Flags: proto.Absolute})
}

func TestReleasedFormatsOpen(t *testing.T) {
	if dir := filepath.Join("testdata", fmt.Sprint("format-", store.Format)); *fixture {
		if _, err := os.Stat(dir); err == nil {
			t.Fatal(dir, " exists")
		}
		writeFixture(t, dir)
		return
	}
	t.Parallel()
	for format := 1; format <= store.Format; format++ {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", fmt.Sprint("format-", format)))); err != nil {
			t.Fatal(err)
		}
		c := storetest.Start(t, 2, onDisk(dir))
		expectFilled(t, c.Router, "ranged", fixtureRows)
		expectFilled(t, c.Router, "salted", 10)
		if res := do(t, c.Router, "hashed", proto.Op{Verb: proto.Add, Key: []byte("n"), N: 1})[0]; res.N != 43 || res.Expires != farFuture {
			t.Errorf("the counter gave %+v", res)
		}
		if m := c.Settle(); len(m.Nodes) != 2 || len(m.Collections) != 3 || len(m.Named("ranged").Shards) != 2 {
			t.Errorf("the map is %+v", m)
		}
	}
}

func TestADamagedOrNewerDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	for want, damage := range map[string]func(dir string) error{
		"has format 99": func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "identity.json"), []byte(`{"Format": 99}`), 0o600)
		},
		"identity.json is damaged":      func(dir string) error { return os.Truncate(filepath.Join(dir, "identity.json"), 9) },
		"has data but no identity.json": func(dir string) error { return os.Remove(filepath.Join(dir, "identity.json")) },
		"does not exist":                func(dir string) error { return os.RemoveAll(filepath.Join(dir, "data")) },
	} {
		var config daemon.Config
		config.Node.Dir = t.TempDir()
		if err := os.CopyFS(config.Node.Dir, os.DirFS("testdata/format-1/node-1")); err != nil || damage(filepath.Join(config.Node.Dir, "store")) != nil {
			t.Fatal("cannot make the directory: ", err)
		}
		if _, err := daemon.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
