package streaming

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A layout says that a line's key is its first few fields.
type layout struct {
	separator string
	fields    int
}

// cut returns a line's key and the rest, which starts with the separator unless it is empty.
func (l layout) cut(line string) (key, rest string) {
	at, ok := fieldEnd(line, l.separator, l.fields)
	if !ok {
		return line, ""
	}
	return line[:at], line[at:]
}

// fieldEnd returns the index of separator n, from 1.
func fieldEnd(text, separator string, n int) (at int, ok bool) {
	for {
		i := strings.Index(text[at:], separator)
		if i < 0 {
			return len(text), false
		}
		if n--; n == 0 {
			return at + i, true
		}
		at += i + len(separator)
	}
}

// A keySpec is the options of Hadoop's KeyFieldBasedComparator or KeyFieldBasedPartitioner.
type keySpec struct {
	separator string
	ranges    []keyRange
}

// A keyRange is one -k. Fields and bytes count from 1, and an end of 0 is the last.
type keyRange struct {
	field, char, endField, endChar int
	numeric, reverse               bool
}

var (
	keyOption   = regexp.MustCompile(`^-k(\d{1,9})(?:\.(\d{1,9}))?[nr]*(?:,(\d{1,9})(?:\.(\d{1,9}))?[nr]*)?$`)
	orderOption = regexp.MustCompile(`^-[nr]+$`)
)

func parseKeySpec(text, separator string) (keySpec, error) {
	spec, global := keySpec{separator: separator}, keyRange{field: 1, char: 1}
	words := strings.Fields(text)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-k" && i+1 < len(words) {
			i++
			word += words[i]
		}
		r := keyRange{char: 1, numeric: strings.Contains(word, "n"), reverse: strings.Contains(word, "r")}
		if orderOption.MatchString(word) {
			global.numeric, global.reverse = global.numeric || r.numeric, global.reverse || r.reverse
			continue
		}
		numbers := keyOption.FindStringSubmatch(word)
		for i, n := range []*int{&r.field, &r.char, &r.endField, &r.endChar} {
			if numbers != nil && numbers[i+1] != "" {
				*n, _ = strconv.Atoi(numbers[i+1]) // at most nine digits
			}
		}
		if r.field == 0 || r.char == 0 || r.endField != 0 && r.endField < r.field {
			return spec, fmt.Errorf("%q is not -n, -r or a range of fields from 1, such as -k2,2nr or -k1.3,1.5", word)
		}
		spec.ranges = append(spec.ranges, r)
	}
	for i := range spec.ranges {
		if r := &spec.ranges[i]; !r.numeric && !r.reverse {
			r.numeric, r.reverse = global.numeric, global.reverse
		}
	}
	if spec.ranges == nil && len(words) > 0 {
		spec.ranges = []keyRange{global}
	}
	return spec, nil
}

// of returns r's part of a key, if the key reaches that far.
func (r keyRange) of(key, separator string) (part string, ok bool) {
	start := func(field int) int {
		if field == 1 {
			return 0
		}
		at, _ := fieldEnd(key, separator, field-1)
		return at + len(separator)
	}
	from, to := start(r.field)+r.char-1, len(key)
	switch {
	case from >= len(key):
		return "", false
	case r.endChar > 0:
		to = min(start(r.endField)+r.endChar, to)
	case r.endField > 0:
		to, _ = fieldEnd(key, separator, r.endField)
	}
	return key[from:max(from, to)], true
}

// appendSortKey appends bytes that order as s orders keys, then the key itself, which keeps equal
// keys together among those that s does not tell apart, and then the length of the first part.
func (s keySpec) appendSortKey(b []byte, key string) []byte {
	begin := len(b)
	for _, r := range s.ranges {
		at := len(b)
		switch part, ok := r.of(key, s.separator); {
		case !r.numeric:
			b = append(append(b, strings.ReplaceAll(part, "\x00", "\x00\xff")...), 0, 1)
		case ok:
			b = appendNumber(b, part)
		default:
			b = append(b, missing)
		}
		if r.reverse {
			invert(b[at:])
		}
	}
	length := len(b) - begin
	return binary.BigEndian.AppendUint32(append(b, key...), uint32(length))
}

// keyOf returns the key that a sort key was made from.
func (s keySpec) keyOf(sortKey string) string {
	if s.ranges == nil {
		return sortKey
	}
	end := len(sortKey) - 4
	return sortKey[binary.BigEndian.Uint32([]byte(sortKey[end:])):end]
}

// The first byte of a number's part of a sort key.
const (
	missing = iota + 1
	negative
	zero
	positive
)

// appendNumber reads the decimal number that text starts with, exactly, as sort -n does.
func appendNumber(b []byte, text string) []byte {
	digits := func(text string) string { return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))] }
	text, minus := strings.CutPrefix(strings.TrimLeft(text, " "), "-")
	text = strings.TrimLeft(text, "0")
	whole, fraction := digits(text), ""
	if rest, ok := strings.CutPrefix(text[len(whole):], "."); ok {
		fraction = strings.TrimRight(digits(rest), "0")
	}
	if whole == "" && fraction == "" {
		return append(b, zero)
	}
	at := len(b)
	if b = append(b, positive, byte(min(len(whole)+1, 255))); len(whole)+1 >= 255 {
		b = binary.BigEndian.AppendUint32(b, uint32(len(whole)))
	}
	if b = append(append(append(b, whole...), fraction...), 1); minus {
		b[at] = negative
		invert(b[at+1:])
	}
	return b
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// Partition returns the reducer of a pair's key. It is the one that Hadoop would choose.
func (j *Job) Partition(sortKey string) int {
	key, hash := j.order.keyOf(sortKey), int32(0)
	if j.placement.ranges == nil {
		hash = javaHash(1, key)
	}
	for _, r := range j.placement.ranges {
		part, _ := r.of(key, j.placement.separator)
		hash = javaHash(hash, part)
	}
	return int(uint32(hash&math.MaxInt32) % uint32(j.Reducers))
}

func javaHash(hash int32, text string) int32 {
	for i := range len(text) {
		hash = 31*hash + int32(int8(text[i]))
	}
	return hash
}
