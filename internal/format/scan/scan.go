// Package scan finds the delimiters in a block of text, 64 bytes at a time.
//
// It works on masks: bit i of word w stands for byte 64w+i. Two kernels, match and
// flatten, go from bytes to masks and from masks to positions. Each has a portable twin
// that gives the same result. Everything about quotes is plain Go on the masks.
package scan

import (
	"bytes"
	"math/bits"
)

// flattenSlack is how far past its result flatten may write.
const flattenSlack = 64

// Index holds the scratch memory of one reader. A result is valid until the next call.
// Blocks must be shorter than 2 GiB.
type Index struct {
	delimiters, newlines, quotes []uint64
	returns                      []uint64 // and quotes, so that one pass shows a block to have neither
	positions                    []int32
}

// Capacity returns the length of the longest block that x has memory for.
func (x *Index) Capacity() int { return 64 * cap(x.delimiters) }

// Lines returns the positions of the newlines in text.
func (x *Index) Lines(text []byte) []int32 {
	n := find(&x.delimiters, text, '\n', '\n')
	return x.list(n)[1:]
}

// Cells describes a block of CSV, up to its first fault.
type Cells struct {
	// Ends holds -1 and then the position of each separator and newline outside quotes,
	// so cell i is text[Ends[i]+1 : Ends[i+1]].
	Ends     []int32
	Newlines int  // how many of Ends are newlines
	Quoted   bool // false if no cell is quoted
	Returns  bool // false if there is no CR
	Escaped  bool // false if no cell has a doubled quote
	// Fault is the position of the first byte that breaks RFC 4180, or -1. It is a quote
	// inside an unquoted cell, or what wrongly follows a closing quote.
	Fault int
}

// Cells indexes text, which starts at a record and may stop anywhere. Unless quoting is
// set, a quote is an ordinary byte.
func (x *Index) Cells(text []byte, separator byte, quoting bool) Cells {
	n := find(&x.delimiters, text, separator, '\n')
	c := Cells{Fault: -1}
	if marks := find(&x.returns, text, '\r', '"'); marks > 0 {
		quotes := find(&x.quotes, text, '"', '"')
		c.Quoted, c.Returns = quoting && quotes > 0, marks > quotes
	}
	if c.Quoted {
		n = x.dropQuoted(text, &c)
	} else {
		c.Newlines = bytes.Count(text, []byte{'\n'})
	}
	c.Ends = x.list(n)
	return c
}

// dropQuoted clears the delimiters that are inside quotes or after a fault, and returns
// how many are left.
func (x *Index) dropQuoted(text []byte, c *Cells) (left int) {
	find(&x.newlines, text, '\n', '\n')
	delimiters := x.delimiters
	newlines, quotes, returns := x.newlines[:len(delimiters)], x.quotes[:len(delimiters)], x.returns[:len(delimiters)]

	// The masks of the previous word; only their top bits matter.
	var inside, closing, closingCR uint64
	edge := uint64(1) << 63
	var escapes uint64
	rows := 0
	for w, d := range delimiters {
		q := quotes[w]
		afterEdge, afterClosing, afterCR := edge>>63, closing>>63, closingCR>>63
		inside = prefixXOR(q) ^ -(inside >> 63) // from an opening quote up to its closing one
		edge, closing = d|q, q&^inside
		afterEdge |= edge << 1
		afterClosing |= closing << 1
		closingCR = afterClosing & returns[w] &^ q
		afterCR |= closingCR << 1
		escapes |= afterClosing & q
		d &^= inside
		bad := q&inside&^afterEdge | afterClosing&^(edge|closingCR) | afterCR&^newlines[w]
		d &= (bad - 1) &^ bad // all ones without a fault
		delimiters[w] = d
		left += bits.OnesCount64(d)
		rows += bits.OnesCount64(d & newlines[w])
		if bad != 0 {
			if at := 64*w + bits.TrailingZeros64(bad); at < len(text) {
				c.Fault = at
			}
			x.delimiters = delimiters[:w+1]
			break
		}
	}
	c.Newlines, c.Escaped = rows, escapes != 0
	return left
}

// prefixXOR sets each bit to the parity of the bits at or below it.
func prefixXOR(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}

// find sets *masks to the bytes of text that equal a or b, neither of which is zero, and
// returns their number.
func find(masks *[]uint64, text []byte, a, b byte) int {
	whole, words := len(text)/64, (len(text)+63)/64
	if cap(*masks) < words {
		*masks = make([]uint64, words)
	}
	*masks = (*masks)[:words]
	n := match((*masks)[:whole], text, a, b)
	if whole < words {
		var tail [64]byte
		copy(tail[:], text[64*whole:])
		n += match((*masks)[whole:], tail[:], a, b)
	}
	return n
}

// list returns -1 and the positions of the n bits in x.delimiters.
func (x *Index) list(n int) []int32 {
	if need := 1 + n + flattenSlack; len(x.positions) < need {
		x.positions = make([]int32, need+need/4)
	}
	x.positions[0] = -1
	if n > 0 {
		flatten(x.positions[1:], x.delimiters, n)
	}
	return x.positions[:1+n]
}
