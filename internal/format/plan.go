package format

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/text/encoding"
)

const (
	smallInput    = 256 << 10
	maxPartition  = 128 << 20
	sampleWindows = 16
	sampleBytes   = 256 << 10
)

// File is an input file as Plan found it. The exported fields describe it completely.
type File struct {
	Path    string // absolute, or s3://bucket/key
	Size    int64  // as stored, so before decompression
	ModTime int64  // nanoseconds since the Unix epoch
	Version string // of an object, which has no ModTime

	Whole    bool              // it is one piece, even if it is empty
	Encoding encoding.Encoding // of its text; nil for UTF-8

	// Caches, whose zero values are always valid.
	csv     csvMemo     `ship:"-"`
	lines   lineMemo    `ship:"-"`
	returns atomic.Bool `ship:"-"` // its lines have been found to end in CR alone
}

// Piece owns the records of File that start in [Start, End). A compressed file is
// always one piece.
type Piece struct {
	File       *File
	Start, End int64
}

// Input is a list of files, cut into partitions.
type Input struct {
	Files []*File
	Bytes int64 // the sum of their sizes

	parts [][]Piece
}

// Plan lists files, directories and globs, and cuts the concatenation of the files into
// ranges of splitBytes; 0 picks a size from the total. Arguments keep their order, and
// what one expands to is ordered by name. Directories are read recursively, without the
// names that start with _ or a dot. There is always at least one partition.
func Plan(ctx context.Context, paths []string, splitBytes int64) (*Input, error) {
	return PlanWith(ctx, paths, splitBytes, nil)
}

// PlanWith is [Plan], with describe called on each file before the cut, unless it is nil.
func PlanWith(ctx context.Context, paths []string, splitBytes int64, describe func(*File)) (*Input, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input paths given")
	}
	if splitBytes < 0 {
		return nil, fmt.Errorf("split size %d is negative", splitBytes)
	}
	files, err := list(ctx, paths)
	if err != nil {
		return nil, err
	}
	in := &Input{Files: files}
	for _, f := range files {
		if in.Bytes += f.Size; describe != nil {
			describe(f)
		}
	}
	if splitBytes == 0 {
		splitBytes = max(ceilDiv(in.Bytes, defaultPartitions(in.Bytes)), 1)
	}
	in.parts = cut(files, splitBytes)
	return in, nil
}

// defaultPartitions grows with the square root of the input, which balances the fixed
// cost of a task against the idle time behind the last one.
func defaultPartitions(bytes int64) int64 {
	n := int64(1)
	for n*n < ceilDiv(bytes, smallInput) {
		n *= 2
	}
	return max(n, ceilDiv(bytes, maxPartition))
}

func (f *File) uncut() bool { return f.Whole || f.Encoding != nil || f.compressed() }

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }

// cut gives each range of size bytes a partition. An uncut file goes to the range
// that holds its middle, and a range left with nothing is dropped.
func cut(files []*File, size int64) [][]Piece {
	var parts [][]Piece
	last := int64(-1)
	add := func(at int64, p Piece) {
		if at/size != last {
			last = at / size
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], p)
	}
	var base int64
	for _, f := range files {
		if f.Whole || f.uncut() && f.Size > 0 {
			add(base+f.Size/2, Piece{f, 0, f.Size})
		} else {
			for start := int64(0); start < f.Size; {
				n := min(f.Size-start, size-(base+start)%size)
				add(base+start, Piece{f, start, start + n})
				start += n
			}
		}
		base += f.Size
	}
	if parts == nil {
		return [][]Piece{nil}
	}
	return parts
}

// Partitions returns the number of partitions.
func (in *Input) Partitions() int { return len(in.parts) }

// Pieces returns the pieces of a partition, in order. The caller must not change them.
func (in *Input) Pieces(part int) []Piece { return in.parts[part] }

// Sample returns evenly spaced small windows of a partition, and the partition's bytes
// divided by theirs. A partition that is small or has an uncut file comes whole,
// with scale 1.
func (in *Input) Sample(part int) (pieces []Piece, scale float64) {
	whole := in.parts[part]
	var total int64
	for _, p := range whole {
		if p.File.uncut() {
			return whole, 1
		}
		total += p.End - p.Start
	}
	if total <= sampleBytes {
		return whole, 1
	}
	const width = sampleBytes / sampleWindows
	step := total / sampleWindows
	var base int64 // of p within the partition
	for _, p := range whole {
		size := p.End - p.Start
		for w := range int64(sampleWindows) {
			from := w*step + (step-width)/2 - base
			if lo, hi := max(from, 0), min(from+width, size); lo < hi {
				pieces = append(pieces, Piece{p.File, p.Start + lo, p.Start + hi})
			}
		}
		base += size
	}
	return pieces, float64(total) / sampleBytes
}
