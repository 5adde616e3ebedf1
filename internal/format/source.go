package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

const (
	chunkBytes = 64 << 10
	lead       = cell.Lead // allocated before every block
	tail       = cell.Tail // and after it
	overshoot  = 512       // read past a piece's end, in the hope of completing its last record
	maxBlock   = chunkBytes - lead - 1 - tail
)

// Tests shrink these.
var (
	blockBytes = maxBlock
	maxRecord  = 64 << 20
)

var (
	errCROnly  = errors.New("some lines end in a carriage return alone (CR), and others in LF: save the file with one kind of line end")
	errTooLong = errors.New("the record is longer than the limit of 64 MiB: is a line end or a closing quote missing?")
)

// blockUse says whether emitted values may point into a source's blocks.
type blockUse bool

const (
	keepBlocks  blockUse = false
	reuseBlocks blockUse = true
)

var spareChunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// source presents a file's text as blocks. The text is decompressed and recoded, has no
// byte-order mark, and ends in a newline unless it is empty. Unless it is recoded, offsets
// still count the mark.
type source struct {
	stored   storedReader
	decoder  io.Reader // nil if the text is the stored bytes
	unpacker io.Closer // nil unless the file is compressed
	cursor   *Cursor

	start, end int64 // the piece, in offsets of the text
	origin     int64 // where the text starts
	idle       bool  // the file is recoded, and another piece reads all of it
	returns    bool  // lone CRs have been made newlines
	raw        bool  // the bytes are not text, and get no final newline
	window     int   // bounds the next block

	pos     int64  // the offset of ahead[0]
	ahead   []byte // read and not yet consumed
	wide    bool   // ahead lies in a buffer larger than a chunk
	eof     bool   // ahead reaches the end of the text
	unended bool   // the final newline is ours

	spare *[chunkBytes]byte // nil unless blocks are reused
}

// read runs body on a source for p. Whatever body makes of a file that has changed, the
// change is the error.
func read(p Piece, c *Cursor, use blockUse, body func(*source) error) error {
	c.At = Place{p.File, p.Start}
	fed := c.Fed
	s, err := openSource(p, c, use)
	if err != nil {
		return err
	}
	defer s.close()
	if err = s.begin(); err == nil && !s.idle {
		err = body(s)
	}
	if errors.Is(err, errReturns) {
		p.File.returns.Store(true)
		c.Fed = fed
		return read(p, c, use, body)
	}
	return s.finish(err)
}

func openSource(p Piece, c *Cursor, use blockUse) (*source, error) {
	file, err := c.open(p)
	if err != nil {
		return nil, err
	}
	s := &source{stored: storedReader{file: file, piece: p, cursor: c, fed: p.Start}, cursor: c, start: p.Start, end: p.End, window: maxBlock}
	if use == reuseBlocks {
		s.spare = spareChunks.Get().(*[chunkBytes]byte)
	}
	return s, nil
}

// finish turns the outcome of reading into that of the piece.
func (s *source) finish(err error) error {
	if changed := s.stored.file.Unchanged(); changed != nil {
		return changed
	}
	p := s.stored.piece
	if f, ok := errors.AsType[*fault](err); ok {
		s.cursor.At.Offset = f.offset
		return f.located(p.File)
	}
	if err == nil {
		s.stored.feed(p.End)
	}
	return err
}

// close reports nothing: reading has reported any damage.
func (s *source) close() {
	if s.unpacker != nil {
		_ = s.unpacker.Close()
	}
	if s.spare != nil {
		spareChunks.Put(s.spare)
	}
	_ = s.stored.file.Close()
}

// unpack starts to decompress the file, if its name calls for that.
func (s *source) unpack() error {
	file := s.stored.piece.File
	open := file.decompressor()
	if open == nil || file.Size == 0 {
		return nil
	}
	unpacker, err := open(bufio.NewReaderSize(&s.stored, int(min(file.Size, chunkBytes))))
	if err != nil {
		return inputError(file.Path, fmt.Errorf("cannot decompress: %w", err))
	}
	s.unpacker, s.decoder, s.end = unpacker, unpacker, math.MaxInt64
	return nil
}

// begin moves to the start of the text.
func (s *source) begin() error {
	if err := s.unpack(); err != nil {
		return err
	}
	// Every piece looks at the mark, so that none emits UTF-16 as if it were text.
	const bom = "\xef\xbb\xbf"
	head, err := s.peek(max(len(utf32Mark), s.firstRead()))
	if err != nil {
		return err
	}
	if recoded, err := s.recode(head); recoded || err != nil {
		return err
	}
	if bytes.HasPrefix(head, []byte(bom)) {
		s.origin = int64(len(bom))
		s.consume(len(bom))
		if _, err := s.peek(2); err != nil {
			return err
		}
		if s.unended && len(s.ahead) == 1 {
			s.consume(1)
		}
	}
	// The first record starts at the mark, so its piece owns it however short that is.
	if s.start == 0 && s.end > 0 {
		s.end = max(s.end, s.origin+1)
	}
	return nil
}

// firstRead lets a piece at the start of a file get its mark and its first block at once.
func (s *source) firstRead() int {
	if s.start > 0 {
		return 0
	}
	return s.nextBlock()
}

// nextBlock returns the size of the next block on the way to the piece's end.
func (s *source) nextBlock() int {
	return min(int(min(max(s.end-s.pos, 0), maxBlock))+overshoot, blockBytes, s.window)
}

// peek returns the next n bytes, or all that remain, and does not consume them.
func (s *source) peek(n int) ([]byte, error) {
	if s.cursor.Stop.Load() {
		return nil, ErrStopped
	}
	if len(s.ahead) < n && !s.eof {
		if err := s.fill(n); err != nil {
			return nil, err
		}
	}
	text := s.ahead[:min(n, len(s.ahead))]
	if s.wide && n <= blockBytes && s.spare == nil {
		// Short records must not pin the buffer of a long one.
		return append(s.buffer(len(text)), text...), nil
	}
	return text, nil
}

// endsWith reports whether what peek returned is known to be the rest of the text.
func (s *source) endsWith(text []byte) bool { return s.eof && len(text) == len(s.ahead) }

// stream returns what follows ahead.
func (s *source) stream() io.Reader {
	if s.decoder != nil {
		return s.decoder
	}
	return &s.stored
}

// fill extends ahead to n bytes, in a new buffer.
func (s *source) fill(n int) error {
	from := s.stream()
	if s.decoder == nil {
		// One byte more than is left, so that the end of the file is seen.
		n = int(min(int64(n), s.stored.piece.File.Size-s.pos+1))
	}
	buf := append(s.buffer(n+1), s.ahead...)
	for len(buf) < n && !s.eof {
		k, err := from.Read(buf[len(buf):n])
		buf = buf[:len(buf)+k]
		s.eof = errors.Is(err, io.EOF)
		if err != nil && !s.eof {
			if s.unpacker != nil {
				err = fmt.Errorf("the compressed data is truncated or damaged: %w", err)
			}
			return inputError(s.stored.piece.File.Path, err)
		}
	}
	if s.eof && !s.raw && len(buf) > 0 && buf[len(buf)-1] != '\n' {
		buf, s.unended = append(buf, '\n'), true
	}
	s.ahead, s.wide = buf, n > blockBytes
	return nil
}

// buffer returns an empty slice with room for n bytes, between lead and tail others.
func (s *source) buffer(n int) []byte {
	if s.spare != nil && lead+n+tail <= chunkBytes {
		return s.spare[lead:lead]
	}
	// Unlike make, a Builder does not zero the memory that we are about to overwrite.
	var b strings.Builder
	b.Grow(lead + n + tail)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), lead+n)[lead:lead]
}

func (s *source) consume(n int) {
	s.ahead = s.ahead[n:]
	s.pos += int64(n)
}

// seek moves to an offset. A decoded file only goes forward.
func (s *source) seek(offset int64) error {
	switch d := offset - s.pos; {
	case s.decoder != nil:
		return s.skim(offset, func(text []byte) int { return len(text) })
	case d >= 0 && d <= int64(len(s.ahead)):
		s.consume(int(d))
	default:
		s.pos, s.stored.pos, s.ahead, s.eof = offset, offset, nil, offset > s.stored.piece.File.Size
	}
	return nil
}

// skim shows visit the text up to end, block by block, and consumes as many bytes as it
// returns. It stops early when that is not all of a block. visit must not keep the text.
func (s *source) skim(end int64, visit func(text []byte) int) error {
	for s.pos < end {
		n := int(min(end-s.pos, int64(blockBytes)))
		if len(s.ahead) > 0 {
			n = min(n, len(s.ahead))
		}
		text, err := s.peek(n)
		if err != nil || len(text) == 0 {
			return err
		}
		used := visit(text)
		s.consume(used)
		if used < len(text) {
			break
		}
	}
	return nil
}

// align moves to the first record that starts in the piece, or to its end if none does.
// boundary is given consecutive blocks from the byte before the piece, and returns the
// index of the first newline that ends a record, or -1. Looking no further than the
// piece keeps the total work linear when many pieces lie inside one record.
func (s *source) align(boundary func(text []byte) int) error {
	if err := s.seek(s.start - 1); err != nil {
		return err
	}
	if _, err := s.peek(s.nextBlock()); err != nil {
		return err
	}
	found := false
	err := s.skim(s.end, func(text []byte) int {
		i := boundary(text)
		if found = i >= 0; found {
			return i
		}
		return len(text)
	})
	if found {
		s.consume(1)
	}
	return err
}

// records hands parse blocks that start at a record, until one would start beyond the
// piece. parse takes the complete records that start before text[limit] and returns their
// length. While that is 0 the block doubles, so a long record costs linear time.
func (s *source) records(parse func(text []byte, limit int) (int, error)) error {
	for n := s.nextBlock(); s.pos < s.end; {
		text, err := s.peek(n)
		if err != nil || len(text) == 0 {
			return err
		}
		limit := int(min(s.end-s.pos, int64(len(text))))
		if n > blockBytes {
			limit = 1
		}
		used, err := parse(text, limit)
		switch {
		case err != nil:
			return err
		case used > 0:
			s.consume(used)
			n, s.window = s.nextBlock(), min(2*s.window, maxBlock)
		case s.endsWith(text): // the text ends in a newline, so only a quote can hide it
			return &fault{s.pos, errUnclosed}
		case tooLong(text):
			return &fault{s.pos, errTooLong}
		case n < blockBytes:
			n = min(8*n, blockBytes)
		case 3*n < maxRecord:
			n *= 2
		default:
			n = maxRecord + len("\r\n")
		}
	}
	return nil
}

// tooLong reports whether text would hold a record of any allowed length.
func tooLong(text []byte) bool { return len(text) >= maxRecord+len("\r\n") }

// storedReader reads the bytes that a file had when it was planned, and counts progress.
type storedReader struct {
	file   Handle
	piece  Piece
	cursor *Cursor
	pos    int64
	fed    int64 // the piece is counted up to here
}

func (r *storedReader) Read(p []byte) (int, error) {
	left := r.piece.File.Size - r.pos
	if left <= 0 {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), left)], r.pos)
	r.pos += int64(n)
	r.feed(r.pos)
	if errors.Is(err, io.EOF) {
		err = ErrChanged
	}
	return n, err
}

func (r *storedReader) feed(upTo int64) {
	if n := min(upTo, r.piece.End) - r.fed; n > 0 {
		r.fed += n
		r.cursor.Fed += n
	}
}

// view returns text as a string without copying it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
