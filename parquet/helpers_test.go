package parquet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

func open(t *testing.T, options ...brasa.Option) *brasa.Engine {
	t.Helper()
	e, err := brasa.Open(t.Context(), append([]brasa.Option{brasa.Memory(256 << 20), brasa.Slots(2), brasa.TempDir(t.TempDir())}, options...)...)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, e.Close()) })
	return e
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failWith(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got error %v, want one with %q", err, text)
		}
	}
}

func expect[T any](t *testing.T, d brasa.Dataset[T], want ...T) {
	t.Helper()
	got, err := d.Collect(t.Context())
	succeed(t, err)
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			if diff := cmp.Diff(want[i], got[i], cmpopts.EquateNaNs(), cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
				t.Fatalf("row %d (-want +got):\n%s", i, diff)
			}
		}
	}
}

func write[T any](t *testing.T, e *brasa.Engine, rows []T, opts ...brasa.WriteOption) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "out")
	succeed(t, parquet.Write(t.Context(), e.Slice(rows, 1), dir, opts...))
	return dir
}

func readError[T any](t *testing.T, e *brasa.Engine, path string) error {
	_, err := parquet.Read[T](e, path).Count(t.Context())
	return err
}

// python runs a script in dir, with DuckDB, Polars and PyArrow at hand.
func python(t *testing.T, dir, script string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes long")
	}
	if os.Getenv("PEERS_ENV") == "" {
		t.Skip("PEERS_ENV does not name a Python environment with duckdb, polars and pyarrow")
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("PEERS_ENV"), "bin", "python"), "-c", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
