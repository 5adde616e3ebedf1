// Package table holds the engine's two hash tables: one that combines values by key, and
// one that a join looks keys up in.
//
// A table larger than the processor's caches spends its time waiting for memory, so both
// take keys in batches and prefetch a whole batch before they touch any of it.
package table

import (
	"encoding/binary"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/record"
)

// Batch is the most keys that may be pushed before they are resolved.
const Batch = 64

const (
	minSlots = 4 * Batch
	// fetchEvery is how many keys are prefetched together, while the caller makes the next ones.
	fetchEvery = 16
	// longTag marks a slot whose key is in the arena.
	longTag = 0xff << 56
	// maxStaged ends a batch early when its keys are large.
	maxStaged = 32 << 10
)

// A slot holds a short key as its two words, or else its hash and longTag with its place
// in the arena. An empty slot's w1 is 0. The value follows.
type slot struct{ w0, w1 uint64 }

const slotSize = int(unsafe.Sizeof(slot{}))

// A Table maps keys to fixed-size, pointer-free values, by open addressing with linear
// probing. A key may have a note, which is kept from its first appearance.
type Table struct {
	pool   *mem.Pool
	stride uintptr
	memory []byte
	slots  int
	count  int
	arena  record.Arena

	pending int
	fetched int    // the pending keys whose slots have been prefetched
	staged  []byte // the batch's long keys
	keys    [Batch]slot
	homes   [Batch]uintptr
	far     [Batch]uintptr
	values  [Batch]unsafe.Pointer
	added   uint64 // a bit for each key of the batch that was new
}

// Init readies a Table for values of the given size.
func (t *Table) Init(pool *mem.Pool, valueSize int) {
	t.pool, t.arena.Pool = pool, pool
	t.stride = uintptr(slotSize + (max(valueSize, 1)+7)&^7)
	t.slots, t.memory = minSlots, pool.GetZeroed(minSlots*int(t.stride))
}

// Pending is the number of keys pushed and not yet resolved.
func (t *Table) Pending() int { return t.pending }

// Bytes is the memory in use.
func (t *Table) Bytes() int { return len(t.memory) + t.arena.Bytes() }

// home is the address at which the search for a hash starts. It uses the low bits: all
// keys of a partition share their top ones.
func (t *Table) home(hash uint64) uintptr {
	return mem.Address(t.memory) + uintptr(hash&uint64(t.slots-1))*t.stride
}

func (t *Table) at(offset uintptr) *slot {
	return (*slot)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(t.memory)), offset))
}

// Push adds a key to the batch, and reports whether the batch must now be resolved.
func (t *Table) Push(key []byte) (full bool) {
	if len(key) > record.ShortKey {
		return t.PushNoted(key, nil)
	}
	i := t.pending & (Batch - 1)
	w0, w1 := record.Words(key)
	t.keys[i], t.homes[i] = slot{w0, w1}, t.home(record.HashWords(w0, w1))
	if t.pending = i + 1; t.pending%fetchEvery == 0 {
		t.prefetch()
	}
	return i == Batch-1
}

// PushNoted is Push for a table whose keys all have notes.
func (t *Table) PushNoted(key, note []byte) (full bool) {
	i, hash := t.pending, record.Hash(key)
	t.keys[i], t.homes[i] = slot{hash, longTag | uint64(len(t.staged))}, t.home(hash)
	t.staged = record.Append(t.staged, record.Record{Key: key, Value: note})
	t.pending++
	return t.pending == Batch || len(t.staged) > maxStaged
}

// Resolve finds or adds each key of the batch, and returns their number. Before the next
// Push the caller must see to it that the table is not [Table.Crowded].
func (t *Table) Resolve() int {
	n := t.pending
	t.prefetch()
	if len(t.staged) > 0 {
		t.prefetchLongKeys()
	}
	base, end, stride := mem.Address(t.memory), uintptr(len(t.memory)), t.stride
	t.added = 0
	for i, key := range t.keys[:n] {
		offset := t.homes[i] - base
		s := t.at(offset)
		for s.w0 != key.w0 || (s.w1 != key.w1 || key.w1 >= longTag) && !t.sameLongKey(*s, key) {
			if s.w1 == 0 {
				t.insert(s, key)
				t.added |= 1 << i
				break
			}
			if offset += stride; offset == end {
				offset = 0
			}
			s = t.at(offset)
		}
		t.values[i] = unsafe.Add(unsafe.Pointer(s), slotSize)
	}
	t.pending, t.fetched, t.staged = 0, 0, t.staged[:0]
	return n
}

func (t *Table) prefetch() {
	mem.Prefetch(t.homes[t.fetched:t.pending], int(t.stride))
	t.fetched = t.pending
}

func (t *Table) prefetchLongKeys() {
	far := t.far[:0]
	for _, home := range t.homes[:t.pending] {
		if s := t.at(home - mem.Address(t.memory)); s.w1 >= longTag {
			far = append(far, t.arena.Address(record.Ref(s.w1&^longTag)))
		}
	}
	mem.Prefetch(far, 32)
}

func (t *Table) stagedRecord(key slot) record.Record {
	r, _ := record.Next(t.staged[key.w1&^longTag:])
	return r
}

func (t *Table) sameLongKey(stored, key slot) bool {
	return stored.w1 >= longTag && key.w1 >= longTag &&
		string(t.arena.At(record.Ref(stored.w1&^longTag)).Key) == string(t.stagedRecord(key).Key)
}

func (t *Table) insert(s *slot, key slot) {
	if key.w1 >= longTag {
		key.w1 = longTag | uint64(t.arena.Add(t.stagedRecord(key)))
	}
	*s = key
	t.count++
}

// Crowded reports whether the table must grow or be reset before it takes another batch.
func (t *Table) Crowded() bool { return t.count+Batch > t.slots/2 }

// GrownBytes is the memory that the table holds at the height of [Table.Grow].
func (t *Table) GrownBytes() int { return t.Bytes() + 2*len(t.memory) }

// Grow doubles the number of slots.
func (t *Table) Grow() {
	old := t.memory
	t.slots, t.memory = 2*t.slots, t.pool.GetZeroed(2*len(old))
	words := int(t.stride / 8)
	from, to := mem.Cast[uint64](old), mem.Cast[uint64](t.memory)
	for ; len(from) > 0; from = from[words:] {
		hash, w1 := from[0], from[1]
		if w1 == 0 {
			continue
		}
		if w1 < longTag {
			hash = record.HashWords(hash, w1)
		}
		i := int(hash) & (t.slots - 1)
		for to[i*words+1] != 0 {
			i = (i + 1) & (t.slots - 1)
		}
		for j, word := range from[:words] {
			to[i*words+j] = word
		}
	}
	t.pool.Put(old)
}

// each visits every key with its note and its value, in an order that follows from the
// keys pushed alone.
func (t *Table) each(visit func(key, note []byte, value unsafe.Pointer)) {
	short := make([]byte, slotSize)
	for offset := uintptr(0); offset < uintptr(len(t.memory)); offset += t.stride {
		s := t.at(offset)
		if s.w1 == 0 {
			continue
		}
		var r record.Record
		if s.w1 >= longTag {
			r = t.arena.At(record.Ref(s.w1 &^ longTag))
		} else {
			binary.LittleEndian.PutUint64(short, s.w0)
			binary.LittleEndian.PutUint64(short[8:], s.w1)
			r.Key = short[:s.w1>>56-1]
		}
		visit(r.Key, r.Value, unsafe.Add(unsafe.Pointer(s), slotSize))
	}
}

// Reset removes all keys, and keeps at most the given number of slots, a power of two.
func (t *Table) Reset(maxSlots int) {
	t.arena.Reset()
	t.count = 0
	if maxSlots = max(maxSlots, minSlots); t.slots <= maxSlots {
		clear(t.memory)
		return
	}
	t.Close() // if the pool now panics, nothing is put back twice
	t.slots, t.memory = maxSlots, t.pool.GetZeroed(maxSlots*int(t.stride))
}

// Close frees the table's memory.
func (t *Table) Close() {
	t.arena.Reset()
	t.pool.Put(t.memory)
	t.memory = nil
}
