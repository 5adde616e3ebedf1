package record

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/work/worktest"
)

func letters(r *rand.Rand, n int, alphabet string) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[r.IntN(len(alphabet))]
	}
	return b
}

var keyShapes = []struct {
	name  string
	count int
	key   func(r *rand.Rand) []byte
}{
	{"none", 0, nil},
	{"empty", 100, func(*rand.Rand) []byte { return nil }},
	{"numbers", 3000, func(r *rand.Rand) []byte { return binary.BigEndian.AppendUint64(nil, r.Uint64()>>r.IntN(64)) }},
	{"zero bytes", 3000, func(r *rand.Rand) []byte { return letters(r, r.IntN(20), "\x00\x00\x00\xff") }},
	{"prefixes of one another", 1000, func(r *rand.Rand) []byte { return make([]byte, r.IntN(600)) }},
	{"long common prefix", 500, func(r *rand.Rand) []byte { return append(make([]byte, 1000), letters(r, r.IntN(4), "ab")...) }},
	{"ending at a window", 500, func(r *rand.Rand) []byte {
		return append(make([]byte, firstWindow), letters(r, r.IntN(9), "\x00\x00\x00a")...)
	}},
	{"two windows long", 100, func(r *rand.Rand) []byte { return make([]byte, 3*firstWindow+7*r.IntN(2)) }},
	{"huge", 12, func(r *rand.Rand) []byte { return append(make([]byte, r.IntN(2)*mem.PageSize), letters(r, 1, "ab")...) }},
}

// firstByte orders rows by their first byte alone.
type firstByte []byte

func (firstByte) NewSlots(n int) Slots          { return make(firstByte, n) }
func (firstByte) RowSize() int                  { return 1 }
func (f firstByte) Load(slot int, value []byte) { f[slot] = value[0] }
func (f firstByte) Compare(a, b int) int        { return cmp.Compare(f[a], f[b]) }

var orders = []struct {
	name  string
	order Order
	model func(a, b Record) int
}{
	{"ascending", Order{By: Ascending}, func(a, b Record) int { return bytes.Compare(a.Key, b.Key) }},
	{"descending", Order{By: Descending}, func(a, b Record) int { return bytes.Compare(b.Key, a.Key) }},
	{"hashed", Order{By: Hashed}, func(a, b Record) int {
		return cmp.Or(cmp.Compare(Hash(a.Key), Hash(b.Key)), bytes.Compare(a.Key, b.Key))
	}},
	{"rows", Order{Rows: firstByte{}}, func(a, b Record) int { return cmp.Compare(a.Value[0], b.Value[0]) }},
}

func checkSort(t *testing.T, order Order, quota int, input, want []Record) {
	env, _ := worktest.NewEnv(t, quota, 2<<20)
	s := NewSorter(env, order)
	defer s.Close()
	for _, r := range input {
		s.Add(r)
	}
	s.Finish()
	for i := range want {
		r, ok := s.Next()
		if !ok || !equal(r, want[i]) || order.Rows == nil && s.Rank != order.By.Rank(r.Key) {
			t.Fatalf("quota %d: record %d is %.20x with rank %x, want %.20x", quota, i, r, s.Rank, want[i])
		}
	}
	if r, ok := s.Next(); ok {
		t.Errorf("quota %d: %.20x follows the last record", quota, r)
	}
}

func TestSorterAgainstModel(t *testing.T) {
	for _, shape := range keyShapes {
		r := rand.New(rand.NewPCG(1, 2))
		input := make([]Record, shape.count)
		for i := range input {
			input[i] = Record{shape.key(r), binary.LittleEndian.AppendUint32(nil, uint32(i))}
		}
		for _, o := range orders {
			check := func(t *testing.T) {
				want := slices.Clone(input)
				slices.SortStableFunc(want, o.model)
				// In memory; merged three runs at a time; merged in many passes.
				for _, quota := range []int{64 << 20, 230 << 10, 8 << 10} {
					checkSort(t, o.order, quota, input, want)
				}
			}
			t.Run(shape.name+"/"+o.name, check)
			if o.name == "hashed" {
				restore := WeakenHash(1 << 63)
				t.Run(shape.name+"/two hashes", check)
				restore()
			}
		}
	}
}

// stopping is firstByte with a call for each row that it loads.
type stopping struct {
	firstByte
	loaded func()
}

func (s stopping) NewSlots(n int) Slots { return stopping{make(firstByte, n), s.loaded} }

func (s stopping) Load(slot int, value []byte) {
	s.loaded()
	s.firstByte.Load(slot, value)
}

func TestSorterCancelledAtAnyPointLeavesNothing(t *testing.T) {
	for after := 1; after < 1000; after += 37 {
		env, _ := worktest.NewEnv(t, 2<<10, 1<<10)
		left := after
		err := worktest.Run(env, func() {
			s := NewSorter(env, Order{Rows: stopping{loaded: func() { left--; env.Stopped.Store(left <= 0) }}})
			defer s.Close()
			for i := range 300 {
				s.Add(Record{Value: []byte{byte(i * 7)}})
			}
			s.Finish()
			for _, ok := s.Next(); ok; _, ok = s.Next() {
			}
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %d rows: got %v", after, err)
		}
	}
}

func benchmarkSort(b *testing.B, by By, keys [][]byte) {
	env, _ := worktest.NewEnv(b, 1<<30, 0)
	for b.Loop() {
		s := NewSorter(env, Order{By: by})
		for _, key := range keys {
			s.Add(Record{Key: key})
		}
		s.Finish()
		for _, ok := s.Next(); ok; _, ok = s.Next() {
		}
		s.Close()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/record")
}

func BenchmarkSort(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	words := make([][]byte, 1<<18)
	for i := range words {
		words[i] = fmt.Appendf(nil, "word%d", r.IntN(len(words)))
	}
	// Many equal keys, from which one shorter key parts at each level of the sort.
	stairs := slices.Repeat([][]byte{make([]byte, 8000)}, 2000)
	for n := 0; n < 8000; n += 8 {
		stairs = append(stairs, make([]byte, n))
	}
	b.Run("ascending", func(b *testing.B) { benchmarkSort(b, Ascending, words) })
	b.Run("hashed", func(b *testing.B) { benchmarkSort(b, Hashed, words) })
	b.Run("stairs", func(b *testing.B) { benchmarkSort(b, Ascending, stairs) })
}
