package shell

import (
	"cmp"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/project"
)

const enginePath = "github.com/brasa-engine/brasa"

// imported returns the one symbol for a package under a name.
func (s *session) imported(name, path string) *symbol {
	key := [2]string{name, path}
	if s.imports[key] == nil {
		s.imports[key] = &symbol{name: name, path: path}
	}
	return s.imports[key]
}

func (s *session) load(ctx context.Context, path string) (*types.Package, error) {
	if err := s.plugins.Require(ctx, path); err != nil {
		return nil, err
	}
	return s.importer.Import(path)
}

// packageName returns the name that a package declares, or "" if it was never compiled.
func (s *session) packageName(path string) string {
	if pkg, err := s.importer.Import(path); err == nil {
		return pkg.Name()
	}
	return ""
}

// byName groups packages, the likeliest first: the module's own, the standard ones, the library's, the rest.
func byName(all []project.Importable) map[string][]string {
	rank := func(p project.Importable) int {
		library := strings.HasPrefix(p.ImportPath+"/", enginePath+"/")
		return slices.Index([]bool{!library && p.Module != nil && p.Module.Main, p.Standard && p.ImportPath != "html/template", library, true}, true)
	}
	slices.SortFunc(all, func(a, b project.Importable) int {
		return cmp.Or(rank(a)-rank(b), strings.Count(a.ImportPath, "/")-strings.Count(b.ImportPath, "/"),
			len(a.ImportPath)-len(b.ImportPath), cmp.Compare(a.ImportPath, b.ImportPath))
	})
	paths := map[string][]string{}
	for _, p := range all {
		paths[p.Name] = append(paths[p.Name], p.ImportPath)
	}
	return paths
}

// findPackage returns the likeliest package of a name that has the members, or else the likeliest, or "".
func (s *session) findPackage(ctx context.Context, name string, members []string) (string, error) {
	known, err := s.packages()
	if err != nil || known[name] == nil {
		return "", err
	}
	for _, path := range known[name] {
		pkg, err := s.load(ctx, path)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(members, func(member string) bool { return member != cursor && pkg.Scope().Lookup(member) == nil }) {
			return path, nil
		}
	}
	return known[name][0], nil
}

// addImport puts a typed import in scope. One for its side effects is loaded at once.
func (s *session) addImport(ctx context.Context, p *piece) error {
	file, err := parser.ParseFile(token.NewFileSet(), "", "package p; import "+p.text, parser.ImportsOnly)
	if err != nil {
		return err
	}
	spec := file.Imports[0]
	path, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
	if path == "" || path == "C" || strings.HasPrefix(path, ".") || strings.Contains(path, "...") {
		return p.mistake("the shell cannot import " + spec.Path.Value)
	}
	pkg, err := s.load(ctx, path)
	if err != nil {
		return p.mistake(strings.TrimSpace(err.Error()))
	}
	switch name := cmp.Or(spec.Name, ast.NewIdent(pkg.Name())).Name; name {
	case ".":
		return p.mistake("the shell has no dot imports: give the package a short name")
	case "_":
		p.marks = []mark{{symbol: s.imported(name, path)}}
		return s.execute(ctx, []*piece{p})
	default:
		s.scope[name] = s.imported(name, path)
	}
	return nil
}
