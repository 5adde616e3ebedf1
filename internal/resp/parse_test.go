package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// parseAll returns the commands and errors in a stream, as text.
func parseAll(p *parser, r io.Reader) (parsed []string) {
	for {
		end := p.fill(r)
		for {
			args, err := p.next()
			if err != nil {
				if parsed = append(parsed, err.Error()); !errors.Is(err, proto.ErrTooLarge) {
					return parsed
				}
			} else if args == nil {
				break
			} else {
				parsed = append(parsed, fmt.Sprintf("%q", args))
			}
		}
		if end != nil {
			return parsed
		}
	}
}

func encode(args ...string) string {
	var w writer
	w.array(len(args))
	for _, arg := range args {
		w.raw("$" + strconv.Itoa(len(arg)) + "\r\n" + arg + "\r\n")
	}
	return string(w.buf)
}

var parseCases = []struct {
	in       string
	stranger bool
	want     string
}{
	{in: encode("SET", "a\r\n", "") + "*0\r\n*-1\r\n\r\n \nPING\n", want: `["SET" "a\r\n" ""]; ["PING"]`},
	{in: `set "a b\x41\n\"\xZ" 'it\'s\n' c"d"` + "\r\n", want: `["set" "a bA\n\"xZ" "it's\\n" "cd"]`},
	{in: "get \"\"\r\n", want: `["get" ""]`},
	{in: "*2\r\n$3\r\nget\r\n$1\r\n"},
	{in: "get \"a\r\n", want: "ERR Protocol error: unbalanced quotes in request"},
	{in: "get 'a'b\r\n", want: "ERR Protocol error: unbalanced quotes in request"},
	{in: "*x\r\n", want: "ERR Protocol error: invalid multibulk length"},
	{in: "*\n", want: "ERR Protocol error: invalid multibulk length"},
	{in: "*" + strings.Repeat("1", 30), want: "ERR Protocol error: invalid multibulk length"},
	{in: "*1\r\n:1\r\n", want: "ERR Protocol error: expected '$', got ':'"},
	{in: "*1\r\n$-1\r\n", want: "ERR Protocol error: invalid bulk length"},
	{in: "*1\r\n$9223372036854775807\r\n", want: "ERR Protocol error: invalid bulk length"},
	{in: "*1\r\n$1\r\nab\r\n", want: "ERR Protocol error: a bulk string is longer than its length says"},
	{in: "*1\r\n$4194305\r\n", want: "too large: an argument of 4194305 bytes is over the limit of 4 MiB"},
	{in: "*1048577\r\n$1\r\na\r\n", want: "too large: a command of 1048577 arguments is over the limit of 1048576"},
	{in: "*11\r\n", stranger: true, want: "ERR Protocol error: unauthenticated multibulk length"},
	{in: "1 2 3 4 5 6 7 8 9 10 11\n", stranger: true, want: "ERR Protocol error: unauthenticated multibulk length"},
	{in: "*1\r\n$16385\r\n", stranger: true, want: "ERR Protocol error: unauthenticated bulk length"},
	{in: strings.Repeat("a", 16385), stranger: true, want: "ERR Protocol error: too big inline request"},
}

func TestParse(t *testing.T) {
	for _, c := range parseCases {
		for _, r := range []io.Reader{strings.NewReader(c.in), iotest.OneByteReader(strings.NewReader(c.in))} {
			if got := strings.Join(parseAll(&parser{trusted: !c.stranger}, r), "; "); got != c.want {
				t.Errorf("%.40q gave %s, want %s", c.in, got, c.want)
			}
		}
	}
}

func TestOversizeCommandsAreSkipped(t *testing.T) {
	value := strings.Repeat("v", proto.MaxValue)
	p := &parser{trusted: true}
	got := parseAll(p, strings.NewReader(encode("set", "k", value+"v", "nx")+encode("a")))
	if len(got) != 2 || got[1] != `["a"]` || cap(p.buf) > keptBuffer {
		t.Errorf("got %.100q with a buffer of %d bytes", got, cap(p.buf))
	}
	got = parseAll(p, strings.NewReader(encode(slices.Repeat([]string{value}, 6)...)+encode("b")))
	if len(got) != 2 || !strings.Contains(got[0], "16 MiB") || got[1] != `["b"]` {
		t.Errorf("got %.100q", got)
	}
	if parseAll(p, strings.NewReader("")); cap(p.buf) > keptBuffer {
		t.Errorf("an idle connection keeps %d bytes", cap(p.buf))
	}
}

// FuzzParse checks that it does not matter how bytes arrive, and that any argument can be carried.
func FuzzParse(f *testing.F) {
	for _, c := range parseCases {
		f.Add([]byte(c.in[:min(len(c.in), 100)]), !c.stranger)
	}
	f.Fuzz(func(t *testing.T, data []byte, trusted bool) {
		p := &parser{trusted: trusted}
		whole := parseAll(p, bytes.NewReader(data))
		if bytewise := parseAll(&parser{trusted: trusted}, iotest.OneByteReader(bytes.NewReader(data))); !slices.Equal(whole, bytewise) {
			t.Fatalf("whole %q, byte by byte %q", whole, bytewise)
		}
		if cap(p.buf) > 4*len(data)+firstBuffer {
			t.Fatalf("%d bytes took a buffer of %d", len(data), cap(p.buf))
		}
		args := bytes.Split(data, []byte{0})
		w := writer{to: new(bytes.Buffer)}
		w.bulks(args)
		w.flush()
		if got := parseAll(&parser{trusted: true}, w.to.(io.Reader)); len(got) != 1 || got[0] != fmt.Sprintf("%q", args) {
			t.Fatalf("%q came back as %q", args, got)
		}
		n, err := strconv.ParseInt(string(data), 10, 64)
		if got, ok := parseInt(data); ok != (err == nil && strconv.FormatInt(n, 10) == string(data)) || ok && got != n {
			t.Fatalf("parseInt(%q) = %d, %v", data, got, ok)
		}
	})
}

func TestAPipelineIsPlannedWithoutAllocating(t *testing.T) {
	text := strings.Repeat(encode("SET", "key", "value", "EX", "10")+encode("GET", "key")+encode("incr", "n"), 5)
	r := strings.NewReader("")
	c := &conn{in: parser{trusted: true}, batch: batch{window: maxWindow}, out: writer{to: io.Discard}}
	if allocations := testing.AllocsPerRun(10, func() {
		r.Reset(text)
		_ = c.in.fill(r)
		for args, _ := c.in.next(); args != nil; args, _ = c.in.next() {
			if err := c.dispatch(args); err != nil {
				t.Fatal(err)
			}
		}
		if len(c.batch.ops) != 15 {
			t.Fatalf("the batch has %d operations", len(c.batch.ops))
		}
		c.batch.results = slices.Grow(c.batch.results, 15)[:15]
		c.reply()
		c.out.flush()
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestManyStarsMatchQuickly(t *testing.T) {
	pattern, text := bytes.Repeat([]byte("a*"), 100), bytes.Repeat([]byte("a"), 1000)
	if !match(pattern, text) || match(append(pattern, 'b'), text) {
		t.Error("wrong match")
	}
}

func TestOnlyAWriteThatDidNotHappenMayBeRetried(t *testing.T) {
	put, get := proto.Op{Verb: proto.Put}, proto.Op{Verb: proto.Get}
	down, lost := proto.Result{Code: proto.Failed, Err: proto.ErrUnavailable}, proto.Result{Code: proto.Failed, Err: proto.ErrUnknown}
	for _, c := range []struct {
		op             proto.Op
		results        []proto.Result
		proxy, cluster string
	}{
		{put, []proto.Result{down, down}, "UNAVAILABLE ", "CLUSTERDOWN "},
		{get, []proto.Result{{}, down}, "UNAVAILABLE ", "CLUSTERDOWN "},
		{put, []proto.Result{down, {}}, "UNKNOWN ", "UNKNOWN "},
		{put, []proto.Result{lost, down}, "UNKNOWN ", "UNKNOWN "},
		{put, []proto.Result{down, lost}, "UNKNOWN ", "UNKNOWN "},
	} {
		err := failure([]proto.Op{c.op, c.op}, c.results)
		proxy, cluster := new(conn).word(err), (&conn{cluster: true}).word(err)
		if !strings.HasPrefix(string(proxy), c.proxy) || !strings.HasPrefix(string(cluster), c.cluster) {
			t.Errorf("%v gave %q and %q", c.results, proxy, cluster)
		}
	}
}
