package lift

import (
	"go/ast"
	"go/types"
)

// builderOf returns the build function of brasa.With that does nothing with lit but return it,
// or nil. Such a literal cannot run while the function is being built.
func (l *lifter) builderOf(lit *ast.FuncLit) ast.Node {
	_, parent := l.context(lit)
	if _, ok := parent.(*ast.ReturnStmt); !ok {
		return nil
	}
	for parent != nil {
		if build, ok := parent.(*ast.FuncLit); ok {
			if l.isBuilder(build) {
				return build
			}
			break
		}
		parent = l.parent[parent]
	}
	return nil
}

// isBuilder is false if the result has a name, through which a deferred call could run it.
func (l *lifter) isBuilder(lit *ast.FuncLit) bool {
	e, parent := l.context(lit)
	call, ok := parent.(*ast.CallExpr)
	if !ok || len(call.Args) != 2 || call.Args[1] != e {
		return false
	}
	if f := l.callee(call); f == nil || fullName(f) != enginePath+".With" {
		return false
	}
	result := lit.Type.Results.List[0]
	return len(result.Names) == 0 && is[*types.Signature](l.typeOf(result.Type))
}
