package table

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/work"
	"github.com/brasa-engine/brasa/internal/work/worktest"
)

// someKeys has repeats, keys on both sides of the short limit, keys that differ only in
// their number of zero bytes, and keys larger than a page.
func someKeys(seed uint64, n int) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	keys := make([]string, n)
	for i := range keys {
		switch keys[i] = strings.Repeat("\x00", r.IntN(20)); {
		case i%1000 == 500:
			keys[i] = strings.Repeat("h", mem.PageSize)
		case r.IntN(4) > 0:
			keys[i] += fmt.Sprint(r.IntN(n/40 + 1))
		}
	}
	return keys
}

func withEachHash(t *testing.T, test func(t *testing.T, keys int)) {
	t.Run("full hash", func(t *testing.T) { test(t, 10000) })
	defer record.WeakenHash(1 << 63)()
	t.Run("two hashes", func(t *testing.T) { test(t, 1500) })
}

// combine drives a table as an operator does. Rows are known by their numbers.
type combine[A any] struct {
	push  func(v *Values[A], row int) (full bool)
	add   func(a *A, added bool, row int)
	emit  func(key, note, value []byte)
	watch func(v *Values[A])
}

func (c combine[A]) run(env *work.Env, rows int) {
	v := NewValues(env, codec.New[A]())
	defer v.Keys.Close()
	done := 0
	for row := range rows {
		if !c.push(v, row) && row < rows-1 {
			continue
		}
		n := v.Keys.Resolve()
		for i := range n {
			a, added := v.At(i)
			c.add(a, added, done+i)
		}
		if done += n; v.Keys.Settle(n, 0, 0) {
			v.Flush(c.emit)
			v.Keys.Restart()
		} else if c.watch != nil {
			c.watch(v)
		}
	}
	v.Flush(c.emit)
}

// checkSums sums the row numbers of each key, in the number that sum finds in an A.
func checkSums[A any](t *testing.T, keys []string, noted bool, sum func(*A) *int) {
	want, firstRow := map[string]int{}, map[string]int{}
	for row, key := range keys {
		if _, seen := want[key]; !seen {
			firstRow[key] = row
		}
		want[key] += row
	}
	for _, quota := range []int{0, 100 << 10, 64 << 20} {
		env, _ := worktest.NewEnv(t, quota, 0)
		got, coder, emitted := map[string]int{}, codec.New[A](), 0
		combine[A]{
			push: func(v *Values[A], row int) bool {
				if noted {
					return v.Keys.PushNoted([]byte(keys[row]), fmt.Append(nil, row))
				}
				return v.Keys.Push([]byte(keys[row]))
			},
			add: func(a *A, added bool, row int) {
				if added {
					*a = *new(A)
				}
				*sum(a) += row
			},
			emit: func(key, note, value []byte) {
				if _, seen := got[string(key)]; noted && !seen && string(note) != fmt.Sprint(firstRow[string(key)]) {
					t.Errorf("key %.30q has the note of row %s, not of its first", key, note)
				}
				got[string(key)] += *sum(new(coder.Decode(value)))
				emitted++
			},
			watch: func(v *Values[A]) {
				if quota > 0 && v.Keys.Bytes() > quota {
					t.Fatalf("%d bytes kept, with a quota of %d", v.Keys.Bytes(), quota)
				}
			},
		}.run(env, len(keys))
		if !maps.Equal(got, want) || quota == 64<<20 && emitted != len(want) {
			t.Errorf("%T, quota %d: sums differ, or %d entries for %d keys", *new(A), quota, emitted, len(want))
		}
	}
}

func TestCombinerAgainstMap(t *testing.T) {
	type boxed struct {
		Name string
		Sum  int
	}
	withEachHash(t, func(t *testing.T, n int) {
		keys := someKeys(1, n)
		checkSums(t, keys, false, func(a *int) *int { return a })
		checkSums(t, keys, true, func(a *[3]int) *int { return &a[2] })
		checkSums(t, keys, false, func(a *[20]int) *int { return &a[19] })
		checkSums(t, keys, true, func(a *boxed) *int { return &a.Sum })
	})
}

func TestValuesThatGrowLateAreFlushed(t *testing.T) {
	const quota, quiet, rows = 256 << 10, 200_000, 400_000
	env, _ := worktest.NewEnv(t, quota, 0)
	combine[[]int64]{
		push: func(v *Values[[]int64], _ int) bool { return v.Keys.Push(nil) },
		add: func(a *[]int64, _ bool, row int) {
			if row > quiet {
				*a = append(*a, 1, 2, 3, 4)
			}
		},
		emit: func(_, _, value []byte) {
			if len(value) > quota {
				t.Errorf("a value grew to %d bytes, with a quota of %d", len(value), quota)
			}
		},
	}.run(env, rows)
}

// countedHeap is values that grow by a word with each row.
type countedHeap struct{ words, visits int }

func (h *countedHeap) measure(bool) int {
	h.visits += h.words
	return 8 * h.words
}

func TestMeasuringCostsAConstantPerRow(t *testing.T) {
	const rows = 1 << 22
	env, _ := worktest.NewEnv(t, 0, 0)
	heap := &countedHeap{}
	c := Combiner{quota: 8 << 20, heap: heap}
	c.Init(env.Pool, 8)
	defer c.Close()
	for range rows / Batch {
		if heap.words += Batch; c.Settle(Batch, 8*Batch, 0) {
			heap.words = 0
			c.Restart()
		}
	}
	if heap.visits > 10*rows {
		t.Errorf("%d words measured for each row", heap.visits/rows)
	}
}

func BenchmarkCombine(b *testing.B) {
	const rows = 1 << 21
	for _, keys := range []uint64{1 << 10, 1 << 19} {
		b.Run(fmt.Sprint(keys, " keys"), func(b *testing.B) {
			env, _ := worktest.NewEnv(b, 1<<30, 0)
			key := make([]byte, 8)
			for b.Loop() {
				combine[int]{
					push: func(v *Values[int], row int) bool {
						binary.BigEndian.PutUint64(key, record.Mix(1, 0, int64(row))&(keys-1))
						return v.Keys.Push(key)
					},
					add:  func(a *int, _ bool, _ int) { *a++ },
					emit: func(_, _, _ []byte) {},
				}.run(env, rows)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
