package format

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const bom = "\ufeff"

func TestLinesAtEveryCut(t *testing.T) {
	for text, want := range map[string][]string{
		"a\r\nbb\r\n\r\nc": {"a", "bb", "", "c"},
		"\n\n":             {"", ""},
		"a\rb\nc\r":        {"a\rb", "c"},
		bom + "a\n" + bom:  {"a", bom},
		bom + "\nb":        {"", "b"},
		bom:                nil,
	} {
		everyCut(t, func(in *Input) {
			if got, err := collect(t, in, Lines); err != nil || !slices.Equal(got, slices.Concat(want, want)) {
				t.Errorf("%q twice: got %q, %v", text, got, err)
			}
		}, file(t, text), file(t, text))
	}
}

func FuzzLines(f *testing.F) {
	f.Add(bom+"one\r\n\ntwo", uint8(3), uint8(2))
	f.Fuzz(func(t *testing.T, text string, split, block uint8) {
		set(t, &blockBytes, int(block)+1)
		got, err := collect(t, plan(t, int(split), file(t, text)), Lines)
		if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
			return
		}
		if !strings.Contains(text, "\n") {
			text = strings.ReplaceAll(text, "\r", "\n")
		}
		var want []string
		for line := range strings.Lines(strings.TrimPrefix(text, bom)) {
			want = append(want, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestLongLine(t *testing.T) {
	want := []string{"a", strings.Repeat("x", 1<<20), "b"}
	if got, err := collect(t, plan(t, 4<<10, file(t, strings.Join(want, "\n"))), Lines); !slices.Equal(got, want) {
		t.Errorf("got %d lines, %v", len(got), err)
	}
}

func TestRecordLimit(t *testing.T) {
	set(t, &maxRecord, 300_000)
	long := strings.Repeat("x", maxRecord)
	_, err := collect(t, plan(t, 0, file(t, "a\n"+long+"\r\n"+long+"xx\nb\n")), Lines)
	wantError(t, err, "in.csv:3:", "longer than")
	_, err = collect(t, plan(t, 0, file(t, "id,t\n1,a\n2,\""+long+"\n3,b\n")), csvWith[idText](CSVOptions{}))
	wantError(t, err, "in.csv:3:", "longer than")
	_, err = collect(t, plan(t, 0, file(t, strings.Repeat("a\r", maxRecord)+"\n")), Lines)
	wantError(t, err, "in.csv:1:", "carriage return")
	if got, err := collect(t, plan(t, 0, file(t, strings.Repeat(long[:999]+"\r", 600))), Lines); len(got) != 600 {
		t.Errorf("got %d lines that end in CR, %v", len(got), err)
	}
}

func TestKeptLinePinsLittle(t *testing.T) {
	in := plan(t, 1<<30, file(t, strings.Repeat("x", 4<<20)+"\nkept\n"+strings.Repeat("more\n", 1e5)))
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before, kept := heap(), ""
	must(t, Lines(in.Pieces(0)[0], new(Cursor), func(line string) {
		if line == "kept" {
			kept = line
		}
	}))
	if grown := heap() - before; grown > 4*chunkBytes || kept != "kept" {
		t.Errorf("%q pins %d bytes", kept, grown)
	}
}

func compress[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W, members ...string) string {
	var out bytes.Buffer
	for _, m := range members {
		w := newWriter(&out)
		_, err := io.WriteString(w, m)
		must(t, errors.Join(err, w.Close()))
	}
	return out.String()
}

func TestCompressed(t *testing.T) {
	bz2, err := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWTyFQRIAAAFBAAAQMAAgADDMDHqCcXckU4UJA8hUESA=")
	must(t, err)
	for name, data := range map[string]string{
		"a.gz":  compress(t, gzip.NewWriter, bom+"a\nb\n", "", "a\nb"),
		"a.ZST": compress(t, func(w io.Writer) *zstd.Encoder { e, _ := zstd.NewWriter(w); return e }, "a\nb\n", "", "a\nb"),
		"a.bz2": string(bz2) + string(bz2),
	} {
		everyCut(t, func(in *Input) {
			if got, err := collect(t, in, Lines); !slices.Equal(got, []string{"a", "b", "a", "b"}) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
			if got, err := collect(t, in, csvWith[struct{ A string }](CSVOptions{})); len(got) != 3 {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}, write(t, t.TempDir(), name, data))
		for n := 1; n <= 12; n++ {
			for _, short := range []string{data[:len(data)-n], data[:n], "plain text"} {
				_, err := collect(t, plan(t, 0, write(t, t.TempDir(), name, short)), Lines)
				wantError(t, err, name)
			}
		}
	}
}

func TestChangedFile(t *testing.T) {
	set(t, &blockBytes, 2)
	for name, change := range map[string]func(path string) error{
		"touched":   func(path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) },
		"truncated": func(path string) error { return os.Truncate(path, 5) },
		"extended":  func(path string) error { return os.Truncate(path, 50) },
	} {
		t.Run(name, func(t *testing.T) {
			path := file(t, "a\nb\nc\nd\ne\n")
			p := plan(t, 0, path).Pieces(0)[0]
			wantError(t, Lines(p, new(Cursor), func(string) { must(t, change(path)) }), path, "changed")
			wantError(t, Lines(p, new(Cursor), func(string) { t.Error("emitted") }), path, "changed")
			if _, line := (Place{p.File, 2}).Locate(); line != 0 {
				t.Errorf("located line %d", line)
			}
		})
	}
}

func TestCursor(t *testing.T) {
	const text = bom + "a\n\nb\r\nc\nd\n"
	for _, path := range []string{file(t, text), write(t, t.TempDir(), "a.gz", compress(t, gzip.NewWriter, text))} {
		for _, read := range []reader[string]{Lines, csvWith[string](CSVOptions{NoHeader: true})} {
			var c Cursor
			err := read(plan(t, 0, path).Pieces(0)[0], &c, func(s string) { c.Stop.Store(s == "c") })
			if at, line := c.At.Locate(); !errors.Is(err, ErrStopped) || at != path || line != 4 {
				t.Errorf("%v at %s:%d", err, at, line)
			}
		}
	}
	if path, line := (Place{}).Locate(); path != "" || line != 0 {
		t.Errorf("the zero Place is %s:%d", path, line)
	}
}

func TestPanicClosesFile(t *testing.T) {
	open := func() int {
		entries, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Skip(err)
		}
		return len(entries)
	}
	p, before := plan(t, 0, file(t, "a\n")).Pieces(0)[0], open()
	defer func() {
		if recover() == nil || open() > before {
			t.Error("the panic was lost, or the file left open")
		}
	}()
	must(t, Lines(p, new(Cursor), func(string) { panic("stop") }))
}

func TestJSONLines(t *testing.T) {
	type event struct {
		ID   int
		Tags []string
	}
	everyCut(t, func(in *Input) {
		got, err := collect(t, in, JSONLines[event])
		must(t, err)
		if diff := cmp.Diff([]event{{1, []string{"a"}}, {0, []string{"b"}}}, got); diff != "" {
			t.Error(diff)
		}
	}, file(t, bom+`{"id":1,"tags":["a"]}`+"\r\n \n"+`{"tags":["b"]}`))
	for line, want := range map[string]string{`{"id":"x"}`: "string", `{"é":1]`: "column 7: invalid character ']'", "[": "JSON array", "\"\xe9\"": "UTF-8"} {
		_, err := collect(t, plan(t, 3, file(t, "{}\n\n"+line+"\n{}")), JSONLines[event])
		wantError(t, err, "in.csv:3:", want)
	}
}
