package resp

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	chunkSize = 64 << 10
	// ownBacklog is what a connection may queue however much the others have.
	ownBacklog = chunkSize
)

var errStalled = errors.New("it does not read its replies, and the node holds no more of them")

// An outlet is a connection whose Write queues what the socket will not take at once. Many
// clients send a whole pipeline before they read, so a server that waited to write would wait
// for ever. It lies below TLS, which cannot resume a write.
type outlet struct {
	net.Conn
	try     func([]byte) int // writes what it can without waiting
	backlog *atomic.Int64    // of all outlets
	limits  limits
	sent    chan struct{} // tells of progress
	drainer sync.WaitGroup

	mu     sync.Mutex
	chunks [][]byte
	queued int // in chunks and in the drainer's hands; the drainer runs while it is not 0
	err    error
}

func newOutlet(socket net.Conn, backlog *atomic.Int64, l limits) *outlet {
	return &outlet{Conn: socket, try: tryWriter(socket), backlog: backlog, limits: l, sent: make(chan struct{}, 1)}
}

func (o *outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rest := p
	if o.queued == 0 && o.err == nil {
		rest = p[o.try(p):]
	}
	for len(rest) > 0 {
		for o.err == nil && o.queued >= ownBacklog && o.backlog.Load() >= o.limits.backlog {
			o.await()
		}
		if o.err != nil {
			return len(p) - len(rest), o.err
		}
		if n := len(o.chunks); n == 0 || len(o.chunks[n-1]) == chunkSize {
			o.chunks = append(o.chunks, make([]byte, 0, chunkSize))
		}
		last := &o.chunks[len(o.chunks)-1]
		n := min(len(rest), chunkSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
		o.backlog.Add(int64(n))
		if o.queued += n; o.queued == n {
			o.drainer.Go(o.drain)
		}
	}
	return len(p), nil
}

// await gives up the mutex until a chunk has been sent. It ends the connection if none is.
func (o *outlet) await() {
	o.mu.Unlock()
	select {
	case <-o.sent:
		o.mu.Lock()
	case <-time.After(o.limits.stall):
		o.mu.Lock()
		o.err = errStalled
		_ = o.Close()
	}
}

func (o *outlet) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.queued > 0 {
		chunk := o.chunks[0]
		o.chunks[0], o.chunks = nil, o.chunks[1:]
		if o.err == nil {
			o.mu.Unlock()
			_, err := o.Conn.Write(chunk)
			if o.mu.Lock(); o.err == nil {
				o.err = err
			}
		}
		o.queued -= len(chunk)
		o.backlog.Add(-int64(len(chunk)))
		select {
		case o.sent <- struct{}{}:
		default:
		}
	}
}

// finish returns once all that was written is in the socket, or never will be.
func (o *outlet) finish() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.queued > 0 && o.err == nil {
		o.await()
	}
	return o.err
}

// wait returns once the drainer has ended, which it does soon after Close.
func (o *outlet) wait() { o.drainer.Wait() }
