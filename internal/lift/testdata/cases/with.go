package main

import (
	"github.com/brasa-engine/brasa"
	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

var (
	round int
	rate  = 2 // refused rate
	base  = 1 // refused base
	built = brasa.With(0, func(int) func() any { k := base; return func() any { return k + round } })
)

func with() {
	local, env := 2, []int{1}
	captures := brasa.With(10, func(n int) func() any { k := n * local; return func() any { return k } }) // refused local
	reads := brasa.With(10, func(n int) func() any { k := n * rate; return func() any { return k } })
	given := brasa.With(env, func(env []int) func() any { k := env[0]; return func() any { return k } }) // refused the argument of brasa.With
	h.Same(20, captures)
	h.Same(20, reads)
	h.Same(1, given)
	local, rate, env[0] = 5, 5, 5
	h.Refused("has changed since", captures)
	h.Refused("has changed since", reads)
	h.Refused("has changed since", given)

	// The count of calls shows that build runs once.
	counts := brasa.With(0, func(int) func() any { calls := 0; return func() any { calls++; return 10*round + calls } })
	static := brasa.With(0, func(int) func() any { return func() any { return round } })
	for round = range 3 {
		h.Same(11*round+1, counts)
		h.Same(round, static)
		h.Same(round+1, built)
	}
	base = 2
	h.Refused("has changed since", built)
}
