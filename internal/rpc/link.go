package rpc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// ExecutorVariable marks an executor's environment. Its value is the node's [Version].
const ExecutorVariable = "BRASA_EXECUTOR"

// nodeTimeout is, in an executor, its node's timeout. Clients made there use it.
var nodeTimeout atomic.Int64

// IsExecutor reports whether a node started this process and [OpenLink] has yet to be called.
func IsExecutor() bool { return os.Getenv(ExecutorVariable) != "" }

// OpenLink opens an executor's pipes to its node, which are its files 3 and 4.
// The executor's children inherit neither them nor the marker.
func OpenLink() (*Link, Hello, error) {
	version := os.Getenv(ExecutorVariable)
	_ = os.Unsetenv(ExecutorVariable)
	switch version {
	case "":
		return nil, Hello{}, errors.New("this process was not started by a node")
	case Version:
	default:
		return nil, Hello{}, fmt.Errorf("%w: the node speaks %s and this program %s", ErrVersion, version, Version)
	}
	link := NewLink(inherit(3), inherit(4))
	var hello Hello
	if err := getValue(link.in, &hello); err != nil {
		return nil, Hello{}, fmt.Errorf("reading the node's greeting: %w", err)
	}
	nodeTimeout.Store(int64(hello.Timeout))
	return link, hello, nil
}

// A Link carries frames over files: the pipes between a node and an executor,
// or a remote driver's log.
type Link struct {
	in *bufio.Reader

	mu  sync.Mutex
	out *bufio.Writer
}

// NewLink returns a Link that receives from r and sends to w.
func NewLink(r io.Reader, w io.Writer) *Link {
	return &Link{in: bufio.NewReaderSize(r, 32<<10), out: bufio.NewWriterSize(w, 32<<10)}
}

// Greet sends what [OpenLink] waits for.
func (l *Link) Greet(h Hello) error { return putValue(l.SendAll, h) }

// Send blocks until f is written, and does not keep its Data. It is safe for concurrent use.
func (l *Link) Send(f Frame) error { return l.SendAll(f) }

// SendAll is Send for several frames, in as few writes as it can.
func (l *Link) SendAll(frames ...Frame) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return writeFrames(l.out, frames)
}

// Recv returns the next frame, whose Data is the caller's, or [io.EOF] when the peer is gone.
func (l *Link) Recv() (Frame, error) {
	f, err := readFrame(l.in)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return f, err
}
