package blockfile

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"
)

// In the stream that a Section yields and a Decoder reads, each block follows a
// sealed header with its length and checksum. A length of endMark ends a file.
const (
	headerSize = 8 + 4 + sealSize
	endMark    = -1
)

// Read calls visit with the blocks of partitions [first, end), by partition and
// then in the order appended. A block is aligned to 8 bytes and is valid only
// during the call. visit may panic.
func Read(path string, first, end int, visit func(block []byte) error) error {
	section, err := Open(path, first, end)
	if err != nil {
		return err
	}
	return section.Visit(visit)
}

// Visit calls visit as [Read] does, and closes the Section.
func (s *Section) Visit(visit func(block []byte) error) error {
	defer s.Close()
	var d Decoder
	defer d.Release()
	for {
		block, err := d.Next(s, s.path)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(block)
		}
		if err != nil {
			return err
		}
	}
}

// A Section reads some partitions of a file as a stream for a [Decoder]. It
// passes the blocks' checksums on unverified: the Decoder checks them, once,
// wherever the stream ends up.
type Section struct {
	path    string
	file    storedFile
	ahead   *lookahead // nil on disk
	entries []entry    // not yet begun; the last is the end mark
	header  []byte     // unread part of the current header
	rest    entry      // unread part of the current block
	buf     [headerSize]byte
}

type storedFile interface {
	io.ReaderAt
	io.Closer
}

// Open returns the Section of partitions [first, end).
func Open(path string, first, end int) (*Section, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(path, "no such file")
	}
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		_ = file.Close()
		return nil, damaged(path, err)
	}
	return newSection(path, file, size, tailSize, first, end)
}

// newSection takes over file.
func newSection(path string, file storedFile, size, tail int64, first, end int) (*Section, error) {
	entries, err := readIndex(path, file, size, tail, first, end)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Section{path: path, file: file, entries: append(entries, entry{length: endMark})}, nil
}

// Read implements [io.Reader].
func (s *Section) Read(p []byte) (int, error) {
	if len(s.header) == 0 && s.rest.length <= 0 {
		if len(s.entries) == 0 {
			return 0, io.EOF
		}
		s.rest, s.entries = s.entries[0], s.entries[1:]
		if s.ahead != nil {
			s.ahead.reach(s.rest.offset)
		}
		s.header = seal(le.AppendUint32(le.AppendUint64(s.buf[:0], uint64(s.rest.length)), s.rest.sum), 0)
	}
	if len(s.header) > 0 {
		n := copy(p, s.header)
		s.header = s.header[n:]
		return n, nil
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.rest.length)], s.rest.offset)
	if err != nil {
		return 0, damaged(s.path, err)
	}
	s.rest.offset += int64(n)
	s.rest.length -= int64(n)
	return n, nil
}

// Close closes the file.
func (s *Section) Close() error { return s.file.Close() }

// A readBuffer is an allocation of its own, hence aligned to 8 bytes.
type readBuffer [128 << 10]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// A Decoder reads the streams of Sections. The zero value is ready.
type Decoder struct {
	pooled *readBuffer
	buf    []byte // pooled, until a block is too large for it
}

// Next returns the next verified block in r, which is valid until the next
// call, or [io.EOF] at the end of a file. name stands for the file in errors.
func (d *Decoder) Next(r io.Reader, name string) ([]byte, error) {
	header, err := d.read(r, headerSize)
	if err != nil {
		return nil, err
	}
	length, sum := int64(le.Uint64(header)), le.Uint32(header[8:])
	switch {
	case !sealed(header, 0) || length < endMark || length > math.MaxInt:
		return nil, damaged(name, "wrong checksum in a block's header")
	case length == endMark:
		return nil, io.EOF
	}
	block, err := d.read(r, int(length))
	if err == nil && checksum(block) != sum {
		return nil, damaged(name, "wrong checksum in a block")
	}
	return block, err
}

// Release gives up the memory of the last block.
func (d *Decoder) Release() {
	if d.pooled != nil {
		readBuffers.Put(d.pooled)
	}
	*d = Decoder{}
}

func (d *Decoder) read(r io.Reader, n int) ([]byte, error) {
	if d.pooled == nil {
		d.pooled = readBuffers.Get().(*readBuffer)
		d.buf = d.pooled[:]
	}
	if n > len(d.buf) {
		d.buf = make([]byte, n)
	}
	_, err := io.ReadFull(r, d.buf[:n])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // only the end mark ends a file
	}
	if err != nil {
		return nil, err
	}
	return d.buf[:n:n], nil
}
