package main

import (
	"context"
	"maps"
	"os"
	"sort"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa"
	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

type locked struct{ mu sync.WaitGroup } // refused a value of type locked

func (*locked) Run() any { return nil }

func refusals() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	engine, err := brasa.Open(ctx)
	if err != nil {
		panic(err)
	}
	defer engine.Close()
	var wg sync.WaitGroup
	ch, file, numbers, keys := make(chan int), os.Stderr, engine.Range(1, 1), maps.Keys(map[int]int{})
	h.Refused("declared at", func() any { return len(ch) })      // refused ch
	h.Refused("a lock", func() any { wg.Wait(); return nil })    // refused wg
	h.Refused("an open file", func() any { return file.Name() }) // refused file
	h.Refused("Task.Context", func() any { return ctx.Err() })   // refused ctx
	h.Refused("cannot run jobs", func() any { return engine })   // refused engine
	h.Refused("cannot run jobs", func() any { return numbers })  // refused numbers
	h.Refused("(iter.go:", func() any { return keys != nil })    // refused keys
	h.Refused("field mu", &locked{})
}

type tally struct {
	n    int
	seen map[int]bool
}

func (t *tally) add() any { t.n++; return nil }
func (t tally) mark()     { t.seen[0] = true }
func (t tally) copied() int {
	t.n++
	t.seen = map[int]bool{}
	t.seen[1] = true
	return t.n
}

var (
	total   int
	history []int // refused history
)

func count() any {
	total++ // refused total
	return nil
}

func writes() {
	n, items, t := 0, []int{2, 1}, tally{seen: map[int]bool{}}
	p := &t
	var text strings.Builder
	h.Refused("Counter", func() any { n = 1; return nil })                    // refused n
	h.Refused("Counter", func() any { func() { n++ }(); return nil })         // refused n
	h.Refused("Counter", func() any { items[0] = 1; return nil })             // refused items
	h.Refused("Counter", func() any { items = append(items, 1); return nil }) // refused items
	h.Refused("Counter", func() any { sort.Ints(items); return nil })         // refused items
	h.Refused("Counter", func() any { p.n += 2; return nil })                 // refused p
	h.Refused("Counter", func() any { delete(t.seen, 1); return nil })        // refused t
	h.Refused("Counter", func() any { return t.add() })                       // refused t
	h.Refused("Counter", func() any { t.mark(); return nil })                 // refused t
	h.Refused("Counter", func() any { return text.WriteByte(0) })             // refused text
	h.Refused("Counter", p.add)                                               // refused p
	h.Refused("Counter", func() any { return count() })
	h.Same(1, func() any { return t.copied() })

	h.RefusedLate("Counter", func() any { alias := t.seen; alias[3] = true; return nil }) // refused t
	history = []int{1}
	h.RefusedLate("Counter", func() any { alias := history; alias[0]++; return nil })
	h.Same(1, func() any { return history[0] })
}
