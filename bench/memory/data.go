package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/brasa-engine/brasa"
)

const (
	rowSize    = 100
	partitions = 16
)

// A row's Text follows from its ID, so any row can be checked by itself.
type row struct {
	ID   int
	Text string
}

// data makes inputs of a given total size.
type data struct {
	*brasa.Engine
	bytes int
}

func (d data) count() int { return d.bytes / rowSize }

func (d data) rows() brasa.Dataset[row] { return d.rowsOf(rowSize, partitions) }

func (d data) rowsOf(size, partitions int) brasa.Dataset[row] {
	return d.Range(d.bytes/size, partitions).Map(func(id int) row { return row{id, text(id, size-8)} })
}

// file writes the same texts as lines, each after the 12 digits of key(ID).
func (d data) file(key func(id int) int) (path string, err error) {
	f, err := os.CreateTemp("", "lines")
	if err != nil {
		return "", err
	}
	w := bufio.NewWriter(f)
	for id := range d.count() {
		fmt.Fprintf(w, "%012d%s\n", key(id), text(id, rowSize-13))
	}
	return f.Name(), errors.Join(w.Flush(), f.Close())
}

// mix is the finaliser of SplitMix64.
func mix(id int) uint64 {
	x := uint64(id) + 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// letters turns random bits into eight printable bytes.
func letters(bits uint64) uint64 { return bits&0x3f3f3f3f3f3f3f3f + 0x3030303030303030 }

// text returns size random letters. A shorter text is a prefix of a longer one.
func text(id, size int) string {
	b := make([]byte, 0, 128)
	for i := 0; len(b) < size; i++ {
		b = binary.LittleEndian.AppendUint64(b, letters(mix(id<<20+i)))
	}
	return string(b[:size])
}

// digest is ID + 1 for an intact row, so the digests of n rows add up to total(n).
func (r row) digest() int {
	if binary.LittleEndian.Uint64([]byte(r.Text[:8])) != letters(mix(r.ID<<20)) {
		return 0
	}
	return r.ID + 1
}

func total(n int) int { return n * (n + 1) / 2 }

func add(a, b int) int { return a + b }

func expectSum(ctx context.Context, numbers brasa.Dataset[int], want int) error {
	got, err := numbers.Reduce(ctx, add)
	if err != nil {
		return err
	}
	return expect(got, want)
}

func expect(got, want int) error {
	if got != want {
		return fmt.Errorf("the checksum is %d, want %d", got, want)
	}
	return nil
}

// expectSorted checks that sorted has n intact rows, in the order of their texts.
func expectSorted(ctx context.Context, sorted brasa.Dataset[row], n int) error {
	sum, last := 0, ""
	for r, err := range sorted.All(ctx) {
		if err != nil {
			return err
		}
		if r.Text < last {
			return fmt.Errorf("row %d is out of order", r.ID)
		}
		sum, last = sum+r.digest(), r.Text
	}
	return expect(sum, total(n))
}
