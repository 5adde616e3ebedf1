package blockfile

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// A Writer makes one file. It is not safe for concurrent use.
type Writer struct {
	file   *os.File
	out    *bufio.Writer // nil once finished or discarded; keeps the first error
	offset int64
	parts  [][]entry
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
	out := writeBuffers.Get().(*bufio.Writer)
	out.Reset(file)
	return &Writer{file: file, out: out, parts: make([][]entry, parts)}, nil
}

// Append adds a block to a partition. It does not keep block.
func (w *Writer) Append(part int, block []byte) error {
	if w.out == nil {
		return fs.ErrClosed
	}
	if part < 0 || part >= len(w.parts) {
		return fmt.Errorf("%s: no partition %d among %d", w.file.Name(), part, len(w.parts))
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
	err := w.out.Flush()
	if err == nil && sync {
		err = errors.Join(w.file.Sync(), syncDir(filepath.Dir(w.file.Name())))
	}
	if err = errors.Join(err, w.close()); err != nil {
		_ = os.Remove(w.file.Name())
	}
	return err
}

// Discard removes the file, unless Finish has been called.
func (w *Writer) Discard() {
	if w.out != nil {
		_ = w.close()
		_ = os.Remove(w.file.Name())
	}
}

func (w *Writer) close() error {
	w.out.Reset(nil)
	writeBuffers.Put(w.out)
	w.out, w.parts = nil, nil
	return w.file.Close()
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
