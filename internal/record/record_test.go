package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/work/worktest"
)

func equal(a, b Record) bool { return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value) }

func clone(r Record) Record { return Record{bytes.Clone(r.Key), bytes.Clone(r.Value)} }

// edgeRecords has each length at which the layout changes, with and without a shared key.
func edgeRecords() (records []Record) {
	lengths := []int{0, 1, 8, 126, 127, 128, 255, 256, 1 << 14, mem.PageSize + 1}
	for _, k := range lengths {
		for _, v := range lengths {
			key := bytes.Repeat([]byte{0xff}, k)
			other := append(bytes.Repeat([]byte{0xff}, max(min(k, v)-1, 0)), make([]byte, v)...)[:v]
			records = append(records, Record{key, bytes.Repeat([]byte{0xff}, v)}, Record{key, other})
		}
	}
	return records
}

func TestLayout(t *testing.T) {
	for _, r := range edgeRecords() {
		block := Append([]byte{1}, r)[1:]
		got, rest := Next(append(block, 2))
		if !equal(got, r) || len(rest) != 1 || Size(r) != len(block) || MaxSize(r) < len(block) {
			t.Errorf("lengths %d and %d: read %d and %d from %d bytes; Size is %d",
				len(r.Key), len(r.Value), len(got.Key), len(got.Value), len(block), Size(r))
		}
	}
}

func TestKeyIsSharedByContent(t *testing.T) {
	value := []byte("key and more")
	aliased, copied := Append(nil, Record{value[:3], value}), Append(nil, Record{[]byte("key"), value})
	if !bytes.Equal(aliased, copied) || len(copied) != 2+len(value) {
		t.Errorf("stored as %q and %q", aliased, copied)
	}
}

func TestArena(t *testing.T) {
	env, _ := worktest.NewEnv(t, 0, 0)
	arena, records := Arena{Pool: env.Pool}, edgeRecords()
	defer arena.Reset()
	var refs []Ref
	least := 0
	for _, r := range records {
		refs, least = append(refs, arena.Add(r)), least+Size(r)
	}
	for i, ref := range refs {
		if !equal(arena.At(ref), records[i]) {
			t.Errorf("record %d differs", i)
		}
	}
	if arena.Bytes() < least || int64(arena.Bytes()) > env.Pool.Resident() {
		t.Errorf("%d bytes counted, for %d of records in %d of memory", arena.Bytes(), least, env.Pool.Resident())
	}
}

func TestBuffer(t *testing.T) {
	env, _ := worktest.NewEnv(t, 0, 2*mem.PageSize)
	buffer, records := Buffer{Env: env}, edgeRecords()
	for _, n := range []int{0, 1, len(records), 18, 19, 25} {
		for _, r := range records[:n] {
			buffer.Add(r)
		}
		var got []Record
		for r := range buffer.All {
			for first := range buffer.All {
				if !equal(first, records[0]) {
					t.Errorf("a nested loop over %d records starts elsewhere", n)
				}
				break
			}
			got = append(got, clone(r))
		}
		if buffer.Len() != n || !slices.EqualFunc(got, records[:n], equal) {
			t.Errorf("%d records: read %d, or they differ", n, len(got))
		}
		buffer.Reset()
	}
}

func TestHashSpreadsCounters(t *testing.T) {
	const cells, each = 256, 256
	for _, shift := range []int{0, 8, 24, 48} {
		var top, bottom [cells]int
		for i := range uint64(cells * each) {
			hash := Hash(binary.BigEndian.AppendUint64(nil, bits.RotateLeft64(i, shift)))
			top[Bucket(hash, cells)]++
			bottom[hash%cells]++
		}
		if most := max(slices.Max(top[:]), slices.Max(bottom[:])); most > each*3/2 {
			t.Errorf("counter shifted by %d: %d keys in one cell, expected %d", shift, most, each)
		}
	}
}

func BenchmarkAppendAndNext(b *testing.B) {
	r, block := Record{[]byte("four"), []byte("eight...")}, make([]byte, 0, 64<<10)
	for b.Loop() {
		for range 1000 {
			block = Append(block, r)
		}
		for rest := block; len(rest) > 0; {
			_, rest = Next(rest)
		}
		block = block[:0]
	}
}
