package store

import (
	"context"
	"encoding/binary"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

const (
	// A connection's requests may take this many bytes until they are answered. Each counts
	// callWeight besides its body.
	connectionBytes = 128 << 20
	callWeight      = 4 << 10
	// readRun is how many reads one goroutine carries out. Reads that miss the cache so overlap.
	readRun = 16
	// Replies are made no faster than the client takes them, once so many bytes wait.
	replyBacklog = 4 << 20
)

// Routes returns what the node must serve for the store.
func (s *Store) Routes() map[rpc.Route]rpc.Handler {
	return map[rpc.Route]rpc.Handler{
		rpc.RouteCalls:    rpc.Handle(s.serveCalls),
		rpc.RouteDump:     rpc.Handle(s.serveDump),
		rpc.RouteOrder:    rpc.Handle(s.serveOrder),
		rpc.RouteGreet:    rpc.Handle(s.serveGreet),
		rpc.RouteRaft:     rpc.Handle(s.serveRaft),
		rpc.RouteSnapshot: rpc.Handle(s.serveSnapshot),
		rpc.RouteMap: rpc.Handle(func(stream *rpc.Stream, request router.MapRequest) error {
			if _, m := s.View(); m != nil {
				return stream.Put(m)
			}
			return s.router.ServeMap(stream, request)
		}),
		rpc.RouteReport: rpc.Handle(func(stream *rpc.Stream, survey proto.Survey) error {
			report, err := s.report(stream.Context(), survey)
			if err != nil {
				return err
			}
			return stream.Put(report)
		}),
	}
}

// abortAtClose ends a call that holds the database when the store ends.
func (s *Store) abortAtClose(stream *rpc.Stream) (stop func() bool) {
	return context.AfterFunc(s.ctx, func() { stream.Abort(ErrClosed) })
}

// A connection answers the calls of one client's link.
type connection struct {
	store  *Store
	stream *rpc.Stream
	room   *semaphore.Weighted
	wake   chan struct{}

	mu       sync.Mutex
	answered []*proto.Call
}

func weight(call *proto.Call) int64 { return int64(len(call.Body)) + callWeight }

func (s *Store) serveCalls(stream *rpc.Stream, hello router.Hello) error {
	if err := s.admit(hello); err != nil {
		return err
	}
	if err := stream.Put(true); err != nil {
		return err
	}
	defer s.abortAtClose(stream)()
	c := &connection{store: s, stream: stream, room: semaphore.NewWeighted(connectionBytes), wake: make(chan struct{}, 1)}
	var writer sync.WaitGroup
	writer.Go(c.write)
	err := c.read()
	stream.Abort(err)
	writer.Wait()
	return err
}

func (c *connection) read() error {
	var calls []*proto.Call
	for {
		frame, err := c.stream.Recv()
		if err != nil {
			return err
		}
		for in := (proto.Reader{Data: frame.Data}); in.More(); {
			call := &proto.Call{Tag: in.Uint(), To: c}
			if call.Read(&in); in.Err() != nil {
				return in.Err()
			}
			size := min(weight(call), connectionBytes)
			if !c.room.TryAcquire(size) {
				c.store.Submit(calls...)
				if calls = emptied(calls); c.room.Acquire(c.stream.Context(), size) != nil {
					return context.Cause(c.stream.Context())
				}
			}
			if err := call.Check(); err != nil {
				call.Answer(proto.Reply{Status: proto.Refused, Body: []byte(err.Error())})
			} else if call.Collection == proto.DirectoryCollection {
				call.Answer(proto.Reply{Status: proto.Refused, Body: []byte("the directory takes only orders")})
			} else {
				calls = append(calls, call)
			}
		}
		c.store.Submit(calls...)
		calls = emptied(calls)
	}
}

func (c *connection) Receive(call *proto.Call) {
	c.mu.Lock()
	c.answered = append(c.answered, call)
	c.mu.Unlock()
	nudge(c.wake)
}

// write sends replies as they come. It carries out the first few reads of each batch itself, and
// has other goroutines do the rest and all scans, so that a slow one holds up little.
func (c *connection) write() {
	var calls, reads []*proto.Call
	var frame []byte
	var readers sync.WaitGroup
	defer readers.Wait()
	slots := make(chan struct{}, 4*runtime.GOMAXPROCS(0))
	flush := func() {
		if len(frame) > 0 {
			_ = c.stream.Send(rpc.Frame{Kind: rpc.Message, Data: frame}) // if the call has failed, its context ends
			frame = rpc.Reuse(frame)
		}
	}
	delegate := func(run ...*proto.Call) {
		slots <- struct{}{}
		readers.Go(func() {
			defer func() { <-slots }()
			c.finish(run)
		})
	}
	for {
		select {
		case <-c.wake:
		case <-c.stream.Context().Done():
			return
		}
		c.mu.Lock()
		calls, c.answered = c.answered, emptied(calls)
		c.mu.Unlock()
		own, freed := 0, int64(0)
		for _, call := range calls {
			switch {
			case call.Reply.Status != proto.Cleared:
			case call.Kind == proto.Scan:
				delegate(call)
				continue
			case own >= readRun:
				if reads = append(reads, call); len(reads) == readRun {
					delegate(reads...)
					reads = nil
				}
				continue
			default:
				own++
				c.store.Finish(call)
			}
			freed += min(weight(call), connectionBytes)
			if frame = c.appendReply(frame, call); len(frame) > replyBacklog {
				flush()
			}
		}
		if len(reads) > 0 {
			delegate(reads...)
			reads = nil
		}
		flush()
		c.room.Release(freed)
	}
}

func (c *connection) appendReply(frame []byte, call *proto.Call) []byte {
	if lose := c.store.config.Faults.LoseReply; lose != nil && lose(call) {
		return frame
	}
	return call.Reply.Append(binary.AppendUvarint(frame, call.Tag))
}

// finish carries out reads and sends their replies.
func (c *connection) finish(calls []*proto.Call) {
	var frame []byte
	for i, call := range calls {
		c.store.Finish(call)
		if frame = c.appendReply(frame, call); len(frame) > replyBacklog || i == len(calls)-1 {
			_ = c.stream.Send(rpc.Frame{Kind: rpc.Message, Data: frame}) // if the call has failed, its context ends
			frame = frame[:0]
		}
		c.room.Release(weight(call))
	}
}
