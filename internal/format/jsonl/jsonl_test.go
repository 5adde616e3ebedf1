package jsonl

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

type (
	level int8
	inner struct {
		X    int
		Name string `json:"s,omitempty"`
	}
	base struct{ Shared, X int }

	// plain has only what is compiled.
	plain struct {
		base
		S      string
		K      string `json:"k"`
		B      bool
		I      int64
		L      level
		U      uint16
		F      float64
		G      float32
		P      *int
		In     inner
		List   []inner
		Floats []float64
		Pair   [2]int32
		Next   *plain
		Long   string `json:"a_name_that_is_longer_than_two_words"`
		Hidden int    `json:"-"`
		secret int    //nolint:unused // must be left alone
	}

	// verbatim shows what its method was given.
	verbatim struct{ Text string }

	mixed struct {
		S    time.Time
		K    *time.Time
		B    []byte
		I    any
		L    json.Number
		U    netip.Addr
		F    verbatim
		G    *verbatim
		P    **string
		In   map[string]inner
		List json.RawMessage
		X    time.Duration
		Pair [2]byte
		Next *mixed
	}

	quoted struct {
		I int `json:",string"`
		S string
	}
	clash struct {
		*base
		inner
		Lower int `json:"i"`
		Upper int `json:"I"`
	}
	nested struct {
		In   quoted
		Next *clash
		List []struct{ verbatim }
		F    struct{ verbatim }
	}
)

func (v *verbatim) UnmarshalJSON(text []byte) error {
	if v.Text += string(text); string(text) == "false" {
		return errors.New("refused")
	}
	return nil
}

// inBlock returns line as a reader would hold it, before bytes that would continue any value.
func inBlock(line string) string {
	return (line + "\n" + strings.Repeat(`1"}`, cell.Tail)[:cell.Tail])[:len(line)]
}

// comparer returns a check of one Decoder against encoding/json. It reports whether the
// compiled nodes took the line.
func comparer[T any]() func(*testing.T, string) bool {
	d := NewDecoder(reflect.TypeFor[T]())
	return func(t *testing.T, line string) bool {
		var got, want, scratch T
		err, wantErr := d.Decode(inBlock(line), unsafe.Pointer(&got)), json.Unmarshal([]byte(line), &want)
		switch {
		case strings.TrimSpace(line) == "":
			wantErr = ErrBlank
		case !utf8.ValidString(line):
			wantErr = ErrNotUTF8
		}
		gotText, _ := json.Marshal(got) // tells 0 from -0
		wantText, _ := json.Marshal(want)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && (!reflect.DeepEqual(got, want) || string(gotText) != string(wantText)) {
			t.Fatalf("%T from %s:\n got %+v, %v\nwant %+v, %v", got, line, got, err, want, wantErr)
		}
		return d.fast(inBlock(line), unsafe.Pointer(&scratch))
	}
}

func comparers() []func(*testing.T, string) bool {
	return []func(*testing.T, string) bool{
		comparer[plain](), comparer[mixed](), comparer[nested](), comparer[clash](), comparer[*inner](), comparer[struct{}](),
		comparer[string](), comparer[float64](), comparer[float32](), comparer[int64](), comparer[uint64](), comparer[[]level](),
	}
}

var (
	texts = []string{
		`""`, `"a"`, `"exactly8"`, `"café 世界 😀"`, `"a\"b\\c\/\b\f\n\r\t"`, `"\u00e9\ud83d\ude00"`, `"\ud83d"`, `"\ude00\ud83d\u0041"`,
		`"2026-04-25T10:00:00Z"`, `"2026-04-25T10:00:00.5+01:00"`, `"2026-04-25T1:00:00,5Z"`, `"10.0.0.1"`, `"aGk="`, `"12"`,
	}
	integers = strings.Fields(`0 -0 1 -1 127 128 -128 -129 65535 65536 12345678 2147483648 9223372036854775807
		-9223372036854775808 9223372036854775808 18446744073709551615 18446744073709551616`)
	others = strings.Fields(`null true false [] {} [1] [1,2] [1,2,3] 1.0 -0.0 1e2 1E+2 1e-400 1e39 1e400 0.00000000000000000001
		18446744073709551616.5 01 1. .5 - +1 1e nul "\x" "\u12" "\u+123" [1,] {,}`)
	keys = strings.Fields(`s s S k K \u006b b i I l u f g p x in list floats pair next shared base hidden secret - other
		a_name_that_is_longer_than_two_words a_name_that_is_longer_than_two_wordz`)
)

type generator struct{ *rand.Rand }

func (g generator) pick(from []string) string { return from[g.IntN(len(from))] }
func (g generator) space() string             { return g.pick([]string{"", "", "", "", "", "", " ", "\t \r"}) }

func (g generator) float() string {
	return strconv.FormatFloat(g.NormFloat64()*math.Pow10(g.IntN(24)-6), 'f', g.IntN(22)-1, 64)
}

func (g generator) several(opener string, item func() string, closer string) string {
	items := make([]string, g.IntN(5))
	for i := range items {
		items[i] = g.space() + item() + g.space()
	}
	return opener + strings.Join(items, ",") + g.space() + closer
}

// value mostly returns what the field of plain with that key takes.
func (g generator) value(key string, depth int) string {
	if g.IntN(8) == 0 {
		key = g.pick(keys)
	}
	switch key = strings.ToLower(key); {
	case g.IntN(8) == 0 || depth > 3:
		return g.pick(others)
	case key == "in", key == "next", key == "other":
		return g.several("{", func() string {
			key := g.pick(keys)
			return `"` + key + `"` + g.space() + ":" + g.space() + g.value(key, depth+1)
		}, "}")
	case key == "list":
		return g.several("[", func() string { return g.value("in", depth+1) }, "]")
	case key == "floats", key == "pair":
		return g.several("[", func() string { return g.value(key[:1], depth+1) }, "]")
	case key == "f", key == "g":
		return g.float()
	case key == "b":
		return g.pick(others[:3])
	case strings.Contains("i l u p x shared", key) && key != "s":
		return g.pick(integers)
	}
	return g.pick(texts)
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	g, checks, lines := generator{rand.New(rand.NewPCG(1, 2))}, comparers(), 6000
	if testing.Short() {
		lines = 1000
	}
	for range lines {
		line := g.space() + g.value(g.pick([]string{"in", "in", "in", "f", "i", "s", "pair"}), 0) + g.space()
		if at := g.IntN(len(line)); g.IntN(4) == 0 {
			line = line[:at] + g.pick([]string{"", "", ",", `"`, "}", "{", "]", `\`, "\xff", "\x00", "0", ":"}) + line[at+g.IntN(2):]
		}
		for _, check := range checks {
			check(t, line)
		}
	}
}

func TestUsualLinesNeedNoFallback(t *testing.T) {
	check := comparer[plain]()
	for range 2 {
		for _, line := range []string{
			`{"s":"a","i":-9223372036854775808,"f":0.12345678901234567,"g":1e3,"b":true,"p":null,"u":65535}`,
			`{"s": "caf\u00e9", "other": {"a": [1, "é", null]}, "in": {"x": 1}, "list": [{}, {"s": ""}], "floats": []}` + "\r",
			` { "Shared" : 1 , "pair" : [ 1 , 2 ] , "next" : { "a_name_that_is_longer_than_two_words" : "x" } } `,
		} {
			if !check(t, line) {
				t.Errorf("%s was left to encoding/json", line)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	check := comparer[plain]()
	for _, depth := range []int{maxDepth - 1, maxDepth + 1, 10_001} {
		check(t, `{"other":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}")
		check(t, strings.Repeat(`{"next":`, depth)+"{}"+strings.Repeat("}", depth))
	}
	d := NewDecoder(reflect.TypeFor[inner]())
	for i := range 2 * maxMembers {
		var got inner
		if err := d.Decode(inBlock(fmt.Sprintf(`{"key%d":0,"x":%[1]d}`, i)), unsafe.Pointer(&got)); err != nil || got.X != i {
			t.Fatalf("line %d: got %v, %v", i, got, err)
		}
	}
	if n := len(d.root.members); n > maxMembers {
		t.Errorf("%d members are remembered", n)
	}
}

func FuzzDecode(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for range 20 {
		f.Add(g.value("in", 0) + "\n" + g.value("in", 0))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, check := range comparers() {
			for line := range strings.SplitSeq(text, "\n") {
				check(t, line)
			}
		}
	})
}
