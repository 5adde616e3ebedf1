package store

import (
	"cmp"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Times, in ticks.
const (
	pingTicks   = 3
	silentTicks = 12  // a peer is down after so long
	idleTicks   = 5   // a leader falls asleep after so long
	flushTicks  = 100 // from a wipe
)

func (l *loop) tick() {
	// Wiped rows free their disk only after a flush, which an idle node would never have. Pebble's
	// own timer for that would outlive a failed store, and then abort the process.
	if l.ticks++; l.ticks == l.flushAt {
		_, err := l.db.AsyncFlush()
		must(err)
		l.flushAt = 0
	}
	silent := len(l.peers) == 0 && len(l.contacts.all()) > 0
	for _, p := range l.peers {
		if p.up && l.ticks-p.heard > silentTicks {
			l.lose(p)
		}
		silent = silent || !p.up
	}
	if l.silent.Store(silent || l.current == nil); l.ticks%pingTicks == 0 {
		l.ping()
	}
	second := l.ticks%uint64(max(time.Second/l.config.Faults.Tick, 1)) == 0
	var logBytes int64
	for _, r := range l.replicas.byShard {
		if second && r.usage.age(r.descriptor()) {
			l.changes++
		}
		if !r.asleep && r.incoming == nil {
			l.tickReplica(r)
		}
		logBytes += r.log.Bytes()
	}
	// Logs grow while a follower is away. Past the budget it will need a snapshot.
	if budget := l.config.Memory / 8; logBytes > budget {
		for _, r := range l.replicas.byShard {
			if r.pinned < l.ticks || logBytes > 4*budget {
				r.log.Trim(r.log.Within(r.log.Bytes() / 2))
			}
		}
	}
}

func (l *loop) tickReplica(r *replica) {
	l.touch(r)
	defer func() {
		if !r.asleep { // a heartbeat after the last one would wake the followers
			r.raft.Tick()
		}
	}()
	if r.campaign != 0 && l.ticks >= r.campaign {
		if r.campaign = 0; r.leader == 0 {
			_ = r.raft.Campaign() // only a leader's request can be dropped
		}
	}
	if !r.leads() {
		// A follower's question to its leader may have been lost.
		if len(r.readBatches) > 0 && l.ticks-r.readBatches[0].begun > electionTicks {
			r.abandon()
		}
		r.log.Trim(r.floor)
		return
	}
	floor, caughtUp := r.log.Last(), true
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		floor = min(floor, p.Match)
		caughtUp = caughtUp && (p.Match == r.log.Last() || !l.up(proto.ReplicaID(id).Node()))
	})
	r.floor = floor
	r.log.Trim(floor)
	idle := l.ticks-r.active > idleTicks && r.log.Applied() == r.log.Last() && len(r.readBatches) == 0
	if l.reconcile(r) && idle && caughtUp && l.hasMajority(r) {
		l.sleep(r)
	}
}

func (l *loop) hasMajority(r *replica) bool {
	voters := r.descriptor().Voters
	return 2*len(slices.DeleteFunc(slices.Clone(voters), func(id proto.ReplicaID) bool { return !l.up(id.Node()) })) > len(voters)
}

// sleep stops an idle group's clocks. Nothing rests on them but liveness: a read still needs a
// majority's answer. The group wakes at a call, a message, or when a member's node comes or goes.
func (l *loop) sleep(r *replica) {
	r.asleep = true
	for _, id := range r.descriptor().Members() {
		if id != r.log.Replica && l.up(id.Node()) {
			l.send(envelope{shard: r.shard, floor: r.floor, sleep: true, Message: &pb.Message{
				Type: pb.MsgHeartbeat.Enum(), From: new(uint64(r.log.Replica)), To: new(uint64(id)),
				Term: new(r.log.Term), Commit: new(r.log.Last()),
			}})
		}
	}
}

// stand starts an election at once, and again soon, in case the others were not ready for it.
func (l *loop) stand(r *replica) {
	_ = r.raft.Campaign() // only a leader's request can be dropped
	r.campaign = l.ticks + 2
	l.touch(r)
}

func (l *loop) up(node proto.NodeID) bool {
	p := l.peers[node]
	return node == l.self || p != nil && p.up
}

// lose marks a peer as down. Its shards need not wait out an election's timeout: their voters
// forget it and stand one after another. Pre-votes keep a mistake here from doing harm.
func (l *loop) lose(p *peer) {
	p.up = false
	l.peerChanged(p)
	for _, r := range l.replicas.byShard {
		if r.leader.Node() != p.id || r.descriptor() == nil {
			continue
		}
		_ = r.raft.ForgetLeader() // it cannot fail
		l.touch(r)
		voters := slices.DeleteFunc(slices.Clone(r.descriptor().Voters), func(id proto.ReplicaID) bool { return !l.up(id.Node()) })
		if i := slices.Index(voters, r.log.Replica); i >= 0 {
			r.campaign = l.ticks + 1 + 2*((uint64(i)+uint64(r.shard))%uint64(len(voters)))
		}
	}
}

func (l *loop) peerChanged(p *peer) {
	for _, r := range l.replicas.byShard {
		if r.leads() || r.leader.Node() == p.id {
			l.wake(r)
			l.reconcile(r)
		}
	}
	l.keeper.poke()
}

// receive steps a peer's messages.
func (l *loop) receive(in packet) {
	p := l.peer(in.from)
	if p == nil {
		return
	}
	if in.link < p.link || in.ended {
		if in.link == p.link && p.up {
			l.lose(p)
		}
		return
	}
	if in.link != p.link && p.up { // it may have restarted
		l.lose(p)
	}
	changed := !p.up || p.leaving != in.leaving
	if p.up, p.leaving, p.heard, p.link = true, in.leaving, l.ticks, in.link; changed {
		l.peerChanged(p)
	}
	for _, e := range in.envelopes {
		r := l.replica(e.shard, proto.ReplicaID(e.GetTo()))
		if r == nil || r.incoming != nil {
			continue
		}
		_ = r.raft.Step(e.Message) // it refuses only what comes from a replica that is no member
		l.touch(r)
		r.floor = cmp.Or(e.floor, r.floor)
		switch {
		case e.sleep && proto.ReplicaID(e.GetFrom()) == r.leader && e.GetTerm() == r.log.Term && e.GetCommit() == r.log.Last():
			r.asleep = true
			r.log.Trim(r.floor)
		case e.GetType() != pb.MsgHeartbeatResp:
			l.wake(r)
		}
	}
}
