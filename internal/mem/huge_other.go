//go:build !linux

package mem

func useHugePages([]byte) {}
