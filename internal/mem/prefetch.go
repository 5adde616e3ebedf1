package mem

import "unsafe"

// Address is where b starts, for [Prefetch].
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Prefetch asks the processor to load size bytes at each address, so that the cache misses
// of a batch overlap. Any address is safe.
func Prefetch(addresses []uintptr, size int) { prefetch(addresses, uintptr(max(size, 1)-1)) }
