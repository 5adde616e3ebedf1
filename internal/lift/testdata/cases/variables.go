package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/lift/testdata/cases/lib"
	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

type unit struct{ name string }

var (
	size              = flag.Int("size", 1, "")
	mode              string
	a, b, c, d, e, f  int
	started, seed     = time.Now(), rand.Int()
	home              = os.Getenv("ONLY_HERE")
	metres            = &unit{"m"}
	words             = map[string]int{"a": 1}
	fixed             = map[string]int{"a": 1}
	table             = map[string]func() int{"a": func() int { return a }}
	errFixed          = errors.New("fixed")
	errVaries         = fmt.Errorf("seed %d", seed)
	errTyped          = &os.PathError{Err: io.EOF}
	listed            = slices.Values(defaults[:]) // refused listed
	initialised       = adder(seed)
	lazy              = sync.OnceValue(func() int { return b })
	logger            = log.New(io.Discard, "", 0)
	buffered          = log.New(new(strings.Builder), "", 0) // refused buffered
	pool              = sync.Pool{New: func() any { return new(int) }}
	mu                sync.Mutex
	output            *os.File     // refused output
	level             atomic.Int64 // refused level
	registry, filled  = newGuarded(), newGuarded()
	generator         = rand.New(rand.NewPCG(1, 2)) // refused generator
	results           = make(chan int, 1)           // refused results
	commits, defaults = 0, [2]int{}
)

func init() { flag.StringVar(&mode, "mode", "", "") }

func adder(n int) func(int) int { return func(x int) int { return x + n } }

type guarded struct {
	mu    sync.RWMutex
	items map[string]int
}

func newGuarded() *guarded { return &guarded{items: map[string]int{"a": 1}} }

func (g *guarded) get(key string) int {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.items[key]
}

func readsMode() any { return mode }

type sink struct{}

func (sink) Write(*brasa.Task, iter.Seq[int]) (string, error) { return fmt.Sprint(c), nil }
func (sink) Commit(context.Context, []string) error           { commits++; return output.Close() }

// op stands for an operator of the engine, which is not lifted.
type op[T any] struct {
	sink interface {
		Write(*brasa.Task, iter.Seq[int]) (string, error)
	}
}

func (o op[T]) Run() any {
	s, _ := o.sink.Write(nil, nil)
	return fmt.Sprint(s, *new(T))
}

type row struct{ nested [1]struct{ Cell cell } }

type cell int

func (cell) String() string { return fmt.Sprint("cell", d) }

type reader struct{}

func (reader) read() int  { return e }
func (reader) other() int { return f }

func readWith[T interface{ read() int }]() any { return (*new(T)).read() }

func variables() {
	h.Same("7 fast", func() any { return fmt.Sprint(*size, " ", readsMode()) })
	mode = "slow"
	h.Same("slow", readsMode)
	lib.SetFactor(3)
	lib.Limit = 4
	h.Same(12, func() any { return lib.Scale(lib.Limit) })
	h.Same(fmt.Sprint(started.UnixNano(), seed, "here", errVaries, seed+1), func() any {
		return fmt.Sprint(started.UnixNano(), seed, home, errVaries, initialised(1))
	})

	alias := words
	alias["a"], a, b, c, d, e, f = 2, 1, 2, 3, 4, 5, 6
	h.Same("2 1 1 2", func() any { return fmt.Sprint(words["a"], fixed["a"], table["a"](), lazy()) })
	h.Same("3cell4", op[cell]{sink{}})
	d = 40
	h.Same("[cell40]", func() any { return fmt.Sprint([]any{row{}.nested[0].Cell}) })
	h.Same(5, readWith[reader])
	other := (*reader).other
	h.Same(6, func() any { return other(&reader{}) })

	chosen, first, second, upper, element := metres, errFixed, errVaries, unicode.Upper, &defaults[1]
	defaults[1] = 9
	h.Same("true true true true true 9", func() any {
		return fmt.Sprint(chosen == metres, first == errFixed, second == errVaries, upper == unicode.Upper, element == &defaults[1], *element)
	})

	h.Fails(errFixed, func() any { return fmt.Errorf("row: %w", errFixed) })
	h.Fails(errVaries, func() any { return errVaries })
	h.Fails(errTyped, func() any { return errors.Join(errTyped) })
	h.Refused("not lifted", func() any { return slices.Collect(listed) })

	logger.Print("used by the driver")
	pool.Put(new(int))
	h.Same(1, func() any {
		mu.Lock()
		defer mu.Unlock()
		logger.Print("used by a task")
		defer pool.Put(pool.Get())
		return registry.get("a")
	})

	for _, mode = range []string{"one", "two"} {
		h.Same(mode, brasa.With(0, func(int) func() any { copied := mode; return func() any { return copied } }))
	}
	h.Hash(func() any { return fmt.Sprint(words, table["a"](), chosen, first, *size) })

	h.Refused("writes to memory", func() any { buffered.Print(); return nil })
	output = os.Stderr
	level.Store(3)
	filled.items["b"] = 2
	h.Refused("set after start-up", func() any { return output.Name() })
	h.Refused("set after start-up", func() any { return level.Load() })
	h.Refused("a channel", func() any { return len(results) })
	h.Same(2, func() any { return filled.get("b") })
	counted.items["b"] = 2
	h.RefusedLate("its field hits is an atomic", func() any { return counted.items["b"] })
	h.RefusedLate("a task has changed it", func() any { return generator.Int() })
}

func process() {
	h.Same(fmt.Sprint(os.Args[1:], "input", 1), func() any { return fmt.Sprint(os.Args[1:], flag.Arg(0), flag.NArg()) })
	h.Same("herefalse", func() any {
		_, set := os.LookupEnv("ONLY_THERE")
		return fmt.Sprint(os.Getenv("ONLY_HERE"), set)
	})
	h.Same(time.Unix(0, 0).Hour(), func() any { return time.Unix(0, 0).Hour() })

	for _, dir := range []func() any{
		func() any { return fmt.Sprint(os.UserCacheDir()) },
		func() any { return fmt.Sprint(os.UserConfigDir()) },
		func() any { return fmt.Sprint(os.UserHomeDir()) },
	} {
		must(os.Setenv("HOME", os.Getenv("HOME")+"/more"))
		h.Same(dir(), dir)
	}

	name := "ONLY_HERE"
	h.Refused("a constant", func() any { return os.Getenv(name) })      // refused os.Getenv
	h.Refused("secret", func() any { return os.Getenv("BRASA_TOKEN") }) // refused os.Getenv
	h.Refused("command line", func() any { return flag.Lookup(name) })  // refused flag.Lookup
}
