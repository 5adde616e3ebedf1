package brasa_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
)

// hangLimit ends a test that hangs. No test measures time.
const hangLimit = time.Minute

// tinyMemory spills every few rows, and keeps nothing stored in memory.
var tinyMemory = brasa.Shares(128, 0)

// openEngine opens an engine for one test, with settings that do not follow the machine.
func openEngine(t *testing.T, options ...brasa.Option) (context.Context, *brasa.Engine) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	t.Cleanup(cancel)
	defaults := []brasa.Option{brasa.Memory(256 << 20), brasa.Slots(2), brasa.TempDir(t.TempDir())}
	e, err := brasa.Open(ctx, append(defaults, options...)...)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, e.Close()) })
	return ctx, e
}

// inEachMode runs a test with and without spills, and with and without broadcasts.
func inEachMode(t *testing.T, test func(*testing.T, context.Context, *brasa.Engine)) {
	for _, mode := range []struct {
		name    string
		options []brasa.Option
	}{
		{"ample", nil},
		{"ample, no broadcast", []brasa.Option{brasa.BroadcastLimit(-1)}},
		{"tiny", []brasa.Option{tinyMemory}},
		{"tiny, no broadcast", []brasa.Option{tinyMemory, brasa.BroadcastLimit(-1)}},
	} {
		t.Run(mode.name, func(t *testing.T) {
			ctx, e := openEngine(t, mode.options...)
			test(t, ctx, e)
		})
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %s, want %s", what, brief(got), brief(want))
	}
}

func brief(v any) string {
	text := fmt.Sprintf("%+v", v)
	if len(text) > 400 {
		return text[:400] + "..."
	}
	return text
}

// resultOf runs an action that must succeed.
func resultOf[T any](ctx context.Context, t *testing.T, action func(context.Context) (T, error)) T {
	t.Helper()
	result, err := action(ctx)
	succeed(t, err)
	return result
}

func sortedRows(ctx context.Context, t *testing.T, d brasa.Dataset[int]) []int {
	t.Helper()
	return slices.Sorted(slices.Values(resultOf(ctx, t, d.Collect)))
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func plus(a, b int) int { return a + b }
func itself(n int) int  { return n }

// eventually waits for a condition that other goroutines bring about.
func eventually(ctx context.Context, t *testing.T, what string, holds func() bool) {
	t.Helper()
	for !holds() {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// makeFiles returns a new directory with the given files.
func makeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
		succeed(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

// filesIn is the inverse of makeFiles.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	succeed(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}
