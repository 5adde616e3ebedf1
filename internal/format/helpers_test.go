package format

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// write makes a file, and the directories above it.
func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func file(t testing.TB, content string) string { return write(t, t.TempDir(), "in.csv", content) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func set(t testing.TB, v *int, n int) {
	old := *v
	*v = n
	t.Cleanup(func() { *v = old })
}

func plan(t testing.TB, split int, paths ...string) *Input {
	t.Helper()
	in, err := Plan(t.Context(), paths, int64(split))
	must(t, err)
	return in
}

func allPieces(in *Input) (pieces []Piece) {
	for part := range in.Partitions() {
		pieces = append(pieces, in.Pieces(part)...)
	}
	return pieces
}

type reader[T any] = func(Piece, *Cursor, func(T)) error

func csvWith[T any](o CSVOptions) reader[T] {
	return func(p Piece, c *Cursor, emit func(T)) error { return CSV(p, o, c, emit) }
}

// collect reads the pieces in a shuffled order, and returns their records in the input's
// order or the first error that it meets.
func collect[T any](t testing.TB, in *Input, read reader[T]) (all []T, err error) {
	t.Helper()
	pieces := allPieces(in)
	records := make([][]T, len(pieces))
	var c Cursor
	for _, i := range rand.New(rand.NewPCG(uint64(in.Bytes), uint64(blockBytes))).Perm(len(pieces)) {
		if err := read(pieces[i], &c, func(v T) { records[i] = append(records[i], v) }); err != nil {
			return nil, err
		}
	}
	if c.Fed != in.Bytes {
		t.Errorf("fed %d of %d bytes", c.Fed, in.Bytes)
	}
	for _, r := range records {
		all = append(all, r...)
	}
	return all, nil
}

// everyCut runs check on the files at every split size, with several block sizes.
func everyCut(t *testing.T, check func(in *Input), paths ...string) {
	t.Helper()
	for _, block := range []int{1, 2, 3, 7, maxBlock} {
		set(t, &blockBytes, block)
		for split := range int(plan(t, 0, paths...).Bytes) + 1 {
			if check(plan(t, split, paths...)); t.Failed() {
				t.Fatalf("at split %d, block %d", split, block)
			}
		}
	}
}
