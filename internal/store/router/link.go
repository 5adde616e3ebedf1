package router

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"sync"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A link carries all of a router's calls to one node. Calls that arrive while it writes go
// together in its next frame.
type link struct {
	address string
	wake    chan struct{}

	mu      sync.Mutex
	out     []byte
	last    uint64
	pending map[uint64]*proto.Call
	// reached is set once the node has accepted the link. Nothing is sent before, so the
	// calls of a link that fails sooner have certainly not happened.
	reached bool
	err     error
}

// Hello opens the link of a client with a node.
type Hello struct {
	Cluster string
	Node    proto.NodeID
}

// send has the node answer the call.
func (r *Router) send(m *proto.Map, node proto.NodeID, call *proto.Call) {
	l, err := r.linkTo(m, node)
	if err != nil {
		call.Answer(proto.Reply{Status: proto.Moved, Body: []byte(err.Error())})
		return
	}
	l.mu.Lock()
	if err = l.err; err == nil {
		l.last++
		l.pending[l.last] = call
		l.out = call.Append(binary.AppendUvarint(l.out, l.last))
	}
	l.mu.Unlock()
	if err != nil {
		call.Answer(proto.Reply{Status: proto.Moved, Body: []byte(err.Error())})
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (r *Router) linkTo(m *proto.Map, id proto.NodeID) (*link, error) {
	r.mu.RLock()
	l := r.links[id]
	r.mu.RUnlock()
	if l != nil {
		return l, nil
	}
	node := m.Node(id)
	if node == nil {
		return nil, fmt.Errorf("node %d is not in the map", id)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, errClosed
	}
	if l = r.links[id]; l == nil {
		l = &link{address: node.Address, wake: make(chan struct{}, 1), pending: map[uint64]*proto.Call{}}
		r.links[id] = l
		r.wg.Go(func() {
			if reached := l.fail(r.run(l, Hello{m.Cluster, id})); !reached {
				// Calls fail at once meanwhile, and do not each dial.
				_ = rpc.Sleep(r.ctx, rpc.RetryInterval/2)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.links, id)
		})
	}
	return l, nil
}

func (r *Router) run(l *link, hello Hello) error {
	stream, err := r.client.Open(r.ctx, l.address, rpc.RouteCalls, hello)
	if err != nil {
		return err
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stream.Close()
	if err := stream.Get(new(bool)); err != nil {
		return err
	}
	l.mu.Lock()
	l.reached = true
	l.mu.Unlock()
	writer.Go(func() { l.write(stream) })
	var answered []*proto.Call
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		in := proto.Reader{Data: frame.Data}
		l.mu.Lock()
		for in.More() {
			id := in.Uint()
			var reply proto.Reply
			if reply.Read(&in); l.pending[id] != nil && in.Err() == nil {
				l.pending[id].Reply = reply
				answered = append(answered, l.pending[id])
				delete(l.pending, id)
			}
		}
		l.mu.Unlock()
		for _, call := range answered {
			call.To.Receive(call)
		}
		clear(answered)
		if answered = answered[:0]; in.Err() != nil {
			return in.Err()
		}
	}
}

func (l *link) write(stream *rpc.Stream) {
	var data []byte
	for {
		select {
		case <-l.wake:
		case <-stream.Context().Done():
			return
		}
		runtime.Gosched() // callers that one frame of replies woke are about to call again
		l.mu.Lock()
		data, l.out = l.out, rpc.Reuse(data)
		l.mu.Unlock()
		if len(data) > 0 && stream.Send(rpc.Frame{Kind: rpc.Message, Data: data}) != nil {
			return
		}
	}
}

// fail answers the calls that are pending, and all later ones.
func (l *link) fail(err error) (reached bool) {
	l.mu.Lock()
	pending, reached := l.pending, l.reached
	l.err, l.pending, l.out = err, nil, nil
	l.mu.Unlock()
	reply := proto.Reply{Status: proto.Moved, Body: []byte(err.Error())}
	if reached {
		reply.Status = proto.Lost
	}
	for _, call := range pending {
		call.Answer(reply)
	}
	return reached
}
