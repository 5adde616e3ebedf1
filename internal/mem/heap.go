package mem

import "runtime"

// HugeHeap asks for huge pages for the first size bytes by which the Go heap grows, which spares
// a process that reads all over a large heap many misses of the TLB. Go fills its heap from the
// lowest addresses, so the advice on blocks that are never touched outlives them. They are
// small, since Go clears all of one that begins in memory that was used before.
func HugeHeap(size int64) {
	const block = 4 << 20
	blocks := make([][]byte, min(size, 1<<30)/block)
	for i := range blocks {
		blocks[i] = make([]byte, block)
		useHugePages(blocks[i])
	}
	clear(blocks)
	runtime.GC()
}
