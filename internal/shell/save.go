package shell

import (
	"cmp"
	"errors"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brasa-engine/brasa/internal/shell/show"
)

const savedHead = "// This program was typed in brasa shell.\n"

func (s *session) save(file string) error {
	if file == "" {
		return errors.New("usage: :save FILE")
	}
	text, err := format.Source([]byte(s.program()))
	if err != nil {
		return fmt.Errorf("formatting the program: %w", err)
	}
	if old, err := os.ReadFile(file); err == nil && string(old) != s.saved[file] {
		return fmt.Errorf("%s exists, and is not as this shell saved it: name another file", file)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, text, 0o666)); err != nil {
		return err
	}
	s.saved[file] = string(text)
	fmt.Fprintln(os.Stderr, "Saved. Run it with brasa run "+show.Escape(file)+", in a module that requires Brasa.")
	return nil
}

// A saving is the choices for writing a session as one program.
type saving struct {
	needed  map[*piece]bool
	hoisted map[int]bool     // the units whose variables a declaration uses
	read    map[*symbol]bool // the variables that Go will find used
	names   map[*symbol]string
	taken   map[string]bool // at the top level
	typed   map[string]bool // every word of the input
}

func (w *saving) need(p *piece) {
	if w.needed[p] {
		return
	}
	w.needed[p] = true
	for sym := range p.uses {
		if sym.piece != nil {
			w.need(sym.piece)
		}
		if sym.typ != nil && p.kind == declaration {
			w.hoisted[sym.unit] = true
		}
	}
	for _, sym := range slices.Concat(p.reads, p.errors) {
		w.read[sym] = true
	}
	for _, sym := range p.defines {
		if sym.typ != nil {
			w.need(sym.typ)
		}
		for _, method := range sym.methods {
			w.need(method)
		}
	}
}

// name gives each symbol a name of its own. A new one differs from all that were typed, so that no
// local declaration can hide it.
func (w *saving) name(sym *symbol) string {
	if sym.name != "_" && w.names[sym] == "" {
		name := sym.name
		for i := 2; w.taken[name] || name != sym.name && w.typed[name]; i++ {
			name = sym.name + strconv.Itoa(i)
		}
		w.names[sym], w.taken[name] = name, true
	}
	return cmp.Or(w.names[sym], sym.name)
}

// helper returns a symbol for the program's own use.
func (w *saving) helper(name string) string {
	w.taken[name] = w.taken[name] || w.typed[name]
	return w.name(&symbol{name: name})
}

// program returns what took effect, without the declarations that were replaced before any use.
func (s *session) program() string {
	w := &saving{needed: map[*piece]bool{}, hoisted: map[int]bool{}, read: map[*symbol]bool{}, names: map[*symbol]string{},
		taken: map[string]bool{"main": true, "init": true}, typed: map[string]bool{}}
	for _, name := range types.Universe.Names() {
		w.taken[name] = true
	}
	for word := range strings.FieldsFuncSeq(strings.Join(s.lines, " "), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		w.typed[word] = true
	}
	for _, p := range slices.Concat(s.history...) {
		if p.kind != declaration || slices.ContainsFunc(p.defines, func(sym *symbol) bool { return s.scope[sym.name] == sym }) {
			w.need(p)
		}
	}
	imports := map[*symbol]bool{}
	st := style{name: w.name, use: func(sym *symbol) string {
		if sym.path != "" {
			imports[sym] = true
		}
		return w.name(sym)
	}}
	pkg := func(importPath string) string { return st.use(s.imported(path.Base(importPath), importPath)) }
	e, ctx := s.history[0][0].defines[0], s.history[0][1].defines[0]
	var top, body strings.Builder
	params := [2]string{w.name(ctx), w.name(e)}
	if w.hoisted[e.unit] {
		fmt.Fprintf(&top, "%s\n%s\n\n", ctx.piece.write(st), e.piece.write(st))
		params = [2]string{w.helper("mainCtx"), w.helper("engine")}
		fmt.Fprintf(&body, "%s, %s = %s, %s\n", w.name(ctx), w.name(e), params[0], params[1])
	}
	head := fmt.Sprintf("func main() {\n%s.Main(func(%s %s.Context, %s *%[1]s.Engine) error {\n", pkg(enginePath), params[0], pkg("context"), params[1])
	printer, printed := w.helper("show"), false
	for _, pieces := range s.history[1:] {
		st.hoisted = slices.ContainsFunc(pieces, func(p *piece) bool { return len(p.defines) > 0 && w.hoisted[p.defines[0].unit] })
		for _, p := range pieces {
			switch {
			case !w.needed[p]:
			case p.kind == importing:
				st.use(p.marks[0].symbol)
			case p.kind == declaration:
				top.WriteString(p.write(st) + "\n\n")
			default:
				printed = w.statement(&top, &body, p, st, printer) || printed
			}
		}
	}
	tail := ""
	if printed {
		tail = fmt.Sprintf(showFunc, printer, pkg("fmt"), pkg("os"), pkg("io"))
	}
	var specs [2]string // standard packages first
	for _, sym := range slices.SortedFunc(maps.Keys(imports), func(a, b *symbol) int { return cmp.Compare(a.path, b.path) }) {
		name, group := w.name(sym), min(strings.Count(sym.path, "."), 1)
		if name == path.Base(sym.path) && name == s.packageName(sym.path) {
			name = ""
		}
		specs[group] += fmt.Sprintf("%s %q\n", name, sym.path)
	}
	return fmt.Sprintf("%spackage main\n\nimport (\n%s\n)\n\n%s%s%sreturn nil\n})\n}\n%s", savedHead, strings.Join(specs[:], "\n"), &top, head, &body, tail)
}

// statement writes p, and reports whether that calls printer.
func (w *saving) statement(top, body *strings.Builder, p *piece, st style, printer string) bool {
	switch text := p.write(st); {
	case p.printed == values:
		fmt.Fprintf(body, "%s(%s)\n", printer, text)
	case p.labelled: // another line may have the same label
		fmt.Fprintf(body, "func() {\n%s\n}()\n", text)
	case text != "":
		body.WriteString(text + "\n")
	}
	for _, sym := range p.errors {
		fmt.Fprintf(body, "%s(%s)\n", printer, w.name(sym))
	}
	for _, sym := range p.defines {
		if st.hoisted {
			fmt.Fprintf(top, "var %s %s\n\n", w.name(sym), sym.typ.write(st))
		} else if !w.read[sym] {
			fmt.Fprintf(body, "_ = %s\n", w.name(sym))
		}
	}
	return p.printed == values || p.errors != nil
}

const showFunc = `
// %[1]s prints the values of an expression, or its error.
func %[1]s(values ...any) {
	if err, ok := values[len(values)-1].(error); ok {
		%[2]s.Fprintln(%[3]s.Stderr, "error:", err)
		return
	}
	for _, v := range values {
		if dataset, ok := v.(interface{ Explain(%[4]s.Writer) error }); ok {
			%[1]s(dataset.Explain(%[3]s.Stdout))
		} else if v != nil {
			%[2]s.Printf("%%+v\n", v)
		}
	}
}
`
