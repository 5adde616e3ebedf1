package lift

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// wrapMethodValue rewrites x.M as a call that records the receiver, which it evaluates as Go
// would. It leaves x.M alone if one of its types cannot be written there.
//
//	lifted.Method(&(x).embedded, "key", func(r *T) func(int) int { return r.M })
func (l *lifter) wrapMethodValue(f *file, e *ast.SelectorExpr, key string) {
	s := l.info.Selections[e]
	receiver, path, direct := s.Recv(), "", true
	for _, field := range embedded(s) {
		if direct = field.Exported() || field.Pkg() == f.unit.types; !direct {
			break
		}
		receiver, path = field.Type(), path+"."+field.Name()
	}
	operator := ""
	switch pointer := is[*types.Pointer](receiver); {
	case pointer && direct && !hasPointerReceiver(s):
		operator, receiver = "*", pointee(receiver)
	case !pointer && hasPointerReceiver(s) && types.NewMethodSet(receiver).Lookup(s.Obj().Pkg(), e.Sel.Name) == nil:
		operator, receiver = "&", types.NewPointer(receiver)
	}

	whole, written := ast.Expr(e), []types.Type{receiver, l.typeOf(e)}
	if instance, ok := l.info.Instances[e.Sel]; ok {
		written = slices.AppendSeq([]types.Type{receiver, instance.Type}, instance.TypeArgs.Types())
		if outer, _ := l.context(e); outer.Pos() == e.Pos() {
			whole = outer
		} else if _, ok := l.parent[e].(*ast.ParenExpr); !ok {
			whole = ast.Unparen(outer)
		}
	}
	if slices.ContainsFunc(written, func(t types.Type) bool { return !f.canWrite(t, e.Pos()) }) {
		return
	}
	names := make([]string, len(written))
	for i, t := range written {
		names[i] = types.TypeString(t, f.qualifier)
	}
	method := e.Sel.Name
	if len(names) > 2 {
		method += "[" + strings.Join(names[2:], ", ") + "]"
	}
	f.insert(e.Pos(), f.imported(liftedPath)+".Method("+operator+"(")
	f.replace(e.X.End(), whole.End(), ")"+path+",", fmt.Sprintf(" %q, func(r %s) %s { return r.%s })", key, names[0], names[1], method))
}

func (f *file) qualifier(p *types.Package) string {
	if p == f.unit.types {
		return ""
	}
	return f.imported(p.Path())
}

// canWrite reports whether the name of t means t at a position.
func (f *file) canWrite(t types.Type, at token.Pos) bool {
	var names []types.Object
	switch t := t.(type) {
	case *types.Basic:
		names = append(names, types.Universe.Lookup(t.Name()))
	case interface{ Obj() *types.TypeName }:
		names = append(names, t.Obj())
	case *types.Struct:
		for field := range t.Fields() {
			names = append(names, field)
		}
	case *types.Interface:
		for m := range t.ExplicitMethods() {
			names = append(names, m)
		}
	}
	return !slices.ContainsFunc(names, func(o types.Object) bool { return !f.canName(o, at) }) &&
		!slices.ContainsFunc(components(t), func(t types.Type) bool { return !f.canWrite(t, at) })
}

func (f *file) canName(o types.Object, at token.Pos) bool {
	own := f.unit.types
	switch _, isType := o.(*types.TypeName); {
	case o == nil:
		return false
	case !isType:
		return o.Exported() || o.Pkg() == own
	case o.Pkg() == nil || o.Pkg() == own:
		_, found := own.Scope().Innermost(at).LookupParent(o.Name(), at)
		return found == o
	}
	path := "/" + o.Pkg().Path() + "/"
	internal := strings.LastIndex(path, "/internal/")
	return o.Exported() && isGlobal(o) && !strings.HasPrefix(path, "/vendor/") &&
		(internal < 0 || internal > 0 && strings.HasPrefix("/"+f.unit.path()+"/", path[:internal+1]))
}
