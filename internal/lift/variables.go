package lift

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa/internal/ship"
)

// findVariables fills constant and shared, and registers the variables that may have to travel.
//
// Those of the program do unless they are provably the same in every process. Those of other
// packages do if the program writes them, or compares a pointer with them.
func (l *lifter) findVariables() {
	written := map[*types.Var]bool{}
	for _, w := range l.writes {
		written[w.Var] = true
	}
	l.walk(func(f *file, n ast.Node) {
		id, ok := n.(*ast.Ident)
		if !ok {
			return
		}
		v, ok := l.info.ObjectOf(id).(*types.Var)
		switch {
		case !ok || !isGlobal(v):
		case l.info.Defs[id] == v:
			if l.constant[v] = !written[v] && (!l.open || !v.Exported()) && l.isConstant(v, id); !l.constant[v] {
				f.register("Var", strconv.Quote(varKey(v)), "&"+v.Name())
			}
		case l.own[v.Pkg()] || processPackages[v.Pkg().Path()] || slices.Contains(l.shared[v.Pkg()], v):
		case written[v] || is[*types.Pointer](v.Type()) && l.isCompared(id):
			l.shared[v.Pkg()] = append(l.shared[v.Pkg()], v)
			f.register("Var", strconv.Quote(varKey(v)), "&"+f.imported(v.Pkg().Path())+"."+v.Name())
			n := f.unit.node(varKey(v))
			n.Name, n.Site = v.Pkg().Name()+"."+v.Name(), l.site(id.Pos())
			if l.open {
				all := f.unit.node(packageKey(v.Pkg()))
				all.Uses = append(all.Uses, n.Key)
			}
		}
	})
}

func varKey(v *types.Var) string { return ship.VarPrefix + fullName(v) }

// packageKey leads to the shared variables of a package, from code that was lifted before they were.
func packageKey(p *types.Package) string { return ship.PackagePrefix + p.Path() }

func (l *lifter) isCompared(e ast.Expr) bool {
	switch _, parent := l.context(e); parent.(type) {
	case *ast.BinaryExpr, *ast.CaseClause:
		return true
	}
	return false
}

// isConstant reports whether a variable that is never assigned starts the same in every process,
// and gives away nothing through which it could be changed.
func (l *lifter) isConstant(v *types.Var, name *ast.Ident) bool {
	for _, value := range l.parent[name].(*ast.ValueSpec).Values {
		if !l.isFixed(value) {
			return false
		}
	}
	return !slices.ContainsFunc(l.uses[v], func(id *ast.Ident) bool { return !l.onlyReads(id) })
}

var fixedCalls = []string{"errors.New", "fmt.Errorf", "regexp.MustCompile", "regexp.MustCompilePOSIX", "strings.NewReplacer", "strings.Fields", "strings.Split"}

// isFixed reports whether e is the same in every process, and holds nothing of the program's
// that has methods or is a function.
func (l *lifter) isFixed(e ast.Expr) bool {
	if t := l.info.Types[e]; t.Value != nil || t.IsNil() {
		return true
	}
	var operands []ast.Expr
	switch e := e.(type) {
	case *ast.KeyValueExpr:
		if field, ok := l.object(e.Key).(*types.Var); ok && field.IsField() {
			return l.isFixed(e.Value)
		}
		operands = []ast.Expr{e.Key, e.Value}
	case *ast.CompositeLit:
		if operands = e.Elts; slices.ContainsFunc(components(pointee(l.typeOf(e)).Underlying()), types.IsInterface) {
			return false
		}
	case *ast.CallExpr:
		if f := l.callee(e); f == nil || !slices.Contains(fixedCalls, fullName(f)) {
			return false
		}
		operands = e.Args
	default:
		return false
	}
	return !slices.ContainsFunc(operands, func(e ast.Expr) bool { return !l.isFixed(e) })
}

// onlyReads reports whether the use of e takes no more from it than a copy of plain data.
func (l *lifter) onlyReads(e ast.Expr) bool {
	e, parent := l.context(e)
	t := l.typeOf(e)
	switch p := parent.(type) {
	case *ast.IndexExpr:
		if p.X == e {
			return l.onlyReads(p)
		}
	case *ast.SelectorExpr:
		s := l.selection(p, types.MethodVal)
		if s == nil {
			return l.onlyReads(p)
		}
		if name := typeName(pointee(t)); name == "regexp.Regexp" || name == "strings.Replacer" {
			return p.Sel.Name != "Longest" && p.Sel.Name != "UnmarshalText"
		}
		if hasPointerReceiver(s) {
			return false
		}
	case *ast.UnaryExpr:
		if p.Op == token.AND {
			return false
		}
	case *ast.SliceExpr:
		return is[*types.Basic](t)
	case *ast.RangeStmt:
		return !slices.ContainsFunc(components(t.Underlying()), isReference)
	case *ast.CallExpr:
		if name := l.builtin(p); name == "len" || name == "cap" {
			return true
		}
	}
	return !isReference(t)
}

// isReference reports whether a copy of a t shares memory that can be changed. The errors of
// fixedCalls cannot be.
func isReference(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() == types.UnsafePointer || u.Kind() == types.Invalid
	case *types.Struct, *types.Array, *types.Tuple:
		return slices.ContainsFunc(components(u), isReference)
	}
	return !types.Identical(t, types.Universe.Lookup("error").Type())
}
