package blockfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// A Writer makes one file. It is not safe for concurrent use.
type Writer struct {
	path   string
	file   destination
	out    *bufio.Writer // nil once finished or discarded; keeps the first error
	offset int64
	parts  [][]entry
}

// A destination ends in one call of finish, which leaves nothing if it fails, or of discard.
type destination interface {
	io.Writer
	finish(sync bool) error
	discard()
}

// Create starts a file of parts partitions. It reads as damaged until Finish.
func Create(path string, parts int) (*Writer, error) {
	if parts < 0 {
		return nil, fmt.Errorf("%s: %d partitions", path, parts)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	return newWriter(path, diskFile{file}, parts), nil
}

func newWriter(path string, file destination, parts int) *Writer {
	out := writeBuffers.Get().(*bufio.Writer)
	out.Reset(file)
	return &Writer{path: path, file: file, out: out, parts: make([][]entry, parts)}
}

// Append adds a block to a partition. It does not keep block.
func (w *Writer) Append(part int, block []byte) error {
	if w.out == nil {
		return fs.ErrClosed
	}
	if part < 0 || part >= len(w.parts) {
		return fmt.Errorf("%s: no partition %d among %d", w.path, part, len(w.parts))
	}
	w.parts[part] = append(w.parts[part], entry{w.offset, int64(len(block)), checksum(block)})
	w.offset += int64(len(block))
	_, err := w.out.Write(block)
	return err
}

// Finish writes the index and closes the file, or removes it on failure. With
// sync, the file and its name survive a loss of power.
func (w *Writer) Finish(sync bool) error {
	if w.out == nil {
		return fs.ErrClosed
	}
	w.writeIndex()
	if err := w.out.Flush(); err != nil {
		w.Discard()
		return err
	}
	w.release()
	return w.file.finish(sync)
}

// Discard removes the file, unless Finish has been called.
func (w *Writer) Discard() {
	if w.out != nil {
		w.release()
		w.file.discard()
	}
}

func (w *Writer) release() {
	w.out.Reset(nil)
	writeBuffers.Put(w.out)
	w.out, w.parts = nil, nil
}

func (w *Writer) writeIndex() {
	start := w.offset
	buf := make([]byte, 0, footerSize)
	put := func(record []byte) {
		record = seal(record, w.offset)
		w.offset += int64(len(record))
		_, _ = w.out.Write(record) // Flush reports the error
	}
	for _, entries := range w.parts {
		for _, e := range entries {
			put(le.AppendUint32(le.AppendUint64(le.AppendUint64(buf, uint64(e.offset)), uint64(e.length)), e.sum))
		}
	}
	var count uint64
	for _, entries := range w.parts {
		put(le.AppendUint64(buf, count))
		count += uint64(len(entries))
	}
	put(le.AppendUint64(buf, count))
	put(le.AppendUint64(le.AppendUint64(append(buf, magic...), uint64(start)), uint64(len(w.parts))))
}

type diskFile struct{ *os.File }

func (f diskFile) finish(sync bool) (err error) {
	if sync {
		err = errors.Join(f.Sync(), syncDir(filepath.Dir(f.Name())))
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

func (f diskFile) discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a directory
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
