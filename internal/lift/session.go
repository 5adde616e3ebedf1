package lift

import "maps"

// A Session lifts a program that grows while it runs. Each package is rewritten once, without
// knowing those that come later, so the cost of adding one does not depend on how many came before.
type Session struct {
	lifter *lifter
	below  []*Package
	read   map[string]bool
}

// NewSession starts with the output of go list -deps for the engine. build.Exports must have
// each package's imports by the time that it is added.
func NewSession(engine []*Package, build Build) *Session {
	s := &Session{lifter: newLifter(build), below: engine, read: map[string]bool{}}
	s.lifter.open = true
	for _, p := range engine {
		s.lifter.standard[p.ImportPath] = p.Standard
	}
	return s
}

// Add lifts new packages, which come after their imports, and returns the text of each file that
// changes. It first calls compile with the packages that are not read, for their export data.
// After an error the packages may be added again.
func (s *Session) Add(added []*Package, compile func([]*Package) error) (map[string][]byte, error) {
	read := maps.Clone(s.read)
	program := sortPackages(added, s.below, read, false)
	if len(program.Compiled) > 0 {
		if err := compile(program.Compiled); err != nil {
			return nil, err
		}
	}
	changed, err := s.lifter.rewrite(program)
	if err == nil {
		s.read = read
	}
	return changed, err
}
