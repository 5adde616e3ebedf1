package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// closeBound is how long Close waits for a node to clean up.
const closeBound = 2 * time.Second

// ErrClosed is the error of a Session after its Close.
var ErrClosed = errors.New("the session is closed")

// A Session joins a driver to its executor on one node. The executor and the
// program's files last as long as it does.
type Session struct {
	stream  *Stream
	out     *Outbox
	in      chan Frame
	err     error         // set before in and ended are closed
	ended   chan struct{} // the node has ended the call
	closing chan struct{}
	close   func()
}

// Attach starts an executor of p on m, after sending the binary if m lacks it.
// ctx governs only this call. A second session of one program replaces the first.
func (c *Client) Attach(ctx context.Context, m Member, p Program) (*Session, error) {
	stream, err := c.openLasting(ctx, m.Address, RouteAttach, p, func(s *Stream) error {
		return c.sendBinary(s, p.Binary, new(bool))
	})
	if err != nil {
		return nil, err
	}
	s := &Session{
		stream: stream, out: NewOutbox(), in: make(chan Frame, 16),
		ended: make(chan struct{}), closing: make(chan struct{}),
	}
	var wg sync.WaitGroup
	wg.Go(func() { s.receive(m.Address) })
	wg.Go(func() {
		s.out.Deliver(stream.Send)
		stream.closeSend()
	})
	s.close = sync.OnceFunc(func() {
		close(s.closing)
		s.out.Close()
		select {
		case <-s.ended:
		case <-time.After(closeBound):
		}
		stream.Close()
		wg.Wait()
	})
	return s, nil
}

func (s *Session) receive(address string) {
	for s.err == nil {
		var f Frame
		if f, s.err = s.stream.Recv(); s.err == nil {
			select {
			case s.in <- f:
			case <-s.closing:
			}
		}
	}
	if errors.Is(s.err, io.EOF) {
		s.err = fmt.Errorf("node %s: %w: it ended the session", address, ErrUnreachable)
	}
	s.out.Close()
	s.stream.Close()
	close(s.ended)
	close(s.in)
}

// Send queues f and never blocks. The caller must not change f.Data afterwards.
// Frames arrive in order. It is safe for concurrent use.
func (s *Session) Send(f Frame) error {
	if s.out.Put(f) {
		return nil
	}
	select {
	case <-s.ended:
		return s.failure()
	default:
		return ErrClosed
	}
}

// Recv returns the next frame, whose Data is the caller's. An error is the end
// of the session: it was closed, or the node left, died, froze or was cut off.
func (s *Session) Recv() (Frame, error) {
	if f, ok := <-s.in; ok {
		return f, nil
	}
	return Frame{}, s.failure()
}

func (s *Session) failure() error {
	select {
	case <-s.closing:
		return ErrClosed
	default:
		return s.err
	}
}

// Close returns when the node has reaped the executor and removed the
// program's files, or after a short while. It may be called more than once.
func (s *Session) Close() { s.close() }
