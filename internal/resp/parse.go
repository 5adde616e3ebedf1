package resp

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// Past these a command is refused, and skipped as it arrives. So is one past proto's limits.
	maxArgs = 1 << 20
	// Past these the connection ends.
	maxBulk         = 512 << 20
	maxInline       = 64 << 10
	strangerArgs    = 10
	strangerArgSize = 16 << 10

	firstBuffer = 4 << 10
	// keptBuffer bounds the buffers that outlast a command, and with that a pipeline's batches.
	keptBuffer = 256 << 10
)

// A parser cuts a client's bytes into commands. It takes time in proportion to the bytes however
// they arrive, and memory only for those that have.
type parser struct {
	trusted bool // the client has given its password

	buf        []byte
	start, pos int // of the command under way, and of what is not yet parsed

	left     int        // arguments that the command still lacks
	spans    [][2]int32 // those that it has, from start
	size     int        // their bytes
	skipping bool       // it was refused
	skip     int        // bytes to drop before the next header

	args [][]byte
}

func protocolError(what string) error { return refusal("ERR Protocol error: " + what) }

// fill reads once. The arguments of earlier commands are then no longer valid.
func (p *parser) fill(r io.Reader) error {
	rest, size := p.buf[p.start:], cap(p.buf)
	switch {
	case len(p.buf) == size && (size < keptBuffer || len(rest) > size/2):
		size = max(2*size, firstBuffer)
	case size > keptBuffer && len(rest) < firstBuffer && p.left == 0:
		size, p.spans, p.args = keptBuffer, nil, nil
	}
	if size != cap(p.buf) {
		p.buf = append(make([]byte, 0, size), rest...)
	} else if p.start > 0 {
		p.buf = append(p.buf[:0], rest...)
	}
	p.start, p.pos = 0, p.pos-p.start
	n, err := r.Read(p.buf[len(p.buf):size])
	p.buf = p.buf[:len(p.buf)+n]
	return err
}

// next returns a command, or nil if it needs more bytes. The slice is valid until the next call,
// and the arguments until fill. Parsing may go on after [proto.ErrTooLarge], but no other error.
func (p *parser) next() ([][]byte, error) {
	for {
		if p.skipping {
			n := min(p.skip, len(p.buf)-p.pos)
			p.pos, p.start, p.skip = p.pos+n, p.pos+n, p.skip-n
			p.skipping = p.skip > 0 || p.left > 0
		}
		var progress bool
		var err error
		switch {
		case p.pos == len(p.buf):
		case p.left > 0:
			if progress, err = p.argument(); progress && p.left == 0 && !p.skipping {
				return p.command(), nil
			}
		case p.buf[p.pos] == '*':
			progress, err = p.array()
		default:
			if progress, err = p.inline(); progress && len(p.args) > 0 {
				return p.args, nil
			}
		}
		if !progress || err != nil {
			return nil, err
		}
	}
}

// header reads the number after the byte at pos. end is where its line ends, or 0 if it has yet to.
func (p *parser) header() (n int64, end int, ok bool) {
	const longest = len("-9223372036854775808\r\n")
	line := p.buf[p.pos+1:]
	for i, b := range line[:min(len(line), longest)] {
		if b == '\n' {
			n, ok = parseInt(line[:max(i-1, 0)])
			return n, p.pos + i + 2, ok && line[i-1] == '\r'
		}
	}
	return 0, 0, len(line) < longest
}

func (p *parser) array() (progress bool, _ error) {
	n, end, ok := p.header()
	switch {
	case !ok || n > math.MaxInt32:
		return false, protocolError("invalid multibulk length")
	case end == 0:
		return false, nil
	case n > strangerArgs && !p.trusted:
		return false, protocolError("unauthenticated multibulk length")
	}
	p.start, p.pos, p.left, p.spans, p.size = end, end, int(max(n, 0)), p.spans[:0], 0
	if p.skipping = n > maxArgs; p.skipping {
		return true, fmt.Errorf("%w: a command of %d arguments is over the limit of %d", proto.ErrTooLarge, n, maxArgs)
	}
	return true, nil
}

func (p *parser) argument() (progress bool, err error) {
	if p.buf[p.pos] != '$' {
		return false, protocolError("expected '$', got '" + string(p.buf[p.pos:p.pos+1]) + "'")
	}
	length, from, ok := p.header()
	n := int(length)
	switch {
	case !ok || length < 0 || length > maxBulk:
		return false, protocolError("invalid bulk length")
	case from == 0:
		return false, nil
	case n > strangerArgSize && !p.trusted:
		return false, protocolError("unauthenticated bulk length")
	case p.skipping:
	case n > proto.MaxValue:
		err = fmt.Errorf("%w: an argument of %d bytes is over the limit of 4 MiB", proto.ErrTooLarge, n)
	case p.size+n > proto.MaxRequest:
		err = fmt.Errorf("%w: the command is over the limit of 16 MiB", proto.ErrTooLarge)
	case from+n+2 > len(p.buf):
		return false, nil
	case p.buf[from+n] != '\r' || p.buf[from+n+1] != '\n':
		return false, protocolError("a bulk string is longer than its length says")
	default:
		p.spans = append(p.spans, [2]int32{int32(from - p.start), int32(from + n - p.start)})
		p.pos, p.left, p.size = from+n+2, p.left-1, p.size+n
		return true, nil
	}
	p.pos, p.left, p.skipping, p.skip = from, p.left-1, true, n+2
	return true, err
}

func (p *parser) command() [][]byte {
	data := p.buf[p.start:]
	p.start, p.args = p.pos, p.args[:0]
	for _, s := range p.spans {
		p.args = append(p.args, data[s[0]:s[1]:s[1]])
	}
	return p.args
}

// inline splits a line into words, as a terminal's user would type them.
func (p *parser) inline() (progress bool, _ error) {
	limit := maxInline
	if !p.trusted {
		limit = strangerArgSize
	}
	line, _, whole := bytes.Cut(p.buf[p.pos:], []byte("\n"))
	if len(line) > limit {
		return false, protocolError("too big inline request")
	} else if !whole {
		return false, nil
	}
	p.pos += len(line) + 1
	p.start, p.args = p.pos, p.args[:0]
	for {
		if line = bytes.TrimLeft(line, spaces); len(line) == 0 {
			return true, nil
		}
		if len(p.args) == strangerArgs && !p.trusted {
			return false, protocolError("unauthenticated multibulk length")
		}
		word, rest, ok := cutWord(line)
		if !ok {
			return false, protocolError("unbalanced quotes in request")
		}
		p.args, line = append(p.args, word), rest
	}
}

const spaces = " \t\r\v\f"

// cutWord takes the first word off a line, and undoes its quoting in place.
func cutWord(line []byte) (word, rest []byte, ok bool) {
	word = line[:0]
	var quote byte
	for i := 0; i < len(line); i++ {
		b, after := line[i], line[i+1:]
		switch {
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
			continue
		case quote == 0 && strings.IndexByte(spaces, b) >= 0:
			return word, after, true
		case quote != 0 && b == quote:
			return word, after, len(after) == 0 || strings.IndexByte(spaces, after[0]) >= 0
		case b == '\\' && len(after) > 0 && (quote == '"' || quote == '\'' && after[0] == quote):
			b, i = after[0], i+1
			if k := strings.IndexByte("nrtba", b); k >= 0 {
				b = "\n\r\t\b\a"[k]
			} else if b == 'x' && len(after) > 2 {
				if n, err := strconv.ParseUint(string(after[1:3]), 16, 8); err == nil {
					b, i = byte(n), i+2
				}
			}
		}
		word = append(word, b)
	}
	return word, nil, quote == 0
}

// parseInt reads an integer that is written as Redis would write it: no plus, no leading zero.
func parseInt(b []byte) (int64, bool) {
	digits, negative := bytes.CutPrefix(b, []byte("-"))
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(b) > 1 {
		return 0, false
	}
	var n uint64
	for _, d := range digits {
		if d -= '0'; d > 9 {
			return 0, false
		}
		n = n*10 + uint64(d)
	}
	if negative {
		return -int64(n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}

// is reports whether an argument is a word, given in lower case, in any case.
func is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if lower(b) != word[i] {
			return false
		}
	}
	return true
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}
