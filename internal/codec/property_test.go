package codec_test

import (
	"bytes"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/codec"
)

type (
	name   string
	padded struct {
		A int8
		B int64
		_ int16
		C uint16
	}
	numbers struct {
		B   bool
		I8  int8
		I16 int16
		U32 uint32
		P   uintptr
		F32 float32
		F64 float64
		C64 complex64
		C   complex128
		Raw [3]byte
		Arr [2]int16
	}
	//nolint:unused // reached through reflection
	tree struct {
		label    string
		children []tree
		twins    [2]*tree
		index    map[string]*tree
	}
	nest  []nest
	mixed struct {
		_      [0]func()
		Flag   bool
		Bytes  []byte
		Names  [2]name
		_      string
		Int    *int
		Ptr    **string
		Padded []padded
		Sets   map[edge]struct{}
		Units  []struct{}
		Unit   *struct{}
		Solo   map[struct{}]struct{}
		Last   struct{}
	}
	library struct {
		At     time.Time
		Addr   netip.Addr
		Big    *big.Int
		ByAddr map[netip.Addr][]time.Time
	}
)

// suite holds the properties of one type, for both the seeded tests and the fuzz targets.
type suite struct {
	name      string
	roundTrip func(t *testing.T, seed uint64)
	keyOrder  func(t *testing.T, a, b uint64)
	decodeAny func(t *testing.T, input []byte)
	encodings func(seed uint64) [][]byte
}

var suites = []suite{
	suiteOf[string](), suiteOf[name](), suiteOf[bool](), suiteOf[int](), suiteOf[int8](), suiteOf[int16](),
	suiteOf[int32](), suiteOf[uint8](), suiteOf[uint64](), suiteOf[float32](), suiteOf[float64](),
	suiteOf[struct{}](), suiteOf[struct{ ID int32 }](), suiteOf[struct{ A, B int64 }](), suiteOf[struct{ S string }](),
	suiteOf[struct{ A, _ int32 }](), suiteOf[struct{ _, A int32 }](), suiteOf[[2]string](), suiteOf[[]byte](),
	suiteOf[[]string](), suiteOf[[][]float32](), suiteOf[map[int16]string](), suiteOf[*int](), suiteOf[edge](),
	suiteOf[adjacency](), suiteOf[score](), suiteOf[padded](), suiteOf[numbers](), suiteOf[tree](), suiteOf[nest](),
	suiteOf[mixed](), suiteOf[library](), suiteOf[time.Time](), suiteOf[big.Int](),
}

func suiteOf[T any]() suite {
	return suite{
		name:      reflect.TypeFor[T]().String(),
		roundTrip: checkRoundTrip[T],
		keyOrder:  checkKeyOrder[T],
		decodeAny: checkDecodeAny[T],
		encodings: func(seed uint64) [][]byte {
			c, v := codec.New[T](), random[T](seed)
			return [][]byte{c.Append(nil, v), slices.Clone(c.Key(v))}
		},
	}
}

// unaligned returns a copy of b at an odd address.
func unaligned(b []byte) []byte { return append(make([]byte, 1, len(b)+16), b...)[1:] }

// checkRoundTrip also checks ownership: each copy must outlive changes to its input and to every other copy.
func checkRoundTrip[T any](t *testing.T, seed uint64) {
	t.Helper()
	c, v, other := codec.New[T](), random[T](seed), random[T](seed+1)
	encoded, key := c.Bytes(v), c.Key(other)
	block := unaligned(c.Append(c.Append(c.Append(make([]byte, 0, 64), other), v), other))
	if !bytes.Equal(key, codec.New[T]().Key(other)) {
		t.Fatalf("seed %d: Append changed the result of Key", seed)
	}
	encoded, key = unaligned(encoded), unaligned(c.Key(v))

	_, rest := c.Next(block)
	next, rest := c.Next(rest)
	if _, rest = c.Next(rest); len(rest) != 0 {
		t.Fatalf("seed %d: Next left %d bytes", seed, len(rest))
	}
	copies := []T{next, c.Decode(encoded), c.Clone(v), c.Clone(v)}
	fromKey := c.DecodeKey(key)
	c.DecodeKey(c.Key(other))
	clear(block)
	clear(encoded)
	clear(key)
	scribble(reflect.ValueOf(&v).Elem())

	want := random[T](seed)
	if compare(fromKey, want) != 0 || c.Type().ExactKey && !reflect.DeepEqual(fromKey, want) {
		t.Fatalf("seed %d: DecodeKey = %v, want %v", seed, fromKey, want)
	}
	for i := range copies {
		if !reflect.DeepEqual(copies[i], want) {
			t.Fatalf("seed %d: copy %d = %v, want %v", seed, i, copies[i], want)
		}
		scribble(reflect.ValueOf(&copies[i]).Elem())
	}
}

func checkKeyOrder[T any](t *testing.T, seedA, seedB uint64) {
	t.Helper()
	c, a, b := codec.New[T](), random[T](seedA), random[T](seedB)
	if got, want := bytes.Compare(slices.Clone(c.Key(a)), c.Key(b)), compare(a, b); got != want {
		t.Fatalf("keys of %v and %v compare as %d, want %d", a, b, got, want)
	}
}

func checkDecodeAny[T any](t *testing.T, input []byte) {
	t.Helper()
	c := codec.New[T]()
	_ = failure(t, func() { c.Next(input) })
	_ = failure(t, func() { c.Decode(input) })
	_ = failure(t, func() { c.DecodeKey(input) })
}

// failure returns the *codec.Error that f panics with, or nil. Any other panic fails the test.
func failure(t *testing.T, f func()) (err *codec.Error) {
	t.Helper()
	defer func() {
		r := recover()
		if err, _ = r.(*codec.Error); r != nil && err == nil {
			t.Fatalf("panic that is not a *codec.Error: %v", r)
		}
	}()
	f()
	return nil
}

// allocated returns the bytes that f allocates.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func eachSuite(t *testing.T, seeds uint64, check func(t *testing.T, s suite, seed uint64)) {
	t.Helper()
	for _, s := range suites {
		t.Run(s.name, func(t *testing.T) {
			for seed := range seeds {
				check(t, s, seed)
			}
		})
	}
}

func TestRoundTrip(t *testing.T) {
	eachSuite(t, 100, func(t *testing.T, s suite, seed uint64) { s.roundTrip(t, seed) })
}

func TestKeyOrder(t *testing.T) {
	eachSuite(t, 625, func(t *testing.T, s suite, seed uint64) { s.keyOrder(t, seed/25, seed%25) })
}

func TestDamagedInput(t *testing.T) {
	eachSuite(t, 4, func(t *testing.T, s suite, seed uint64) {
		for _, b := range s.encodings(seed) {
			for i := range min(len(b), 100) {
				s.decodeAny(t, b[:i:i])
				b[i] ^= 0xFF
				s.decodeAny(t, b)
				b[i] ^= 0xFF
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for i, s := range suites {
		for _, b := range s.encodings(1) {
			f.Add(uint8(i), b[:min(len(b), 256)])
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, input []byte) {
		s := suites[int(which)%len(suites)]
		if n := allocated(func() { s.decodeAny(t, input) }); n > 1<<20+1000*uint64(len(input)) {
			t.Fatalf("%s: %d bytes allocated for %d of input", s.name, n, len(input))
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	for i := range suites {
		f.Add(uint8(i), uint64(i))
	}
	f.Fuzz(func(t *testing.T, which uint8, seed uint64) { suites[int(which)%len(suites)].roundTrip(t, seed) })
}

func FuzzKeyOrder(f *testing.F) {
	type row struct {
		S     string
		B     []byte
		F     float64
		Words []string
		I     int16
	}
	f.Add("a", "a\x00", []byte{0}, []byte{0, 1}, 0.0, -1.0, int16(1), int16(-1))
	f.Add("", "", []byte{}, []byte{}, 1.0, 1.0, int16(0), int16(256))
	f.Fuzz(func(t *testing.T, s1, s2 string, b1, b2 []byte, f1, f2 float64, i1, i2 int16) {
		c := codec.New[row]()
		a := row{s1, b1, f1, []string{s2, fmt.Sprint(i1)}, i1}
		for _, b := range []row{{s2, b2, f2, nil, i2}, {s1, b2, f2, nil, i2}, {s1, b1, f2, []string{s1}, i2}} {
			key := slices.Clone(c.Key(a))
			if got, want := bytes.Compare(key, c.Key(b)), compare(a, b); got != want {
				t.Fatalf("keys of %v and %v compare as %d, want %d", a, b, got, want)
			}
			if got := c.DecodeKey(key); compare(got, a) != 0 {
				t.Fatalf("DecodeKey = %v, want %v", got, a)
			}
		}
	})
}
