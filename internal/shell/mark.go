package shell

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// A marker adds marks to a piece.
type marker struct {
	*piece
	start token.Pos
}

func (m marker) add(start, end token.Pos, k mark) {
	k.start, k.end = int(start-m.start), int(end-m.start)
	m.marks = append(m.marks, k)
}

// sort puts an insertion before what starts at its place, and otherwise the outer of two marks first.
func (m marker) sort() {
	slices.SortStableFunc(m.marks, func(a, b mark) int {
		return cmp.Or(a.start-b.start, min(a.end-a.start, 1)-min(b.end-b.start, 1), b.end-a.end)
	})
}

func hidden(name string) bool { return name != "_" && !token.IsExported(name) }

// skipTag keeps a field that is exported only by its prefix out of files, as it would be in a program.
const skipTag = `json:"-" csv:"-" parquet:"-" xml:"-" yaml:"-" toml:"-"`

func (m marker) tagFields(t *ast.StructType) {
	for _, f := range t.Fields.List {
		if !slices.ContainsFunc(f.Names, func(id *ast.Ident) bool { return hidden(id.Name) }) {
			continue
		}
		own := ""
		if f.Tag != nil {
			own, _ = strconv.Unquote(f.Tag.Value) // it has been parsed
		}
		for i, id := range f.Names {
			tag := own
			if hidden(id.Name) {
				tag = strings.TrimSpace(skipTag + " " + own)
			}
			if tag = " " + strconv.Quote(tag); i+1 < len(f.Names) {
				m.add(id.End(), f.Names[i+1].Pos(), mark{kind: markField, text: tag + "; ", from: int(f.Type.Pos() - m.start), to: int(f.Type.End() - m.start)})
			} else {
				m.add(f.Type.End(), f.End(), mark{kind: markCompiled, text: tag})
			}
		}
	}
}

// mark makes the symbols of a unit without mistakes, and marks its pieces. The symbols are not in scope yet.
func (s *session) mark(u *unit) error {
	for i, p := range u.pieces {
		for _, id := range declared(u.nodes[i]) {
			if o := u.info.Defs[id]; o != nil {
				s.symbols[o] = &symbol{name: id.Name, unit: u.number, object: o, piece: p, methods: map[string]*piece{}}
				p.defines = append(p.defines, s.symbols[o])
			}
		}
	}
	for id, o := range u.info.Defs {
		if field, ok := o.(*types.Var); ok && field.Embedded() && s.symbols[u.info.Uses[id]] != nil {
			s.embedded[field] = s.symbols[u.info.Uses[id]]
		}
	}
	for i, p := range u.pieces {
		m := marker{p, u.starts[i]}
		s.markNames(m, u, u.nodes[i])
		s.markStatement(m, u, u.nodes[i])
		m.sort()
		if f, ok := u.nodes[i].(*ast.FuncDecl); ok && f.Recv != nil {
			s.symbols[u.info.Uses[receiverOf(f)]].methods[f.Name.Name] = p
		}
		for _, sym := range p.defines {
			if p.kind != statement {
				continue
			}
			var err error
			if sym.typ, err = s.typePiece(sym.object.Type()); err != nil {
				return p.mistake(fmt.Sprintf("%s cannot be kept for later lines: %v", sym.name, err))
			}
		}
	}
	return nil
}

func (s *session) markNames(m marker, u *unit, root ast.Node) {
	ast.PreorderStack(root, nil, func(n ast.Node, stack []ast.Node) bool {
		inFunction := m.kind == declaration || slices.ContainsFunc(stack, func(n ast.Node) bool { _, ok := n.(*ast.FuncLit); return ok })
		switch n := n.(type) {
		case *ast.StructType:
			m.tagFields(n)
		case *ast.LabeledStmt:
			m.labelled = m.labelled || !inFunction
		case *ast.GoStmt:
			if f, ok := n.Call.Fun.(*ast.FuncLit); ok {
				m.add(f.Body.Lbrace+1, f.Body.Lbrace+1, mark{kind: markCompiled, text: "defer " + liveName + ".Recover();"})
			}
		case *ast.Ident:
			k, ok := s.markFor(u, cmp.Or(u.info.Uses[n], u.info.Defs[n]))
			if ok {
				m.add(n.Pos(), n.End(), k)
			}
			if k.symbol != nil && (inFunction || slices.ContainsFunc(stack, takesAddress)) {
				k.symbol.held = true
			}
			if k.symbol != nil && u.info.Uses[n] != nil && !isAssigned(n, stack) {
				m.reads = append(m.reads, k.symbol)
			}
		}
		return true
	})
}

// isAssigned reports whether a name is the target of an assignment, which is no use of it.
func isAssigned(id *ast.Ident, stack []ast.Node) bool {
	for _, outer := range slices.Backward(stack) {
		switch outer := outer.(type) {
		case *ast.ParenExpr:
			continue
		case *ast.AssignStmt:
			return id.Pos() < outer.TokPos
		case *ast.RangeStmt:
			return id.Pos() < outer.TokPos
		}
		break
	}
	return false
}

func takesAddress(n ast.Node) bool { e, ok := n.(*ast.UnaryExpr); return ok && e.Op == token.AND }

func (s *session) markFor(u *unit, o types.Object) (k mark, ok bool) {
	if sym := s.symbols[o]; sym != nil {
		return mark{symbol: sym}, true
	}
	switch o := o.(type) {
	case *types.PkgName:
		return mark{symbol: u.imports[o.Name()]}, true
	case *types.Func:
		ok = true
	case *types.Var:
		if sym := s.embedded[o.Origin()]; sym != nil {
			return mark{kind: markEmbedded, symbol: sym}, true
		}
		ok = o.IsField() && !o.Embedded()
	}
	return mark{kind: markMember}, ok && hidden(o.Name())
}

var errorType = types.Universe.Lookup("error").Type()

// markStatement notes how a statement declares variables, and what is to be shown after it.
func (s *session) markStatement(m marker, u *unit, n ast.Node) {
	var targets, sources []ast.Expr
	switch n := n.(type) {
	case *ast.ExprStmt:
		if m.printed = values; u.info.Types[n.X].IsVoid() {
			m.printed = nothing
		} else if name := u.callee(n.X); strings.HasPrefix(name, "fmt.Print") || strings.HasPrefix(name, "fmt.Fprint") {
			m.printed = onlyError
		}
	case *ast.AssignStmt:
		if targets, sources = n.Lhs, n.Rhs; n.Tok == token.DEFINE {
			m.add(n.TokPos, n.TokPos+2, mark{kind: markHoisted, text: "="})
		}
	case *ast.DeclStmt:
		spec := n.Decl.(*ast.GenDecl).Specs[0].(*ast.ValueSpec)
		if sources, m.bare = spec.Values, len(spec.Values) == 0; m.bare {
			return
		}
		m.add(spec.Names[len(spec.Names)-1].End(), sources[0].Pos(), mark{kind: markHoisted, text: " = "})
		for _, id := range spec.Names {
			targets = append(targets, id)
		}
	}
	for i, target := range targets {
		id, _ := target.(*ast.Ident)
		from := ast.Unparen(sources[min(i, len(sources)-1)])
		_, isCall := from.(*ast.CallExpr)
		// These make an error to use, and have not failed.
		if name := u.callee(from); !isCall || name == "fmt.Errorf" || name == "errors.New" {
			continue
		}
		if sym := s.symbols[u.info.ObjectOf(id)]; sym != nil && types.Identical(sym.object.Type(), errorType) {
			m.errors = append(m.errors, sym)
		}
	}
}

// callee returns "path.Name" if e calls a function of an imported package.
func (u *unit) callee(e ast.Expr) string {
	if call, ok := e.(*ast.CallExpr); ok {
		if name, ok := call.Fun.(*ast.SelectorExpr); ok {
			if f, ok := u.info.Uses[name.Sel].(*types.Func); ok && f.Signature().Recv() == nil {
				return f.FullName()
			}
		}
	}
	return ""
}

// typePiece writes a variable's type.
func (s *session) typePiece(t types.Type) (p *piece, err error) {
	var packages []*types.Package
	p = &piece{kind: declaration}
	p.text = types.TypeString(t, func(pkg *types.Package) string {
		packages = append(packages, pkg)
		return "p" + strconv.Itoa(len(packages)-1)
	})
	fset := token.NewFileSet()
	m := marker{p, token.Pos(fset.Base())}
	e, err := parser.ParseExprFrom(fset, "", p.text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	members := func(list *ast.FieldList) {
		for _, f := range list.List {
			for _, id := range f.Names {
				if hidden(id.Name) {
					m.add(id.Pos(), id.End(), mark{kind: markMember})
				}
			}
		}
	}
	for n := range ast.Preorder(e) {
		switch n := n.(type) {
		case *ast.StructType:
			m.tagFields(n)
			members(n.Fields)
		case *ast.InterfaceType:
			members(n.Methods)
		case *ast.SelectorExpr:
			i, _ := strconv.Atoi(n.X.(*ast.Ident).Name[1:]) // as written above
			switch pkg := packages[i]; {
			case s.symbols[pkg.Scope().Lookup(n.Sel.Name)] != nil:
				m.add(n.Pos(), n.End(), mark{symbol: s.symbols[pkg.Scope().Lookup(n.Sel.Name)]})
			case n.Sel.IsExported():
				m.add(n.X.Pos(), n.X.End(), mark{symbol: s.imported(pkg.Name(), pkg.Path())})
			default:
				return nil, fmt.Errorf("its type has %s.%s, which is not exported: declare it with an interface type", pkg.Name(), n.Sel.Name)
			}
		}
	}
	m.sort()
	return p, nil
}
