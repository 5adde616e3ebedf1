package lift

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// A place is where a function can go, besides a variable.
type place int

const (
	nowhere   place = iota // it is called or dropped
	anywhere               // it may reach a plan
	iterators              // it is an iterator, and is returned
)

// findEscapes fills escaping with the literals and method values that may reach a plan. The
// others are left alone, so that the compiler can inline them and keep them off the heap.
//
// It follows functions through local variables and parameters. All returned iterators count as
// one, which escapes if the program keeps any iterator that a call gave it.
func (l *lifter) findEscapes() {
	holds := map[any][]any{} // if the key escapes, so do these
	flow := func(what any, e ast.Expr) {
		to := l.destination(e)
		holds[to] = append(holds[to], what)
	}
	l.walk(func(_ *file, n ast.Node) {
		switch n := n.(type) {
		case *ast.FuncLit:
			for _, c := range l.captures[n] {
				holds[n] = append(holds[n], c.Var)
			}
			if !l.inTask(n) {
				flow(n, n)
			}
		case *ast.SelectorExpr:
			if l.selection(n, types.MethodVal) != nil && !l.inTask(n) {
				flow(n, n)
			}
		case *ast.Ident:
			if v, ok := l.info.Uses[n].(*types.Var); ok && isFollowed(v) {
				flow(v, n)
			}
		case *ast.CallExpr:
			if t := l.typeOf(n); isIterator(t) {
				flow(iterators, n)
			} else if is[*types.Tuple](t) && slices.ContainsFunc(components(t), isIterator) {
				holds[anywhere] = append(holds[anywhere], iterators)
			}
		}
	})
	var escape func(any)
	escape = func(x any) {
		if !l.escaping[x] {
			l.escaping[x] = true
			for _, held := range holds[x] {
				escape(held)
			}
		}
	}
	escape(anywhere)
	if l.open {
		escape(iterators)
	}
	// These were found with packages that were rewritten earlier.
	for to, held := range holds {
		if l.escaping[to] {
			for _, x := range held {
				escape(x)
			}
		}
	}
}

// isFollowed reports whether v holds a function that can leave it only by a use of v.
func isFollowed(v *types.Var) bool {
	return (v.Kind() == types.LocalVar || v.Kind() == types.ParamVar) && is[*types.Signature](v.Type())
}

// destination returns the variable or place that the function e goes to.
func (l *lifter) destination(e ast.Expr) any {
	e, parent := l.context(e)
	var to types.Object
	switch p := parent.(type) {
	case *ast.RangeStmt, *ast.BinaryExpr, *ast.ExprStmt:
		return nowhere
	case *ast.ReturnStmt:
		if isIterator(l.typeOf(e)) && l.returnsIterator(p) {
			return iterators
		}
	case *ast.AssignStmt:
		i := slices.Index(p.Rhs, e)
		if i < 0 {
			return nowhere
		}
		to = l.object(p.Lhs[i])
	case *ast.ValueSpec:
		to = l.info.Defs[p.Names[max(slices.Index(p.Values, e), 0)]]
	case *ast.CallExpr:
		if p.Fun == e {
			return nowhere
		}
		if l.info.Types[p.Fun].IsType() && is[*types.Signature](l.typeOf(p)) {
			return l.destination(p)
		}
		switch v := l.parameter(p, slices.Index(p.Args, e)); {
		case v == nil || v.Pkg() == nil:
		case l.own[v.Pkg()]:
			to = v
		case l.standard[v.Pkg().Path()] && is[*types.Signature](v.Type()):
			return nowhere // if it is kept, then in a closure, which cannot travel
		}
	}
	if v, ok := to.(*types.Var); ok && isFollowed(v) {
		return v
	}
	return anywhere
}

// returnsIterator reports whether a statement's function has an iterator as its only result.
func (l *lifter) returnsIterator(n ast.Node) bool {
	for {
		var t *ast.FuncType
		switch f := n.(type) {
		case *ast.FuncDecl:
			t = f.Type
		case *ast.FuncLit:
			t = f.Type
		default:
			n = l.parent[n]
			continue
		}
		return t.Results.NumFields() == 1 && isIterator(l.typeOf(t.Results.List[0].Type))
	}
}

// isIterator is for iter.Seq and iter.Seq2, and functions of their shape.
func isIterator(t types.Type) bool {
	s, ok := t.Underlying().(*types.Signature)
	if !ok || s.Params().Len() != 1 || s.Results().Len() != 0 {
		return false
	}
	yield, ok := s.Params().At(0).Type().Underlying().(*types.Signature)
	return ok && yield.Results().Len() == 1 && types.Identical(yield.Results().At(0).Type(), types.Typ[types.Bool])
}

// inTask reports whether n is inside a literal that is passed to one of a dataset's operators,
// which only tasks call.
func (l *lifter) inTask(n ast.Node) bool {
	for n = l.parent[n]; n != nil; n = l.parent[n] {
		lit, ok := n.(*ast.FuncLit)
		if !ok {
			continue
		}
		if call, ok := l.parent[lit].(*ast.CallExpr); ok {
			if f := l.callee(call); f != nil && f.Signature().Recv() != nil && isDataset(f.Signature().Recv().Type()) && isDataset(l.typeOf(call)) {
				return true
			}
		}
	}
	return false
}

func isDataset(t types.Type) bool {
	name, ok := strings.CutPrefix(typeName(t), enginePath+".")
	return ok && (name == "Dataset" || name == "Pairs" || name == "Groups")
}
