// Package resp serves the store to Redis clients, on two ports. The proxy port takes any key of
// any collection. The cluster port redirects to the leader of a key's shard, as Redis Cluster does.
//
// A connection has one goroutine. It parses all that has arrived, gives the operations to the
// router as one batch, and writes the replies together.
//
// What must always hold:
//
//   - Replies come in the order of their commands, and operations on one key keep their order.
//   - An error after which stock clients send a command again means that nothing of it was written.
//   - A connection keeps reading while its client does not, and its memory is bounded.
package resp

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Config describes a server.
type Config struct {
	Router *router.Router
	Gate   *rpc.Gate
	// View returns the node's ID and its map, or 0 and nil on a node that stores nothing.
	View func() (self proto.NodeID, m *proto.Map)
	// AllowClear admits the data token without TLS from beyond loopback.
	AllowClear bool
	Log        *slog.Logger
}

// limits are what tests make smaller.
type limits struct {
	connections int
	auth        time.Duration // for a connection to give its password
	backlog     int64         // bytes of replies that wait for their clients, on all connections
	stall       time.Duration // for a client to read something, once the backlog is full
}

var defaultLimits = limits{connections: 10_000, auth: 30 * time.Second, backlog: 256 << 20, stall: 30 * time.Second}

// closeGrace is how long Close lets commands run.
const closeGrace = time.Second

var errStopping = errors.New("the node is stopping")

// A Server holds a node's two ports.
type Server struct {
	Config
	limits    limits
	listeners [2]net.Listener
	started   time.Time
	ctx       context.Context
	cancel    context.CancelCauseFunc
	wg        sync.WaitGroup

	closing   atomic.Bool
	backlog   atomic.Int64
	refreshed atomic.Int64 // when a node without a map of its own last fetched one, since started
	cursors   cursors

	mu        sync.Mutex
	conns     map[*conn]struct{}
	strangers list.List // of the conns without a password, oldest first
	accepted  int64
}

// Serve takes over both listeners.
func Serve(proxy, cluster net.Listener, c Config) *Server {
	return serve(proxy, cluster, c, defaultLimits)
}

func serve(proxy, cluster net.Listener, c Config, l limits) *Server {
	s := &Server{Config: c, limits: l, listeners: [2]net.Listener{proxy, cluster}, started: time.Now(), conns: map[*conn]struct{}{}}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.wg.Go(func() { s.accept(proxy, false) })
	s.wg.Go(func() { s.accept(cluster, true) })
	return s
}

// Close lets the commands under way answer, briefly, and returns once all connections are closed.
func (s *Server) Close() {
	s.closing.Store(true)
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.each(func(c *conn) { _ = c.outlet.SetReadDeadline(time.Now()) })
	abandon := time.AfterFunc(closeGrace, func() { s.cancel(errStopping) })
	cut := time.AfterFunc(closeGrace*3/2, func() { s.each(func(c *conn) { _ = c.outlet.Close() }) })
	s.wg.Wait()
	abandon.Stop()
	cut.Stop()
	s.cancel(errStopping)
}

func (s *Server) each(f func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		f(c)
	}
}

func (s *Server) accept(l net.Listener, cluster bool) {
	for {
		socket, err := l.Accept()
		if err != nil {
			if s.closing.Load() || errors.Is(err, net.ErrClosed) {
				return
			}
			s.Log.Warn("cannot accept a Redis client", "error", err)
			_ = rpc.Sleep(s.ctx, time.Second)
			continue
		}
		c := &conn{server: s, cluster: cluster, outlet: newOutlet(socket, &s.backlog, s.limits)}
		if !s.admit(c) {
			_, _ = socket.Write([]byte("-ERR max number of clients reached\r\n"))
			_ = socket.Close()
			continue
		}
		s.wg.Go(func() {
			defer s.forget(c)
			c.serve()
			c.outlet.wait()
		})
	}
}

// admit counts a new connection. At the limit it takes the place of the oldest stranger, so
// those without the password cannot keep others out.
func (s *Server) admit(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) >= s.limits.connections {
		if s.strangers.Len() == 0 {
			return false
		}
		oldest := s.strangers.Remove(s.strangers.Front()).(*conn)
		delete(s.conns, oldest)
		_ = oldest.outlet.Close()
	}
	s.accepted++
	c.id, s.conns[c] = s.accepted, struct{}{}
	return true
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	if c.stranger != nil {
		s.strangers.Remove(c.stranger)
	}
}

// trust records whether a connection has given its password. One that has not has a time limit.
func (s *Server) trust(c *conn, trusted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.in.trusted = trusted; c.stranger != nil {
		s.strangers.Remove(c.stranger)
	}
	var deadline time.Time
	if !trusted {
		c.stranger, deadline = s.strangers.PushBack(c), time.Now().Add(s.limits.auth)
	}
	if s.closing.Load() {
		deadline = time.Now()
	}
	_ = c.outlet.SetReadDeadline(deadline)
}
