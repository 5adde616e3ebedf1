package lift

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/types"
	"go/version"
	"maps"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa/internal/ship"
)

// node returns the package's node with a key, which it adds if need be.
func (u *unit) node(key string) *ship.Node {
	if u.nodes == nil {
		u.nodes = map[string]*ship.Node{}
	}
	if u.nodes[key] == nil {
		u.nodes[key] = &ship.Node{Key: key}
	}
	return u.nodes[key]
}

// unnamed adds a node for a function without a name.
func (u *unit) unnamed() *ship.Node {
	return u.node(ship.FuncPrefix + u.types.Path() + "#" + strconv.Itoa(len(u.nodes)))
}

// hasGenerics reports whether the package's Go version allows the calls that wrap functions.
func (u *unit) hasGenerics() bool {
	return u.Module == nil || version.Compare("go"+u.Module.GoVersion, "go1.18") >= 0
}

// describe wraps the functions of a package that escape, and registers its nodes.
func (l *lifter) describe(u *unit) {
	for _, f := range u.files {
		for n := range ast.Preorder(f.File) {
			switch n := n.(type) {
			case *ast.FuncDecl:
				l.describeFunc(u, n)
			case *ast.FuncLit:
				l.describeLiteral(f, n)
			case *ast.SelectorExpr:
				if l.escaping[n] && u.hasGenerics() {
					l.describeMethodValue(f, n)
				}
			case *ast.TypeSpec:
				l.describeType(u, n)
			case *ast.ValueSpec:
				l.describeVariables(u, n)
			case *ast.Ident:
				l.describeInstance(u, n)
				l.describeChdir(u, n)
			}
		}
	}
	if len(u.nodes) == 0 {
		return
	}
	nodes := slices.SortedFunc(maps.Values(u.nodes), func(a, b *ship.Node) int { return cmp.Compare(a.Key, b.Key) })
	for _, n := range nodes {
		slices.Sort(n.Uses)
		slices.Sort(n.Possible)
		n.Uses, n.Possible = slices.Compact(n.Uses), slices.Compact(n.Possible)
	}
	description, _ := json.Marshal(nodes) // of strings and numbers
	u.files[0].register("Package", strconv.Quote(string(description)))
}

func (l *lifter) describeFunc(u *unit, decl *ast.FuncDecl) {
	if decl.Recv != nil || decl.Name.Name != "init" {
		n := u.node(ship.FuncPrefix + fullName(l.info.Defs[decl.Name]))
		n.Name, n.Site, n.Static = decl.Name.Name, l.site(decl.Pos()), true
		l.describeCode(n, decl, isGlobal)
		return
	}
	// An init function is part of the initialiser of each variable that it writes.
	n := u.unnamed()
	l.describeCode(n, decl, isGlobal)
	n.Refusal = nil
	for child := range ast.Preorder(decl) {
		if w, ok := l.writes[child]; ok && isGlobal(w.Var) {
			variable := u.node(varKey(w.Var))
			variable.Uses = append(variable.Uses, n.Key)
		}
	}
}

func (l *lifter) describeLiteral(f *file, lit *ast.FuncLit) {
	n := f.unit.unnamed()
	n.Name, n.Site, n.Returned = "a function", l.site(lit.Pos()), l.builderOf(lit) != nil
	// A static function is found by its line, which in typed code it often shares with its caller.
	typed := l.open && f.unit.Module == nil
	if n.Static = len(l.captures[lit]) == 0 && !typed || !l.escaping[lit] || !f.unit.hasGenerics(); n.Static {
		l.describeCode(n, lit, isGlobal)
		return
	}
	l.describeCode(n, lit, func(o types.Object) bool { return !declares(lit, o.(*types.Var)) })
	suffix := ", " + strconv.Quote(n.Key)
	for _, c := range l.captures[lit] {
		n.Captures = append(n.Captures, ship.Capture{
			Name: c.Name(), Site: l.site(c.uses[0].Pos()), Declared: l.site(c.Pos()), Fields: l.usedFields(c),
		})
		suffix += ", &" + c.Name()
	}
	f.insert(lit.Pos(), f.imported(liftedPath)+".Func(")
	f.insert(lit.End(), suffix+")")
}

// usedFields returns the fields that a literal selects from a struct, or nil if it does more.
func (l *lifter) usedFields(c capture) (fields []int) {
	for _, id := range c.uses {
		_, parent := l.context(id)
		e, _ := parent.(*ast.SelectorExpr)
		s := l.info.Selections[e]
		if s == nil || s.Kind() != types.FieldVal && len(s.Index()) == 1 {
			return nil
		}
		fields = append(fields, s.Index()[0])
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func (l *lifter) describeMethodValue(f *file, e *ast.SelectorExpr) {
	n := f.unit.unnamed()
	n.Name, n.Site = types.ExprString(e.X), l.site(e.Pos())
	n.Uses = append(l.keysOfObject(l.info.Uses[e.Sel]), l.keysOfType(l.typeOf(e.X))...)
	if method := l.info.Uses[e.Sel].(*types.Func).Origin(); l.mutated[method.Signature().Recv()] {
		n.Write = &ship.Refusal{Name: n.Name, Site: n.Site, Reason: "a task writes to it in " + method.Name() + ": " + ship.WriteAdvice}
	}
	l.wrapMethodValue(f, e, n.Key)
}

// describeCode adds what code does to n, with all the literals in it. drivers says whether a
// variable is one of the driver's.
func (l *lifter) describeCode(n *ship.Node, code ast.Node, drivers func(types.Object) bool) {
	now, later := map[string]bool{}, map[string]bool{}
	var uses map[string]bool
	use := func(keys ...string) {
		for _, key := range keys {
			uses[key] = true
		}
	}
	var returned *ast.FuncLit
	for child := range ast.Preorder(code) {
		if lit, ok := child.(*ast.FuncLit); ok && l.builderOf(lit) == code {
			returned = lit
		}
		if uses = now; returned != nil && child.Pos() >= returned.Pos() && child.Pos() < returned.End() {
			uses = later
		}
		if w, ok := l.writes[child]; ok && n.Write == nil && drivers(w.Var) {
			n.Write = &ship.Refusal{Name: w.Name(), Site: l.site(child.Pos()), Reason: "a task writes to it: " + l.writeAdvice(child)}
			if l.own[w.Pkg()] {
				n.Write.Declared = l.site(w.Pos())
			}
		}
		if e, ok := child.(ast.Expr); ok {
			use(l.keysOfType(l.typeOf(e))...)
		}
		id, _ := child.(*ast.Ident)
		o := l.info.Uses[id]
		if o == nil {
			continue
		}
		if use(l.keysOfObject(o)...); l.own[o.Pkg()] || !isGlobal(o) {
			continue
		}
		if key, refusal := l.readsProcess(id, o); key != "" {
			use(key)
		} else if refusal != "" && n.Refusal == nil {
			n.Refusal = &ship.Refusal{Name: fullName(o), Site: l.site(id.Pos()), Reason: refusal}
		}
	}
	n.Uses, n.Later = slices.AppendSeq(n.Uses, maps.Keys(now)), slices.Sorted(maps.Keys(later))
}

func (l *lifter) describeVariables(u *unit, spec *ast.ValueSpec) {
	for _, name := range spec.Names {
		if v, ok := l.info.Defs[name].(*types.Var); ok && isGlobal(v) && !l.constant[v] {
			n := u.node(varKey(v))
			n.Name, n.Site = v.Name(), l.site(v.Pos())
			// Executors have run the initialiser already, whatever it does.
			l.describeCode(n, spec, isGlobal)
			n.Write, n.Refusal = nil, nil
		}
	}
}

// describeInstance notes the argument that each type parameter may have. Nothing else would tell of the
// types in a function value, or in a closure that generic code has made.
func (l *lifter) describeInstance(u *unit, id *ast.Ident) {
	instance, ok := l.info.Instances[id]
	if !ok {
		return
	}
	o := l.info.Uses[id]
	if f, ok := o.(*types.Func); ok {
		o = f.Origin()
	}
	generic, ok := o.Type().(interface{ TypeParams() *types.TypeParamList })
	if !ok || !l.own[o.Pkg()] {
		return
	}
	for i := range min(generic.TypeParams().Len(), instance.TypeArgs.Len()) {
		if keys := l.keysOfType(instance.TypeArgs.At(i)); len(keys) > 0 {
			n := u.node(l.parameterKey(generic.TypeParams().At(i)))
			n.Possible = append(n.Possible, keys...)
		}
	}
}

// keysOfObject returns the keys that a reference to o uses.
func (l *lifter) keysOfObject(o types.Object) (keys []string) {
	for _, v := range l.shared[o.Pkg()] {
		keys = append(keys, varKey(v))
	}
	if l.open && o.Pkg() != nil && !l.own[o.Pkg()] {
		keys = append(keys, packageKey(o.Pkg()))
	}
	switch o := o.(type) {
	case *types.Func:
		if isAbstract(o) {
			return append(keys, ship.CallPrefix+o.Name())
		} else if l.own[o.Pkg()] {
			return append(keys, ship.FuncPrefix+fullName(o))
		}
	case *types.Var:
		if l.own[o.Pkg()] && isGlobal(o) && !l.constant[o] {
			return append(keys, varKey(o))
		}
	}
	return keys
}
