package exec

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/plan"
)

// An Error is a failure of the user's code, or of a call that the user made.
type Error struct {
	// Op is the call that failed, such as "TryMap". It is empty for a panic in user code.
	Op string
	// File and Line are the user's: of the call, or of the panic.
	File string
	Line int
	// Input and InputLine tell which record was being handled, where that is known.
	Input     string
	InputLine int64
	// Stack has the user's frames of a panic, innermost first.
	Stack string
	Err   error

	at format.Place // until it is located
}

// Locate fills in the input line of the Error in err, if there is one. That reads the file up
// to the record, so the driver does it, and only for errors that it reports.
func Locate(err error) {
	locating.Lock() // jobs that shared a stage share its error
	defer locating.Unlock()
	if e, ok := errors.AsType[*Error](err); ok && e.at.File != nil {
		e.Input, e.InputLine = e.at.Locate()
		e.at = format.Place{}
	}
}

var locating sync.Mutex

// PlaceOf is the place that [Locate] will look up.
func PlaceOf(e *Error) *format.Place { return &e.at }

func (e *Error) Error() string {
	text := e.Err.Error()
	if e.Op != "" {
		text = e.Op + ": " + text
	}
	if e.File != "" {
		text = plan.Site{File: e.File, Line: e.Line}.String() + ": " + text
	}
	switch {
	case e.InputLine > 0:
		text += fmt.Sprintf(" (input %s:%d)", e.Input, e.InputLine)
	case e.Input != "":
		text += fmt.Sprintf(" (input %s)", e.Input)
	}
	return text
}

func (e *Error) Unwrap() error { return e.Err }

// CallError blames a call of the user's for err, unless err already names one.
func CallError(err error, op string, site plan.Site) error {
	if _, named := errors.AsType[*Error](err); named || err == nil {
		return err
	}
	return userError(err, op, site, format.Place{})
}

func userError(err error, op string, site plan.Site, at format.Place) *Error {
	return &Error{Op: op, File: site.File, Line: site.Line, Err: err, at: at}
}

// panicError must be called from the deferred function that recovered value.
func panicError(value any, n *plan.Node, at format.Place) *Error {
	err, isError := value.(error)
	switch {
	case value == nil:
		err = errors.New("the goroutine was ended, as by runtime.Goexit or t.Fatal")
	case isError:
		err = fmt.Errorf("panic: %w", err)
	default:
		err = fmt.Errorf("panic: %v", value)
	}
	e := userError(err, n.Name, n.Site, at)
	var stack strings.Builder
	inEngine, blamed := false, false
	for frame := range frames(128) {
		switch {
		case frame.Function == "runtime.gopanic":
			inEngine = false // the frames so far belong to the recovery
		case isEngine(frame):
			inEngine = true
		case !isStandard(frame):
			if !blamed && !inEngine || value == nil && !blamed {
				e.Op, e.File, e.Line = "", frame.File, frame.Line
			}
			blamed = true
			fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	e.Stack = stack.String()
	return e
}

// Unshared explains an error that may mean that this machine does not have the driver's files.
func (t *Task) Unshared(what string, err error) error {
	unseen := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, format.ErrChanged)
	if !unseen || t.executor.Node == "" {
		return err
	}
	return fmt.Errorf("node %s cannot see %s as the driver does, and all nodes must, at the same path: %w", t.executor.Node, what, err)
}

// Attempt calls f, and reports whether it failed or panicked. On request it describes that, as
// a failure of n at the current record.
func (t *Task) Attempt(n *plan.Node, f func() error, describe bool) (failed bool, cause *Error) {
	defer func() {
		if value := recover(); value != nil {
			if t.Check(t.Err); describe {
				cause = panicError(value, n, t.At)
			}
			failed = true
		}
	}()
	err := f()
	if err != nil && describe {
		cause = userError(err, n.Name, n.Site, t.At)
	}
	return err != nil, cause
}

// Protect runs user code outside a task, on behalf of n, and turns a panic into an error.
func Protect(n *plan.Node, f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError(value, n, format.Place{})
		}
	}()
	return f()
}

// Caller is the innermost line of the user's program on this goroutine's stack.
func Caller() plan.Site {
	for frame := range frames(24) {
		if !isEngine(frame) && !isStandard(frame) {
			return plan.Site{File: frame.File, Line: frame.Line}
		}
	}
	return plan.Site{}
}

func frames(depth int) iter.Seq[runtime.Frame] {
	pcs := make([]uintptr, depth)
	all := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	return func(yield func(runtime.Frame) bool) {
		for more := true; more; {
			var frame runtime.Frame
			if frame, more = all.Next(); !yield(frame) {
				return
			}
		}
	}
}

var library = strings.TrimSuffix(reflect.TypeFor[Error]().PkgPath(), "/internal/exec")

func isEngine(frame runtime.Frame) bool {
	rest, ours := strings.CutPrefix(frame.Function, library)
	return ours && slices.ContainsFunc([]string{".", "/internal/", "/ml.", "/ml/internal/", "/graph.", "/mapreduce.", "/parquet.", "/kvio."},
		func(pkg string) bool { return strings.HasPrefix(rest, pkg) })
}

// isStandard goes by the import path: outside the standard library its first element has
// a dot, unless the user's module has a bare name.
func isStandard(frame runtime.Frame) bool {
	name, _, _ := strings.Cut(frame.Function, "[")
	first, _, nested := strings.Cut(name, "/")
	if !nested {
		first, _, _ = strings.Cut(first, ".")
	}
	first = strings.TrimSuffix(first, "_test")
	return first != "main" && first != "command-line-arguments" && !strings.Contains(first, ".") && first != mainModule()
}

var mainModule = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	first, _, _ := strings.Cut(info.Main.Path, "/")
	return first
})
