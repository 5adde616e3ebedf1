//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/shell/live"
	"github.com/brasa-engine/brasa/internal/shell/show"
)

func limits() show.Limits {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return show.Limits{Rows: 40, Cell: 160}
	}
	return show.Limits{}
}

func (h *host) fail(text string) {
	h.failed.Store(true)
	fmt.Fprintln(os.Stderr, show.Lines(show.Names(strings.TrimRight(text, "\n"))))
}

// check shows the last of values if it is an error, and reports whether it was.
func (h *host) check(values []any) bool {
	err, ok := values[len(values)-1].(error)
	if v := reflect.ValueOf(err); !ok || v.Kind() == reflect.Pointer && v.IsNil() {
		return false
	}
	text := "error: " + err.Error()
	if cause, ok := errors.AsType[*brasa.Error](err); ok && cause.Stack != "" {
		text += "\n" + cause.Stack
	} else if err == context.Canceled { //nolint:errorlint // one that is wrapped has more to say
		text = "error: interrupted"
	}
	h.fail(text)
	return true
}

func (h *host) show(values ...any) {
	if h.check(values) {
		return
	}
	for _, v := range values {
		if d, ok := v.(show.Planned); ok {
			if text, err := show.Dataset(d); !h.check([]any{err}) {
				fmt.Print(text)
			}
		} else if v != nil {
			fmt.Print(show.Value(v, limits()))
		}
	}
}

// panicked prints the frames from the panic down to the last one that was typed.
func (h *host) panicked(value any) {
	pcs := make([]uintptr, 64)
	var stack, pending string
	for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)]), true; more; {
		var f runtime.Frame
		switch f, more = frames.Next(); {
		case f.File == live.File:
			stack, pending = stack+pending+fmt.Sprintf("\n\t%s:%d", f.File, f.Line), ""
		case !strings.HasPrefix(f.Function, "runtime."):
			pending += fmt.Sprintf("\n\t%s:%d (%s)", f.File, f.Line, f.Function)
		}
	}
	h.fail(fmt.Sprint("panic: ", value, stack))
}

// hidden returns the field of type *T that a struct of the library has, if v points to one.
func hidden[T any](v any) (field *T, ok bool) {
	s := reflect.Indirect(reflect.ValueOf(v))
	if s.Kind() == reflect.Struct && s.Type().PkgPath() == reflect.TypeFor[brasa.Engine]().PkgPath() {
		for i := range s.NumField() {
			if f := s.Field(i); f.Type() == reflect.TypeFor[*T]() {
				return (*T)(f.UnsafePointer()), true
			}
		}
	}
	return nil, false
}

// forget clears the variables that hold datasets, so that their caches and shuffles can go.
func forget(keys []string) {
	cleared := false
	for _, key := range keys {
		if _, ok := hidden[driver.Lazy](live.Vars[key]); ok {
			reflect.ValueOf(live.Vars[key]).Elem().SetZero()
			cleared = true
		}
	}
	if cleared {
		runtime.GC()
	}
}

func (h *host) listCaches(keys []string) {
	type row struct{ Variable, Line, Stored, Storage string }
	var rows []row
	d, _ := hidden[driver.Driver](h.engine)
	for _, c := range d.Caches() {
		var names []string
		for _, key := range keys {
			if lazy, ok := hidden[driver.Lazy](live.Vars[key]); ok && lazy.Node() == c.ID {
				names = append(names, key[strings.IndexByte(key, '.')+1:])
			}
		}
		rows = append(rows, row{strings.Join(names, ", "), c.Site.String(),
			fmt.Sprintf("%d of %d partitions", c.Stored, c.Parts), strings.TrimPrefix(c.Note, "keep ")})
	}
	if rows == nil {
		fmt.Println("Nothing is cached. An action fills the cache of a dataset that Cache returned.")
		return
	}
	fmt.Print(show.Value(rows, show.Limits{}))
	if u := h.engine.Usage(); u.Memory+u.Disk > 0 {
		fmt.Printf("This process holds %s in memory and %s on disk.\n", humanize.IBytes(uint64(u.Memory)), humanize.IBytes(uint64(u.Disk)))
	}
}
