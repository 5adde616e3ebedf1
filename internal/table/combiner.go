package table

import (
	"unsafe"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/work"
)

const (
	// inlineMax is the largest value kept in a slot. Half of all slots are empty.
	inlineMax = 64
	// A table of trialKeys keys in which nine rows of ten made a new key is not worth its
	// cache misses. It is flushed, and for a while kept to smallSlots.
	trialKeys  = 1<<20 - 2*Batch
	smallSlots = 1 << 13
	// minLook is the number of rows that pay for measuring the smallest of tables.
	minLook = 16 * Batch
)

// A Combiner is a Table that knows when it must be flushed to stay within its task's
// quota. The decision follows from the rows and the quota alone.
type Combiner struct {
	Table
	quota    int
	rows     int64 // since the last flush
	smallFor int64 // rows to go before the table may grow again
	heap     heapValues
	heapSize int   // as last measured, plus what came in since
	nextLook int64 // the row count at which to measure again
	churn    int   // bytes that came in since the values were last copied
}

// heapValues are values that live on the Go heap, where user code may grow them.
type heapValues interface {
	// measure returns their size. With detach, it first copies them, so that their strings
	// no longer pin the buffers that they were read into.
	measure(detach bool) int
}

// Settle is called after each batch, with its number of rows, the heap bytes of their
// values, and the bytes of input that those may pin. It reports whether to flush.
func (c *Combiner) Settle(rows, heapBytes, pinned int) (flush bool) {
	c.rows += int64(rows)
	c.smallFor -= int64(rows)
	if c.heap != nil && c.heapIsFull(heapBytes, pinned) {
		return true
	}
	if !c.Crowded() {
		return c.arena.Bytes() > 0 && c.Bytes()+c.heapSize > c.quota
	}
	tooLarge := c.GrownBytes()+c.heapSize > c.quota
	if c.smallFor <= 0 && (tooLarge || c.count >= trialKeys) && int64(c.count) > c.rows/10*9 {
		c.smallFor = 16 * c.rows
	}
	if tooLarge || c.smallFor > 0 && c.slots >= smallSlots {
		return true
	}
	c.Grow()
	return false
}

// heapIsFull measures the values rarely enough that the cost per row is constant.
// Heap bytes count double, since the collector lets the heap grow to twice what is live.
func (c *Combiner) heapIsFull(heapBytes, pinned int) bool {
	c.heapSize += 2 * heapBytes
	c.churn += heapBytes + pinned
	detach := c.churn > c.quota/4
	if !detach && c.rows < c.nextLook && c.Bytes()+c.heapSize <= c.quota {
		return false
	}
	if detach {
		c.churn = 0
	}
	c.heapSize = 2 * c.heap.measure(detach)
	room := c.quota - c.Bytes() - c.heapSize
	// The next look comes before the values could fill the room at their rate so far. Small
	// values are cheap to measure, and are looked at soon in case they only now start to grow.
	size := int64(c.heapSize)
	c.nextLook = c.rows + min(c.rows, int64(room)/(2*size/max(c.rows, 1)+1), size/2+minLook)
	return room < c.quota/4
}

// Restart empties the table for more rows, after a flush.
func (c *Combiner) Restart() {
	slots := c.slots
	if c.smallFor > 0 {
		slots = smallSlots
	}
	c.Reset(slots)
	c.rows, c.heapSize, c.nextLook, c.churn = 0, 0, 0, 0
}

// Values is a Combiner with a value of type A for each key. Small pointer-free values
// live in the slots; for others a slot holds an index into a slice.
type Values[A any] struct {
	Keys  Combiner // not embedded, or each of its methods would be compiled for each A
	coder *codec.Coder[A]
	boxed []A
}

// NewValues returns an empty table, which must be closed.
func NewValues[A any](env *work.Env, coder *codec.Coder[A]) *Values[A] {
	v := &Values[A]{coder: coder}
	v.Keys.quota = env.Quota
	size := coder.Type().Size
	if !coder.Type().Flat || size > inlineMax {
		v.Keys.heap, size = v, 8
	}
	v.Keys.Init(env.Pool, size)
	return v
}

// At returns the value of key i of the resolved batch, and whether that key is new and
// its value must be set. It is called once for each key, in order.
func (v *Values[A]) At(i int) (value *A, added bool) {
	p, added := v.Keys.values[i&(Batch-1)], v.Keys.added>>(i&(Batch-1))&1 != 0
	if v.Keys.heap != nil {
		if added {
			*(*int)(p) = len(v.boxed)
			v.boxed = append(v.boxed, *new(A))
		}
		return &v.boxed[*(*int)(p)], added
	}
	return (*A)(p), added
}

// Own returns a copy of a that shares nothing that could be changed.
func (v *Values[A]) Own(a A) A {
	if v.coder.Type().Mutable {
		return v.coder.Clone(a)
	}
	return a
}

func (v *Values[A]) measure(detach bool) int {
	size := cap(v.boxed) * v.coder.Type().Size
	for i := range v.boxed {
		if detach {
			v.boxed[i] = v.coder.Clone(v.boxed[i])
		}
		size += v.coder.HeapSize(&v.boxed[i])
	}
	return size
}

// Flush emits every key with its note and its encoded value.
func (v *Values[A]) Flush(emit func(key, note, value []byte)) {
	v.Keys.each(func(key, note []byte, p unsafe.Pointer) {
		if v.Keys.heap != nil {
			p = unsafe.Pointer(&v.boxed[*(*int)(p)])
		}
		emit(key, note, v.coder.Bytes(*(*A)(p)))
	})
	v.boxed = nil
}
