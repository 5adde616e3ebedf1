package format

import (
	"reflect"
	"unsafe"
)

// A batch is decoded and then emitted, so its text and values should stay in the
// first-level cache.
const (
	minBatch   = 16
	maxBatch   = 256
	batchBytes = 12 << 10
)

// A batch is an array of rows to decode into.
type batch struct {
	array  reflect.Value
	values unsafe.Pointer
	stride uintptr
	size   int
}

// newBatch returns a batch that is no larger than the piece of s is likely to need.
func newBatch(row reflect.Type, s *source) batch {
	size := max(minBatch, min(maxBatch, batchBytes/int(max(row.Size(), 1))))
	size = int(min(int64(size), (s.end-s.start)/8+1))
	array := reflect.MakeSlice(reflect.SliceOf(row), size, size)
	return batch{array, array.UnsafePointer(), row.Size(), size}
}

func (b *batch) at(i int) unsafe.Pointer { return unsafe.Add(b.values, uintptr(i)*b.stride) }

// batchFunc receives an array of decoded rows, and where each starts. Both are reused.
type batchFunc func(values unsafe.Pointer, offsets []int64) error

// unbatched emits the rows of each batch.
func unbatched[T any](c *Cursor, emit func(T)) batchFunc {
	return func(values unsafe.Pointer, offsets []int64) error {
		rows := unsafe.Slice((*T)(values), len(offsets))
		for i, offset := range offsets {
			if c.Stop.Load() {
				return ErrStopped
			}
			c.At.Offset = offset
			emit(rows[i])
		}
		return nil
	}
}
