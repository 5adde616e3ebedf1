package main

import (
	"os"

	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func directory() {
	start, err := os.Getwd()
	must(err)
	dir, err := os.MkdirTemp("", "cases")
	must(err)
	read := func() any { text, _ := os.ReadFile("rate.txt"); return string(text) }
	must(os.Chdir(dir)) // refused the working directory
	must(os.WriteFile("rate.txt", []byte("7"), 0o600))
	h.Same("7", read)
	must(os.Chdir(start))
	h.Same("", read)

	must(os.Chdir(dir))
	if os.RemoveAll(dir) == nil {
		h.RefusedLate("cannot follow", read)
	}
	must(os.Chdir(start))
	must(os.RemoveAll(dir))
}
