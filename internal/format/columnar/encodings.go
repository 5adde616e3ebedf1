package columnar

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/parquet-go/bitpack"
	pq "github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/brasa-engine/brasa/internal/mem"
)

var errShortPage = damaged("a page has fewer values than its header says")

// A vector is the values of a page, without its nulls, in their stored type.
type vector struct {
	data  []byte
	width int // of each value, or 0
	// Values of varying width are data[starts[i]+gap : starts[i+1]].
	starts []uint32
	gap    uint32

	buffer []byte // under data, unless that is the page
}

func (v *vector) bytes(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	return v.data[v.starts[i]+v.gap : v.starts[i+1]]
}

// numbers views n values from the ith. They may be unaligned, and are little-endian, as are
// the processors that the engine runs on.
func numbers[N any](v *vector, i, n int) []N {
	return unsafe.Slice((*N)(unsafe.Pointer(unsafe.SliceData(v.data[i*v.width:(i+n)*v.width]))), n)
}

// decode fills v with the n values in src.
func (v *vector) decode(column *node, encoding meta.Encoding, src []byte, n int) (err error) {
	v.width, v.gap, v.data = column.width(), 0, src
	switch kind := column.Type.V; {
	case n == 0:
		return nil
	case kind == meta.Boolean:
		return v.decodeBooleans(encoding, src, n)
	case encoding != meta.Plain:
		err = v.decodeRare(kind, encoding, src, n)
	case kind == meta.ByteArray:
		return v.findStrings(n)
	}
	if err == nil && (len(v.data) < n*v.width || v.width == 0 && len(v.starts) <= n) {
		return errShortPage
	}
	return err
}

// findStrings indexes values that each follow their length.
func (v *vector) findStrings(n int) error {
	data, at := v.data, 0
	if n > len(data)/4 {
		return errShortPage
	}
	starts := sized(v.starts, n+1)
	for i := range starts[:n] {
		if at > len(data)-4 {
			return errShortPage
		}
		starts[i] = uint32(at)
		at += 4 + int(binary.LittleEndian.Uint32(data[at:at+4]))
	}
	if at > len(data) {
		return errShortPage
	}
	starts[n] = uint32(at)
	v.starts, v.gap = starts, 4
	return nil
}

func (v *vector) decodeBooleans(encoding meta.Encoding, src []byte, n int) error {
	v.buffer = sized(v.buffer, n)
	v.data = v.buffer
	switch {
	case encoding == meta.Plain && n <= 8*len(src):
		for i := range v.data {
			v.data[i] = src[i/8] >> (i % 8) & 1
		}
	case encoding == meta.RLE && len(src) >= 4:
		v.starts = sized(v.starts, n)
		if err := decodeRuns(v.starts, src[4:], 1); err != nil {
			return err
		}
		for i, bit := range v.starts {
			v.data[i] = byte(bit & 1)
		}
	default:
		return damaged("%d booleans in %d bytes of %v", n, len(src), encoding)
	}
	return nil
}

func (v *vector) decodeRare(kind meta.Type, encoding meta.Encoding, src []byte, n int) (err error) {
	if encoding >= meta.DeltaBinaryPacked && encoding <= meta.DeltaByteArray && deltaCount(src) != uint64(n) {
		return errShortPage
	}
	e := pq.LookupEncoding(encoding)
	v.buffer = sized(v.buffer, n*v.width)
	switch kind {
	case meta.Int32:
		v.data, err = decodeAs(e.DecodeInt32, v.buffer, src)
	case meta.Int64:
		v.data, err = decodeAs(e.DecodeInt64, v.buffer, src)
	case meta.Float:
		v.data, err = decodeAs(e.DecodeFloat, v.buffer, src)
	case meta.Double:
		v.data, err = decodeAs(e.DecodeDouble, v.buffer, src)
	case meta.ByteArray:
		v.buffer, v.starts, err = e.DecodeByteArray(v.buffer, src, v.starts[:0])
		v.data = v.buffer
	default:
		v.data, err = e.DecodeFixedLenByteArray(v.buffer, src, v.width)
	}
	if err != nil {
		return fmt.Errorf("cannot decode a page of %v: %w", encoding, err)
	}
	return nil
}

func decodeAs[N any](decode func([]N, []byte) ([]N, error), buffer, src []byte) ([]byte, error) {
	values, err := decode(mem.Cast[N](buffer), src)
	return mem.Cast[byte](values), err
}

// deltaCount returns the number of values that a delta encoding's header announces.
func deltaCount(src []byte) (count uint64) {
	for range 3 {
		var n int
		if count, n = binary.Uvarint(src); n <= 0 {
			return 0
		}
		src = src[n:]
	}
	return count
}

// decodeRuns fills out from runs of one value and runs of packed bits. Unlike parquet-go's
// decoder it stops when out is full, whatever the runs claim.
func decodeRuns(out []uint32, src []byte, width int) error {
	if width > 32 {
		return damaged("values of %d bits", width)
	}
	for len(out) > 0 {
		header, used := binary.Uvarint(src)
		if used <= 0 {
			return errShortPage
		}
		src = src[used:]
		n, size := int(min(header>>1, uint64(len(out)))), (width+7)/8
		if header&1 != 0 {
			n = min(8*n, len(out))
			size = (n*width + 7) / 8
		}
		switch {
		case size > len(src):
			return errShortPage
		case header&1 == 0 || width == 0:
			var word [4]byte
			copy(word[:], src[:size])
			value := binary.LittleEndian.Uint32(word[:])
			for i := range out[:n] {
				out[i] = value
			}
		case cap(src) < size+bitpack.PaddingInt32:
			bitpack.Unpack(out[:n], append(sized([]byte(nil), size)[:0], src[:size]...)[:size+bitpack.PaddingInt32], uint(width))
		default:
			bitpack.Unpack(out[:n], src[:size+bitpack.PaddingInt32], uint(width))
		}
		out, src = out[n:], src[size:]
	}
	return nil
}

// isOneRun reports whether src starts with at least n times a level.
func isOneRun(src []byte, level int32, n int) bool {
	header, used := binary.Uvarint(src)
	return used > 0 && used < len(src) && header&1 == 0 && header>>1 >= uint64(n) && int32(src[used]) == level
}
