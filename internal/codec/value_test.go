package codec_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/codec"
)

// copies returns v as it comes back by each path, read by a Coder that has not seen it.
func copies[T any](v T) []T {
	writer, reader := codec.New[T](), codec.New[T]()
	next, _ := reader.Next(writer.Append(nil, v))
	return []T{next, reader.Decode(writer.Bytes(v)), writer.Clone(v)}
}

func survives[T any](t *testing.T, v T) {
	t.Helper()
	for i, got := range copies(v) {
		if !reflect.DeepEqual(got, v) {
			t.Errorf("copy %d = %#v, want %#v", i, got, v)
		}
	}
}

func TestValuesSurvive(t *testing.T) {
	type row struct {
		hidden   int
		Zero     *int
		Empty    []int
		Nil      map[string]int
		EmptyMap map[string]int
	}
	survives(t, row{hidden: 7, Zero: new(0), Empty: []int{}, EmptyMap: map[string]int{}})
	survives(t, strings.Repeat("long", 10_000))
	survives(t, make([]float64, 10_000))
	survives(t, big.NewRat(-22, 7))
	survives(t, big.NewFloat(math.Pi).SetPrec(200))
	survives(t, bytes.NewBufferString("text"))
}

func TestAddressesStayComparable(t *testing.T) {
	type row struct {
		Prefix netip.Prefix
		Port   netip.AddrPort
		None   netip.Addr
	}
	v := row{Prefix: netip.MustParsePrefix("10.0.0.0/8"), Port: netip.MustParseAddrPort("[fe80::1%eth0]:80")}
	for _, got := range copies(v) {
		if got != v {
			t.Errorf("got %v, want %v", got, v)
		}
	}
}

func TestMapWithNaNKeys(t *testing.T) {
	for _, got := range copies(map[float64]int{math.NaN(): 1, math.NaN(): 2}) {
		if len(got) != 2 {
			t.Errorf("got %v, want two entries", got)
		}
	}
}

func TestDecodedSlicesAreSeparate(t *testing.T) {
	type row struct {
		Text  string
		Words []uint64
		Names []name
		Rows  []score
	}
	v := row{"odd", []uint64{1, 2, 3}, make([]name, 3), make([]score, 7)}
	for _, got := range copies(v) {
		if cap(got.Words) != 3 || cap(got.Names) != 3 || cap(got.Rows) != 7 {
			t.Errorf("capacities are %d, %d and %d", cap(got.Words), cap(got.Names), cap(got.Rows))
		}
		if uintptr(unsafe.Pointer(&got.Words[0]))%unsafe.Alignof(got.Words[0]) != 0 {
			t.Error("slice is not aligned")
		}
		if unsafe.StringData(got.Text) == unsafe.StringData(v.Text) {
			t.Error("string was not copied")
		}
	}
}

func TestStringsAreTheirOwnBytes(t *testing.T) {
	c, s := codec.New[name](), "word"
	if &c.Key(name(s))[0] != unsafe.StringData(s) || &c.Bytes(name(s))[0] != unsafe.StringData(s) {
		t.Error("string was copied")
	}
}

func TestSharedPointersBecomeATree(t *testing.T) {
	shared := &score{Name: "x"}
	for _, got := range copies([]*score{shared, shared}) {
		if got[0] == got[1] || *got[1] != *shared {
			t.Errorf("got %v", got)
		}
	}
}

type link struct {
	payload []byte
	next    *link
}

func list(n int) (head *link) {
	for range n {
		head = &link{next: head}
	}
	return head
}

func TestLongList(t *testing.T) {
	const n = 100_000
	c, v := codec.New[*link](), list(n)
	for _, got := range append(copies(v), c.DecodeKey(c.Key(v))) {
		length := 0
		for ; got != nil; got = got.next {
			length++
		}
		if length != n {
			t.Errorf("length = %d, want %d", length, n)
		}
	}
	if got, want := c.HeapSize(&v), n*int(unsafe.Sizeof(link{})); got != want {
		t.Errorf("HeapSize = %d, want %d", got, want)
	}
}

func rejects[T any](t *testing.T, v T, want string) {
	t.Helper()
	c := codec.New[T]()
	for _, f := range []func(){
		func() { c.Append(nil, v) }, func() { c.Key(v) }, func() { c.Clone(v) }, func() { c.HeapSize(&v) },
	} {
		if err := failure(t, f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want an error with %q", v, err, want)
		}
	}
	var zero T
	if got := c.Decode(c.Bytes(zero)); !reflect.DeepEqual(got, zero) {
		t.Errorf("%T: the Coder is broken after a failure", v)
	}
}

func TestCycles(t *testing.T) {
	const want = "has a cycle through"
	heavy := &link{payload: make([]byte, 1<<20)}
	heavy.next = &link{next: heavy}
	if n := allocated(func() { rejects(t, &link{next: heavy}, want) }); n > 64<<20 {
		t.Errorf("%d bytes allocated before the cycle was found", n)
	}

	self := make(nest, 2)
	self[1] = self
	rejects(t, self, want)

	type graph map[int][1]graph
	g := graph{0: {}}
	g[1], g[2] = [1]graph{g}, [1]graph{{3: {g}}}
	rejects(t, g, want)
}

func TestTooDeep(t *testing.T) {
	rejects(t, list(300_000), "levels deep")

	// Maps have the largest stack frames.
	type chain map[bool]chain
	c := codec.New[chain]()
	if failure(t, func() { c.Decode(bytes.Repeat([]byte{2, 0}, 300_000)) }) == nil {
		t.Error("Decode succeeded")
	}
	var deep chain
	for range 300_000 {
		deep = chain{true: deep}
	}
	if failure(t, func() { c.Key(deep) }) == nil {
		t.Error("Key succeeded")
	}
}

func TestLengthsAreCheckedFirst(t *testing.T) {
	huge := binary.AppendUvarint(nil, 1<<62+1)
	// Each level claims nearly all of the input, which is plausible on its own.
	greedy := append(bytes.Repeat(binary.AppendUvarint(nil, 10_000), 2_000), make([]byte, 10_000)...)
	for i, f := range []func(){
		func() { codec.New[string]().Next(huge) },
		func() { codec.New[[]int64]().Next(huge) },
		func() { codec.New[[]score]().Next(huge) },
		func() { codec.New[map[int]int]().Next(huge) },
		func() { codec.New[map[struct{}]struct{}]().Next(huge) },
		func() { codec.New[*[1 << 20]string]().Next([]byte{1}) },
		func() { codec.New[*[1 << 20]int]().DecodeKey([]byte{1}) },
		func() { codec.New[nest]().Next(greedy) },
		func() { codec.New[int]().Decode(make([]byte, 9)) },
		func() { codec.New[int]().DecodeKey(make([]byte, 7)) },
	} {
		var err *codec.Error
		if n := allocated(func() { err = failure(t, f) }); err == nil || !err.Corrupt || n > 1<<20 {
			t.Errorf("case %d: error %v after allocating %d bytes", i, err, n)
		}
	}
	if units, _ := codec.New[[]struct{}]().Next(binary.AppendUvarint(nil, 1<<30+1)); len(units) != 1<<30 {
		t.Errorf("got %d zero-size elements", len(units))
	}
}

func TestHeapSize(t *testing.T) {
	words := append(make([]string, 0, 10), "abc", "de")
	if got, want := codec.New[[]string]().HeapSize(&words), 10*int(unsafe.Sizeof(""))+5; got != want {
		t.Errorf("HeapSize of a slice = %d, want %d", got, want)
	}
	var m map[int64]int64
	actual := int(allocated(func() {
		m = make(map[int64]int64, 10_000)
		for i := range int64(10_000) {
			m[i] = i
		}
	}))
	if got := codec.New[map[int64]int64]().HeapSize(&m); got < actual/2 || got > actual*2 {
		t.Errorf("HeapSize of a map = %d, but it takes %d", got, actual)
	}
}
