package format

import (
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func asStrings(read reader[[]byte]) reader[string] {
	return func(p Piece, c *Cursor, emit func(string)) error {
		return read(p, c, func(b []byte) {
			emit(string(b))
			clear(b[:cap(b)]) // it is the caller's, and no other record may notice
		})
	}
}

func TestRecords(t *testing.T) {
	read := asStrings(func(p Piece, c *Cursor, emit func([]byte)) error { return Records(p, 3, c, emit) })
	const data = bom + "\n\r\x00\xff\xfea"
	everyCut(t, func(in *Input) {
		wantRecords(t, in, read, bom, "\n\r\x00", "\xff\xfea", bom, "\n\r\x00", "\xff\xfea")
	}, file(t, data), file(t, ""), write(t, t.TempDir(), "in.gz", compress(t, gzip.NewWriter, data)))
	for _, path := range []string{file(t, "abcd"), write(t, t.TempDir(), "in.gz", compress(t, gzip.NewWriter, "abcd"))} {
		_, err := collect(t, plan(t, 2, path), read)
		wantError(t, err, path, "4 bytes", "1 left over")
	}
	wantError(t, CheckRecordSize(0), "from 1")
}

func TestWholeFiles(t *testing.T) {
	set(t, &maxFile, 100_000)
	whole := func(paths ...string) *Input {
		in, err := PlanWith(t.Context(), paths, 2, func(f *File) { f.Whole = true })
		must(t, err)
		return in
	}
	packed := func(data string) string { return write(t, t.TempDir(), "in.gz", compress(t, gzip.NewWriter, data)) }
	most, read := strings.Repeat("x", maxFile), asStrings(WholeFile)
	wantRecords(t, whole(file(t, bom+"a\r"), file(t, ""), file(t, most), packed(most), packed("")), read, bom+"a\r", "", most, most, "")
	for _, path := range []string{file(t, most+"x"), packed(most + "x")} {
		_, err := collect(t, whole(path), read)
		wantError(t, err, path, "limit")
	}
}
