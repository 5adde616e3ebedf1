package coding

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// check holds an encoding to its stored form, which must never change.
func check[T any](t *testing.T, keys bool, v T, want string) {
	t.Helper()
	c := For(reflect.TypeFor[T](), keys)
	got, err := c.Append([]byte("#%"), &v)
	if err != nil || string(got) != "#%"+want {
		t.Errorf("%v encodes as %q, %v; want %q", v, got, err, want)
	}
	var back T
	if err := c.Decode([]byte(want), &back); err != nil || !reflect.DeepEqual(back, v) {
		t.Errorf("%q decodes as %v, %v; want %v", want, back, err, v)
	}
}

func TestStoredForms(t *testing.T) {
	type day time.Time
	type place struct{ City string }
	type visit struct {
		place `kv:"together"`
		At    time.Time
	}
	type stamped struct {
		time.Time
		N uint8
	}
	check(t, true, "a #{b}\xff", "a #{b}\xff")
	check(t, true, []byte{0, 1}, "\x00\x01")
	check(t, true, int16(42), "00000000000000000042")
	check(t, true, -1, "-9999999999999999999")
	check(t, true, int64(math.MinInt64), "-0776627963145224192")
	check(t, true, uint64(math.MaxUint64), "18446744073709551615")
	check(t, true, 1.0, "bff0000000000000")
	check(t, true, day(noon), "2027-01-02T12:00:00.000000000Z")
	check(t, true, [2]byte{1, 255}, "01ff")
	check(t, true, [2]bool{true}, "true#false")
	check(t, true, netip.MustParseAddr("192.0.2.1"), "192.0.2.1")
	check(t, true, visit{place{"New York {#}"}, noon}, "{New%20York%20|7b%23|7d#}2027-01-02T12:00:00.000000000Z")
	check(t, true, stamped{noon, 1}, "2027-01-02T12:00:00.000000000Z#00000000000000000001")

	check(t, false, "\xff", "\xff")
	check(t, false, int8(-7), "-7")
	check(t, false, time.Second, "1000000000")
	check(t, false, 1.5, "1.5")
	check(t, false, map[string][]int{"b": nil, "<a>": {}}, `{"<a>":[],"b":null}`)
	check(t, false, visit{place{"Porto"}, noon}, `{"City":"Porto","At":"2027-01-02T12:00:00Z"}`)
}

type everything struct {
	Group string `kv:"together"`
	N     int64
	Name  string
	X     float64
	At    time.Time
	Last  []byte
}

func TestKeysKeepTheirOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	text := func() string {
		b := make([]byte, rng.IntN(3))
		for i := range b {
			b[i] = "\x00 \"#$%&2az{|}~\xff"[rng.IntN(15)]
		}
		return string(b)
	}
	random := func() everything {
		return everything{
			text(), []int64{math.MinInt64, -10, -9, 0, 9, 10, math.MaxInt64}[rng.IntN(7)], text(),
			[]float64{math.NaN(), math.Inf(-1), -1, math.Copysign(0, -1), 0, 1e-300, math.Inf(1)}[rng.IntN(7)],
			noon.Add(time.Duration(rng.IntN(3) * 1e8)).In(time.FixedZone("", 3600*rng.IntN(3))), []byte(text()),
		}
	}
	compare := func(a, b everything) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.N, b.N), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.X, b.X), a.At.Compare(b.At), bytes.Compare(a.Last, b.Last))
	}
	key := reflect.TypeFor[everything]()
	c := For(key, true)
	for range 20000 {
		a, b := random(), random()
		for i := range rng.IntN(key.NumField() + 1) {
			reflect.ValueOf(&b).Elem().Field(i).Set(reflect.ValueOf(a).Field(i))
		}
		x, _ := c.Append(nil, &a)
		y, _ := c.Append(nil, &b)
		var back everything
		if err := c.Decode(x, &back); err != nil || compare(a, back) != 0 || bytes.Compare(x, y) != compare(a, b) {
			t.Fatalf("%v and %v encode as %q and %q, and the first decodes as %v, %v", a, b, x, y, back, err)
		}
		prefix, _, err := Prefix(key, &struct {
			G string
			N int
			S []byte
		}{a.Group, int(a.N), []byte(a.Name)})
		if want := a.Group == b.Group && a.N == b.N && a.Name == b.Name; err != nil || bytes.HasPrefix(y, prefix) != want {
			t.Fatalf("the prefix %q, %v of %q", prefix, err, y)
		}
		if bytes.Equal(proto.Tag(x), proto.Tag(y)) != (a.Group == b.Group) {
			t.Fatalf("the tags of %q and %q", x, y)
		}
	}
}

func refused[T any](t *testing.T, keys bool, v T, want string) {
	t.Helper()
	if b, err := For(reflect.TypeFor[T](), keys).Append(nil, &v); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%T encodes as %q, %v; want an error with %q", v, b, err, want)
	}
}

func TestWhatWouldBeLostIsRefused(t *testing.T) {
	type private struct{ A, b int }
	refused(t, true, private{1, 2}, "field b is not exported")
	refused(t, true, new(int), "has no order")
	refused(t, true, noon.AddDate(9000, 0, 0), "outside the years")
	refused(t, true, struct {
		A int
		B int `kv:"together"`
	}{}, "on the first fields")
	refused(t, false, map[string][]*private{}, "field b")
	refused(t, false, []string{"\xff"}, "invalid UTF-8")
	refused(t, false, math.NaN(), "NaN")

	for _, key := range []string{"", "7", "00000000000000000300", "-9999999999999999999", "00000000000000000007#"} {
		if err := For(reflect.TypeFor[uint8](), true).Decode([]byte(key), new(uint8)); err == nil {
			t.Errorf("%q passes for a key of type uint8", key)
		}
	}
	if _, _, err := Prefix(reflect.TypeFor[everything](), new(7)); err == nil {
		t.Error("a number passes for the prefix of a key that begins with a string")
	}
}

func TestBytesAreShownSafely(t *testing.T) {
	for text, want := range map[string][2]string{
		"é <b>":    {`é <b>`, `"é \u003cb\u003e"`},
		"":         {`""`, `""`},
		`"a"`:      {`"\"a\""`, `"\"a\""`},
		"a ":       {`"a "`, `"a "`},
		"\x1b[2J":  {`"\x1b[2J"`, `"\u001b[2J"`},
		"a\u202eb": {`"a\u202eb"`, "\"a\u202eb\""},
		"\xff":     {`"\xff"`, `{"base64":"/w=="}`},
	} {
		encoded, err := json.Marshal(Bytes(text))
		if got := [2]string{Bytes(text).String(), string(encoded)}; err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}
