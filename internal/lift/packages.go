package lift

import (
	"slices"
	"strings"
)

const (
	enginePath = "github.com/brasa-engine/brasa"
	liftedPath = enginePath + "/lifted"
)

// ListFields is the value of go list's -json flag that fills a [Package].
const ListFields = "ImportPath,Name,Dir,ForTest,Standard,GoFiles,CgoFiles,Imports,ImportMap,Module,Incomplete"

// A Package is an entry of go list -deps.
type Package struct {
	ImportPath, Name, Dir, ForTest string
	Standard, Incomplete           bool
	GoFiles, CgoFiles, Imports     []string
	ImportMap                      map[string]string
	Module                         *Module
}

// A Module is the module of a [Package].
type Module struct {
	Version, GoVersion string
	Replace            *Module
}

// Editable reports whether the package is in the user's module or workspace, or in a module
// that is replaced by a directory.
func (p *Package) Editable() bool {
	m := p.Module
	if m != nil && m.Replace != nil {
		m = m.Replace
	}
	return !p.Standard && (m == nil || m.Version == "")
}

// Files returns the names of the package's Go files.
func (p *Package) Files() []string { return slices.Concat(p.GoFiles, p.CgoFiles) }

// path is ImportPath without the note that marks a package compiled for a test.
func (p *Package) path() string {
	path, _, _ := strings.Cut(p.ImportPath, " ")
	return path
}

func (p *Package) isEngine() bool {
	rest, ok := strings.CutPrefix(p.path(), enginePath)
	return ok && (rest == "" || rest == "/lifted" || strings.HasPrefix(rest, "/internal/") && !strings.Contains(rest, "/testdata/"))
}

// A Program is the packages of one binary, sorted by what lifting does with them.
type Program struct {
	// Sources are read, each after those that it imports. Compiled are the others.
	Sources, Compiled []*Package
	// Imports are the compiled packages whose export data is needed.
	Imports []string

	test   bool
	lifted map[*Package]bool
}

// NewProgram sorts the output of go list -deps, with -test if test is set. It returns nil if
// there is nothing to lift: the program does not use the engine, or Go will not build it.
func NewProgram(listed []*Package, test bool) *Program {
	if len(listed) == 0 {
		return nil
	}
	byPath, root := map[string]*Package{}, listed[len(listed)-1]
	for _, p := range listed {
		if byPath[p.ImportPath] = p; test && p.Name == "main" && strings.HasSuffix(p.ImportPath, ".test") {
			root = p
		}
	}
	all := dependencies(root, byPath)
	if test {
		all = all[:len(all)-1] // go test writes this one
	}
	engine := slices.IndexFunc(all, func(p *Package) bool { return p.path() == enginePath })
	if engine < 0 || root.Incomplete {
		return nil
	}
	return sortPackages(all, dependencies(byPath[enginePath], byPath), map[string]bool{}, test)
}

// sortPackages takes packages that come after their imports. below are the engine and its
// dependencies. read has the paths of the sources so far, and gets the new ones.
func sortPackages(all, below []*Package, read map[string]bool, test bool) *Program {
	program := &Program{test: test, lifted: map[*Package]bool{}}
	for _, p := range all {
		program.lifted[p] = p.Editable() && !p.isEngine() && !slices.Contains(below, p)
		// Export data would hold a second copy of the types of a package that is read.
		if read[p.ImportPath] = program.lifted[p] || p.ForTest != "" || slices.ContainsFunc(p.Imports, func(path string) bool {
			return read[path]
		}); !read[p.ImportPath] {
			program.Compiled = append(program.Compiled, p)
			continue
		}
		program.Sources = append(program.Sources, p)
		for _, path := range p.Imports {
			if !read[path] && path != "C" && path != "unsafe" {
				program.Imports = append(program.Imports, path)
			}
		}
	}
	slices.Sort(program.Imports)
	program.Imports = slices.Compact(program.Imports)
	return program
}

// dependencies returns root and all that it imports, each after its own imports.
func dependencies(root *Package, byPath map[string]*Package) (all []*Package) {
	seen := map[*Package]bool{nil: true}
	var visit func(*Package)
	visit = func(p *Package) {
		if seen[p] {
			return
		}
		seen[p] = true
		for _, path := range p.Imports {
			visit(byPath[path])
		}
		all = append(all, p)
	}
	visit(root)
	return all
}
