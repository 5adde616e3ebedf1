package shell

import (
	"go/types"
	"strconv"
	"strings"
)

// A symbol is one declaration of a name at the top level, or an imported package.
type symbol struct {
	name string
	path string // of an import, which has none of the following

	unit    int // the number of its package
	object  types.Object
	piece   *piece
	methods map[string]*piece // of a type
	typ     *piece            // of a variable
	held    bool              // a function or a pointer may read the variable later
}

// key names a variable to the host.
func (s *symbol) key() string { return strconv.Itoa(s.unit) + "." + s.name }

// A piece is a statement, a declaration or a type, with marks on what depends on where it is written.
type piece struct {
	source
	kind    kind
	keyword string // that goes before the text: a member of a group has none of its own
	marks   []mark // in order

	defines, reads []*symbol
	// For statements.
	bare     bool      // it declares variables, and gives them no value
	printed  printing  // of an expression
	errors   []*symbol // the variables to which it assigns the error of a call
	labelled bool
}

// A printing is what the shell shows of an expression.
type printing int

const (
	nothing printing = iota
	values
	onlyError
)

// A mark replaces text from start to end.
type mark struct {
	start, end int
	kind       markKind
	symbol     *symbol
	text       string
	from, to   int // for markField: the field's type, to be written before text
}

type markKind int

const (
	markSymbol   markKind = iota
	markEmbedded          // the name of a field that is the symbol, embedded
	markMember            // an unexported field or method
	markHoisted           // text, if the piece's variables are package variables
	markCompiled          // text, for the compiler alone
	markField             // the end of a field that was one of a list, for the compiler alone
)

// A style is how pieces are written for one purpose.
type style struct {
	// name is what a symbol is called in its own package, and use what it is called here.
	name, use func(*symbol) string
	// member is nil unless the text is for the compiler.
	member  func(string) string
	hoisted bool
}

func (p *piece) write(s style) string {
	switch {
	case !s.hoisted || p.kind != statement:
		return p.keyword + p.between(0, len(p.text), s)
	case p.bare:
		return ""
	}
	return p.between(0, len(p.text), s)
}

func (p *piece) between(from, to int, s style) string {
	var out strings.Builder
	for _, m := range p.marks {
		if m.start < from || m.start >= to || m.end > to {
			continue
		}
		text := m.text
		switch {
		case m.kind == markSymbol:
			text = s.use(m.symbol)
		case m.kind == markEmbedded:
			text = s.name(m.symbol)
		case m.kind == markHoisted && s.hoisted:
		case m.kind == markHoisted, s.member == nil:
			continue
		case m.kind == markMember:
			text = s.member(p.text[m.start:m.end])
		case m.kind == markField:
			text = " " + p.between(m.from, m.to, s) + text
		}
		out.WriteString(p.text[from:m.start] + text)
		from = m.end
	}
	return out.String() + p.text[from:to]
}

// uses yields the symbols that the piece names, its own too.
func (p *piece) uses(yield func(*symbol) bool) {
	for _, m := range p.marks {
		if m.symbol != nil && !yield(m.symbol) {
			return
		}
	}
}
