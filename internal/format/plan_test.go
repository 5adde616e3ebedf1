package format

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestListing(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"out/part-0", "out/_SUCCESS", "out/.part-0.crc", "out/_temporary/x", "out/sub/x", "out/part-1", "a[1]", "a1",
	} {
		write(t, dir, name, name)
	}
	t.Chdir(dir)
	for _, c := range []struct{ paths, want []string }{
		{[]string{"out"}, []string{"out/part-0", "out/part-1", "out/sub/x"}},
		{[]string{"./out/*"}, []string{"out/part-0", "out/part-1", "out/sub/x"}},
		{[]string{"out/*/x"}, []string{"out/sub/x"}},
		{[]string{"out/s*/"}, []string{"out/sub/x"}},
		{[]string{"out/_S*", "out/.part-0.crc"}, []string{"out/_SUCCESS", "out/.part-0.crc"}},
		{[]string{"out/part-1", "a[1]", "a[0-9]", "a1"}, []string{"out/part-1", "a[1]", "a1", "a1"}},
		{[]string{"out/../a?"}, []string{"a1"}},
	} {
		got, err := collect(t, plan(t, 0, c.paths...), Lines)
		must(t, err)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%q: %s", c.paths, diff)
		}
	}
}

func TestPlanErrors(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{filepath.Join(dir, "missing"), filepath.Join(dir, "*.csv")} {
		_, err := Plan(t.Context(), []string{path}, 0)
		if wantError(t, err, path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v is not ErrNotExist", err)
		}
	}
	for want, paths := range map[string][]string{
		"no input paths": nil, "empty": {""}, "syntax error": {dir + "/["}, "device": {os.DevNull},
	} {
		_, err := Plan(t.Context(), paths, 0)
		wantError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Plan(ctx, []string{dir}, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestEmptyInput(t *testing.T) {
	for _, name := range []string{"_SUCCESS", "part-0", "part-0.gz"} {
		dir := t.TempDir()
		write(t, dir, name, "")
		if in := plan(t, 0, dir); in.Partitions() != 1 || len(in.Pieces(0)) != 0 {
			t.Errorf("%s: %v", name, in.parts)
		}
	}
}

func TestLinksAndWorkingDirectory(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "real/data/a", "a")
	write(t, dir, "data/a", "wrong")
	write(t, dir, "real/work/b", "b")
	if err := os.Symlink(filepath.Join(dir, "real/work"), filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	must(t, os.Symlink(".", filepath.Join(dir, "real/data/loop")))
	t.Chdir(filepath.Join(dir, "link"))
	in := plan(t, 0, "../data", "b")
	t.Chdir(t.TempDir())
	if got, err := collect(t, in, Lines); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDefaultPartitions(t *testing.T) {
	for size, want := range map[int64]int64{
		0: 1, 256 << 10: 1, 256<<10 + 1: 2, 1 << 20: 2, 1<<20 + 1: 4, 1 << 30: 64, 64 << 30: 512, 1<<40 + 1: 8193,
	} {
		if got := defaultPartitions(size); got != want {
			t.Errorf("%d bytes: %d partitions, want %d", size, got, want)
		}
	}
}

func TestCut(t *testing.T) {
	a, b, z, c := &File{Size: 3}, &File{Size: 9}, &File{Path: "z.gz", Size: 20}, &File{Size: 4}
	want := [][]Piece{{{a, 0, 3}, {b, 0, 2}}, {{b, 2, 7}}, {{b, 7, 9}}, {{z, 0, 20}}, {{c, 0, 3}}, {{c, 3, 4}}}
	if got := cut([]*File{a, {}, b, z, c}, 5); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSample(t *testing.T) {
	var files []*File
	for range 1000 {
		files = append(files, &File{Size: 10_007})
	}
	in := &Input{parts: cut(files, 10_000_000)}
	windows, scale := in.Sample(0)
	var total int64
	for _, w := range windows {
		if total += w.End - w.Start; w.Start < 0 || w.End > w.File.Size {
			t.Fatalf("window %v", w)
		}
	}
	if total != sampleBytes || math.Abs(scale*sampleBytes-1e7) > 1 || slices.Index(files, windows[len(windows)-1].File) < 950 {
		t.Errorf("%d bytes, scale %v", total, scale)
	}
	if windows, scale = in.Sample(1); scale != 1 || !slices.Equal(windows, in.Pieces(1)) {
		t.Errorf("small partition: %v, scale %v", windows, scale)
	}
}
