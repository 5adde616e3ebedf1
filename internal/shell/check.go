package shell

import (
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// typedPath is the path of every input's package while it is checked. Go's checker then lets each
// use the unexported fields and methods of the others.
const typedPath = "main"

// A unit is pieces of one kind, checked together. It becomes one package.
type unit struct {
	number int
	pieces []*piece
	nodes  []ast.Node // of each piece
	starts []token.Pos

	file    *ast.File
	pkg     *types.Package
	info    *types.Info
	imports map[string]*symbol // by name
	wrong   []types.Error
}

// parse makes the unit's file.
func (u *unit) parse(fset *token.FileSet) (err error) {
	text := fmt.Sprintf("package line%d\n", u.number)
	for _, name := range slices.Sorted(maps.Keys(u.imports)) {
		text += fmt.Sprintf("import %s %q\n", name, u.imports[name].path)
	}
	inside := u.pieces[0].kind == statement
	if inside {
		text += "func _() {\n"
	}
	var offsets []int
	for _, p := range u.pieces {
		text += p.keyword + p.directive()
		offsets, text = append(offsets, len(text)), text+p.text+"\n"
	}
	if inside {
		text += "}"
	}
	u.file, err = parser.ParseFile(fset, "", text, parser.SkipObjectResolution)
	u.nodes, u.starts = nil, nil
	for _, offset := range offsets {
		u.starts = append(u.starts, u.file.FileStart+token.Pos(offset))
	}
	for _, decl := range u.file.Decls[min(len(u.imports), len(u.file.Decls)):] {
		if f, ok := decl.(*ast.FuncDecl); ok && inside {
			for _, stmt := range f.Body.List {
				u.nodes = append(u.nodes, stmt)
			}
		} else {
			u.nodes = append(u.nodes, decl)
		}
	}
	return err
}

// declared returns the names that a statement or declaration adds to the top level.
func declared(n ast.Node) (names []*ast.Ident) {
	switch n := n.(type) {
	case *ast.DeclStmt:
		return declared(n.Decl)
	case *ast.AssignStmt:
		for _, e := range n.Lhs {
			if id, ok := e.(*ast.Ident); ok && n.Tok == token.DEFINE {
				names = append(names, id)
			}
		}
	case *ast.FuncDecl:
		if n.Recv == nil {
			names = append(names, n.Name)
		}
	case *ast.GenDecl:
		for _, spec := range n.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			}
		}
	}
	return slices.DeleteFunc(names, func(id *ast.Ident) bool { return id.Name == "_" })
}

// check finds the types in pieces, and the packages that they need. It changes nothing in the session.
// Mistakes in types are left in the unit.
func (s *session) check(ctx context.Context, pieces []*piece) (*unit, error) {
	u := &unit{number: s.units + 1, pieces: pieces, imports: map[string]*symbol{}}
	if err := u.parse(s.fset); err != nil {
		return nil, err
	}
	own := map[string]bool{}
	for _, n := range u.nodes {
		for _, id := range declared(n) {
			own[id.Name] = pieces[0].kind == declaration
		}
	}
	for n := range ast.Preorder(u.file) {
		if id, ok := n.(*ast.Ident); ok && !own[id.Name] && s.scope[id.Name] != nil && s.scope[id.Name].path != "" {
			u.imports[id.Name] = s.scope[id.Name]
		}
	}
	// What a literal of an unknown type holds is checked only once that type is known.
	for {
		if err := s.checkTypes(u, own); err != nil {
			return nil, err
		}
		if added, err := s.addImports(ctx, u); err != nil || !added {
			return u, err
		}
	}
}

func (s *session) checkTypes(u *unit, own map[string]bool) error {
	if err := u.parse(s.fset); err != nil {
		return err
	}
	u.pkg, u.wrong = types.NewPackage(typedPath, u.file.Name.Name), nil
	for name, sym := range s.scope {
		if sym.object != nil && !own[name] {
			u.pkg.Scope().Insert(sym.object)
		}
	}
	u.info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	config := &types.Config{Importer: s.importer, Error: func(err error) {
		u.wrong = append(u.wrong, err.(types.Error)) //nolint:errorlint // as Config promises
	}}
	_ = types.NewChecker(config, s.fset, u.pkg, u.info).Files([]*ast.File{u.file}) // the first of wrong
	return nil
}

// addImports finds packages for the undefined names that come before a dot.
func (s *session) addImports(ctx context.Context, u *unit) (added bool, err error) {
	undefined := map[token.Pos]bool{}
	for _, wrong := range u.wrong {
		undefined[wrong.Pos] = undefined[wrong.Pos] || strings.HasPrefix(wrong.Msg, "undefined: ")
	}
	members := map[string][]string{}
	for n := range ast.Preorder(u.file) {
		if e, ok := n.(*ast.SelectorExpr); ok {
			if id, ok := e.X.(*ast.Ident); ok && undefined[id.Pos()] && u.imports[id.Name] == nil {
				members[id.Name] = append(members[id.Name], e.Sel.Name)
			}
		}
	}
	for name, members := range members {
		path, err := s.findPackage(ctx, name, members)
		if err != nil {
			return false, err
		}
		if path != "" {
			u.imports[name], added = s.imported(name, path), true
		}
	}
	return added, nil
}

// mistakes returns those of a checked unit, but for what only a shell may leave unused.
func (s *session) mistakes(u *unit) error {
	spare := map[token.Pos]bool{}
	var all mistakes
	add := func(pos token.Pos, message string) { all = append(all, mistake{s.fset.Position(pos), message}) }
	for _, n := range u.nodes {
		for _, id := range declared(n) {
			if spare[id.Pos()] = true; id.Name == "init" && u.pieces[0].kind == declaration {
				add(id.Pos(), "nothing would call init: type its statements")
			}
		}
		ast.Inspect(n, func(child ast.Node) bool {
			switch child.(type) {
			case *ast.FuncLit, *ast.FuncDecl:
				return false
			case *ast.ReturnStmt:
				add(child.Pos(), "return needs a function around it")
			case *ast.DeferStmt:
				add(child.Pos(), "defer needs a function around it")
			}
			return true
		})
	}
	for _, wrong := range u.wrong {
		isResult := slices.ContainsFunc(u.nodes, func(n ast.Node) bool {
			e, ok := n.(*ast.ExprStmt)
			return ok && (wrong.Pos == e.Pos() || wrong.Pos == ast.Unparen(e.X).Pos())
		})
		switch {
		case isResult && strings.HasSuffix(wrong.Msg, " is not used"):
		case spare[wrong.Pos] && strings.HasPrefix(wrong.Msg, "declared and not used"):
		case wrong.Pos < u.starts[0] && strings.HasSuffix(wrong.Msg, "and not used"): // an import that a local name hides
		case strings.HasPrefix(wrong.Msg, "implicit assignment to unexported field"): // of an earlier line, or the compiler says so
		default:
			add(wrong.Pos, s.plain(wrong.Msg))
		}
	}
	if all == nil {
		return nil
	}
	slices.SortStableFunc(all, func(a, b mistake) int { return cmp.Or(a.at.Line-b.at.Line, a.at.Column-b.at.Column) })
	return all
}

var qualified = regexp.MustCompile(`\bline(\d+)\.([\w[:^ascii:]]+)`)

// plain takes the package off the names in a message, and marks those that were declared again.
func (s *session) plain(message string) string {
	return qualified.ReplaceAllStringFunc(message, func(match string) string {
		parts := qualified.FindStringSubmatch(match)
		for _, sym := range s.symbols {
			if sym.name == parts[2] && strconv.Itoa(sym.unit) == parts[1] {
				if s.scope[sym.name] == sym {
					return sym.name
				}
				return "earlier " + sym.name
			}
		}
		return match
	})
}
