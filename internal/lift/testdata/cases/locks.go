package main

import (
	"html/template"
	"io"
	"sync"
	"sync/atomic"

	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

type stats struct {
	hits  atomic.Int64
	items map[string]int
}

var (
	counted  = &stats{items: map[string]int{}}                // refused counted
	page     = template.Must(template.New("").Parse("{{.}}")) // refused page
	lazyPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse("{{.}}")) })
	fill     sync.Once
	squares  []int
)

func (g *guarded) first() any { return g.get("a") }

func (g *guarded) put() any {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.items["a"]++
	return nil
}

func locks() {
	g := newGuarded()
	h.Same(1, g.first)
	h.Same(1, func() any { return g.get("a") })
	h.Refused("Counter", g.put)                                             // refused g
	h.RefusedLate("Counter", func() any { alias := g; return alias.put() }) // refused g

	h.Refused("parse it in", func() any { return page.Execute(io.Discard, 1) })
	for range 2 {
		h.Same(nil, func() any { return lazyPage().Execute(io.Discard, 1) })
	}
	h.Refused("sync.OnceValue", func() any { fill.Do(func() { squares = []int{1} }); return squares }) // refused squares
}
