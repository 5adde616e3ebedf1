package blockfile

import (
	"errors"
	"fmt"
	"io"
)

// tailSize is read with the footer, so a small index takes one system call.
const tailSize = 4 << 10

// An index reads the records at the end of one file.
type index struct {
	file   io.ReaderAt
	tail   []byte
	tailAt int64
}

// readIndex returns the entries of partitions [first, end). It reads tail bytes with the footer.
func readIndex(name string, file io.ReaderAt, size, tail int64, first, end int) ([]entry, error) {
	if size < rowSize+footerSize {
		return nil, damaged(name, "too short")
	}
	x := index{file: file, tail: make([]byte, min(size, tail)), tailAt: max(size-tail, 0)}
	if _, err := file.ReadAt(x.tail, x.tailAt); err != nil {
		return nil, damaged(name, err)
	}
	footer, err := x.records(size-footerSize, 1, footerSize)
	if err != nil {
		return nil, damaged(name, err)
	}
	if string(footer[:8]) != magic {
		return nil, damaged(name, fmt.Sprintf("format %q, want %q", footer[:8], magic))
	}
	entriesAt, parts := le.Uint64(footer[8:]), le.Uint64(footer[16:])
	if parts >= uint64(size-footerSize)/rowSize {
		return nil, damaged(name, errBounds)
	}
	if first < 0 || first > end || uint64(end) > parts {
		return nil, fmt.Errorf("%s: no partitions [%d, %d) among %d", name, first, end, parts)
	}
	entries, err := x.entries(entriesAt, uint64(size-footerSize)-(parts+1)*rowSize, int64(first), int64(end))
	if err != nil {
		return nil, damaged(name, err)
	}
	return entries, nil
}

var errBounds = errors.New("the index does not fit the file")

func (x *index) entries(entriesAt, rowsAt uint64, first, end int64) ([]entry, error) {
	rows, err := x.records(int64(rowsAt)+first*rowSize, end-first+1, rowSize)
	if err != nil {
		return nil, err
	}
	from, to := le.Uint64(rows), le.Uint64(rows[len(rows)-rowSize:])
	if entriesAt > rowsAt || from > to || to > (rowsAt-entriesAt)/entrySize {
		return nil, errBounds
	}
	raw, err := x.records(int64(entriesAt+from*entrySize), int64(to-from), entrySize)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, to-from)
	for i := range entries {
		record := raw[i*entrySize:]
		offset, length := le.Uint64(record), le.Uint64(record[8:])
		if offset > entriesAt || length > entriesAt-offset {
			return nil, errBounds
		}
		entries[i] = entry{int64(offset), int64(length), le.Uint32(record[16:])}
	}
	return entries, nil
}

// records returns n verified records of size bytes. They must lie in the file.
func (x *index) records(offset, n, size int64) ([]byte, error) {
	var b []byte
	if offset >= x.tailAt {
		b = x.tail[offset-x.tailAt:][:n*size]
	} else {
		b = make([]byte, n*size)
		if _, err := x.file.ReadAt(b, offset); err != nil {
			return nil, err
		}
	}
	for at := int64(0); at < n*size; at += size {
		if !sealed(b[at:at+size], offset+at) {
			return nil, fmt.Errorf("wrong checksum in the index at offset %d", offset+at)
		}
	}
	return b, nil
}
