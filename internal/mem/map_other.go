//go:build !unix

package mem

// Without mmap, the Go heap stands in.
type mapping struct{}

func mapMemory(size int) (mapping, []byte, error) { return mapping{}, make([]byte, size), nil }

func (mapping) unmap() {}
func release([]byte)   {}
