package web

import (
	"context"
	"net"
	"sync"
	"time"
)

// An Accept waits for a connection's first byte, speaks TLS if the client does, and reports
// whether the connection is private: encrypted, or on loopback.
type Accept func(net.Conn) (_ net.Conn, private bool, _ error)

// A conn remembers whether it is private.
type conn struct {
	net.Conn
	private bool
}

// A listener hands out connections once their kind is known. A silent client holds up no other.
type listener struct {
	net.Listener
	ctx    context.Context
	cancel context.CancelFunc
	ready  chan net.Conn
}

func listen(wg *sync.WaitGroup, l net.Listener, accept Accept) *listener {
	s := &listener{Listener: l, ready: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	wg.Go(func() {
		for s.ctx.Err() == nil {
			if raw, err := l.Accept(); err == nil {
				wg.Go(func() { s.greet(raw, accept) })
			} else if s.ctx.Err() == nil {
				time.Sleep(50 * time.Millisecond) // out of descriptors, most likely
			}
		}
	})
	return s
}

func (s *listener) greet(raw net.Conn, accept Accept) {
	defer context.AfterFunc(s.ctx, func() { _ = raw.Close() })()
	_ = raw.SetDeadline(time.Now().Add(patience))
	if c, private, err := accept(raw); err == nil {
		select {
		case s.ready <- &conn{c, private}:
			return
		case <-s.ctx.Done():
		}
	}
	_ = raw.Close()
}

func (s *listener) Accept() (net.Conn, error) {
	select {
	case c := <-s.ready:
		return c, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *listener) Close() error {
	s.cancel()
	return s.Listener.Close()
}
