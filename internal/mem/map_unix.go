//go:build unix

package mem

import "golang.org/x/sys/unix"

type mapping []byte

// mapMemory maps size zero bytes. Large regions start on a huge page's boundary.
func mapMemory(size int) (mapping, []byte, error) {
	slack := 0
	if size >= hugePage {
		slack = hugePage
	}
	m, err := unix.Mmap(-1, 0, size+slack, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil || slack == 0 {
		return m, m, err
	}
	skip := int(-Address(m) % hugePage)
	b := m[skip : skip+size : skip+size]
	useHugePages(b)
	return m, b, nil
}

// Neither call can fail on a range that Mmap returned.
func (m mapping) unmap() { _ = unix.Munmap(m) }
func release(b []byte)   { _ = unix.Madvise(b, unix.MADV_DONTNEED) }
