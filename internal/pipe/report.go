package pipe

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	maxCounters = 1000
	tailSize    = 2 << 10
	// A process that has left the group may hold standard error for ever. So once the group is
	// dead, reading ends at a pause, or after more than a pipe can hold.
	lastPause = time.Second
	lastBytes = 2 << 20
)

// A report reads a command's standard error. It keeps the reporter: lines, and passes the others on.
type report struct {
	file  *os.File
	alive chan struct{} // signalled at each read
	ended atomic.Bool
	late  int // bytes read since then

	// For others only once read has returned.
	counters     map[string]*int64
	status, tail []byte
	err          error
}

func newReport(file *os.File) *report {
	return &report{file: file, alive: make(chan struct{}, 1), counters: map[string]*int64{}}
}

func (r *report) finish() {
	r.ended.Store(true)
	_ = r.file.SetReadDeadline(time.Now().Add(lastPause)) // fails if read has closed it
}

func (r *report) Read(p []byte) (int, error) {
	ended := r.ended.Load()
	if ended {
		_ = r.file.SetReadDeadline(time.Now().Add(lastPause))
	}
	n, err := r.file.Read(p)
	if ended {
		if r.late += n; r.late > lastBytes {
			err = io.EOF
		}
	}
	select {
	case r.alive <- struct{}{}:
	default:
	}
	return n, err
}

func (r *report) read() {
	defer r.file.Close()
	lines := bufio.NewReaderSize(r, 16<<10)
	var text []byte
	for atStart := true; ; {
		line, err := lines.ReadSlice('\n')
		cut := errors.Is(err, bufio.ErrBufferFull)
		if !atStart || cut || !r.take(line) {
			text = append(text, line...)
		}
		if atStart = !cut; len(text) > 0 && (lines.Buffered() == 0 || len(text) >= blockSize) {
			_, _ = os.Stderr.Write(text) // there is nowhere else to tell
			r.tail = append(r.tail, text...)
			r.tail, text = r.tail[:copy(r.tail, r.tail[max(len(r.tail)-tailSize, 0):])], text[:0]
		}
		if err != nil && !cut {
			return
		}
	}
}

// take reports whether line is a well-formed reporter: line.
func (r *report) take(line []byte) bool {
	if status, ok := bytes.CutPrefix(line, []byte("reporter:status:")); ok {
		r.status = append(r.status[:0], bytes.TrimSpace(status)...)
		return true
	}
	rest, ok := bytes.CutPrefix(line, []byte("reporter:counter:"))
	if !ok || bytes.Count(rest, []byte{','}) != 2 {
		return false
	}
	comma := bytes.LastIndexByte(rest, ',')
	name := bytes.TrimSpace(rest[:comma])
	n, err := strconv.ParseInt(string(bytes.TrimSpace(rest[comma+1:])), 10, 64)
	switch sum := r.counters[string(name)]; {
	case err != nil:
		return false
	case sum != nil:
		*sum += n
	case len(r.counters) == maxCounters:
		r.err = fmt.Errorf("reported more than %d different counters", maxCounters)
	default:
		r.counters[string(name)] = new(n)
	}
	return true
}

// lastWords completes the message of a failure.
func (r *report) lastWords() (words string) {
	if len(r.status) > 0 {
		words = fmt.Sprintf(", after the status %q", r.status)
	}
	tail := r.tail
	if _, whole, ok := bytes.Cut(bytes.TrimSpace(tail), []byte{'\n'}); ok && len(tail) == tailSize {
		tail = whole
	}
	if tail = bytes.TrimSpace(tail); len(tail) > 0 {
		words += ":\n" + string(bytes.ToValidUTF8(tail, []byte("\uFFFD")))
	}
	return words
}
