package rpc

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A direct connection has this long before the relay is tried, or a tenth once that has been needed.
const directWait = 500 * time.Millisecond

// A detour lets a client outside a cluster's network reach all members through one of them.
type detour struct {
	entries []string
	direct  sync.Map // the addresses that have been reached without it
	needed  atomic.Bool
}

// Through lets the client reach members that it has no route to by way of the nodes at entries.
// It must come before the first call.
func (c *Client) Through(entries ...string) { c.detour.entries = entries }

// dial never relays to an address that it has once reached, so that within a cluster no
// connection comes to depend on a third node.
func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	d := &c.detour
	direct := func(ctx context.Context) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			d.direct.Store(address, true)
		}
		return conn, err
	}
	if _, reached := d.direct.Load(address); reached || len(d.entries) == 0 || slices.Contains(d.entries, address) {
		return direct(ctx)
	}
	briefly := func() (net.Conn, error) {
		wait := directWait
		if d.needed.Load() {
			wait /= 10
		}
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		return direct(ctx)
	}
	conn, err := briefly()
	if err == nil {
		return conn, nil
	}
	timeout, _ := errors.AsType[net.Error](err)
	silent := timeout != nil && timeout.Timeout()
	for _, entry := range d.entries {
		relayed, err := c.relay(ctx, entry, address)
		if err != nil {
			continue
		}
		if !silent { // the node may have started in between
			if conn, err := briefly(); err == nil {
				_ = relayed.Close()
				return conn, nil
			}
		}
		d.needed.Store(true)
		return relayed, nil
	}
	if silent {
		return direct(ctx)
	}
	return nil, err
}

// relay returns a connection that is not on loopback, so that TLS covers it from end to end.
func (c *Client) relay(ctx context.Context, entry, address string) (net.Conn, error) {
	s, err := c.openLasting(ctx, entry, RouteRelay, address, func(s *Stream) error { return s.Get(new(bool)) })
	if err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer s.Close()
		Splice(s, theirs)
	}()
	return relayed{ours, s, done}, nil
}

type relayed struct {
	net.Conn
	stream *Stream
	done   <-chan struct{}
}

func (r relayed) Close() error {
	r.stream.Abort(net.ErrClosed)
	<-r.done
	return r.Conn.Close()
}

// Splice copies between a Relay call and a connection until either ends, and then ends both.
func Splice(s *Stream, conn net.Conn) {
	var wg sync.WaitGroup
	defer wg.Wait()
	defer s.Abort(ErrUnreachable)
	context.AfterFunc(s.Context(), func() { _ = conn.Close() })
	wg.Go(func() {
		defer s.Abort(ErrUnreachable)
		for {
			f, err := s.Recv()
			if err == nil {
				_, err = conn.Write(f.Data)
			}
			if err != nil {
				return
			}
		}
	})
	for buffer := make([]byte, 64<<10); ; {
		n, err := conn.Read(buffer)
		if err != nil || s.Send(Frame{Kind: Message, Data: buffer[:n]}) != nil {
			return
		}
	}
}
