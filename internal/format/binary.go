package format

import (
	"errors"
	"fmt"
	"slices"
)

// maxFile is the most that WholeFile reads. Tests shrink it.
var maxFile = 1 << 30

// readRaw is read for bytes that are not text: they are decompressed, and nothing else.
func readRaw(p Piece, c *Cursor, body func(*source) error) error {
	c.At = Place{p.File, NoOffset}
	s, err := openSource(p, c, keepBlocks)
	if err != nil {
		return err
	}
	defer s.close()
	s.raw = true
	if err = s.unpack(); err == nil {
		err = body(s)
	}
	return s.finish(err)
}

// WholeFile emits the contents of p, which must be all of a file.
func WholeFile(p Piece, c *Cursor, emit func([]byte)) error {
	return readRaw(p, c, func(s *source) error {
		for n := p.File.Size + 1; n <= int64(maxFile)+1; n = max(n+1, min(4*n, int64(maxFile)+1)) {
			if err := s.fill(int(n)); err != nil {
				return err
			}
			if size := len(s.ahead); s.eof && size <= maxFile {
				emit(s.ahead[:size:size])
				return nil
			}
			if c.Stop.Load() {
				return ErrStopped
			}
		}
		return inputError(p.File.Path, errors.New("the file is longer than the limit of 1 GiB for a whole one"))
	})
}

// CheckRecordSize reports why [Records] cannot read records of that size, or nil.
func CheckRecordSize(size int) error {
	if size < 1 || size > maxRecord {
		return fmt.Errorf("records of %d bytes: the size must be from 1 byte to 64 MiB", size)
	}
	return nil
}

// Records emits the records that start in p, each of size bytes.
func Records(p Piece, size int, c *Cursor, emit func([]byte)) error {
	return readRaw(p, c, func(s *source) error {
		ragged := func(total int64) error {
			return inputError(p.File.Path, fmt.Errorf("its %d bytes are not a whole number of records of %d, with %d left over",
				total, size, total%int64(size)))
		}
		if s.decoder == nil {
			if p.File.Size%int64(size) != 0 {
				return ragged(p.File.Size)
			}
			if err := s.seek(ceilDiv(p.Start, int64(size)) * int64(size)); err != nil {
				return err
			}
		}
		for s.pos < s.end {
			count := min(ceilDiv(s.end-s.pos, int64(size)), int64(max(blockBytes/size, 1)))
			block, err := s.peek(int(count) * size)
			if err != nil || len(block) == 0 {
				return err
			}
			if s.consume(len(block)); len(block)%size != 0 {
				return ragged(s.pos)
			}
			for record := range slices.Chunk(block, size) {
				if c.Stop.Load() {
					return ErrStopped
				}
				emit(record)
			}
		}
		return nil
	})
}
