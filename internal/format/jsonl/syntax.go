package jsonl

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

const eachByte, topBits = 0x0101010101010101, 0x8080808080808080

func at(p unsafe.Pointer) byte { return *(*byte)(p) }

func load(p unsafe.Pointer, offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, offset))[:])
}

func between(start, end unsafe.Pointer) string {
	return unsafe.String((*byte)(start), uintptr(end)-uintptr(start))
}

func skipSpace(p unsafe.Pointer) unsafe.Pointer {
	for c := at(p); c <= ' ' && (c == ' ' || c == '\t' || c == '\r'); c = at(p) {
		p = unsafe.Add(p, 1)
	}
	return p
}

func skipWord(p unsafe.Pointer, word string) unsafe.Pointer {
	if unsafe.String((*byte)(p), len(word)) != word {
		return nil
	}
	return unsafe.Add(p, len(word))
}

// skipValue passes the value at p, which may follow white space, if it is valid.
func skipValue(p unsafe.Pointer, depth int) unsafe.Pointer {
	switch p = skipSpace(p); at(p) {
	case '"':
		end, _ := skipString(p)
		return end
	case '{', '[':
		return skipNested(p, depth+1)
	case 't':
		return skipWord(p, "true")
	case 'f':
		return skipWord(p, "false")
	case 'n':
		return skipWord(p, "null")
	}
	return skipNumber(p)
}

func skipNested(p unsafe.Pointer, depth int) unsafe.Pointer {
	if depth > maxDepth {
		return nil
	}
	closer := at(p) + 2 // in ASCII, for both kinds
	if p = skipSpace(unsafe.Add(p, 1)); at(p) == closer {
		return unsafe.Add(p, 1)
	}
	for more := true; more; {
		if closer == '}' {
			if p = skipKey(skipSpace(p)); p == nil {
				return nil
			}
		}
		p, more = afterElement(skipValue(p, depth), closer)
	}
	return p
}

// afterElement passes the comma or the closer that follows p, which may be nil.
func afterElement(p unsafe.Pointer, closer byte) (_ unsafe.Pointer, more bool) {
	if p == nil {
		return nil, false
	}
	if p = skipSpace(p); at(p) != ',' && at(p) != closer {
		return nil, false
	}
	return unsafe.Add(p, 1), at(p) == ','
}

// skipKey passes a string and a colon.
func skipKey(p unsafe.Pointer) unsafe.Pointer {
	if at(p) != '"' {
		return nil
	}
	if p, _ = skipString(p); p == nil {
		return nil
	}
	if p = skipSpace(p); at(p) != ':' {
		return nil
	}
	return unsafe.Add(p, 1)
}

func skipNumber(p unsafe.Pointer) unsafe.Pointer {
	p, _ = magnitude(p)
	n := cell.CountDigits(p)
	if !wholePart(p, n) {
		return nil
	}
	if p = unsafe.Add(p, n); at(p) == '.' {
		n = cell.CountDigits(unsafe.Add(p, 1))
		p = unsafe.Add(p, 1+n)
	}
	if n > 0 && at(p)|0x20 == 'e' {
		if p = unsafe.Add(p, 1); at(p) == '+' || at(p) == '-' {
			p = unsafe.Add(p, 1)
		}
		n = cell.CountDigits(p)
		p = unsafe.Add(p, n)
	}
	if n == 0 {
		return nil
	}
	return p
}

// stops marks the first quote, backslash or control character of a word, and maybe later bytes.
func stops(w uint64) uint64 {
	return ((w ^ '"'*eachByte - eachByte) | (w ^ '\\'*eachByte - eachByte) | (w - ' '*eachByte)) &^ w & topBits
}

// skipString passes the string whose opening quote is at p, if it is valid UTF-8.
func skipString(p unsafe.Pointer) (end unsafe.Pointer, escaped bool) {
	var seen uint64
	for i := 1; ; {
		w := load(p, i)
		seen |= w
		mark := stops(w)
		if mark == 0 {
			i += 8
			continue
		}
		i += bits.TrailingZeros64(mark) >> 3
		switch end = unsafe.Add(p, i); at(end) {
		case '"':
			if seen&topBits != 0 && !utf8.ValidString(between(p, end)) {
				return nil, false
			}
			return unsafe.Add(end, 1), escaped
		case '\\':
			_, size := escape(unsafe.String((*byte)(end), len(`\u0000`)))
			if size == 0 {
				return nil, false
			}
			i, escaped = i+size, true
		default:
			return nil, false
		}
	}
}

func (n *node) string(p unsafe.Pointer, out *string) unsafe.Pointer {
	end, escaped := skipString(p)
	if end == nil {
		return nil
	}
	if s := between(unsafe.Add(p, 1), unsafe.Add(end, -1)); escaped {
		*out = unescape(s)
	} else {
		*out = n.strings.Copy(s)
	}
	return end
}

// escape reads the escape that s starts with. Its size is 0 if it is not valid.
func escape(s string) (r rune, size int) {
	if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	if s[1] == 'u' {
		if v, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
			return rune(v), 6
		}
	}
	return 0, 0
}

// unescape takes the inside of a valid string. Half a surrogate pair becomes U+FFFD.
func unescape(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			out.WriteString(s)
			return out.String()
		}
		out.WriteString(s[:i])
		r, size := escape(s[i:])
		if s = s[i+size:]; utf16.IsSurrogate(r) && strings.HasPrefix(s, `\u`) {
			second, size := escape(s)
			if r = utf16.DecodeRune(r, second); r != utf8.RuneError {
				s = s[size:]
			}
		}
		out.WriteRune(r)
	}
}
