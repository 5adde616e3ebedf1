package brasa

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/plan"
)

// An InputFormat reads files that consist of blocks, each of which can be read by itself.
// The engine lists and opens the files, and names them in errors. The methods are called from
// several goroutines at once.
type InputFormat[T any] interface {
	// Blocks returns about how many bytes the rows of each block of a file take.
	Blocks(f *InputFile) ([]int64, error)
	// ReadBlock emits the rows of a block, in batches that it may reuse.
	ReadBlock(f *InputFile, block int, emit func(rows []T)) error
}

// An InputFile is an open file, valid during the call that it is given to.
type InputFile struct {
	Path string // absolute, or a URL
	Size int64

	handle format.Handle
	read   atomic.Int64 // since the last batch
}

// ReadAt is that of [io.ReaderAt].
func (f *InputFile) ReadAt(p []byte, offset int64) (int, error) {
	f.read.Add(int64(len(p)))
	return f.handle.ReadAt(p, offset)
}

// Expect says that the bytes in [start, end) will be read in order, so that a remote file
// can fetch them ahead.
func (f *InputFile) Expect(start, end int64) { f.handle.Expect(start, end) }

// ReadFormat returns the rows of files in a format of the program's own. Paths are as for
// [Engine.Text], but nothing is decompressed. Each block is a partition, except that small
// files of one block share one, and so do small blocks if there are over 4,096.
func (e *Engine) ReadFormat[T any](f InputFormat[T], paths ...string) Dataset[T] {
	return Dataset[T]{e.readFormat(paths, f, func(in *format.Input) any { return readFormatOp[T]{in, f} })}
}

func (e *Engine) readFormat(paths []string, f interface {
	Blocks(*InputFile) ([]int64, error)
}, op func(*format.Input) any,
) *driver.Lazy {
	paths = slices.Clone(paths)
	return e.driver.Describe("ReadFormat", nil, func(b *driver.Build, _ []*driver.Ref) *driver.Ref {
		ref := b.Add(nil, 0)
		in, err := format.PlanBlocks(b.Context, paths, b.Driver.SplitBytes, func(ctx context.Context, file *format.File) (sizes []int64, err error) {
			err = withInput(ctx, file, func(in *InputFile) (err error) {
				if panicked := exec.Protect(ref.Node, func() error { sizes, err = f.Blocks(in); return nil }); panicked != nil {
					return panicked
				}
				return err
			})
			return sizes, err
		})
		if b.Err = err; err != nil {
			return nil
		}
		b.Err = checkPartitions(in.Partitions(), 0)
		ref.Op, ref.Parts, ref.Bytes = op(in), in.Partitions(), float64(in.Bytes)
		ref.Note = plan.Count(len(in.Files), "file") + ", " + host.FormatSize(in.Bytes) + " in " + plan.Count(ref.Parts, "partition")
		return ref
	})
}

// withInput opens a file for use. Whatever use makes of a file that has changed, the change
// is the error.
func withInput(ctx context.Context, file *format.File, use func(*InputFile) error) error {
	handle, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer handle.Close()
	err = use(&InputFile{Path: file.Path, Size: file.Size, handle: handle})
	if changed := handle.Unchanged(); changed != nil {
		return changed
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

func readBlocks(t *exec.Task, n *plan.Node, pieces []format.Piece, read func(f *InputFile, block int) error) {
	for _, p := range pieces {
		t.At = format.Place{File: p.File, Offset: format.NoOffset}
		err := withInput(t.Context, p.File, func(f *InputFile) error { return read(f, int(p.Start)) })
		if t.At = (format.Place{}); err != nil {
			t.FailIn(n, t.Unshared("the input", err))
		}
		t.Check(t.Err)
	}
}

type readFormatOp[T any] struct {
	input  *format.Input
	format InputFormat[T]
}

func (op readFormatOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	guard := t.Guard(n)
	readBlocks(t, n, op.input.Pieces(part), func(f *InputFile, block int) error {
		return op.format.ReadBlock(f, block, func(rows []T) {
			guard.Enter()
			t.Fed += f.read.Swap(0)
			for i := range rows {
				t.Poll()
				emit(rows[i])
			}
			guard.Leave()
		})
	})
	guard.Check()
}
