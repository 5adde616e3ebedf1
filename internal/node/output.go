package node

import (
	"bytes"
	"os"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa/internal/rpc"
)

const (
	// maxLine is the longest line that is sure to be sent whole.
	maxLine = 64 << 10
	// maxReads bounds one emptying of a pipe that is being filled as fast.
	maxReads = 32
	// wordsSize is how much of its standard error explains a process's death.
	wordsSize = 4 << 10
)

// An output turns what a process prints on one pipe into frames.
//
// The pipe is read only under the mutex and without blocking, and what is read
// is sent before the mutex is released. So nothing printed before a flush can
// be sent after it.
type output struct {
	file *os.File
	kind rpc.FrameKind
	send func(rpc.Frame) // does not keep the frame

	mu      sync.Mutex
	pending []byte // the start of a line
	tail    []byte // the last bytes sent
	crash   []byte // the first bytes of the last report from Go's runtime
}

// relay sends whole lines as they come, until the pipe ends or is closed.
func (o *output) relay() {
	conn, err := o.file.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = conn.Read(func(fd uintptr) (done bool) {
			var more bool
			more, ended = o.empty(fd, false)
			return more || ended
		})
	}
}

// flush sends all that is in the pipe, an unfinished line too.
func (o *output) flush() {
	if conn, err := o.file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { o.empty(fd, true) })
	}
}

func (o *output) empty(fd uintptr, all bool) (more, ended bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending == nil {
		o.pending = make([]byte, 0, maxLine)
	}
	more = true
	for i := 0; more && i < maxReads; i++ {
		var n int
		n, ended = readNow(fd, o.pending[len(o.pending):maxLine])
		more = n > 0
		o.pending = o.pending[:len(o.pending)+n]
		if o.emit(bytes.LastIndexByte(o.pending, '\n') + 1); len(o.pending) == maxLine {
			o.emit(maxLine)
		}
	}
	if all {
		o.emit(len(o.pending))
	}
	return more, ended
}

// emit sends the first n pending bytes.
func (o *output) emit(n int) {
	if n == 0 {
		return
	}
	if o.kind == rpc.Stderr {
		o.remember(o.pending[:n])
	}
	o.send(rpc.Frame{Kind: o.kind, Data: o.pending[:n]})
	o.pending = o.pending[:copy(o.pending, o.pending[n:])]
}

func (o *output) remember(text []byte) {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: ")) {
			o.crash = make([]byte, 0, wordsSize)
		}
		o.crash = append(o.crash, line[:min(len(line), cap(o.crash)-len(o.crash))]...)
	}
	o.tail = append(o.tail, text...)
	if extra := len(o.tail) - wordsSize; extra > 0 {
		o.tail = o.tail[:copy(o.tail, o.tail[extra:])]
	}
}

// lastWords returns what best explains an exit status. Go's runtime exits with
// 2, and gives the cause at the start of a report of any length.
func (o *output) lastWords(status int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	words := o.tail
	if status == 2 && len(o.crash) > 0 {
		words = o.crash
	} else if _, whole, ok := bytes.Cut(words, []byte("\n")); ok && len(words) == wordsSize && len(whole) > 0 {
		words = whole
	}
	return strings.TrimSpace(string(words))
}
