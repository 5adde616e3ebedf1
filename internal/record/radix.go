package record

import (
	"encoding/binary"
	"math/bits"

	"github.com/brasa-engine/brasa/internal/mem"
)

// An entry stands for a record while it is sorted.
type entry struct {
	rank uint64
	ref  Ref
}

const (
	entrySize = 16
	radixBits = 11
	// insertionMax is the longest run of entries that insertion sort takes.
	insertionMax = 24
	// firstWindow is how much of each key is compared first, in looking for a common prefix.
	firstWindow = 256
)

// A keySort sorts entries by their records' keys, stably. It looks at seven bytes of each
// key at a time, and goes back to the records only where those are equal.
type keySort struct {
	arena  *Arena
	by     By
	spare  []entry  // as long as the input
	counts []uint32 // a stack, with a histogram for each level of recursion
	ahead  [32]uintptr
}

// sort takes entries whose ranks are set.
func (s *keySort) sort(entries []entry) {
	s.radix(entries)
	if s.by == Hashed {
		s.ties(entries, 0, false)
	} else {
		s.ties(entries, 7, true)
	}
}

// ties finishes each run of equal rank, whose keys agree in their first depth bytes.
func (s *keySort) ties(entries []entry, depth int, prefixes bool) {
	fetched := 0
	for start := 0; start < len(entries); {
		rank, end := entries[start].rank, start+1
		for end < len(entries) && entries[end].rank == rank {
			end++
		}
		if end-start > 1 && (!prefixes || GoesOn(rank) || GoesOn(^rank)) {
			if end > fetched {
				fetched = start + s.prefetchTies(entries[start:])
			}
			s.deeper(entries[start:end], depth)
			for i := start; i < end; i++ {
				entries[i].rank = rank
			}
		}
		start = end
	}
}

// prefetchTies fetches the records of the next entries that share their rank with a neighbour, and
// returns how many entries it looked at.
func (s *keySort) prefetchTies(entries []entry) int {
	entries, n := entries[:min(len(entries), len(s.ahead))], 0
	for i := 1; i < len(entries); i++ {
		if entries[i].rank == entries[i-1].rank {
			if i == 1 || entries[i].rank != entries[i-2].rank {
				s.ahead[n] = s.arena.Address(entries[i-1].ref)
				n++
			}
			s.ahead[n] = s.arena.Address(entries[i].ref)
			n++
		}
	}
	mem.Prefetch(s.ahead[:n], 16)
	return len(entries)
}

// deeper sorts entries whose keys agree in their first depth bytes.
func (s *keySort) deeper(entries []entry, depth int) {
	depth, equal := s.skipCommon(entries, depth)
	if equal {
		return
	}
	by := max(s.by, Ascending)
	for i := range entries {
		entries[i].rank = by.Rank(s.arena.At(entries[i].ref).Key[depth:])
	}
	s.radix(entries)
	s.ties(entries, depth+7, true)
}

// skipCommon returns the depth at which the keys first differ, or that they are equal.
// It compares a growing window, so that the cost follows the depth gained: whole keys
// would be read again at every level at which one other key parts from them.
func (s *keySort) skipCommon(entries []entry, depth int) (_ int, equal bool) {
	for window := firstWindow; ; window *= 2 {
		first := s.window(entries[0], depth, window)
		common, same := len(first), true
		for _, e := range entries[1:] {
			key := s.window(e, depth, window)
			if same = same && string(key) == string(first); same {
				continue
			}
			if common = commonPrefix(first[:common], key); common == 0 {
				break
			}
		}
		if depth += common; common < window {
			return depth, same
		}
	}
}

func (s *keySort) window(e entry, depth, size int) []byte {
	key := s.arena.At(e.ref).Key[depth:]
	return key[:min(len(key), size)]
}

func commonPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); x != 0 {
			return i + bits.TrailingZeros64(x)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// radix sorts by rank, most significant digit first. Each level takes its digit from the
// range that the ranks really span, so bits that they share cost nothing.
func (s *keySort) radix(entries []entry) {
	if len(entries) <= insertionMax {
		insertionSort(entries)
		return
	}
	low, high, falls := entries[0].rank, entries[0].rank, uint64(0)
	for _, e := range entries {
		_, fall := bits.Sub64(e.rank, high, 0)
		low, high, falls = min(low, e.rank), max(high, e.rank), falls|fall
	}
	if falls == 0 {
		return
	}
	width := min(radixBits, bits.Len(uint(len(entries)))+1)
	shift := uint(max(bits.Len64(high-low)-width, 0)) & 63

	base := len(s.counts)
	s.counts = append(s.counts, make([]uint32, (high-low)>>shift+1)...)
	next := s.counts[base:]
	for _, e := range entries {
		next[(e.rank-low)>>shift]++
	}
	var sum, largest uint32
	for i, n := range next {
		next[i], sum, largest = sum, sum+n, max(largest, n)
	}
	spare := s.spare[:len(entries)]
	for _, e := range entries {
		at := &next[(e.rank-low)>>shift]
		spare[*at] = e
		*at++
	}
	copy(entries, spare)

	// Small buckets are left for one insertion sort over all of them.
	done, start := 0, 0
	if largest > insertionMax {
		for _, n := range next {
			end := int(n)
			if end-start > insertionMax {
				insertionSort(entries[done:start])
				s.radix(entries[start:end])
				done = end
			}
			start = end
		}
	}
	insertionSort(entries[done:])
	s.counts = s.counts[:base]
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].rank > e.rank; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
