package store

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/store/journal"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// mail is what waits for the loop.
type mail struct {
	tasks   []func(*loop)
	stored  []response
	packets []packet
	calls   []*proto.Call
}

// An inbox never blocks. Those who fill it bound what they have under way.
type inbox struct {
	wake  chan struct{}
	ended chan struct{} // closed once the loop has

	mu sync.Mutex
	mail
	closed bool
}

// leave calls add under the lock, unless the loop has ended.
func (in *inbox) leave(add func(*mail)) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		add(&in.mail)
	}
	return !in.closed
}

// put is leave that wakes the loop.
func (in *inbox) put(add func(*mail)) {
	in.leave(add)
	nudge(in.wake)
}

// nudge wakes whoever waits on a channel with room for one, or will.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// swap returns the mail, and takes the slices of old for the next.
func (in *inbox) swap(old mail) mail {
	old = mail{emptied(old.tasks), emptied(old.stored), emptied(old.packets), emptied(old.calls)}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.mail, old = old, in.mail
	return old
}

func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

// Submit gives calls to the loop, which answers each.
func (s *Store) Submit(calls ...*proto.Call) {
	reads := slices.ContainsFunc(calls, func(call *proto.Call) bool { return !call.Kind.Writes() })
	if !s.inbox.leave(func(m *mail) { m.calls = append(m.calls, calls...) }) {
		answerAll(calls, proto.Reply{Status: proto.Moved})
	}
	// Writes would miss a sync that is under way, so they gather until its end wakes the loop.
	if reads || s.loop.syncing.Load() == 0 {
		nudge(s.inbox.wake)
	}
}

func answerAll(calls []*proto.Call, reply proto.Reply) {
	for _, call := range calls {
		call.Answer(reply)
	}
}

// post has the loop run a task, at a time when the database holds all that has been applied.
func (s *Store) post(task func(*loop)) {
	s.inbox.put(func(m *mail) { m.tasks = append(m.tasks, task) })
}

// ask posts a task and waits for its result.
func ask[T any](ctx context.Context, s *Store, task func(*loop) T) (result T, _ error) {
	done := make(chan T, 1)
	s.post(func(l *loop) { done <- task(l) })
	select {
	case result = <-done:
		return result, nil
	case <-ctx.Done():
		return result, context.Cause(ctx)
	case <-s.ctx.Done():
		return result, ErrClosed
	}
}

// A loop is all that the loop's goroutine owns.
type loop struct {
	*Store
	self     proto.NodeID
	journal  *journal.Journal
	applier  *machine.Applier
	replicas replicas
	peers    map[proto.NodeID]*peer
	current  *proto.Map // the latest that the node knows, or nil
	wanted   map[proto.ShardID]wish
	ticks    uint64
	flushAt  uint64 // a tick, or 0
	serial   uint64 // the last number given to a proposal or a batch of reads
	leaving  bool
	installs int    // snapshots on their way into the database
	changes  uint64 // grows with anything that a report would show

	// Of the round.
	batch     *pebble.Batch
	touched   []*replica
	responses []response    // for once the batch is synced
	cleared   []*proto.Call // reads for once it is committed
	unsent    []*peer
	mustSync  bool
	syncNow   bool // before anyone can see what the batch does
	mapDue    bool // the directory's rows have changed

	syncs   chan pendingSync
	syncing atomic.Int32 // how many of those are not done

	// For other goroutines.
	shared    atomic.Pointer[proto.Map] // current
	elected   atomic.Uint32             // the directory's leader
	silent    atomic.Bool               // some node is not heard from
	departing atomic.Bool               // leaving
}

// A response is a message that must wait until something is stored.
type response struct {
	replica *replica
	message *pb.Message
	peer    *peer // nil if it is for the replica itself
}

type pendingSync struct {
	batch     *pebble.Batch // nil if the responses wait only for earlier ones
	responses []response
}

func (l *loop) run() {
	defer l.stop()
	ticker := time.NewTicker(l.config.Faults.Tick)
	defer ticker.Stop()
	var m mail
	for {
		if len(l.touched) > 0 {
			nudge(l.inbox.wake)
		}
		select {
		case <-l.inbox.wake:
		case <-ticker.C:
			l.tick()
		case <-l.ctx.Done():
		}
		if l.ctx.Err() != nil {
			return
		}
		m = l.inbox.swap(m)
		l.round(m)
	}
}

func (l *loop) round(m mail) {
	for _, call := range m.calls { // first, so that each is answered even if the disk fails
		l.route(call)
	}
	for _, task := range m.tasks {
		l.commit()
		task(l)
	}
	if len(m.tasks) > 0 {
		l.commit()
	}
	for _, r := range m.stored {
		l.respond(r)
	}
	for _, p := range m.packets {
		l.receive(p)
	}
	// A replica that is touched meanwhile waits for the next round, since the applier must find
	// its earlier writes in the database.
	n := len(l.touched)
	for _, r := range l.touched[:n] {
		if r.touched = false; !r.destroyed {
			l.submit(r)
			l.ready(r)
		}
	}
	l.touched = append(l.touched[:0], l.touched[n:]...)
	l.commit()
}

func (l *loop) touch(r *replica) {
	if !r.touched {
		r.touched = true
		l.touched = append(l.touched, r)
	}
}

// commit ends a round: it sends, writes the batch, and starts its sync.
func (l *loop) commit() {
	// A leader's entries travel while it syncs them itself.
	for _, p := range l.unsent {
		p.flush()
	}
	l.unsent = l.unsent[:0]
	if l.journal.Due() && l.installs == 0 {
		must(l.journal.Checkpoint(l.batch, l.replicas.logs))
	} else {
		must(l.journal.Write(l.batch))
	}
	pending := pendingSync{responses: l.responses}
	switch {
	case l.batch.Empty():
	case l.mustSync && !l.syncNow:
		must(l.db.ApplyNoSyncWait(l.batch, pebble.Sync))
		pending.batch, l.batch = l.batch, l.db.NewBatch()
	default:
		must(l.db.Apply(l.batch, &pebble.WriteOptions{Sync: l.syncNow}))
		must(l.batch.Close())
		l.batch = l.db.NewBatch()
	}
	l.mustSync, l.syncNow, l.responses = false, false, nil
	if pending.batch != nil || len(pending.responses) > 0 && l.syncing.Load() > 0 {
		l.syncing.Add(1)
		select {
		case l.syncs <- pending:
		case <-l.ctx.Done():
		}
	} else if len(pending.responses) > 0 {
		l.release(pending.responses)
	}
	answerAll(l.cleared, proto.Reply{Status: proto.Cleared})
	if l.cleared = emptied(l.cleared); l.mapDue {
		l.mapDue = false
		l.readMap()
	}
}

// sync waits for each batch to be synced, in order, and lets its responses go.
func (l *loop) sync() {
	for pending := range l.syncs {
		if pending.batch != nil {
			must(pending.batch.SyncWait())
			must(pending.batch.Close())
		}
		if l.ctx.Err() == nil {
			l.release(pending.responses)
		}
		l.syncing.Add(-1)
		nudge(l.inbox.wake)
	}
}

// release may be called from any goroutine.
func (l *loop) release(responses []response) {
	own := responses[:0]
	peers := make([]*peer, 0, 8)
	for _, r := range responses {
		if r.peer == nil {
			own = append(own, r)
			continue
		}
		if r.peer.add(envelope{shard: r.replica.shard, Message: r.message}); !slices.Contains(peers, r.peer) {
			peers = append(peers, r.peer)
		}
	}
	for _, p := range peers {
		p.flush()
	}
	if len(own) > 0 {
		l.inbox.put(func(m *mail) { m.stored = append(m.stored, own...) })
	}
}

func (l *loop) respond(r response) {
	if !r.replica.destroyed {
		_ = r.replica.raft.Step(r.message) // it fails only for a replica that is no member
		l.touch(r.replica)
	}
}

// stop answers all calls, however the loop has ended.
func (l *loop) stop() {
	l.fail(ErrClosed)
	close(l.syncs)
	close(l.inbox.ended)
	l.inbox.mu.Lock()
	l.inbox.closed = true
	calls := l.inbox.calls
	l.inbox.mu.Unlock()
	answerAll(calls, proto.Reply{Status: proto.Moved})
	answerAll(l.cleared, proto.Reply{Status: proto.Moved})
	for _, r := range l.replicas.byShard {
		r.abandon()
	}
}
