package main

import (
	"fmt"
	"io"
	"log"
	"sync"

	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

var (
	input = 1
	value = sync.OnceValue(func() int { return input })
	pair  = sync.OnceValues(func() (map[string]int, error) { return map[string]int{"a": input}, io.EOF })
	own   = sync.OnceValue(func() *log.Logger { return log.New(io.Discard, "own", 0) })
)

func once() {
	input = 2
	local := sync.OnceValue(func() string { return fmt.Sprint(input) })
	_, _, _ = value(), local(), own()
	_, _ = pair()
	input = 3
	h.Same("2 2 true2own", func() any {
		m, err := pair()
		return fmt.Sprint(value(), m["a"], err == io.EOF, local(), own().Prefix())
	})
}
