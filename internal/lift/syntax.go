package lift

import (
	"go/ast"
	"go/types"
	"slices"
)

// A capture is a variable of an enclosing function, and a literal's uses of it.
type capture struct {
	*types.Var
	uses []*ast.Ident
}

// index fills parent, uses and captures.
func (l *lifter) index() {
	l.parent, l.uses, l.captures = map[ast.Node]ast.Node{}, map[*types.Var][]*ast.Ident{}, map[*ast.FuncLit][]capture{}
	l.walk(func(f *file, n ast.Node) {
		if n != f.File {
			return
		}
		ast.PreorderStack(n, nil, func(n ast.Node, stack []ast.Node) bool {
			if len(stack) > 0 {
				l.parent[n] = stack[len(stack)-1]
			}
			if id, ok := n.(*ast.Ident); ok {
				l.indexUse(id, stack)
			}
			return true
		})
	})
}

func (l *lifter) indexUse(id *ast.Ident, stack []ast.Node) {
	v, ok := l.info.Uses[id].(*types.Var)
	if !ok || v.IsField() {
		return
	}
	if l.uses[v] = append(l.uses[v], id); isGlobal(v) {
		return
	}
	for _, outer := range stack {
		lit, ok := outer.(*ast.FuncLit)
		if !ok || declares(lit, v) {
			continue
		}
		all := l.captures[lit]
		i := slices.IndexFunc(all, func(c capture) bool { return c.Var == v })
		if i < 0 {
			i, all = len(all), append(all, capture{Var: v})
		}
		all[i].uses, l.captures[lit] = append(all[i].uses, id), all
	}
}

func declares(n ast.Node, v *types.Var) bool { return n.Pos() <= v.Pos() && v.Pos() < n.End() }

func isGlobal(o types.Object) bool { return o.Pkg() != nil && o.Pkg().Scope().Lookup(o.Name()) == o }

// context returns e with the parentheses, package name and type arguments around it, and the
// node that this is part of.
func (l *lifter) context(e ast.Expr) (ast.Expr, ast.Node) {
	for {
		parent, same := l.parent[e], false
		switch p := parent.(type) {
		case *ast.ParenExpr:
			same = true
		case *ast.SelectorExpr:
			same = p.Sel == e
		case *ast.IndexExpr:
			same = p.X == e && l.info.Types[p.Index].IsType()
		case *ast.IndexListExpr:
			same = p.X == e
		}
		if !same {
			return e, parent
		}
		e = parent.(ast.Expr)
	}
}

// name returns the identifier that e is, without what context adds, or nil.
func (l *lifter) name(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return e.Sel
	case *ast.IndexExpr:
		if l.info.Types[e.Index].IsType() {
			return l.name(e.X)
		}
	case *ast.IndexListExpr:
		return l.name(e.X)
	}
	return nil
}

// object returns what e names, or nil.
func (l *lifter) object(e ast.Expr) types.Object {
	if id := l.name(e); id != nil {
		return l.info.ObjectOf(id)
	}
	return nil
}

// callee returns the function or concrete method that a call names, or nil.
func (l *lifter) callee(call *ast.CallExpr) *types.Func {
	if f, ok := l.object(call.Fun).(*types.Func); ok && !isAbstract(f) {
		return f.Origin()
	}
	return nil
}

func isAbstract(f *types.Func) bool {
	receiver := f.Signature().Recv()
	return receiver != nil && types.IsInterface(receiver.Type())
}

func (l *lifter) builtin(call *ast.CallExpr) string {
	if b, ok := l.object(call.Fun).(*types.Builtin); ok {
		return b.Name()
	}
	return ""
}

// selection returns what n selects if it is of that kind, or nil.
func (l *lifter) selection(n ast.Node, kind types.SelectionKind) *types.Selection {
	if e, ok := n.(*ast.SelectorExpr); ok && l.info.Selections[e] != nil && l.info.Selections[e].Kind() == kind {
		return l.info.Selections[e]
	}
	return nil
}

// parameter returns the variable of the callee that receives argument i, or nil if that is
// not known or is a slice of several.
func (l *lifter) parameter(call *ast.CallExpr, i int) *types.Var {
	f := l.callee(call)
	if f == nil {
		return nil
	}
	s := f.Signature()
	if l.selection(l.parent[l.name(call.Fun)], types.MethodExpr) != nil {
		if i--; i < 0 {
			return s.Recv()
		}
	}
	if last := s.Params().Len() - 1; i > last || i == last && s.Variadic() && !call.Ellipsis.IsValid() {
		return nil
	}
	return s.Params().At(i)
}

// embedded returns the fields that a selection passes through unnamed.
func embedded(s *types.Selection) (fields []*types.Var) {
	t := s.Recv()
	for _, i := range s.Index()[:len(s.Index())-1] {
		field := pointee(t).Underlying().(*types.Struct).Field(i)
		fields, t = append(fields, field), field.Type()
	}
	return fields
}

// typeOf never returns nil, although what involves C has no type.
func (l *lifter) typeOf(e ast.Expr) types.Type {
	if t := l.info.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// is reports whether t's underlying type is a T.
func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

// pointee returns what t points to, or else t.
func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// fullName is "path.Name", or "path.Type.Name" for a method.
func fullName(o types.Object) string {
	if f, ok := o.(*types.Func); ok && f.Signature().Recv() != nil {
		return typeName(pointee(f.Signature().Recv().Type())) + "." + f.Name()
	}
	if o == nil || o.Pkg() == nil {
		return ""
	}
	return o.Pkg().Path() + "." + o.Name()
}

func typeName(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return fullName(named.Obj())
	}
	return ""
}

// components returns the types that t is written with: for a named type, its type arguments.
func components(t types.Type) (all []types.Type) {
	switch t := t.(type) {
	case *types.Named:
		return slices.Collect(t.TypeArgs().Types())
	case *types.Alias:
		return slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		return []types.Type{t.Elem()}
	case *types.Signature:
		return append(components(t.Params()), components(t.Results())...)
	case *types.Tuple:
		for v := range t.Variables() {
			all = append(all, v.Type())
		}
	case *types.Struct:
		for v := range t.Fields() {
			all = append(all, v.Type())
		}
	case *types.Interface:
		all = slices.Collect(t.EmbeddedTypes())
		for m := range t.ExplicitMethods() {
			all = append(all, m.Type())
		}
	}
	return all
}
