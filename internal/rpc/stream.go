package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/mem"
)

const (
	// chunkSize bounds a gRPC message. gRPC holds a message whole and limits its
	// size, so frames, blocks and binaries are cut into chunks.
	chunkSize = 256 << 10

	// window is how much a peer may send on one stream ahead of its reader. gRPC
	// reopens a connection's window on receipt, so a slow reader stalls no other stream.
	window = 2 << 20

	// ioBufferSize is the most that one system call on a connection moves.
	ioBufferSize = 256 << 10

	// ticks is the number of heartbeats, and of checks for them, in one timeout.
	ticks = 10
)

// chunkCodec hands chunks to gRPC and back without copying them.
type chunkCodec struct{}

func (chunkCodec) Name() string { return "brasa" }

func (chunkCodec) Marshal(v any) (mem.BufferSlice, error) { return v.(mem.BufferSlice), nil }

func (chunkCodec) Unmarshal(data mem.BufferSlice, v any) error {
	v.(*mem.Reader).Reset(data)
	return nil
}

// chunkPool recycles buffers of chunkSize. Unlike gRPC's pools it does not clear them.
type chunkPool struct{ pool sync.Pool }

var chunks chunkPool

func (p *chunkPool) Get(n int) *[]byte {
	b, ok := p.pool.Get().(*[]byte)
	if !ok {
		b = new(make([]byte, chunkSize))
	}
	*b = (*b)[:n]
	return b
}

func (p *chunkPool) Put(b *[]byte) { p.pool.Put(b) }

type rawStream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// A Stream is one side of a call: bytes in both directions, as chunks, among
// which an empty one is a heartbeat. Any number of goroutines may send while
// one receives.
type Stream struct {
	raw     rawStream
	ctx     context.Context
	cancel  context.CancelCauseFunc // makes blocked calls on raw return
	timeout atomic.Int64
	// peerTimeout, on a server, is how long the client waits for a heartbeat.
	peerTimeout time.Duration
	access      Access
	// blame, on a client, names the node in an error from reading.
	blame   func(error) error
	release func()

	in    mem.Reader
	inErr error
	// waits is odd while the receiver waits for a chunk, and grows with each one.
	waits atomic.Uint64

	mu  sync.Mutex
	out chunkWriter

	pulses sync.WaitGroup
	retime chan struct{}
}

func newStream(ctx context.Context, timeout time.Duration) *Stream {
	s := &Stream{retime: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.timeout.Store(int64(timeout))
	s.pulses.Go(s.watch)
	return s
}

// start begins the heartbeats on raw.
func (s *Stream) start(raw rawStream) {
	s.raw, s.out.raw = raw, raw
	s.pulses.Go(s.beat)
}

// Context is done when the call is over.
func (s *Stream) Context() context.Context { return s.ctx }

// Abort ends the call with err, without waiting.
func (s *Stream) Abort(err error) { s.cancel(err) }

// Close ends a client's call. It may be called again, and while others send or receive.
func (s *Stream) Close() {
	s.cancel(nil)
	s.pulses.Wait()
	if s.release != nil {
		s.release()
	}
}

// Timeout returns how long the peer may be silent.
func (s *Stream) Timeout() time.Duration { return time.Duration(s.timeout.Load()) }

// SetTimeout changes how long either side may be silent.
func (s *Stream) SetTimeout(d time.Duration) {
	if d > 0 && s.timeout.Swap(int64(d)) != int64(d) {
		select {
		case s.retime <- struct{}{}:
		default:
		}
	}
}

// sleep waits for one tick, or for wake, and reports whether the call goes on.
func (s *Stream) sleep(timeout time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(timeout / ticks)
	defer timer.Stop()
	select {
	case <-s.ctx.Done():
		return false
	case <-wake:
	case <-timer.C:
	}
	return true
}

func (s *Stream) beat() {
	for s.sleep(min(s.Timeout(), cmp.Or(s.peerTimeout, s.Timeout())), s.retime) {
		s.mu.Lock()
		if s.out.err == nil {
			s.out.err = s.raw.SendMsg(mem.BufferSlice(nil))
		}
		s.mu.Unlock()
	}
}

// watch ends the call when the receiver has waited for a whole timeout. It
// counts its own ticks and not the clock, so any time for which this process
// was stopped or starved counts as one tick.
func (s *Stream) watch() {
	var last uint64
	for silent := 0; s.sleep(s.Timeout(), nil); {
		silent++
		if now := s.waits.Load(); now != last || now%2 == 0 {
			last, silent = now, 0
		}
		if silent >= ticks {
			s.cancel(fmt.Errorf("%w: silent for %v", ErrUnreachable, s.Timeout()))
		}
	}
}

// Read implements [io.Reader]. The end of the call, if clean, is [io.EOF].
func (s *Stream) Read(p []byte) (int, error) {
	for s.in.Remaining() == 0 {
		if s.inErr != nil {
			return 0, s.inErr
		}
		s.waits.Add(1)
		err := s.raw.RecvMsg(&s.in)
		s.waits.Add(1)
		if s.inErr = err; err != nil && !errors.Is(err, io.EOF) {
			s.inErr = s.explain(err)
		}
	}
	return s.in.Read(p)
}

func (s *Stream) explain(err error) error {
	if s.ctx.Err() != nil {
		err = context.Cause(s.ctx)
	} else {
		err = fromStatus(err)
	}
	if s.blame != nil {
		err = s.blame(err)
	}
	return err
}

// Recv returns the next frame, whose Data is the caller's.
func (s *Stream) Recv() (Frame, error) { return readFrame(s) }

// Get reads a message that the peer has Put.
func (s *Stream) Get(v any) error { return getValue(s, v) }

// Put sends a message.
func (s *Stream) Put(v any) error { return putValue(s.Send, v) }

// Send blocks while the peer's window is full, and does not keep the frames. An
// error means that the call is over; reading tells why.
func (s *Stream) Send(frames ...Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return writeFrames(&s.out, frames)
}

// ReadFrom sends all of r, which reads straight into the chunks. The last part
// waits for more, or for Send, which may have no frames. No other goroutine may
// send meanwhile.
func (s *Stream) ReadFrom(r io.Reader) (total int64, err error) {
	for err == nil {
		var n int
		// The lock is not held while reading, so that a slow disk stops no heartbeat.
		n, err = r.Read(s.out.space())
		total += int64(n)
		s.mu.Lock()
		s.out.advance(n)
		if s.out.err != nil {
			err = fmt.Errorf("%w: the call has ended", ErrUnreachable)
		}
		s.mu.Unlock()
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return total, err
}

// closeSend ends the client's half of the call, and so its heartbeats, which
// would pile up at a handler that does not read.
func (s *Stream) closeSend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out.err = io.ErrClosedPipe
	_ = s.raw.(interface{ CloseSend() error }).CloseSend()
}

// A chunkWriter gathers bytes into chunks.
type chunkWriter struct {
	raw   rawStream
	chunk *[]byte // nil when nothing is pending
	err   error
}

// space returns the unused part of the chunk, which is never empty.
func (w *chunkWriter) space() []byte {
	if w.chunk == nil {
		w.chunk = chunks.Get(0)
	}
	return (*w.chunk)[len(*w.chunk):chunkSize]
}

func (w *chunkWriter) advance(n int) {
	if *w.chunk = (*w.chunk)[:len(*w.chunk)+n]; len(*w.chunk) == chunkSize {
		_ = w.Flush()
	}
}

func (w *chunkWriter) Write(p []byte) (total int, _ error) {
	for total < len(p) && w.err == nil {
		n := copy(w.space(), p[total:])
		w.advance(n)
		total += n
	}
	return total, w.err
}

func (w *chunkWriter) Flush() error {
	chunk := w.chunk
	w.chunk = nil
	switch {
	case chunk == nil:
	case w.err != nil:
		chunks.Put(chunk)
	case len(*chunk) < chunkSize/16:
		// gRPC may queue thousands of small messages, and each would pin a chunk.
		small := mem.SliceBuffer(slices.Clone(*chunk))
		chunks.Put(chunk)
		w.err = w.raw.SendMsg(mem.BufferSlice{small})
	default:
		w.err = w.raw.SendMsg(mem.BufferSlice{mem.NewBuffer(chunk, &chunks)})
	}
	return w.err
}
