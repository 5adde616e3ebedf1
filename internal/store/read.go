package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Finish carries out a read that the loop has cleared, on the caller's goroutine. The rows may
// be newer by now, which is as linearizable, unless they have been wiped.
func (s *Store) Finish(call *proto.Call) {
	if !s.enter() {
		call.Reply = proto.Reply{Status: proto.Moved}
		return
	}
	defer s.leave()
	var err error
	if call.Kind == proto.Scan {
		call.Reply, err = s.page(call)
	} else {
		call.Reply, err = machine.Read(s.db, call.Clearance.Shard, call.Body, call.Clearance.Now)
		if s.check(err) == nil && s.wipes.Load() != call.Clearance.Wipes {
			err = errWiped
		}
	}
	if err != nil {
		call.Reply = proto.Reply{Status: proto.Busy}
	}
}

var errWiped = fmt.Errorf("%w: a shard moved meanwhile", rpc.ErrUnreachable)

// scan takes the snapshot for a cleared Scan.
func (s *Store) scan(call *proto.Call) (*machine.Scanner, error) {
	var q proto.Query
	q.Read(&proto.Reader{Data: call.Body})
	scanner, err := machine.NewScanner(s.db, call.Clearance.Shard, q, call.Clearance.Now)
	if err == nil && s.wipes.Load() != call.Clearance.Wipes {
		return nil, errors.Join(errWiped, scanner.Close())
	}
	return scanner, err
}

func (s *Store) page(call *proto.Call) (proto.Reply, error) {
	scanner, err := s.scan(call)
	if err != nil {
		return proto.Reply{}, err
	}
	defer scanner.Close()
	page, err := scanner.Next()
	return proto.Reply{Status: proto.Done, Body: page.Append(make([]byte, 0, len(page.Rows)+64))}, s.check(err)
}

// check stops the store if it cannot read its own files. The other replicas then serve.
func (s *Store) check(err error) error {
	if err != nil {
		s.fail(err)
	}
	return err
}

func (s *Store) serveDump(stream *rpc.Stream, request router.DumpRequest) error {
	q := proto.Request{
		Kind: proto.Scan, Freshness: proto.FromAnyVoter, Collection: request.Collection,
		At: request.Query.Start, Body: request.Query.Append(nil),
	}
	if err := errors.Join(s.admit(request.Hello), q.Check()); err != nil {
		return err
	}
	call := s.submit(stream.Context(), q)
	if call == nil || call.Reply.Status != proto.Cleared || !s.enter() {
		return fmt.Errorf("%w: the node cannot serve the shard now", rpc.ErrUnreachable)
	}
	defer s.leave()
	defer s.abortAtClose(stream)()
	scanner, err := s.scan(call)
	if err != nil {
		return err
	}
	defer scanner.Close()
	var frame []byte
	for page := (proto.Page{More: true}); page.More; {
		if page, err = scanner.Next(); s.check(err) != nil {
			return err
		}
		frame = page.Append(frame[:0])
		if err := stream.Send(rpc.Frame{Kind: rpc.Message, Data: frame}); err != nil {
			return err
		}
		s.step("dumping")
	}
	return nil
}

// A waiter takes one reply.
type waiter chan struct{}

func (w waiter) Receive(*proto.Call) { close(w) }

// submit has the loop answer one request. It returns nil if ctx ends first.
func (s *Store) submit(ctx context.Context, q proto.Request) *proto.Call {
	done := make(waiter)
	call := &proto.Call{Request: q, To: done}
	s.Submit(call)
	select {
	case <-done:
		return call
	case <-ctx.Done():
		return nil
	}
}

// call is submit that also carries out a read.
func (s *Store) call(ctx context.Context, q proto.Request) proto.Reply {
	call := s.submit(ctx, q)
	if call == nil {
		return proto.Reply{Status: proto.Lost}
	}
	if call.Reply.Status == proto.Cleared {
		s.Finish(call)
	}
	return call.Reply
}
