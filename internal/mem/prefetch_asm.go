//go:build (amd64 || arm64) && !purego

package mem

//go:noescape
func prefetch(addresses []uintptr, last uintptr)
