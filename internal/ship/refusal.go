package ship

import (
	"fmt"
	"reflect"
	"strings"
)

// A Refusal says why a function cannot run in another process.
type Refusal struct {
	Name   string // of the variable, or else of the function or type
	Site   string // file:line where it is captured, written or declared; may be empty
	Reason string // why, and what to do instead

	Declared string `json:",omitempty"` // file:line of the variable, if that is not Site
}

func (r *Refusal) Error() string {
	name := r.Name
	if r.Declared != "" && r.Declared != r.Site {
		name += " (declared at " + baseName(r.Declared) + ")"
	}
	text := "cannot send " + name + " to executors: " + r.Reason
	if r.Site == "" {
		return text
	}
	return baseName(r.Site) + ": " + text
}

// An origin is the variable of the user's that some data belongs to.
type origin struct{ name, site, declared string }

func (o origin) refuse(reason string) *Refusal {
	if o.name == "" {
		o.name = "a value"
	}
	return &Refusal{Name: o.name, Site: o.site, Reason: reason, Declared: o.declared}
}

// WriteAdvice ends the reason for every refused write.
const WriteAdvice = "each executor would change only its own copy; count with a Counter, " +
	"return the result with Aggregate or Collect, or make per-process state in brasa.With"

// OnceAdvice takes its place for a write inside sync.Once.Do.
const OnceAdvice = "each executor would fill only its own copy; make the value with a package-level " +
	"sync.OnceValue, or in brasa.With"

const withAdvice = "make it inside the function, or once per process in brasa.With"

// A local is a kind of value that means something only in the process that made it.
type local struct {
	what, advice string
	// opaque says that its state is no part of any answer, so an executor's own will do.
	opaque bool
	// never says that an executor has none of its own.
	never bool
}

const enginePath = "github.com/brasa-engine/brasa"

var (
	localLock    = &local{what: "a lock", advice: "it would guard nothing across processes; count with a Counter, or " + withAdvice, opaque: true}
	localAtomic  = &local{what: "an atomic", advice: "the driver would not see it change; count with a Counter, or capture the value that it holds"}
	localSyncMap = &local{what: "a concurrent map", advice: "copy it to a plain map, or " + withAdvice}
	localChannel = &local{what: "a channel", advice: "return rows with Collect, or count with a Counter", opaque: true}
	localFile    = &local{what: "an open file", advice: "capture its path and open it in the task, or write with a Sink"}
	localHandle  = &local{what: "a connection or other resource of this process", advice: withAdvice, opaque: true}
	localLogger  = &local{what: "a logger", advice: "keep it in a package variable that only its declaration sets, or " + withAdvice, opaque: true}
	localContext = &local{what: "a context", advice: "use Task.Context, in MapPartitions", opaque: true}
	localRandom  = &local{what: "a random generator", advice: "capture a seed, and make a generator from it and Task.Partition in MapPartitions"}
	localSeed    = &local{what: "a hash seed of this process", advice: "use a hash that is the same everywhere, such as hash/fnv"}
	localUnsafe  = &local{what: "a pointer of unknown type", advice: withAdvice, opaque: true}
	localHTML    = &local{what: "an HTML template", advice: "it rewrites itself when first executed; parse it in brasa.With, or in a package-level sync.OnceValue", never: true}
	localTest    = &local{what: "a test's state", advice: "return an error from the task, and check it in the test", never: true}
	localEngine  = &local{what: "the engine or a dataset", advice: "tasks cannot run jobs; Collect the rows first and capture those, or use Join", never: true}
)

// locals is keyed by a type's package and name, or by the package for all its structs.
var locals = map[string]*local{
	"sync": localLock, "sync.Map": localSyncMap, "sync.Pool": localHandle, "sync/atomic": localAtomic,
	"os.File": localFile, "os.Root": localHandle, "os.Process": localHandle, "internal/poll": localHandle,
	"net.conn": localHandle, "net.netFD": localHandle, "net/http.Transport": localHandle, "database/sql.DB": localHandle,
	"time.Timer": localHandle, "time.Ticker": localHandle, "unique.Handle": localHandle, "weak": localHandle,
	"html/template.Template": localHTML, "log.Logger": localLogger, "log/slog.Logger": localLogger,
	"context": localContext, "testing": localTest, "hash/maphash": localSeed,
	"math/rand.Rand": localRandom, "math/rand/v2.Rand": localRandom,
	enginePath + ".Engine": localEngine, enginePath + "/internal/driver.Driver": localEngine,
	enginePath + "/internal/driver.Lazy": localEngine, enginePath + "/internal/driver.Ref": localEngine,
}

func localFor(t reflect.Type) *local {
	switch name := typeName(t); {
	case t.Kind() == reflect.Chan:
		return localChannel
	case t.Kind() == reflect.UnsafePointer:
		return localUnsafe
	case t.Kind() != reflect.Struct || specialFor(t) != nil || name == "context.deadlineExceededError":
		return nil
	case locals[name] != nil:
		return locals[name]
	}
	return locals[t.PkgPath()]
}

// typeName is a type's package path and name, without type arguments.
func typeName(t reflect.Type) string {
	name, _, _ := strings.Cut(t.Name(), "[")
	return t.PkgPath() + "." + name
}

// reason explains why a value of type t, found by following the fields in path, stays.
func (l *local) reason(t reflect.Type, path []string) string {
	if len(path) == 0 {
		return fmt.Sprintf("it is %s (%s): %s", l.what, t, l.advice)
	}
	return fmt.Sprintf("its field %s is %s (%s): %s", fieldPath(path), l.what, t, l.advice)
}

func fieldPath(path []string) string {
	const most = 6
	if len(path) > most {
		return path[0] + "..." + strings.Join(path[len(path)-most+1:], ".")
	}
	return strings.Join(path, ".")
}

// A failure is the panic by which the encoder and decoder give up.
type failure struct{ err error }

// catch returns the error that f failed with.
func catch(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.err
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// A depth counts nested references, and moves to a fresh stack now and then, so that no linked
// list is too long.
type depth int

func (d *depth) descend(f func()) {
	const perStack = 10_000
	if *d++; *d%perStack != 0 {
		f()
	} else {
		onNewStack(f)
	}
	*d--
}

func onNewStack(f func()) {
	done := make(chan any)
	go func() {
		defer func() { done <- recover() }()
		f()
	}()
	if r := <-done; r != nil {
		panic(r)
	}
}
