// Package suite has tests that are lifted.
package suite

var scale = 1

func Scaled(x int) int { return x * scale }
