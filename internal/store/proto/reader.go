package proto

import "encoding/binary"

// AppendBytes appends data behind its length.
func AppendBytes(b, data []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(data))), data...)
}

// AppendUints appends each number as a varint.
func AppendUints(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// A Reader takes values off the front of Data. Past a fault it returns zeros, and Err tells.
type Reader struct {
	Data []byte
	bad  bool
}

// More reports whether anything is left.
func (r *Reader) More() bool { return len(r.Data) > 0 }

// Err reports whether a value was cut short.
func (r *Reader) Err() error {
	if r.bad {
		return errMalformed
	}
	return nil
}

func (r *Reader) fail() { r.Data, r.bad = nil, true }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.Data) == 0 {
		r.fail()
		return 0
	}
	b := r.Data[0]
	r.Data = r.Data[1:]
	return b
}

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	v, size := binary.Uvarint(r.Data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.Data = r.Data[size:]
	return v
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Count reads the number of the values that follow, each of at least a byte.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.Data)) {
		r.fail()
		return 0
	}
	return int(n)
}

// Bytes reads what [AppendBytes] wrote, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	b := r.Data[:n:n]
	r.Data = r.Data[n:]
	return b
}
