package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// firstWait is how long a node may take to answer before another is asked. It doubles.
const firstWait = time.Second

// An errand is a request that is tried until a shard's leader answers it.
type errand struct {
	call  proto.Call  // the first try, which holds the request
	last  *proto.Call // the latest try
	shard *proto.Shard
	asked proto.NodeID
	// maybe is set once a try may have taken effect unseen.
	maybe   bool
	waiting bool

	// The outcome: a reply that no retry would change, or an error.
	reply proto.Reply
	err   error
}

// errReplaced ends an errand that did not happen, for a collection that is gone.
var errReplaced = errors.New("the collection was replaced")

// A mailbox takes the replies of one try of some errands.
type mailbox struct {
	timer *time.Timer
	full  chan struct{}

	mu       sync.Mutex
	expected int
	calls    []*proto.Call
}

var mailboxes = sync.Pool{New: func() any {
	return &mailbox{timer: time.NewTimer(time.Hour), full: make(chan struct{}, 1)}
}}

func (b *mailbox) Receive(call *proto.Call) {
	b.mu.Lock()
	b.calls = append(b.calls, call)
	full := len(b.calls) == b.expected
	b.mu.Unlock()
	if full {
		b.full <- struct{}{}
	}
}

// deliver gives each errand its outcome. They are all for collection c.
func (r *Router) deliver(ctx context.Context, c *proto.Collection, errands []errand) {
	var giveUp time.Time
	wait := firstWait
	for try := 0; ; try++ {
		self, m := r.known()
		if !r.try(ctx, self, m, errands, wait) {
			wait *= 2
		}
		hinted, open := true, false
		for i := range errands {
			if e := &errands[i]; e.open() {
				open, hinted = true, hinted && e.reply.Leader != 0
			}
		}
		if !open {
			return
		}
		if try == 0 {
			giveUp = time.Now().Add(r.config.Patience)
		}
		// A reply that names a leader is followed at once, unless nodes point at each other.
		if !hinted || try%3 == 2 {
			_ = rpc.Sleep(ctx, min(time.Millisecond<<min(try, 10), 50*time.Millisecond))
			if try%2 == 1 || !hinted && try == 0 {
				r.refreshBriefly(ctx)
			}
		}
		_, m = r.known()
		current := m.Collection(c.ID)
		for i := range errands {
			switch e := &errands[i]; {
			case !e.open():
			case ctx.Err() != nil:
				e.fail(c, context.Cause(ctx))
			case r.ctx.Err() != nil:
				e.fail(c, errClosed)
			case current == nil:
				e.fail(c, errReplaced)
			case time.Now().After(giveUp):
				e.fail(c, r.explain(m, e))
			default:
				e.shard = &current.Shards[current.Find(e.call.At)]
			}
		}
		wait = min(wait, max(time.Until(giveUp), firstWait))
	}
}

// refreshBriefly does not let a slow node hold up a call that has other replicas to try.
func (r *Router) refreshBriefly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_, _ = r.Refresh(ctx)
}

func (e *errand) open() bool {
	switch e.reply.Status {
	case proto.Done, proto.Spans, proto.Oversize:
		return false
	}
	return e.err == nil
}

func (e *errand) fail(c *proto.Collection, err error) {
	if e.err = err; e.maybe {
		// Only the text of the store's own errors, which promise that nothing was written.
		if errors.Is(err, proto.ErrUnavailable) || errors.Is(err, errReplaced) {
			err = errors.New(err.Error())
		}
		e.err = fmt.Errorf("%w: a write to %s may or may not take effect: %w", proto.ErrUnknown, c.Name, err)
	}
}

func (r *Router) explain(m *proto.Map, e *errand) error {
	c := m.Collection(e.shard.Collection)
	if e.reply.Status == proto.Closed {
		return fmt.Errorf("%w: %s is being replaced or dropped, and some shard of it has no majority", proto.ErrUnavailable, c.Name)
	}
	if e.reply.Status == proto.Busy {
		return fmt.Errorf("%w: shard %d of %s has been too busy for %v", proto.ErrUnavailable, e.shard.ID, c.Name, r.config.Patience)
	}
	var nodes []string
	for _, replica := range e.shard.Voters {
		if node := m.Node(replica.Node()); node != nil {
			nodes = append(nodes, node.Address)
		}
	}
	return fmt.Errorf("%w: shard %d of %s has had no leader with a majority for %v; it needs %d of the nodes %v",
		proto.ErrUnavailable, e.shard.ID, c.Name, r.config.Patience, len(e.shard.Voters)/2+1, nodes)
}

// try sends each open errand once, and reports whether all were answered in time.
func (r *Router) try(ctx context.Context, self proto.NodeID, m *proto.Map, errands []errand, wait time.Duration) bool {
	box := mailboxes.Get().(*mailbox)
	box.expected = 0
	for i := range errands {
		if errands[i].waiting = errands[i].open() && ctx.Err() == nil; errands[i].waiting {
			box.expected++
		}
	}
	if box.expected == 0 {
		return true
	}
	local := make([]*proto.Call, 0, 16)
	for i := range errands {
		e := &errands[i]
		if !e.waiting {
			continue
		}
		if e.asked = r.choose(self, e); e.last == nil {
			e.last = &e.call
		} else { // the earlier try may still be answered
			e.last = &proto.Call{Request: e.call.Request}
		}
		if e.last.Tag, e.last.To = uint64(i), box; e.asked == self {
			local = append(local, e.last)
		} else {
			r.send(m, e.asked, e.last)
		}
	}
	if len(local) > 0 {
		r.config.Local.Submit(local...)
	}

	full := false
	box.timer.Reset(wait)
	select {
	case <-box.full:
		full = true
	case <-box.timer.C:
	case <-ctx.Done():
	}
	box.timer.Stop()
	box.mu.Lock()
	calls := box.calls
	box.mu.Unlock()
	for _, call := range calls {
		if call.Reply.Status == proto.Cleared {
			r.config.Local.Finish(call)
		}
		r.note(&errands[call.Tag], call.Reply)
	}
	if full {
		clear(calls)
		box.calls = calls[:0]
		mailboxes.Put(box)
		return true
	}
	for i := range errands {
		if errands[i].waiting {
			r.note(&errands[i], proto.Reply{Status: proto.Lost})
		}
	}
	return false
}

func (r *Router) note(e *errand, reply proto.Reply) {
	e.reply, e.waiting = reply, false
	switch reply.Status {
	case proto.Done:
		if e.last != &e.call && e.call.Freshness == proto.FromLeader {
			r.noteLeader(e.shard, e.asked)
		}
	case proto.Lost:
		e.maybe = e.maybe || e.call.Kind.Writes()
	case proto.Refused:
		e.err = fmt.Errorf("%w: %s", proto.ErrInvalid, reply.Body)
	}
}

// choose returns the node for an errand's next try.
func (r *Router) choose(self proto.NodeID, e *errand) proto.NodeID {
	voters := e.shard.Voters
	switch {
	case e.last == nil && e.call.Freshness == proto.Stale && e.shard.On(self) != 0:
		return self
	case e.last == nil && e.call.Freshness == proto.Stale:
		return voters[r.turn.Add(1)%uint64(len(voters))].Node()
	case e.last == nil:
		return r.Leader(e.shard)
	case e.reply.Status == proto.Busy:
		return e.asked
	}
	after := slices.IndexFunc(voters, func(v proto.ReplicaID) bool { return v.Node() == e.asked })
	return cmp.Or(e.reply.Leader, voters[(after+1)%len(voters)].Node())
}
