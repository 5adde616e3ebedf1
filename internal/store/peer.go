package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/journal"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// peerBacklog is the most that waits for a slow peer. Raft sends again what is dropped.
const peerBacklog = 32 << 20

// An envelope is a Raft message for a shard.
type envelope struct {
	shard proto.ShardID
	floor uint64 // see replica
	sleep bool   // on the last heartbeat of an idle leader
	*pb.Message
}

func (e envelope) append(b []byte) []byte {
	b = append(b, byte(e.GetType()), proto.Flag(e.GetReject())|proto.Flag(e.sleep)<<1)
	b = proto.AppendUints(b, uint64(e.shard), e.floor, e.GetTo(), e.GetFrom(), e.GetTerm(), e.GetLogTerm(), e.GetIndex(), e.GetCommit(), e.GetRejectHint())
	return journal.AppendEntries(proto.AppendBytes(b, e.Context), e.Entries)
}

func readEnvelope(in *proto.Reader) envelope {
	// One allocation for the message and what it points to.
	m := &struct {
		pb.Message
		numbers [7]uint64
		kind    pb.MessageType
		reject  bool
	}{kind: pb.MessageType(in.Byte())}
	flags := in.Byte()
	e := envelope{proto.ShardID(in.Uint()), in.Uint(), flags&2 != 0, &m.Message}
	for i, field := range [...]**uint64{&m.To, &m.From, &m.Term, &m.LogTerm, &m.Index, &m.Commit, &m.RejectHint} {
		m.numbers[i] = in.Uint()
		*field = &m.numbers[i]
	}
	m.reject = flags&1 != 0
	m.Type, m.Reject, m.Context, m.Entries = &m.kind, &m.reject, in.Bytes(), journal.ReadEntries(in)
	return e
}

// A packet is one frame from a peer, or the end of its link. An empty one is a sign of life.
type packet struct {
	from      proto.NodeID
	link      uint64 // later links have higher numbers
	leaving   bool
	ended     bool
	envelopes []envelope
}

// A peer is another node.
type peer struct {
	id   proto.NodeID
	stop context.CancelFunc
	wake chan struct{}

	// The loop's.
	up, leaving bool
	heard       uint64 // a tick
	link        uint64

	mu  sync.Mutex
	out []byte
}

// peerHello opens a link that carries messages one way.
type peerHello struct {
	router.Hello
	From proto.Contact
}

func (s *Store) hello(to proto.NodeID) peerHello {
	cluster, self := s.contacts.me()
	return peerHello{router.Hello{Cluster: cluster, Node: to}, self}
}

// peer returns the peer with that ID, or nil if it is no member any more.
func (l *loop) peer(id proto.NodeID) *peer {
	p := l.peers[id]
	if p == nil && id != l.self && !gone(l.current, id) && l.member.Load() {
		ctx, stop := context.WithCancel(l.ctx)
		p = &peer{id: id, stop: stop, wake: make(chan struct{}, 1)}
		l.peers[id] = p
		p.flush()
		l.spawn(func() { l.writeTo(ctx, p) })
	}
	return p
}

// meet makes a peer of each node, and lets go of those that are no members any more.
func (l *loop) meet(nodes []proto.Node) {
	for _, node := range nodes {
		l.peer(node.ID)
	}
	for id, p := range l.peers {
		if gone(l.current, id) || !l.member.Load() {
			l.lose(p)
			p.stop()
			delete(l.peers, id)
		}
	}
}

func (l *loop) ping() {
	l.departing.Store(l.leaving)
	for _, p := range l.peers {
		p.flush()
	}
}

func (l *loop) send(e envelope) {
	if p := l.peer(proto.ReplicaID(e.GetTo()).Node()); p != nil {
		if p.add(e); !slices.Contains(l.unsent, p) {
			l.unsent = append(l.unsent, p)
		}
	}
}

func (p *peer) add(e envelope) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.out) < peerBacklog {
		p.out = e.append(p.out)
	}
}

// flush has a frame sent, even an empty one.
func (p *peer) flush() { nudge(p.wake) }

func (p *peer) take(spare []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out, spare = rpc.Reuse(spare), p.out
	return spare
}

// writeTo keeps a link to a peer until ctx ends.
func (s *Store) writeTo(ctx context.Context, p *peer) {
	for {
		if stream, err := s.client.Open(ctx, s.contacts.of(p.id).Address, rpc.RouteRaft, s.hello(p.id)); err == nil {
			s.write(stream, p)
		}
		p.take(nil)
		if rpc.Sleep(ctx, s.config.Faults.Tick) != nil {
			return
		}
	}
}

func (s *Store) write(stream *rpc.Stream, p *peer) {
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stream.Close()
	if stream.Get(new(bool)) != nil {
		return
	}
	reader.Go(func() { // nothing more comes, but reading notices a peer that is gone
		_, err := stream.Recv()
		stream.Abort(err)
	})
	for data := []byte(nil); ; {
		data = p.take(data)
		if stream.Send(rpc.Frame{Kind: rpc.Message, Task: int64(proto.Flag(s.loop.departing.Load())), Data: data}) != nil {
			return
		}
		select {
		case <-p.wake:
		case <-stream.Context().Done():
			return
		}
	}
}

var links atomic.Uint64

// admitPeer checks who calls whom, and learns the caller's address.
func (s *Store) admitPeer(hello peerHello) error {
	if err := s.admit(hello.Hello); err != nil {
		return err
	}
	if gone(s.loop.shared.Load(), hello.From.ID) {
		return fmt.Errorf("%w: node %d has been removed", rpc.ErrRefused, hello.From.ID)
	}
	s.learn(hello.From)
	return nil
}

func (s *Store) serveRaft(stream *rpc.Stream, hello peerHello) error {
	if err := s.admitPeer(hello); err != nil {
		return err
	}
	if err := stream.Put(true); err != nil {
		return err
	}
	link := links.Add(1)
	for {
		frame, err := stream.Recv()
		p := packet{from: hello.From.ID, link: link, leaving: frame.Task != 0, ended: err != nil}
		in := proto.Reader{Data: frame.Data}
		for in.More() {
			p.envelopes = append(p.envelopes, readEnvelope(&in))
		}
		if in.Err() != nil {
			return in.Err()
		}
		deliver := func() { s.inbox.put(func(m *mail) { m.packets = append(m.packets, p) }) }
		if s.config.Faults.Deliver != nil && !p.ended {
			s.config.Faults.Deliver(p.from, deliver)
		} else if deliver(); err != nil {
			return err
		}
	}
}
