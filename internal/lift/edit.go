package lift

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// A file is a source file and the changes to it.
type file struct {
	*ast.File
	unit   *unit
	path   string
	source []byte

	edits   []edit
	imports []string // the paths that the changes need
	init    []string // statements for an init function after the last line
	tail    string   // other declarations there
}

type edit struct {
	start, end int
	text       string
}

func (f *file) offset(pos token.Pos) int { return int(pos - f.FileStart) }

func (f *file) insert(pos token.Pos, text string) { f.replace(pos, pos, text, "") }

// replace keeps the line ends of what it replaces, between before and after.
func (f *file) replace(start, end token.Pos, before, after string) {
	lines := bytes.Count(f.source[f.offset(start):f.offset(end)], []byte("\n"))
	f.edits = append(f.edits, edit{f.offset(start), f.offset(end), before + strings.Repeat("\n", lines) + after})
}

// imported returns a name for a package, which nothing of the user's hides.
func (f *file) imported(path string) string {
	if !slices.Contains(f.imports, path) {
		f.imports = append(f.imports, path)
	}
	return "_brasa_" + strconv.Itoa(slices.Index(f.imports, path))
}

// register calls a function of package lifted when the package is initialised.
func (f *file) register(function string, args ...string) {
	f.init = append(f.init, f.imported(liftedPath)+"."+function+"("+strings.Join(args, ", ")+")")
}

func (f *file) text() []byte {
	for _, path := range f.imports {
		f.insert(f.Name.End(), fmt.Sprintf("; import %s %q", f.imported(path), path))
	}
	slices.SortStableFunc(f.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var text []byte
	done := 0
	for _, e := range f.edits {
		text, done = append(append(text, f.source[done:e.start]...), e.text...), e.end
	}
	text = append(text, f.source[done:]...)
	if len(f.init) > 0 {
		text = fmt.Appendf(text, "\nfunc init() {\n\t%s\n}\n", strings.Join(f.init, "\n\t"))
	}
	return append(text, f.tail...)
}

// addStart makes main, or in a test TestMain, call lifted.Start first.
func (l *lifter) addStart(test bool) error {
	var last *file // of those in which the function could be
	for _, u := range l.units {
		for _, f := range u.files {
			name := "main"
			if test {
				name = "TestMain"
			}
			if test != strings.HasSuffix(f.path, "_test.go") || !test && u.Name != "main" {
				continue
			}
			for _, decl := range f.Decls {
				if d, ok := decl.(*ast.FuncDecl); ok && d.Recv == nil && d.Body != nil && d.Name.Name == name {
					f.insert(d.Body.Lbrace+1, f.imported(liftedPath)+".Start();")
					return nil
				}
			}
			last = f
		}
	}
	if !test || last == nil {
		return errors.New("there is no main function or test file")
	}
	last.tail = fmt.Sprintf("\nfunc TestMain(m *%s.M) { %s.Start(); m.Run() }\n", last.imported("testing"), last.imported(liftedPath))
	return nil
}
