// Package geo is a user's own package.
package geo

import "errors"

// Scale is changed by a typed line.
var Scale = 1

// ErrFar is compared by a typed line.
var ErrFar = errors.New("too far")

// Shift makes a closure.
func Shift(by int) func(int) int { return func(x int) int { return (x + by) * Scale } }

// Keep lets a function of the caller's escape.
func Keep(f func(int) int) []func(int) int { return []func(int) int{f} }
