//go:build !(amd64 || arm64) || purego

package mem

func prefetch([]uintptr, uintptr) {}
