package rpc

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
)

// A FrameKind says what a node does with a frame.
type FrameKind uint8

// The kinds of frames.
const (
	// Message goes from a driver to its executor or back. It overtakes a queued Start.
	Message FrameKind = iota + 1
	// Start goes to the executor once the node has a slot for Task.
	Start
	// StartFree goes to the executor at once, and takes no slot.
	StartFree
	// Kill goes to the executor. If Task's Start is still queued, that goes first.
	Kill
	// End comes from the executor, and frees Task's slot.
	End
	// Stdout carries the executor's output, in whole lines where possible.
	Stdout
	// Stderr is like Stdout.
	Stderr
	// Exited says that the process died, how in Data and with what status in
	// Task. Its started and queued tasks are void and its files stay. The node
	// starts another executor and drops the driver's frames until Resume.
	Exited
	// Resume answers Exited.
	Resume
	// Draining says that the node is about to leave and wants no new tasks.
	Draining
	// Signal asks the node to send signal number Task to a remote driver.
	Signal
	// History goes from a driver to the node itself, with a history.Run as JSON.
	History

	value // a request or a reply, as JSON
)

// A Frame is the unit of a session and of a link. Data may have any size.
type Frame struct {
	Kind FrameKind
	Task int64
	Data []byte
}

const (
	frameHeaderSize = 1 + 8 + 8

	// trustedSize is the most that is allocated on the word of a header alone.
	trustedSize = 16 << 20
)

// A frameWriter keeps its first error and returns it from Flush.
type frameWriter interface {
	io.Writer
	Flush() error
}

func writeFrames(w frameWriter, frames []Frame) error {
	var header [frameHeaderSize]byte
	for _, f := range frames {
		header[0] = byte(f.Kind)
		binary.LittleEndian.PutUint64(header[1:], uint64(f.Task))
		binary.LittleEndian.PutUint64(header[9:], uint64(len(f.Data)))
		_, _ = w.Write(header[:])
		_, _ = w.Write(f.Data)
	}
	return w.Flush()
}

// readFrame returns io.EOF only between frames.
func readFrame(r io.Reader) (Frame, error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Frame{}, err
	}
	f := Frame{Kind: FrameKind(header[0]), Task: int64(binary.LittleEndian.Uint64(header[1:]))}
	size := binary.LittleEndian.Uint64(header[9:])
	if f.Kind < Message || f.Kind > value || size > math.MaxInt {
		return Frame{}, fmt.Errorf("malformed frame of kind %d and size %d", f.Kind, size)
	}
	for len(f.Data) < int(size) {
		have := len(f.Data)
		more := min(int(size)-have, max(trustedSize, 7*have))
		f.Data = slices.Grow(f.Data, more)[:have+more]
		if _, err := io.ReadFull(r, f.Data[have:]); err != nil {
			return Frame{}, unexpected(err)
		}
	}
	return f, nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func putValue(send func(...Frame) error, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return send(Frame{Kind: value, Data: data})
}

func getValue(r io.Reader, v any) error {
	f, err := readFrame(r)
	if err != nil {
		return unexpected(err)
	}
	if f.Kind != value {
		return fmt.Errorf("unexpected frame of kind %d", f.Kind)
	}
	return json.Unmarshal(f.Data, v)
}

// Reuse empties a buffer of frame data, and lets go of one that a burst has made large.
func Reuse(buffer []byte) []byte {
	if cap(buffer) > 4*chunkSize {
		return nil
	}
	return buffer[:0]
}

// An Outbox is a queue of frames without a bound, for senders that must not
// wait for their peer.
type Outbox struct {
	mu     sync.Mutex
	ready  sync.Cond
	frames []Frame
	closed bool
}

// NewOutbox returns an empty Outbox.
func NewOutbox() *Outbox {
	o := new(Outbox)
	o.ready.L = &o.mu
	return o
}

// Put queues f, and reports false if the Outbox is closed.
func (o *Outbox) Put(f Frame) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.frames = append(o.frames, f)
		o.ready.Signal()
	}
	return !o.closed
}

// Close refuses further frames.
func (o *Outbox) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.ready.Signal()
}

// Deliver passes the frames to send, in order and in batches, until the Outbox
// is closed and empty. If send fails, it closes the Outbox and drops the rest.
func (o *Outbox) Deliver(send func(...Frame) error) {
	defer o.Close()
	var batch []Frame
	for {
		o.mu.Lock()
		for len(o.frames) == 0 && !o.closed {
			o.ready.Wait()
		}
		batch, o.frames = o.frames, batch[:0]
		o.mu.Unlock()
		if len(batch) == 0 || send(batch...) != nil {
			return
		}
		clear(batch)
	}
}
