package shell

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// receiverOf returns the name of a method's type, or nil.
func receiverOf(f *ast.FuncDecl) *ast.Ident {
	if f.Recv != nil {
		for n := range ast.Preorder(f.Recv) {
			if field, ok := n.(*ast.Field); ok {
				for n := range ast.Preorder(field.Type) {
					if id, ok := n.(*ast.Ident); ok {
						return id
					}
				}
			}
		}
	}
	return nil
}

// withReceivers adds to declarations what their methods need. A compiled type cannot gain a method, so
// it is declared again, with its other methods and the types and functions that use it.
func (s *session) withReceivers(pieces []*piece) (all []*piece, again map[*symbol]bool, err error) {
	u := &unit{pieces: pieces}
	if err := u.parse(s.fset); err != nil {
		return nil, nil, err
	}
	own := map[string]ast.Node{} // by name, or by type and method
	for _, n := range u.nodes {
		for _, id := range declared(n) {
			own[id.Name] = n
		}
	}
	again = map[*symbol]bool{}
	for i, n := range u.nodes {
		f, ok := n.(*ast.FuncDecl)
		if !ok || receiverOf(f) == nil {
			continue
		}
		name := receiverOf(f).Name
		own[name+"."+f.Name.Name] = n
		isAlias := false
		if decl, ok := own[name].(*ast.GenDecl); ok {
			spec, ok := decl.Specs[0].(*ast.TypeSpec)
			isAlias = ok && spec.Assign.IsValid()
		} else if sym := s.scope[name]; sym != nil && own[name] == nil {
			t, ok := sym.object.(*types.TypeName)
			if isAlias = ok && t.IsAlias(); ok {
				again[sym] = true
			}
		}
		if isAlias {
			return nil, nil, pieces[i].mistake(name + " is an alias: declare the method on the type itself")
		}
	}
	texts := func(sym *symbol) []*piece {
		kept := []*piece{sym.piece}
		for _, name := range slices.Sorted(maps.Keys(sym.methods)) {
			if own[sym.name+"."+name] == nil {
				kept = append(kept, sym.methods[name])
			}
		}
		return kept
	}
	for before := 0; before < len(again); {
		before = len(again)
		for name, sym := range s.scope {
			if sym.piece != nil && sym.piece.kind == declaration && own[name] == nil && usesAny(texts(sym), again) {
				again[sym] = true
			}
		}
	}
	var old []*piece
	for sym := range again {
		old = append(old, texts(sym)...)
	}
	slices.SortFunc(old, func(a, b *piece) int { return a.compare(b.source) })
	for _, p := range slices.Compact(old) {
		all = append(all, &piece{source: p.source, kind: p.kind, keyword: p.keyword})
	}
	return append(all, pieces...), again, nil
}

func usesAny(pieces []*piece, symbols map[*symbol]bool) bool {
	for _, p := range pieces {
		for sym := range p.uses {
			if symbols[sym] {
				return true
			}
		}
	}
	return false
}

// staleVariables says which variables in scope have types that were declared again, or returns "".
func (s *session) staleVariables(again map[*symbol]bool) string {
	var names []string
	for name, sym := range s.scope {
		if sym.typ != nil && usesAny([]*piece{sym.typ}, again) {
			names = append(names, name)
		}
	}
	if slices.Sort(names); names == nil {
		return ""
	}
	return fmt.Sprintf("note: the method makes a new type; these keep the earlier one until you declare them again: %s", strings.Join(names, ", "))
}
