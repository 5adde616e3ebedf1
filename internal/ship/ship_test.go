package ship

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
	"weak"
)

// A wire holds blobs for a decoder, and counts what it fetches.
type wire struct {
	*Decoder
	mu      sync.Mutex
	data    map[Hash][]byte
	fetched int
}

func newWire() *wire {
	w := &wire{data: map[Hash][]byte{}}
	w.Decoder = NewDecoder(func(h Hash) ([]byte, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.fetched += len(w.data[h])
		return w.data[h], nil
	})
	return w
}

func encoded(t testing.TB, v any) *Blob {
	t.Helper()
	code, _, err := Encode(v)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func (w *wire) send(t testing.TB, v any) *Value {
	t.Helper()
	code := encoded(t, v)
	code.collect(w.data)
	got, err := w.Decode(code.Hash)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func sent[T any](t *testing.T, v T) T {
	t.Helper()
	return newWire().send(t, v).V.(T)
}

type padded struct {
	a byte
	b int64
	c bool
}

type node struct {
	value int
	next  *node
	links map[string]*node
}

func TestValuesArriveEqual(t *testing.T) {
	for _, v := range []any{
		nil, 1, "", strings.Repeat("long", partSize), 2.5i, struct{}{}, &struct{}{},
		[]int(nil), []int{}, map[int]int(nil), map[int]int{}, (*int)(nil), (chan int)(nil), (func())(nil),
		[]padded{{1, 2, true}, {3, 4, false}}, [2][]string{{"a"}, nil}, make([]struct{}, 5),
		map[any]any{1: "a", "b": []byte("c"), padded{a: 1}: nil, [1]string{"d"}: &node{value: 1}},
		big.NewRat(1, 3), new(big.Int).Lsh(big.NewInt(-1), 200), big.NewFloat(1.5), net.IPv4(10, 0, 0, 1),
		&fs.PathError{Op: "open", Err: errors.New("made late")},
	} {
		if got := newWire().send(t, v).V; !reflect.DeepEqual(got, v) {
			t.Errorf("%T arrived as %.40v", v, got)
		}
	}
	if got := sent(t, map[float64]int{math.NaN(): 1, math.NaN(): 2}); len(got) != 2 {
		t.Errorf("NaN keys arrived as %v", got)
	}
}

var errMade = fmt.Errorf("made at start-up: %w", io.EOF)

func TestValuesThatAreComparedByAddress(t *testing.T) {
	for _, v := range []any{
		io.EOF, os.ErrNotExist, context.Canceled, context.DeadlineExceeded, errMade, time.UTC, time.Local,
		reflect.TypeFor[map[string]node](), time.Unix(5, 6), time.Unix(5, 6).UTC(), netip.Addr{},
		netip.MustParseAddr("fe80::1%eth0"), netip.MustParsePrefix("10.0.0.0/8"),
	} {
		if got := newWire().send(t, v).V; got != v {
			t.Errorf("%v is no longer ==", v)
		}
	}
	if !errors.Is(sent(t, fmt.Errorf("late: %w", errMade)), errMade) {
		t.Error("a wrapped sentinel is lost")
	}
}

func TestStandardTypesStillWork(t *testing.T) {
	longest := regexp.MustCompile(`a+?`)
	longest.Longest()
	for _, re := range []*regexp.Regexp{longest, regexp.MustCompilePOSIX(`a|aa`), regexp.MustCompile(`^(?i)A+?`)} {
		if got, want := sent(t, re).FindString("aaa"), re.FindString("aaa"); got != want {
			t.Errorf("%v found %q, want %q", re, got, want)
		}
	}
	for _, pairs := range [][]string{{"a", "b"}, {"a", "bb"}, {"an", "x"}, {"an", "x", "b", ""}} {
		r := strings.NewReplacer(pairs...)
		if got, want := sent(t, r).Replace("banana"), r.Replace("banana"); got != want {
			t.Errorf("%q gave %q, want %q", pairs, got, want)
		}
	}
	now := time.Now().In(time.FixedZone("far", 5400))
	if got := sent(t, now); got.String() != now.Round(0).String() {
		t.Errorf("got %v, want %v", got, now.Round(0))
	}
}

func TestIdentity(t *testing.T) {
	type graph struct {
		early *node
		all   []node
		field *int
		ring  *node
		links map[string]*node
	}
	for _, size := range []int{3, partSize} {
		g := graph{all: make([]node, size), ring: &node{}}
		g.early, g.field, g.all[0].next = &g.all[1], &g.all[2].value, &g.all[2]
		g.links = map[string]*node{"ring": g.ring, "first": &g.all[0]}
		g.ring.next, g.ring.links = g.ring, g.links
		g = sent(t, g)
		if g.early != &g.all[1] || g.field != &g.all[2].value || g.all[0].next != &g.all[2] ||
			g.ring.next != g.ring || g.links["ring"] != g.ring || g.links["first"] != &g.all[0] {
			t.Errorf("%d nodes: a pointer leads to a copy", size)
		}
		if g.links["new"] = nil; len(g.ring.links) != 3 {
			t.Errorf("%d nodes: a map was copied", size)
		}
	}
}

func TestLongList(t *testing.T) {
	const length = 100_000
	var list *node
	for i := range length {
		list = &node{value: i, next: list}
	}
	n := 0
	for p := sent(t, list); p != nil; p = p.next {
		n++
	}
	if n != length {
		t.Errorf("%d nodes arrived", n)
	}
}

func TestEqualValuesHaveEqualHashes(t *testing.T) {
	build := func(dirt byte) any {
		m := map[any]*node{}
		for i := range 100 {
			m[strconv.Itoa(i)], m[&node{value: i}] = &node{value: i}, nil
		}
		p := make([]padded, 1)
		bytesAt(reflect.ValueOf(p).UnsafePointer(), 2)[1] = dirt
		return []any{m, p}
	}
	if encoded(t, build(1)).Hash != encoded(t, build(2)).Hash {
		t.Error("hashes differ")
	}
}

func TestLargeValueIsFetchedOnce(t *testing.T) {
	type job struct {
		round *int
		words []string
		table map[int]string
		again []string
	}
	j, w := job{words: slices.Repeat([]string{"word"}, partSize), table: map[int]string{}}, newWire()
	for i := range partSize {
		j.table[i] = "v"
	}
	j.again = j.words
	first := w.send(t, j).V.(job)
	w.fetched, j.round = 0, new(1)
	runtime.GC()
	second := w.send(t, j).V.(job)
	if w.fetched > 200 || &second.words[0] != &first.words[0] || &second.again[0] != &first.words[0] {
		t.Errorf("fetched %d bytes, or decoded again", w.fetched)
	}
}

func double[T int | float64](x T) T { return 2 * x }

//go:noinline
func doubler[T int | float64]() []func(T) T {
	return []func(T) T{double[T], func(x T) T { return double(x) }}
}

func (n *node) get() int { return n.value }

func TestFunctionsThatCaptureNothing(t *testing.T) {
	for i, f := range sent(t, append(doubler[int](), double[int], func(x int) int { return x + x })) {
		if f(2) != 4 {
			t.Errorf("function %d gave %d", i, f(2))
		}
	}
	if sent(t, (*node).get)(&node{value: 3}) != 3 || sent(t, strings.ToUpper)("a") != "A" {
		t.Error("wrong function")
	}
}

var builds atomic.Int32

func adder(n int) func(int) int {
	return With([]int{n}, func(env []int) func(int) int {
		builds.Add(1)
		var large [12]int
		large[11] = env[0]
		a, b, c := large, large, large
		return func(x int) int { return x + a[11] + b[0] + c[0] }
	})
}

func TestWithBuildsOnce(t *testing.T) {
	w, three, again, four := newWire(), adder(3), adder(3), adder(4)
	builds.Store(0)
	a := w.send(t, []any{1, three}).V.([]any)[1].(func(int) int)
	runtime.GC()
	b := w.send(t, []func(int) int{again, four}).V.([]func(int) int)
	if three(1) != 4 || a(1) != 4 || b[0](1) != 4 || b[1](1) != 5 || builds.Load() != 2 {
		t.Errorf("got %d, %d and %d after %d builds", a(1), b[0](1), b[1](1), builds.Load())
	}
}

func TestWithKeepsNothingAlive(t *testing.T) {
	type env struct{ self func() *env }
	e := &env{}
	e.self = With(e, func(e *env) func() *env { return func() *env { return e } })
	if _, _, err := Encode(e); err == nil || !strings.Contains(err.Error(), "refers to the function") {
		t.Errorf("a cycle through With: %v", err)
	}
	alive := weak.Make(e)
	if runtime.GC(); alive.Value() != nil {
		t.Error("env is still alive")
	}
}

func TestFrozen(t *testing.T) {
	table := map[string][]int{"a": {1}}
	f, w := Freeze(table), newWire()
	table["a"][0] = 2
	first, second := w.send(t, f).V.(*Frozen[map[string][]int]), w.send(t, []any{f}).V.([]any)[0].(*Frozen[map[string][]int])
	if f.Value()["a"][0] != 1 || first.Value()["a"][0] != 1 || &first.Value()["a"][0] != &second.Value()["a"][0] {
		t.Error("not a snapshot, or decoded twice")
	}
	if len(encoded(t, f).Parts) != 1 {
		t.Error("not a part")
	}
}

func TestRefusals(t *testing.T) {
	type inner struct{ Mu sync.Mutex }
	n := rand.Int()
	for want, v := range map[string]any{
		"a channel":                  make(chan int),
		"its field in.Mu is a lock":  &struct{ in inner }{},
		"an atomic":                  new(atomic.Int64),
		"an open file":               os.Stderr,
		"a connection":               &net.TCPConn{},
		"Task.Context":               t.Context(),
		"a random generator":         rand.New(rand.NewPCG(1, 2)),
		"a test's state":             t,
		"a logger":                   log.Default(),
		"made at run time":           reflect.New(reflect.ArrayOf(12345, reflect.TypeFor[node]())).Interface(),
		"ship_test.go":               func() int { return n },
		"oncefunc.go":                sync.OnceFunc(func() {}),
		"the argument of brasa.With": With(make(chan int), func(chan int) func() { return func() {} }),
		"it is a channel":            Freeze(make(chan int)),
	} {
		_, _, err := Encode(v)
		if _, ok := errors.AsType[*Refusal](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want a refusal with %q", v, err, want)
		}
	}
}

func TestChanged(t *testing.T) {
	type data struct {
		n     int
		table map[string]int
		large []int
		memo  *sync.Mutex `ship:"-"`
	}
	original, w := &data{1, map[string]int{"a": 1}, make([]int, 4*partSize), new(sync.Mutex)}, newWire()
	for i, change := range []func(*data){
		func(d *data) { d.n++ }, func(d *data) { d.table["a"]++ }, func(d *data) { clear(d.table) }, func(d *data) { d.large[7]++ },
	} {
		v := w.send(t, original)
		d := v.V.(*data)
		if d.memo != nil || d.n != 1 || d.table["a"] != 1 || d.large[7] != 0 {
			t.Fatalf("change %d: the data did not arrive fresh", i)
		}
		if change(d); v.Changed() == nil {
			t.Errorf("change %d went unnoticed", i)
		}
	}
	v := w.send(t, original)
	v.V.(*data).memo = new(sync.Mutex)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := v.Changed(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

// FuzzDecode leaves out interfaces and functions, whose offsets are trusted.
func FuzzDecode(f *testing.F) {
	type root struct {
		N     *node
		Words [][]string
		Flat  map[padded][]padded
	}
	l, ring := layoutFor[root](), &node{}
	ring.next, ring.links = ring, map[string]*node{"": ring}
	seed := root{ring, [][]string{{"a"}, {}}, map[padded][]padded{{}: {{}}}}
	code, _ := (&survey{reach: newReach()}).encode(origin{}, l, reflect.ValueOf(&seed).UnsafePointer())
	f.Add(code.Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if slices.Contains(data, byte(tagInside)) {
			return // a type's offset would follow
		}
		d := NewDecoder(func(Hash) ([]byte, error) { return data, nil })
		_, err := d.top(unitKey{hash: sha256.Sum256(data)}, func(d *decoder) unsafe.Pointer { return d.root(l) })
		if err != nil && !strings.HasPrefix(err.Error(), "damaged") {
			t.Error(err)
		}
	})
}

func BenchmarkMillion(b *testing.B) {
	words, table := make([]string, 1<<20), map[string]int{}
	for i := range words {
		words[i] = "word" + strconv.Itoa(i)
		table[words[i]] = i
	}
	for name, v := range map[string]any{"floats": make([]float64, 1<<20), "strings": words, "map": table} {
		code, data := encoded(b, v), map[Hash][]byte{}
		code.collect(data)
		b.Run(name+"/encode", func(b *testing.B) {
			for b.Loop() {
				encoded(b, v)
			}
		})
		b.Run(name+"/decode", func(b *testing.B) {
			for b.Loop() {
				if _, err := NewDecoder(func(h Hash) ([]byte, error) { return data[h], nil }).Decode(code.Hash); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestRefusalsNameFilesWithoutDirectories(t *testing.T) {
	r := &Refusal{Name: "n", Site: "/app/main.go:33", Declared: "/app/flags.go:2", Reason: "why"}
	if got, want := r.Error(), "main.go:33: cannot send n (declared at flags.go:2) to executors: why"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithoutPadding(t *testing.T) {
	code := reflect.ValueOf(TestWithoutPadding).Pointer()
	for _, size := range []struct{ words, block int }{{4, 4}, {5, 6}, {6, 6}, {7, 8}, {13, 14}, {33, 36}} {
		var own []int
		for i := range size.words - 1 {
			own = append(own, wordCaptured+i)
		}
		for _, stale := range []int{-1, wordZero, wordFixed, wordCaptured} {
			kinds := slices.Concat(own, slices.Repeat([]int{stale}, size.block-size.words))
			if got := withoutPadding(kinds, code); !slices.Equal(got, own) {
				t.Errorf("%v gave %v", kinds, got)
			}
		}
	}
}
