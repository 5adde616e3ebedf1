//go:build unix

package record

import (
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWordsAtTheEndOfMappedMemory(t *testing.T) {
	size := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(memory) }()
	if err := unix.Mprotect(memory[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	for i := range size {
		memory[i] = byte(i) | 1
	}
	for n := range ShortKey + 1 {
		for gap := range 20 {
			key := memory[size-gap-n : size-gap]
			want := [16]byte{15: byte(n + 1)}
			copy(want[:], key)
			if w0, w1 := Words(key); w0 != binary.LittleEndian.Uint64(want[:]) || w1 != binary.LittleEndian.Uint64(want[8:]) {
				t.Errorf("%x, %d bytes before the end: got %x %x", key, gap, w0, w1)
			}
		}
	}
}
