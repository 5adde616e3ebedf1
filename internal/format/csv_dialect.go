package format

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// A dialect is what a CSV file's cells mean beyond RFC 4180.
//
// The writer must keep a spreadsheet from running text as a formula, and tell nil from an
// empty string. The reader must undo that, yet leave the same bytes alone in anybody else's
// file. So the writer signs its header in the one way that no CSV reader can see: it quotes
// one name that needs no quotes, and none of the others. A header with no other such name looks
// like one of a program that quotes everything, so there each guard is signed instead.
type dialect struct {
	// guarded says that a guard was put before each text that needs one.
	guarded bool
	// exact says that only a cell with no quotes is nil, and that a row of such cells counts.
	// It takes an unquoted name in the header, to tell it from one that quotes everything.
	exact bool
}

// signedGuard ends in a word joiner, which is invisible.
const signedGuard = "'\u2060"

// guard returns what goes before text in a guarded file, if anything does.
func (d dialect) guard(text []byte) string {
	switch {
	case d.exact && looksLikeFormula(text):
		return "'"
	case !d.exact && (looksLikeFormula(text) || bytes.HasPrefix(text, []byte(signedGuard))):
		return signedGuard
	}
	return ""
}

// headerOf returns a header without its line end, and the dialect that it announces.
func headerOf(names []string, separator byte, signed bool) (header []byte, d dialect) {
	plain := func(name string) bool { return !needsQuotes([]byte(name), separator) }
	// Some writers quote a name for its spaces.
	mark := slices.IndexFunc(names, func(name string) bool { return plain(name) && !strings.Contains(name, " ") })
	if mark < 0 {
		mark = slices.IndexFunc(names, plain)
	}
	d.guarded = signed && mark >= 0
	for i, name := range names {
		start := len(header)
		if header = append(header, name...); !plain(name) || d.guarded && i == mark {
			header = quote(header, start)
		} else {
			d.exact = d.guarded
		}
		header = append(header, separator)
	}
	return header[:len(header)-1], d
}

// dialectOf returns the dialect of a file with this header line.
func dialectOf(line []byte, names []string, separator byte) dialect {
	if signed, d := headerOf(names, separator, true); bytes.Equal(bytes.TrimRight(line, "\r\n"), signed) {
		return d
	}
	return dialect{}
}

// skips reports whether a row is blank, rather than data.
func (t *table) skips(row []byte) bool {
	return isBlank(row, t.separator) && (!t.dialect.exact || bytes.Count(row, []byte{t.separator}) != t.width-1)
}

// looksLikeFormula reports whether a spreadsheet might evaluate text, or would after losing
// its leading spaces. Apostrophes are passed over too, so that a guard can always be undone.
func looksLikeFormula(text []byte) bool {
	for i, c := range text {
		switch c {
		case '\'', ' ':
			continue
		case '+', '-':
			return !onlyDigits(text[i+1:])
		case '=', '@', '\t', '\r', '\n':
			return true
		case "＝"[0]:
			r, _ := utf8.DecodeRune(text[i:])
			return strings.ContainsRune("＝＋－＠", r)
		}
		break
	}
	return false
}

// onlyDigits reports whether text has nothing to compute with: it is digits, and what may group them.
func onlyDigits(text []byte) bool { return len(bytes.TrimLeft(text, "0123456789 .,")) == 0 }

// unguard takes the writer's guards off a column. Each is just after a cell's opening quote.
func (d dialect) unguard(text []byte, cells []cell.Span) {
	for i, c := range cells {
		if text[c.Start] != '\'' || c.Start == 0 || text[c.Start-1] != '"' {
			continue
		}
		content := text[c.Start:c.End]
		if guard := d.guard(content); bytes.HasPrefix(content, []byte(guard)) {
			cells[i].Start += int32(len(guard))
		}
	}
}

// special has every separator that a reader may try, since a file of one column has no other.
var special = [256]bool{'"': true, '\r': true, '\n': true, ',': true, ';': true, '\t': true, '|': true}

func needsQuotes(text []byte, separator byte) bool {
	for _, c := range text {
		if special[c] || c == separator {
			return true
		}
	}
	return len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' ' || bytes.HasPrefix(text, []byte("\ufeff"))
}

// quote makes a quoted cell of b[start:].
func quote(b []byte, start int) []byte {
	end := len(b)
	extra := bytes.Count(b[start:], []byte{'"'}) + 2
	b = slices.Grow(b, extra)[:end+extra]
	to := len(b) - 1
	b[to] = '"'
	for from := end - 1; from >= start; from-- {
		to--
		if b[to] = b[from]; b[to] == '"' {
			to--
			b[to] = '"'
		}
	}
	b[start] = '"'
	return b
}
