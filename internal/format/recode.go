package format

import (
	"bytes"
	"errors"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// utf32Mark starts as the mark of UTF-16 does.
const utf32Mark = "\xff\xfe\x00\x00"

var (
	errUTF32 = errors.New("the file is UTF-32: save it as UTF-8")

	// errReturns is how a reader that has emitted nothing says that lines end in CR alone.
	// It is then run again, on a text in which they end in LF.
	errReturns = errors.New("lines end in a carriage return alone")
)

// recode makes the text UTF-8 with newlines, unless it already is. head is its start. The
// offsets of such a text are not those of the file, so the first piece reads all of it.
func (s *source) recode(head []byte) (recoded bool, _ error) {
	file := s.stored.piece.File
	s.returns = file.returns.Load()
	utf16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	switch {
	case file.Encoding == nil && !utf16 && !s.returns:
		return false, nil
	case bytes.HasPrefix(head, []byte(utf32Mark)):
		return false, inputError(file.Path, errUTF32)
	case s.start > 0:
		s.idle = true
		return true, nil
	}
	unmarked := transform.Transformer(transform.Nop)
	if file.Encoding != nil {
		unmarked = file.Encoding.NewDecoder()
	}
	change := unicode.BOMOverride(unmarked)
	if s.returns {
		change = transform.Chain(change, returnsToNewlines{})
	}
	seen := bytes.Clone(s.ahead)
	if s.unended {
		seen = seen[:len(seen)-1]
	}
	text := io.Reader(bytes.NewReader(seen))
	if !s.eof {
		text = io.MultiReader(text, s.stream())
		s.stored.file.Expect(s.stored.pos, file.Size)
	}
	s.decoder, s.end = transform.NewReader(text, change), math.MaxInt64
	s.ahead, s.eof, s.unended = nil, false, false
	return true, nil
}

// returnsToNewlines turns each CR that no LF follows into LF.
type returnsToNewlines struct{ transform.NopResetter }

func (returnsToNewlines) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	n := copy(dst, src)
	switch {
	case n < len(src):
		err = transform.ErrShortDst
	case n > 0 && src[n-1] == '\r' && !atEOF:
		n, err = n-1, transform.ErrShortSrc
	}
	for i, b := range src[:n] {
		if b == '\r' && (i+1 == len(src) || src[i+1] != '\n') {
			dst[i] = '\n'
		}
	}
	return n, n, err
}
