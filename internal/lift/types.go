package lift

import (
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/ship"
)

// commonHooks are called through interfaces that the program need not import, or that have no name.
const commonHooks = "String GoString Format Error Is As Unwrap LogValue IsZero " +
	"MarshalJSON UnmarshalJSON MarshalJSONTo UnmarshalJSONFrom MarshalText UnmarshalText AppendText " +
	"MarshalBinary UnmarshalBinary AppendBinary GobEncode GobDecode Read Write WriteString WriteTo ReadFrom Len Less Swap"

// findHooks fills hooks. A Source's and a Sink's methods are left out: those that take a Task
// always run in tasks, and the others never do.
func (l *lifter) findHooks() {
	l.hooks = map[string][]*types.Signature{}
	for name := range strings.FieldsSeq(commonHooks) {
		l.hooks[name] = append(l.hooks[name], nil)
	}
	for _, p := range l.foreign {
		for _, name := range p.Scope().Names() {
			named, ok := p.Scope().Lookup(name).Type().(*types.Named)
			if !ok || !types.IsInterface(named) || p.Path() == enginePath && (name == "Source" || name == "Sink" || name == "committer") {
				continue
			}
			for m := range named.Underlying().(*types.Interface).Methods() {
				signature := m.Signature()
				if named.TypeParams().Len() > 0 {
					signature = nil
				}
				l.hooks[m.Name()] = append(l.hooks[m.Name()], signature)
			}
		}
	}
}

// isHook reports whether code outside the program may call a method.
func (l *lifter) isHook(m *types.Func) bool {
	s := m.Signature()
	if !m.Exported() || s.Params().Len() > 0 && typeName(s.Params().At(0).Type()) == "context.Context" &&
		slices.Contains([]string{"Partitions", "Begin", "Commit", "Abort"}, m.Name()) {
		return false
	}
	// A template calls any method by its name.
	return slices.ContainsFunc(l.foreign, func(p *types.Package) bool { return p.Name() == "template" }) ||
		slices.ContainsFunc(l.hooks[m.Name()], func(hook *types.Signature) bool {
			return hook == nil || s.RecvTypeParams().Len() > 0 || types.Identical(hook, s)
		})
}

func (l *lifter) describeType(u *unit, spec *ast.TypeSpec) {
	named, ok := l.typeOf(spec.Name).(*types.Named)
	if !ok || spec.Assign.IsValid() {
		return
	}
	n := u.node(ship.TypePrefix + typeName(named))
	if n.Name == "" || isGlobal(named.Obj()) {
		n.Name, n.Site = spec.Name.Name, l.site(spec.Pos())
	}
	n.Uses = append(n.Uses, l.keysOfType(named.Underlying())...)
	for m := range named.Methods() {
		if n.Methods == nil {
			n.Methods = map[string]string{}
		}
		key := ship.FuncPrefix + fullName(m)
		n.Methods[m.Name()] = key
		if params := m.Signature().Params(); (m.Name() == "Read" || m.Name() == "Write") &&
			params.Len() == 2 && typeName(pointee(params.At(0).Type())) == enginePath+".Task" {
			n.Uses = append(n.Uses, key)
		} else if l.isHook(m) {
			n.Possible = append(n.Possible, key)
		}
		// A method declares its type's parameters anew.
		for i := range m.Signature().RecvTypeParams().Len() {
			own := u.node(l.parameterKey(m.Signature().RecvTypeParams().At(i)))
			own.Uses = append(own.Uses, l.parameterKey(named.TypeParams().At(i)))
		}
	}
}

// keysOfType returns the keys of the program's types that t is written with.
func (l *lifter) keysOfType(t types.Type) []string {
	t = types.Unalias(t)
	keys, ok := l.typeKeys[t]
	if ok {
		return keys
	}
	switch t := t.(type) {
	case *types.Named:
		if l.own[t.Obj().Pkg()] || typeName(t) == "time.Time" {
			keys = append(keys, ship.TypePrefix+typeName(t))
		}
	case *types.TypeParam:
		if l.own[t.Obj().Pkg()] {
			keys = append(keys, l.parameterKey(t))
		}
	}
	for _, c := range components(t) {
		keys = append(keys, l.keysOfType(c)...)
	}
	slices.Sort(keys)
	l.typeKeys[t] = slices.Clip(slices.Compact(keys))
	return l.typeKeys[t]
}

func (l *lifter) parameterKey(t *types.TypeParam) string {
	at := l.fset.PositionFor(t.Obj().Pos(), false)
	return ship.TypePrefix + fullName(t.Obj()) + " " + filepath.Base(at.Filename) + ":" + strconv.Itoa(at.Line)
}
