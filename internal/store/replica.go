package store

import (
	"encoding/binary"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/store/journal"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Times, in ticks.
const (
	electionTicks  = 10
	heartbeatTicks = 2
)

const (
	// entryBytes is the size from which requests go into a further entry.
	entryBytes = 256 << 10
	// commitRun is how many commits a follower hears of at once.
	commitRun = 16
)

// A replica is this node's member of one shard's Raft group.
type replica struct {
	shard proto.ShardID
	log   *journal.Log
	raft  *raft.RawNode

	// As of the last Ready.
	leader      proto.ReplicaID
	appliedTerm uint64

	writes, reads []*proto.Call // that this round has brought
	proposals     []proposal    // in the order of the log
	readBatches   []readBatch
	committed     []*pb.Message // with entries to apply
	ingestion     ingestion

	touched, destroyed bool
	// asleep replicas do not tick, so that an idle shard costs nothing.
	asleep   bool
	active   uint64 // the tick of the last sign of life
	campaign uint64 // a tick at which to stand for election, if there is no leader then
	told     uint64 // the commit index that entries are sent with
	floor    uint64 // every member has the entries up to here
	changing uint64 // until this tick, a change of the shard is awaited
	pinned   uint64 // until this tick, a snapshot's receiver needs the log

	// incoming is the snapshot that Raft has been told of. While it is being installed, the
	// replica only waits.
	incoming *incoming

	usage usage
}

// A proposal is an entry with the calls that wait for it.
type proposal struct {
	serial, term uint64
	time         int64
	calls        []*proto.Call
}

// A readBatch is reads that had all arrived before Raft was asked how far the log is committed.
type readBatch struct {
	serial uint64
	index  uint64 // 0 until Raft has answered
	begun  uint64 // a tick
	calls  []*proto.Call
}

func (l *loop) newReplica(log *journal.Log) *replica {
	node, err := raft.NewRawNode(&raft.Config{
		ID: uint64(log.Replica), Storage: log.Storage(), Applied: log.Applied(), Logger: raftLogger{diskLogger{l.Store}},
		ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks, AsyncStorageWrites: true,
		PreVote: true, CheckQuorum: true, StepDownOnRemoval: true, DisableProposalForwarding: true,
		MaxSizePerMsg: 1 << 20, MaxCommittedSizePerReady: 4 << 20, MaxUncommittedEntriesSize: 32 << 20,
		MaxInflightMsgs: 256, MaxInflightBytes: 8 << 20,
	})
	must(err)
	return &replica{shard: log.Shard, log: log, raft: node, active: l.ticks, usage: usage{written: 1}}
}

// descriptor is nil until the replica has a state.
func (r *replica) descriptor() *proto.Descriptor {
	if r.log.State == nil {
		return nil
	}
	return r.log.State.Shard
}

func (r *replica) leads() bool { return r.leader == r.log.Replica }

func (r *replica) moved() proto.Reply {
	if r.leads() {
		return proto.Reply{Status: proto.Busy}
	}
	return proto.Reply{Status: proto.Moved, Leader: r.leader.Node()}
}

func (l *loop) wake(r *replica) { r.asleep, r.active = false, l.ticks }

// route queues a call at its replica.
func (l *loop) route(call *proto.Call) {
	r := l.replicas.holding(call.Collection, call.At)
	if r == nil {
		call.Answer(proto.Reply{Status: proto.Moved})
		return
	}
	if r.leads() {
		r.usage.note(&call.Request, r.descriptor())
	}
	// A follower that is asked may have a leader that clients cannot reach.
	if r.leads() || call.Freshness != proto.Stale {
		l.wake(r)
		l.touch(r)
	}
	switch {
	case r.incoming != nil:
		call.Answer(r.moved())
	case call.Kind.Writes() && r.leads():
		r.writes = append(r.writes, call)
	case call.Kind.Writes():
		call.Answer(r.moved())
	case call.Freshness == proto.Stale && r.leader != 0:
		l.clear(r, call)
	case r.leads() || call.Freshness == proto.FromAnyVoter && r.leader != 0 && r.descriptor().Votes(l.self):
		r.reads = append(r.reads, call)
	default:
		call.Answer(r.moved())
	}
}

// submit gives Raft the round's calls.
func (l *loop) submit(r *replica) {
	for calls := r.writes; len(calls) > 0; {
		n, size := 0, 0
		for ; n < len(calls) && size < entryBytes; n++ {
			size += len(calls[n].Body) + len(calls[n].At) + 40
		}
		l.serial++
		time := now()
		data := proto.AppendUints(append(make([]byte, 0, 24+size), entryRequests), l.serial, uint64(time))
		for _, call := range calls[:n] {
			data = call.Append(data)
		}
		if r.raft.Propose(data) == nil {
			r.proposals = append(r.proposals, proposal{l.serial, r.log.Term, time, slices.Clone(calls[:n])})
		} else {
			answerAll(calls[:n], r.moved())
		}
		calls = calls[n:]
	}
	if r.writes = emptied(r.writes); len(r.reads) > 0 {
		l.serial++
		r.readBatches = append(r.readBatches, readBatch{serial: l.serial, begun: l.ticks, calls: r.reads})
		r.reads = nil
		r.raft.ReadIndex(binary.LittleEndian.AppendUint64(nil, l.serial))
	}
}

// ready moves a replica on as far as one round can.
func (l *loop) ready(r *replica) {
	if r.incoming != nil && r.incoming.installing {
		return
	}
	if r.raft.HasReady() {
		l.obey(r)
	}
	l.applyNext(r)
	l.clearReads(r)
}

// obey does what Raft asks for.
func (l *loop) obey(r *replica) {
	l.changes++
	rd := r.raft.Ready()
	// Followers hear of commits in runs, which they apply more cheaply, and otherwise from the next
	// heartbeat. Only a change of the shard or of the map is urgent, and worth a message of its own.
	commit := max(rd.GetCommit(), r.log.Commit)
	urgent := r.changing != 0 || r.shard == proto.DirectoryShard || r.log.Bytes() > entryBytes*commitRun/2
	untold := commit > r.log.Commit && !urgent
	if urgent || rd.SoftState != nil || commit >= r.told+commitRun {
		r.told = commit
	}
	if rd.SoftState != nil && proto.ReplicaID(rd.Lead) != r.leader || rd.HardState != nil && rd.GetTerm() != r.log.Term {
		l.setLeader(r, proto.ReplicaID(r.raft.BasicStatus().Lead))
	}
	for _, state := range rd.ReadStates {
		serial := binary.LittleEndian.Uint64(state.RequestCtx)
		if i := slices.IndexFunc(r.readBatches, func(b readBatch) bool { return b.serial == serial }); i >= 0 {
			r.readBatches[i].index = state.Index
		}
	}
	for _, m := range rd.Messages {
		switch m.GetType() {
		case pb.MsgStorageAppend:
			l.append(r, m)
		case pb.MsgStorageApply:
			r.committed = append(r.committed, m)
		case pb.MsgApp:
			if *m.Commit = min(*m.Commit, r.told); len(m.Entries) > 0 || !untold {
				l.send(envelope{shard: r.shard, floor: r.floor, Message: m})
			}
		case pb.MsgSnap:
			l.queueSnapshot(r, proto.ReplicaID(m.GetTo()))
		default:
			l.send(envelope{shard: r.shard, floor: r.floor, Message: m})
		}
	}
}

// setLeader notes a new leader or term. What was asked of the old one may still happen.
func (l *loop) setLeader(r *replica, leader proto.ReplicaID) {
	r.leader, r.changing = leader, 0
	r.abandon()
	l.wake(r)
	if l.view.Store(nil); r.shard == proto.DirectoryShard {
		l.publish()
	}
}

// abandon answers all calls that wait at the replica.
func (r *replica) abandon() {
	for _, p := range r.proposals {
		answerAll(p.calls, proto.Reply{Status: proto.Lost, Leader: r.moved().Leader})
	}
	for _, batch := range r.readBatches {
		answerAll(batch.calls, r.moved())
	}
	answerAll(r.writes, r.moved())
	answerAll(r.reads, r.moved())
	r.proposals, r.readBatches, r.writes, r.reads = nil, nil, nil, nil
}

// append stores entries, a hard state or a snapshot. Its responses wait for that.
func (l *loop) append(r *replica, m *pb.Message) {
	hard := r.log.Hard
	if m.Term != nil {
		hard = journal.Hard{Term: m.GetTerm(), Vote: m.GetVote(), Commit: m.GetCommit()}
	}
	if m.Snapshot != nil {
		l.install(r, hard, m)
		return
	}
	l.mustSync = l.journal.Append(r.log, hard, m.Entries) || l.mustSync
	l.afterSync(r, m.Responses)
}

func (l *loop) afterSync(r *replica, messages []*pb.Message) {
	for _, m := range messages {
		res := response{replica: r, message: m}
		if to := proto.ReplicaID(m.GetTo()); to != r.log.Replica {
			if res.peer = l.peer(to.Node()); res.peer == nil {
				continue
			}
		}
		l.responses = append(l.responses, res)
	}
}

// clearReads lets those reads go ahead whose index has been applied. Raft answers for a group of
// one voter without waiting for an entry of this term, so that is checked here.
func (l *loop) clearReads(r *replica) {
	if len(r.readBatches) == 0 || r.appliedTerm != r.log.Term {
		return
	}
	r.readBatches = slices.DeleteFunc(r.readBatches, func(batch readBatch) bool {
		if batch.index == 0 || batch.index > r.log.Applied() {
			return false
		}
		for _, call := range batch.calls {
			l.clear(r, call)
		}
		return true
	})
}

func (l *loop) clear(r *replica, call *proto.Call) {
	switch state := r.log.State; {
	case !state.Shard.Contains(call.At) || r.incoming != nil:
		call.Answer(proto.Reply{Status: proto.Moved})
	case state.Fenced:
		call.Answer(proto.Reply{Status: proto.Closed})
	default:
		call.Clearance = proto.Clearance{Shard: state.Shard, Wipes: l.wipes.Load(), Now: now()}
		// A write under way may yet renew a key that had not expired at its time.
		if len(r.proposals) > 0 {
			call.Clearance.Now = r.proposals[0].time
		}
		l.cleared = append(l.cleared, call)
	}
}
