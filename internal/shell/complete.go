package shell

import (
	"context"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// cursor stands for the word that is being completed.
const cursor = "_cursor_"

// complete returns the word that text ends with, and the names that it may become.
func (s *session) complete(ctx context.Context, text string) (word string, names []string) {
	head := strings.TrimRightFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	word = text[len(head):]
	name, rest := command(source{head, 1, 1})
	switch {
	case strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]) == "":
		return "", []string{"    "} // pasted code is indented with tabs
	case strings.TrimSpace(head) == ":":
		word, names = ":"+word, slices.Clone(commands)
	case takesGo(name) && (word != "" || strings.HasSuffix(head, ".")):
		names = s.namesAfter(ctx, rest.text)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "_" || !strings.HasPrefix(name, word) })
	slices.Sort(names)
	return word, slices.Compact(names)
}

// namesAfter closes what head leaves open, and asks the checker what could come at its end.
func (s *session) namesAfter(ctx context.Context, head string) (names []string) {
	if !strings.HasSuffix(head, ".") {
		known, _ := s.packages() // then there are only the others
		names = slices.Concat(slices.Collect(maps.Keys(s.scope)), slices.Collect(maps.Keys(known)), types.Universe.Names())
	}
	closers := lex(head).closers
	slices.Reverse(closers)
	var runs [][]*piece
	for _, body := range []string{"", " {}"} { // the second is for the head of an if or a for
		if runs, _ = split(source{head + cursor + body + string(closers), 1, 1}); runs != nil {
			break
		}
	}
	if runs == nil || runs[len(runs)-1][0].kind == importing {
		return names
	}
	pieces, err := runs[len(runs)-1], error(nil)
	if pieces[0].kind == declaration {
		pieces, _, err = s.withReceivers(pieces)
	}
	var u *unit
	if err == nil {
		u, err = s.check(ctx, pieces)
	}
	if err != nil {
		return names
	}
	for n := range ast.Preorder(u.file) {
		if e, ok := n.(*ast.SelectorExpr); ok && e.Sel.Name == cursor {
			return u.members(e.X)
		} else if id, ok := n.(*ast.Ident); ok && id.Name == cursor {
			for scope := u.pkg.Scope().Innermost(id.Pos()); scope != nil; scope = scope.Parent() {
				names = append(names, scope.Names()...)
			}
		}
	}
	return names
}

// members returns what may follow a package's name or a value, after a dot.
func (u *unit) members(e ast.Expr) (names []string) {
	id, _ := e.(*ast.Ident)
	if pkg, ok := u.info.Uses[id].(*types.PkgName); ok {
		return slices.DeleteFunc(pkg.Imported().Scope().Names(), hidden)
	}
	seen := map[types.Type]bool{nil: true}
	var visit func(types.Type)
	visit = func(t types.Type) {
		if p, ok := t.(*types.Pointer); ok {
			t = p.Elem()
		}
		if seen[t] {
			return
		}
		seen[t] = true
		add := func(o types.Object) {
			if o.Exported() || o.Pkg() != nil && o.Pkg().Path() == typedPath {
				names = append(names, o.Name())
			}
		}
		// A method set leaves out generic methods.
		if named, ok := types.Unalias(t).(*types.Named); ok {
			for m := range named.Methods() {
				add(m)
			}
		}
		switch t := t.Underlying().(type) {
		case *types.Interface:
			for m := range t.Methods() {
				add(m)
			}
		case *types.Struct:
			for f := range t.Fields() {
				if add(f); f.Embedded() {
					visit(f.Type())
				}
			}
		}
	}
	visit(u.info.TypeOf(e))
	return names
}
