package shell

import (
	"context"
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/shell/live"
)

const (
	livePath = enginePath + "/internal/shell/live"
	liveName = "_live"
)

// A session is what has been typed so far. One goroutine uses it.
type session struct {
	plugins  *project.Plugins
	host     *host
	fset     *token.FileSet
	importer types.Importer
	packages func() (map[string][]string, error) // import paths by name

	lines    []string
	units    int // numbers are not used twice, even after a failure
	scope    map[string]*symbol
	symbols  map[types.Object]*symbol
	embedded map[*types.Var]*symbol
	imports  map[[2]string]*symbol
	history  [][]*piece        // the units that took effect; the first declares e and ctx
	saved    map[string]string // what :save has written, by file
	failed   bool              // an error has been shown
}

func newSession(ctx context.Context, plugins *project.Plugins, h *host) *session {
	s := &session{
		plugins: plugins, host: h, fset: token.NewFileSet(), scope: map[string]*symbol{}, saved: map[string]string{},
		symbols: map[types.Object]*symbol{}, embedded: map[*types.Var]*symbol{}, imports: map[[2]string]*symbol{},
	}
	s.importer = importer.ForCompiler(s.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(plugins.Archive(path)) })
	var mu sync.Mutex
	var known map[string][]string
	s.packages = func() (map[string][]string, error) {
		mu.Lock()
		defer mu.Unlock()
		if known == nil { // Ctrl-C may have ended an earlier try
			all, err := plugins.Importables(ctx)
			if err != nil {
				return nil, err
			}
			known = byName(all)
		}
		return known, nil
	}
	return s
}

// prepare declares e and ctx, which the host sets.
func (s *session) prepare(ctx context.Context) error {
	s.scope["brasa"], s.scope["context"] = s.imported("brasa", enginePath), s.imported("context", "context")
	return s.evaluate(ctx, source{"var e *brasa.Engine; var ctx context.Context", 1, 1})
}

// errShown stops an input after the host has shown why.
var errShown = errors.New("the line did not finish")

// evaluate runs an input. Declarations and statements that it mixes take effect in turn.
func (s *session) evaluate(ctx context.Context, in source) error {
	runs, err := split(in)
	for _, pieces := range runs {
		switch {
		case err != nil:
		case pieces[0].kind == importing:
			for i := 0; i < len(pieces) && err == nil; i++ {
				err = s.addImport(ctx, pieces[i])
			}
		case pieces[0].kind == declaration:
			err = s.declare(ctx, pieces)
		default:
			err = s.run(ctx, pieces)
		}
	}
	return err
}

func (s *session) declare(ctx context.Context, pieces []*piece) error {
	pieces, again, err := s.withReceivers(pieces)
	if err == nil {
		err = s.run(ctx, pieces)
	}
	if note := s.staleVariables(again); err == nil && note != "" {
		fmt.Fprintln(os.Stderr, note)
	}
	return err
}

func (s *session) run(ctx context.Context, pieces []*piece) error {
	u, err := s.check(ctx, pieces)
	if err == nil {
		err = s.mistakes(u)
	}
	if err == nil {
		err = s.mark(u)
	}
	if err != nil {
		s.units++
		return err
	}
	return s.execute(ctx, pieces)
}

// execute compiles marked pieces as the next unit, runs them if they do anything, and declares their symbols.
func (s *session) execute(ctx context.Context, pieces []*piece) error {
	s.units++
	path := live.PathPrefix + strconv.Itoa(s.units)
	text, imports := generate(s.units, pieces)
	if err := s.plugins.Compile(ctx, path, []byte(text), imports); err != nil {
		return err
	}
	// Other packages are linked into the first plugin that uses them.
	if slices.ContainsFunc(pieces, func(p *piece) bool { return p.kind != declaration && !p.bare }) {
		file, err := s.plugins.Link(ctx, path, live.Run)
		if err == nil {
			err = s.ask(ctx, live.Request{Plugin: file})
		}
		if err != nil {
			return err
		}
	}
	s.history = append(s.history, pieces)
	var unread []string
	for _, p := range pieces {
		for _, sym := range p.defines {
			if old := s.scope[sym.name]; old != nil && old.typ != nil && !old.held {
				unread = append(unread, old.key())
			}
			s.scope[sym.name] = sym
		}
	}
	if unread != nil {
		s.host.send(live.Request{Forget: unread})
	}
	return nil
}

func (s *session) ask(ctx context.Context, r live.Request) error {
	reply, err := s.host.ask(ctx, r)
	if s.failed = s.failed || reply.Failed; err == nil && !reply.Finished {
		return errShown
	}
	return err
}

func exported(name string) string {
	if hidden(name) {
		return live.Exported + name
	}
	return name
}

// generate returns a unit's package, and its imports.
func generate(number int, pieces []*piece) (text string, imports []string) {
	aliases := map[string]string{livePath: liveName}
	alias := func(path string) string {
		if aliases[path] == "" {
			aliases[path] = "_p" + strconv.Itoa(len(aliases))
		}
		return aliases[path]
	}
	st := style{name: func(sym *symbol) string { return exported(sym.name) }, member: exported, hoisted: true}
	st.use = func(sym *symbol) string {
		switch {
		case sym.path != "":
			return alias(sym.path)
		case sym.unit == number:
			return st.name(sym)
		}
		return alias(live.PathPrefix+strconv.Itoa(sym.unit)) + "." + st.name(sym)
	}
	var top, setUp, body strings.Builder
	for _, p := range pieces {
		switch p.kind {
		case importing:
			aliases[p.marks[0].symbol.path] = "_"
		case declaration:
			fmt.Fprintf(&top, "%s%s\n", p.directive(), p.write(st))
		default:
			for _, sym := range p.defines {
				fmt.Fprintf(&top, "%svar %s %s\n", p.directive(), st.name(sym), sym.typ.write(st))
				fmt.Fprintf(&setUp, "%s.Vars[%q] = &%s\n", liveName, sym.key(), st.name(sym))
			}
			call := [...]string{nothing: "%s", values: liveName + ".Show(%s)", onlyError: liveName + ".Check(%s)"}[p.printed]
			body.WriteString(p.directive() + fmt.Sprintf(call, p.write(st)))
			for _, sym := range p.errors {
				fmt.Fprintf(&body, "; %s.Check(%s)", liveName, st.use(sym))
			}
			body.WriteString("\n")
		}
	}
	text, imports = "package shell\n", slices.Sorted(maps.Keys(aliases))
	for _, path := range imports {
		text += fmt.Sprintf("import %s %q\n", aliases[path], path)
	}
	return text + fmt.Sprintf("func init() {\n_ = %s.Recover\n%s}\nfunc %s() {\n%s}\n%s", liveName, &setUp, live.Run, &body, &top), imports
}
