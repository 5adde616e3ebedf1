//go:build unix

package s3_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brasa-engine/brasa/internal/format"
)

// atSplit reads a path in pieces of that size.
func atSplit[T any](s site, name string, size int, read func(format.Piece, *format.Cursor, func(T)) error) (rows []T) {
	s.Helper()
	in, err := format.Plan(s.ctx, []string{s.path(name)}, int64(size))
	s.must(err)
	for part := range in.Partitions() {
		for _, piece := range in.Pieces(part) {
			s.must(read(piece, new(format.Cursor), func(row T) { rows = append(rows, row) }))
		}
	}
	return rows
}

func TestEverySplit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const lines, table, bom = "a\r\nbb\r\n\r\nc", "id,t\n1,\"x\n2,y\"\n3,z\n", "\xef\xbb\xbf"
	s.put(files{"lines/1": lines, "lines/2": bom + "d", "csv/1": bom + table, "csv/2": bom + table})
	type row struct {
		ID int
		T  string
	}
	csv := func(p format.Piece, c *format.Cursor, emit func(row)) error {
		return format.CSV(p, format.CSVOptions{}, c, emit)
	}
	for size := 1; size <= len(table)+len(bom); size++ {
		s.same("lines", atSplit(s, "lines", size, format.Lines), []string{"a", "bb", "", "c", "d"})
		s.same("rows", atSplit(s, "csv", size, csv), []row{{1, "x\n2,y"}, {3, "z"}, {1, "x\n2,y"}, {3, "z"}})
	}
}

func TestALongLineAmongSmallSplits(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	want := []string{"a", strings.Repeat("x", 1<<20), "b"}
	s.put(files{"in": strings.Join(want, "\n")})
	s.same("lines", atSplit(s, "in", 4<<10, format.Lines), want)
}

func gzipped(members ...string) string {
	var buf bytes.Buffer
	for _, text := range members {
		w := gzip.NewWriter(&buf)
		_, _ = w.Write([]byte(text))
		_ = w.Close()
	}
	return buf.String()
}

func TestGzip(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	whole := gzipped("a\n", "", "b\n")
	s.put(files{"whole.gz": whole, "cut.gz": whole[:len(whole)-10]})
	s.same("lines", s.lines("whole.gz"), words("a b"))
	_, err := s.read("cut.gz")
	s.wantError(err, s.path("cut.gz"), "truncated")
}

func TestPaths(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{
		"d/part-0": "0", "d/_SUCCESS": "{}", "d/.part-0.crc": "crc", "d/_temporary/x": "tmp", "d2/x": "beside", "d.txt": "file",
		"tree/a/1.txt": "a1", "tree/a-b.txt": "ab", "tree/b/2.txt": "b2", "tree/b/3.log": "b3", "tree/_c/4.txt": "c4",
		"odd/a b+c%20é&=?.txt": "odd", "star[1]/x": "literal", "empty": "", "none/_SUCCESS": "", "folder/": "",
	})
	for name, want := range map[string]string{
		"d": "0", "d/": "0", "d/*": "0", "d/_temporary": "tmp", "d/.part*": "crc", "d.txt": "file", "d*": "0 file beside",
		"tree": "a1 ab b2 b3", "tree/*/*.txt": "a1 b2", "tree/[b-z]/": "b2 b3", "tr?e/_*": "c4",
		"odd": "odd", "odd/a b+c%20é&=?.txt": "odd", "star[1]": "literal", "empty": "", "none": "", "no?e": "",
	} {
		s.same(name, s.lines(name), words(want))
	}
	for name, want := range map[string]string{"tre": "no object", "missing/": "no object", "d/*.csv": "matches nothing"} {
		_, err := s.read(name)
		if s.wantError(err, s.path(name), want); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v does not match fs.ErrNotExist", err)
		}
	}
	_, err := s.read("d/[")
	s.wantError(err, s.path("d/["), "syntax error in pattern")
	_, err = s.engine().Text("s3://no-such-bucket/x").Count(s.ctx)
	s.wantError(err, "s3://no-such-bucket/x", "NoSuchBucket")
}

func TestMoreKeysThanAPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	contents, want := files{}, []string(nil)
	for i := range 1100 {
		name := fmt.Sprintf("in/%d/%04d", i/600, i)
		if contents[name] = ""; i%50 == 49 {
			contents[name], want = name, append(want, name)
		}
	}
	s.put(contents)
	var pages atomic.Int64
	s.injectAt("list", after(func() { pages.Add(1) }))
	in, err := format.Plan(s.ctx, []string{s.path("in")}, 0)
	s.must(err)
	s.same("files and pages", []int{len(in.Files), int(pages.Load())}, []int{1100, 2})
	s.injectOnce(cutReply)
	s.same("lines", s.lines("in/*/*"), want)
}

func TestAnObjectThatChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ignoreCondition := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("ETag", `"other"`)
		fmt.Fprint(w, "new")
	}
	for _, change := range []func(){
		func() { s.put(files{"in": "new"}) },
		func() { s.put(files{"in": "n"}) },
		func() { s.remove("in") },
		func() { s.injectAt("get", ignoreCondition) },
	} {
		s.put(files{"in": "old"})
		rows := s.engine().Text(s.path("in"))
		n, err := rows.Count(s.ctx)
		s.must(err)
		s.same("rows", n, 1)
		change()
		_, err = rows.Count(s.ctx)
		s.wantError(err, s.path("in"), "changed")
	}
}

func TestAnErrorNamesTheObjectAndLine(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"in.jsonl": "1\n2\nthree\n"})
	_, err := s.engine().JSONLines[int](s.path("in.jsonl")).Collect(s.ctx)
	s.wantError(err, s.path("in.jsonl")+":3")
}

func TestSmallObjectsAreFetchedTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const together = 8
	contents, want := files{}, []struct{ N int }(nil)
	for i := range 20 {
		contents[fmt.Sprintf("in/%02d.csv", i)], want = fmt.Sprintf("n\n%d\n", i), append(want, struct{ N int }{i})
	}
	s.put(contents)
	var gets atomic.Int64
	enough := make(chan struct{})
	s.injectAt("get", after(func() {
		if gets.Add(1) == together {
			close(enough)
		}
		select {
		case <-enough:
		case <-s.ctx.Done():
		}
	}))
	got, err := s.engine().CSV[struct{ N int }](s.path("in")).Collect(s.ctx)
	s.must(err)
	s.same("rows", got, want)
	s.same("requests", gets.Load(), 20)
}
