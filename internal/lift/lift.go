package lift

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa/internal/ship"
)

// A lifter is the state of one rewrite. Its maps cover all lifted packages.
type lifter struct {
	Build
	fset     *token.FileSet
	info     *types.Info
	units    []*unit // those being rewritten
	open     bool    // packages may be added later, and do anything with what these export
	compiled types.Importer
	loaded   map[string]*types.Package // by path
	own      map[*types.Package]bool   // the lifted packages
	foreign  []*types.Package          // what they import
	standard map[string]bool           // by path

	parent   map[ast.Node]ast.Node
	uses     map[*types.Var][]*ast.Ident
	captures map[*ast.FuncLit][]capture
	escaping map[any]bool
	writes   map[ast.Node]write  // by the expression that is written
	mutated  map[*types.Var]bool // parameters that their functions write through
	shared   map[*types.Package][]*types.Var
	constant map[*types.Var]bool
	hooks    map[string][]*types.Signature // methods of other packages' interfaces; nil matches any
	typeKeys map[types.Type][]string
}

// A unit is a package that was read.
type unit struct {
	*Package
	types  *types.Package
	files  []*file
	lifted bool
	nodes  map[string]*ship.Node
}

// A Build is what lifting needs to know of the compiler's work.
type Build struct {
	Exports  map[string]string // the file of export data for each of Program.Imports
	Arch     string
	TrimPath bool // the binary must not name the user's directories
}

// Rewrite returns the new text of each file that changes, by path. A mistake in the source is
// an error, which the compiler words better.
func (p *Program) Rewrite(build Build) (map[string][]byte, error) { return newLifter(build).rewrite(p) }

func newLifter(build Build) *lifter {
	l := &lifter{
		Build: build, fset: token.NewFileSet(), loaded: map[string]*types.Package{"unsafe": types.Unsafe},
		own: map[*types.Package]bool{}, standard: map[string]bool{}, typeKeys: map[types.Type][]string{},
		escaping: map[any]bool{}, mutated: map[*types.Var]bool{},
		constant: map[*types.Var]bool{}, shared: map[*types.Package][]*types.Var{},
	}
	l.compiled = importer.ForCompiler(l.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(l.Exports[path]) })
	return l
}

// rewrite keeps what it learns about the packages' objects, for those that import them later.
func (l *lifter) rewrite(p *Program) (map[string][]byte, error) {
	l.units, l.info = nil, &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Instances: map[*ast.Ident]types.Instance{},
	}
	for _, compiled := range p.Compiled {
		l.standard[compiled.ImportPath] = compiled.Standard
	}
	if err := l.load(p); err != nil {
		return nil, err
	}
	l.index()
	l.findEscapes()
	l.findWrites()
	l.findVariables()
	l.findHooks()
	for _, u := range l.units {
		if u.lifted {
			l.describe(u)
		}
	}
	if !l.open {
		if err := l.addStart(p.test); err != nil {
			return nil, err
		}
	}
	changed := map[string][]byte{}
	for _, u := range l.units {
		for _, f := range u.files {
			if len(f.imports) > 0 {
				changed[f.path] = f.text()
			}
		}
	}
	return changed, nil
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (l *lifter) load(p *Program) error {
	loaded := l.loaded
	for _, path := range p.Imports {
		if loaded[path] != nil {
			continue
		}
		imported, err := l.compiled.Import(path)
		if err != nil {
			return fmt.Errorf("reading the types of %s: %w", path, err)
		}
		loaded[path], l.foreign = imported, append(l.foreign, imported)
	}
	for _, source := range p.Sources {
		u := &unit{Package: source, lifted: p.lifted[source]}
		syntax, err := l.parse(u)
		if err != nil {
			return err
		}
		config := types.Config{
			Sizes: types.SizesFor("gc", l.Arch), FakeImportC: true,
			Importer: importerFunc(func(path string) (*types.Package, error) {
				if imported := loaded[cmp.Or(source.ImportMap[path], path)]; imported != nil {
					return imported, nil
				}
				return nil, os.ErrNotExist
			}),
		}
		// What involves C has no type here, so such a package is checked as far as it can be.
		cgo := len(source.CgoFiles) > 0
		if cgo {
			config.Error = func(error) {}
		}
		path := source.path() // as reflection reports it
		if source.Name == "main" && !p.test {
			path = "main"
		}
		if u.types, err = config.Check(path, l.fset, syntax, l.info); err != nil && !cgo {
			return err
		}
		loaded[source.ImportPath], l.own[u.types], l.units = u.types, u.lifted, append(l.units, u)
		if !u.lifted {
			l.foreign = append(l.foreign, u.types)
		}
	}
	return nil
}

func (l *lifter) parse(u *unit) (all []*ast.File, err error) {
	for _, name := range u.Files() {
		f := &file{path: filepath.Join(u.Dir, name), unit: u}
		if f.source, err = os.ReadFile(f.path); err != nil {
			return nil, err
		}
		if f.File, err = parser.ParseFile(l.fset, f.path, f.source, parser.SkipObjectResolution); err != nil {
			return nil, err
		}
		u.files, all = append(u.files, f), append(all, f.File)
	}
	return all, nil
}

// walk calls visit for every node of the lifted packages.
func (l *lifter) walk(visit func(*file, ast.Node)) {
	for _, u := range l.units {
		for _, f := range u.files {
			if u.lifted {
				for n := range ast.Preorder(f.File) {
					visit(f, n)
				}
			}
		}
	}
}

func (l *lifter) site(pos token.Pos) string {
	p := l.fset.Position(pos)
	if l.TrimPath {
		dir, name := filepath.Split(p.Filename)
		p.Filename = name
		if i := slices.IndexFunc(l.units, func(u *unit) bool { return u.Dir == filepath.Clean(dir) }); i >= 0 {
			p.Filename = l.units[i].path() + "/" + name
		}
	}
	return filepath.ToSlash(p.Filename) + ":" + strconv.Itoa(p.Line)
}
