// Package scan finds the delimiters in a block of text, 64 bytes at a time.
//
// It works on masks: bit i of word w stands for byte 64w+i. The kernels match and
// unquoted go from bytes to masks, and flatten from masks to positions. Each has a portable
// twin that gives the same result.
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
	delimiters []uint64
	positions  []int32
	quoted     bool // the last block of cells had quotes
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
	// Blocks of a file are alike, so quotes in the last one spare the search for them.
	if quoting && x.quoted {
		return x.quotedCells(text, separator)
	}
	c := Cells{Fault: -1, Returns: find(&x.delimiters, text, '\r', '"') > 0}
	if c.Returns && quoting && bytes.IndexByte(text, '"') >= 0 {
		return x.quotedCells(text, separator)
	}
	c.Ends, c.Newlines = x.list(find(&x.delimiters, text, separator, '\n')), bytes.Count(text, []byte{'\n'})
	return c
}

func (x *Index) quotedCells(text []byte, separator byte) Cells {
	whole := resize(&x.delimiters, text)
	s := quoteState{afterEdge: 1}
	words := unquoted(x.delimiters[:whole], text, separator, &s)
	if whole < len(x.delimiters) && s.bad == 0 {
		var tail [64]byte
		copy(tail[:], text[64*whole:])
		words += unquoted(x.delimiters[whole:], tail[:], separator, &s)
	}
	x.delimiters, x.quoted = x.delimiters[:words], s.quotes != 0
	c := Cells{
		Ends: x.list(s.delimiters), Newlines: s.newlines,
		Quoted: x.quoted, Returns: s.returns != 0, Escaped: s.escapes != 0, Fault: -1,
	}
	if at := 64*(words-1) + bits.TrailingZeros64(s.bad); s.bad != 0 && at < len(text) {
		c.Fault = at
	}
	return c
}

// resize gives *masks a word for every 64 bytes of text, and returns how many are full.
func resize(masks *[]uint64, text []byte) (whole int) {
	words := (len(text) + 63) / 64
	if cap(*masks) < words {
		*masks = make([]uint64, words)
	}
	*masks = (*masks)[:words]
	return len(text) / 64
}

// find sets *masks to the bytes of text that equal a or b, neither of which is zero, and
// returns their number.
func find(masks *[]uint64, text []byte, a, b byte) int {
	whole := resize(masks, text)
	n := match((*masks)[:whole], text, a, b)
	if whole < len(*masks) {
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
