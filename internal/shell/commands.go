package shell

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"io"
	"strings"
	"unicode"

	"github.com/brasa-engine/brasa/internal/shell/live"
	"github.com/brasa-engine/brasa/internal/shell/show"
)

const help = `Type Go statements, declarations and expressions. Imports are automatic, and any name
can be declared again. e is the engine, and ctx the context that Ctrl-C cancels.

  logs := e.Text("logs").Cache()
  logs.Filter(func(l string) bool { return strings.Contains(l, "ERROR") }).Count(ctx)

:type EXPR       show an expression's type, without running it
:explain EXPR    show the stages of a dataset
:cache           list the caches
:save FILE       write what was typed as a program
:help            show this
:quit            leave, as Ctrl-D does

Tab completes, Up and Ctrl-R recall. Ctrl-C drops an unfinished input or cancels the running job.
`

var commands = []string{":cache", ":explain", ":help", ":quit", ":save", ":type"}

// command splits an input into the name of its command, which is "" for plain Go, and the rest.
func command(in source) (name string, rest source) {
	text := strings.TrimLeftFunc(in.text, unicode.IsSpace)
	if !strings.HasPrefix(text, ":") {
		return "", in
	}
	name = strings.Fields(text)[0]
	return name, in.slice(len(in.text)-len(text)+len(name), len(in.text))
}

func takesGo(name string) bool { return name == "" || name == ":type" || name == ":explain" }

// handle runs an input, and returns io.EOF if that ends the session.
func (s *session) handle(ctx context.Context, in source) error {
	switch name, rest := command(in); name {
	case "":
		return s.evaluate(ctx, in)
	case ":help":
		fmt.Print(help)
		return nil
	case ":quit":
		return io.EOF
	case ":save":
		return s.save(strings.TrimSpace(rest.text))
	case ":cache":
		keys := []string{live.Engine}
		for _, sym := range s.variables() {
			keys = append(keys, sym.key())
		}
		return s.ask(ctx, live.Request{Caches: keys})
	case ":type", ":explain":
		return s.inspect(ctx, name, rest)
	default:
		return fmt.Errorf("there is no command %s: try :help", name)
	}
}

func (s *session) variables() (all []*symbol) {
	for _, pieces := range s.history {
		for _, p := range pieces {
			for _, sym := range p.defines {
				if sym.typ != nil && s.scope[sym.name] == sym {
					all = append(all, sym)
				}
			}
		}
	}
	return all
}

// inspect is :type and :explain.
func (s *session) inspect(ctx context.Context, name string, in source) error {
	usage := errors.New("usage: " + name + " EXPR")
	runs, err := split(in)
	if err != nil {
		return err
	}
	if len(runs) != 1 || len(runs[0]) != 1 || runs[0][0].kind != statement {
		return usage
	}
	u, err := s.check(ctx, runs[0])
	if err != nil {
		return err
	}
	e, ok := u.nodes[0].(*ast.ExprStmt)
	if !ok {
		return usage
	}
	t := u.info.Types[e.X]
	if t.IsType() {
		t.Type = t.Type.Underlying()
	} else if err := s.mistakes(u); err != nil {
		return err
	}
	text := s.plain(types.TypeString(t.Type, (*types.Package).Name))
	if name == ":type" {
		fmt.Println(show.Escape(text))
		return nil
	}
	if method, _, _ := types.LookupFieldOrMethod(t.Type, false, nil, "Explain"); method == nil || t.IsType() {
		return runs[0][0].mistake(":explain takes a dataset, and this has type " + text)
	}
	return s.run(ctx, runs[0])
}
