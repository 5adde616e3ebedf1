package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// RetryInterval is the pause between attempts to reach a node that is away.
const RetryInterval = 100 * time.Millisecond

// A Client calls the nodes of one cluster. It is safe for concurrent use.
type Client struct {
	keys *keys
	// timeout is the last that a node has stated.
	timeout atomic.Int64
	detour  detour

	mu    sync.Mutex
	conns map[string]*conn // nil once closed
	open  map[*conn]bool   // conns, and retired ones that calls still use
}

type conn struct {
	*grpc.ClientConn
	address string
	calls   int
}

// NewClient returns a Client that keeps one connection to each address it calls.
func NewClient(token string) (*Client, error) {
	keys, err := newKeys(token)
	if err != nil {
		return nil, err
	}
	c := &Client{keys: keys, conns: map[string]*conn{}, open: map[*conn]bool{}}
	c.SetTimeout(cmp.Or(time.Duration(nodeTimeout.Load()), DefaultTimeout))
	return c, nil
}

// SetTimeout sets how long a node may be silent in later calls.
func (c *Client) SetTimeout(d time.Duration) {
	if d > 0 {
		c.timeout.Store(int64(d))
	}
}

// Close ends all calls.
func (c *Client) Close() {
	c.mu.Lock()
	open := c.open
	c.conns, c.open = nil, nil
	c.mu.Unlock()
	for conn := range open {
		_ = conn.Close()
	}
}

func (c *Client) acquire(address string) (*conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conns == nil {
		return nil, net.ErrClosed
	}
	if c.conns[address] == nil {
		if err := CheckAddress(address); err != nil {
			return nil, err
		}
		cc, err := grpc.NewClient("passthrough:///"+address,
			grpc.WithTransportCredentials(transport{c.keys}), grpc.WithContextDialer(c.dial),
			grpc.WithDefaultCallOptions(grpc.ForceCodecV2(chunkCodec{})),
			grpc.WithNoProxy(), grpc.WithDisableRetry(), grpc.WithDisableServiceConfig(),
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(8*window),
			grpc.WithReadBufferSize(ioBufferSize), grpc.WithWriteBufferSize(ioBufferSize))
		if err != nil {
			return nil, err
		}
		c.conns[address] = &conn{ClientConn: cc, address: address}
		c.open[c.conns[address]] = true
	}
	c.conns[address].calls++
	return c.conns[address], nil
}

func (c *Client) release(conn *conn) {
	c.mu.Lock()
	conn.calls--
	last := conn.calls == 0 && c.conns[conn.address] != conn
	if last {
		delete(c.open, conn)
	}
	c.mu.Unlock()
	if last {
		_ = conn.Close()
	}
}

// retire makes the next call dial afresh. On the old connection it would wait
// out the back-off of gRPC or of TCP, although the node may be back.
func (c *Client) retire(conn *conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conns[conn.address] == conn {
		delete(c.conns, conn.address)
	}
}

// Open starts a call, which lasts until ctx ends or the caller closes it.
func (c *Client) Open(ctx context.Context, address string, route Route, request any) (*Stream, error) {
	conn, err := c.acquire(address)
	if err != nil {
		return nil, err
	}
	timeout := time.Duration(c.timeout.Load())
	s := newStream(ctx, timeout)
	s.release = sync.OnceFunc(func() { c.release(conn) })
	s.blame = func(err error) error {
		if errors.Is(err, ErrUnreachable) || errors.Is(err, ErrToken) {
			c.retire(conn)
		}
		return fmt.Errorf("node %s: %w", address, err)
	}
	md := metadata.Pairs(credentialKey, c.keys.credential, versionKey, Version, timeoutKey, timeout.String())
	s.waits.Add(1)
	raw, err := conn.NewStream(metadata.NewOutgoingContext(s.ctx, md),
		&grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+service+"/"+string(route))
	s.waits.Add(1)
	if err != nil {
		defer s.Close()
		return nil, s.explain(err)
	}
	s.start(raw)
	_ = s.Put(request) // if the call has failed, reading tells why
	return s, nil
}

// openLasting is Open for a call that ctx governs only until ready returns.
func (c *Client) openLasting(ctx context.Context, address string, route Route, request any, ready func(*Stream) error) (*Stream, error) {
	lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	defer stop()
	s, err := c.Open(lasting, address, route, request)
	if err != nil {
		return nil, err
	}
	if err = ready(s); err == nil && !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Ask makes a call that has one reply.
func Ask[Reply any](ctx context.Context, c *Client, address string, route Route, request any) (reply Reply, _ error) {
	s, err := c.Open(ctx, address, route, request)
	if err != nil {
		return reply, err
	}
	defer s.Close()
	err = s.Get(&reply)
	return reply, err
}

// Members returns the members of the cluster that the node at address is in,
// the coordinator first and the others in the order in which they joined.
func (c *Client) Members(ctx context.Context, address string) ([]Member, error) {
	return Ask[[]Member](ctx, c, address, RouteMembers, nil)
}

// Status returns what the node at address is doing.
func (c *Client) Status(ctx context.Context, address string) (Status, error) {
	return Ask[Status](ctx, c, address, RouteStatus, nil)
}

// Watch calls changed with the members, and again whenever they change, until
// ctx ends. While address is away it also tries the members it last saw.
//
// A restarted coordinator lists the others only as they register again, so a
// node that is missing from a list may be alive. Only its session can tell.
func (c *Client) Watch(ctx context.Context, address string, changed func([]Member)) {
	var last []Member
	follow := func(address string) {
		s, err := c.Open(ctx, address, RouteWatch, nil)
		if err != nil {
			return
		}
		defer s.Close()
		s.closeSend()
		for {
			var members []Member
			if s.Get(&members) != nil {
				return
			}
			if !slices.Equal(members, last) {
				last = members
				changed(slices.Clone(members))
			}
		}
	}
	for attempt := 0; ; attempt++ {
		if attempt%2 == 1 && len(last) > 0 {
			follow(last[attempt/2%len(last)].Address)
		} else {
			follow(address)
		}
		if Sleep(ctx, RetryInterval) != nil {
			return
		}
	}
}

// Sleep waits for d, or returns why ctx ended first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// CheckAddress reports whether address has the form HOST:PORT.
func CheckAddress(address string) error {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return fmt.Errorf("invalid address %q: want HOST:PORT", address)
	}
	return nil
}
