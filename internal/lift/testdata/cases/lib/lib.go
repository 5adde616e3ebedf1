// Package lib is a second package of the program.
package lib

import "strings"

var factor = 1

// Limit is set by main.
var Limit int

func SetFactor(n int) { factor = n }

func Scale(x int) int { return x * factor }

type hidden struct{ suffix string }

func (h hidden) Add(s string) string { return s + h.suffix }

// Hidden returns a value whose type other packages cannot name.
func Hidden(suffix string) hidden { return hidden{suffix} }

// Outer has a method from a field that other packages cannot name.
type Outer struct{ hidden }

func NewOuter(suffix string) *Outer { return &Outer{hidden{suffix}} }

func Above[T int | string](least T) func(T) bool { return func(x T) bool { return x > least } }

// Keep stores its argument, which therefore escapes in the caller.
func Keep(f func() any) []any { return []any{f} }

func Upper() *strings.Replacer { return strings.NewReplacer("a", "A") }
