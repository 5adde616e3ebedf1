package lift

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/brasa-engine/brasa/internal/ship"
)

// A write changes a variable, or if indirect something that the variable refers to.
type write struct {
	*types.Var
	indirect bool
}

// mutators matches the standard functions that write through their first argument, and the
// methods that do so through their receiver.
var mutators = regexp.MustCompile(`^(sort\.(Ints|Strings|Float64s|Slice|SliceStable|Sort|Stable)` +
	`|slices\.(Sort|SortFunc|SortStableFunc|Reverse)|maps\.(Copy|Insert|DeleteFunc)` +
	`|sync/atomic\.(\w+\.)?(Add|And|Or|Store|Swap|CompareAndSwap)\w*` +
	`|sync\.Map\.(\w*(Store|Swap|Delete)|Clear)|(bytes\.Buffer|strings\.Builder)\.(Write(Byte|Rune|String)?|Reset))$`)

// findWrites fills writes and mutated. It follows a write through calls that name their
// function, but not through a copy of a pointer.
func (l *lifter) findWrites() {
	l.writes = map[ast.Node]write{}
	type argument struct {
		ast.Node
		write
	}
	passed := map[*types.Var][]argument{} // by the parameter that receives them
	assigned := map[*types.Var]bool{}
	var pending []write
	add := func(n ast.Node, w write) {
		if w.Var != nil {
			l.writes[n], pending = w, append(pending, w)
			assigned[w.Var] = assigned[w.Var] || !w.indirect
		}
	}
	assign := func(targets ...ast.Expr) {
		for _, e := range targets {
			add(e, l.target(e))
		}
	}
	pass := func(n ast.Node, w write, to *types.Var, f *types.Func, first bool) {
		if l.mutated[to] || first && !l.own[f.Pkg()] && mutators.MatchString(fullName(f)) {
			add(n, w)
		} else if w.Var != nil {
			passed[to] = append(passed[to], argument{n, w})
		}
	}
	l.walk(func(_ *file, n ast.Node) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			assign(n.Lhs...)
		case *ast.IncDecStmt:
			assign(n.X)
		case *ast.RangeStmt:
			assign(n.Key, n.Value)
		case *ast.SelectorExpr:
			if s := l.selection(n, types.MethodVal); s != nil {
				f := s.Obj().(*types.Func).Origin()
				pass(n, l.receiverTarget(n.X, s), f.Signature().Recv(), f, true)
			}
		case *ast.CallExpr:
			if slices.Contains([]string{"delete", "clear", "copy"}, l.builtin(n)) {
				add(n.Args[0], l.referent(n.Args[0]))
			}
			if f := l.callee(n); f != nil {
				for i, arg := range n.Args {
					pass(arg, l.referent(arg), l.parameter(n, i), f, i == 0 && f.Signature().Recv() == nil)
				}
			}
		}
	})
	// A parameter that is assigned may refer to the function's own data by then.
	for i := 0; i < len(pending); i++ {
		if w := pending[i]; w.indirect && !assigned[w.Var] && !l.mutated[w.Var] {
			l.mutated[w.Var] = true
			for _, arg := range passed[w.Var] {
				l.writes[arg.Node], pending = arg.write, append(pending, arg.write)
			}
		}
	}
}

// target returns the write that an assignment to e is. It has no variable if e starts with a
// call, or declares one.
func (l *lifter) target(e ast.Expr) (w write) {
	switch e := e.(type) {
	case *ast.Ident:
		w.Var, _ = l.info.Uses[e].(*types.Var)
	case *ast.ParenExpr:
		return l.target(e.X)
	case *ast.StarExpr:
		return l.referent(e.X)
	case *ast.IndexExpr:
		return l.elements(e.X)
	case *ast.SelectorExpr:
		switch s := l.info.Selections[e]; {
		case s == nil:
			return l.target(e.Sel)
		case s.Kind() != types.FieldVal:
		case s.Indirect():
			return l.referent(e.X)
		default:
			return l.target(e.X)
		}
	}
	return w
}

func (l *lifter) elements(e ast.Expr) write {
	if is[*types.Array](l.typeOf(e)) {
		return l.target(e)
	}
	return l.referent(e)
}

// referent returns the write that a change to what e refers to is.
func (l *lifter) referent(e ast.Expr) write {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return l.target(e.X)
		}
	case *ast.SliceExpr:
		return l.elements(e.X)
	case *ast.TypeAssertExpr:
		return l.referent(e.X)
	case *ast.CallExpr:
		// A conversion from a string copies.
		if l.info.Types[e.Fun].IsType() && !is[*types.Basic](l.typeOf(e.Args[0])) {
			return l.referent(e.Args[0])
		}
	}
	return write{l.target(e).Var, true}
}

// receiverTarget returns the write that a change through the receiver of x's method is.
func (l *lifter) receiverTarget(x ast.Expr, s *types.Selection) write {
	if hasPointerReceiver(s) && !is[*types.Pointer](s.Recv()) &&
		!slices.ContainsFunc(embedded(s), func(f *types.Var) bool { return is[*types.Pointer](f.Type()) }) {
		return l.target(x)
	}
	return l.referent(x)
}

func hasPointerReceiver(s *types.Selection) bool {
	receiver := s.Obj().(*types.Func).Signature().Recv()
	return receiver != nil && is[*types.Pointer](receiver.Type())
}

// writeAdvice says what to do instead of the write n.
func (l *lifter) writeAdvice(n ast.Node) string {
	for ; n != nil; n = l.parent[n] {
		if call, ok := n.(*ast.CallExpr); ok {
			if f := l.callee(call); f != nil && fullName(f) == "sync.Once.Do" {
				return ship.OnceAdvice
			}
		}
	}
	return ship.WriteAdvice
}
