package store

import (
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/brasa-engine/brasa/internal/store/journal"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A normal entry has one of these kinds, and then:
const (
	entryRequests = 1 // the leader's serial number and time, and requests
	entrySplit    = 2 // the epoch that it is for, the new shard's ID, and where that starts
	entryFence    = 3
)

// batchBytes is the size from which a batch is written before its round ends.
const batchBytes = 32 << 20

// applyNext works on the first run of committed entries that waits. The next must find its
// writes in the database, and so is left to another round.
func (l *loop) applyNext(r *replica) {
	if len(r.committed) == 0 || r.ingestion.running {
		return
	}
	m := r.committed[0]
	if l.apply(r, m.Entries[r.log.Applied()+1-m.Entries[0].GetIndex():]); r.ingestion.running {
		return
	}
	for _, done := range m.Responses {
		_ = r.raft.Step(done) // a local message is never refused
	}
	if r.committed = slices.Delete(r.committed, 0, 1); len(r.committed) > 0 || r.raft.HasReady() {
		l.touch(r)
	}
}

// apply carries out committed entries, and answers the calls that wait for them. An entry is on
// a majority's disks by now, so the answers need not wait for the batch. It stops early at an
// entry whose rows are ingested.
func (l *loop) apply(r *replica, entries []*pb.Entry) {
	for len(entries) > 0 && !r.ingestion.running {
		if entries = l.applySome(r, entries); len(entries) > 0 || l.batch.Len() > batchBytes {
			l.commit()
		}
	}
}

// applySome returns the entries that must wait for another batch.
func (l *loop) applySome(r *replica, entries []*pb.Entry) []*pb.Entry {
	state := r.log.State
	l.applier.Begin(state, l.batch)
	for ; len(entries) > 0 && l.applier.NextEntry(); entries = entries[1:] {
		e := entries[0]
		if l.applier.Stored = r.ingestion.rows; r.ingestion.index != e.GetIndex() {
			if l.applier.Stored = 0; l.ingest(r, e) {
				break
			}
		}
		in := proto.Reader{Data: e.Data}
		switch {
		case e.GetType() == pb.EntryConfChange:
			l.applyMembers(r, e.Data)
		case !in.More(): // a new leader's
		default:
			switch kind := in.Byte(); kind {
			case entryRequests:
				l.applyRequests(r, e.GetTerm(), &in)
			case entrySplit:
				l.applySplit(r, uint32(in.Uint()), proto.Split{Child: proto.ShardID(in.Uint()), At: slices.Clone(in.Bytes())})
			case entryFence:
				header := state.Header
				header.Fenced = true
				l.change(r, header, "fenced")
			default:
				must(fmt.Errorf("shard %d has an entry of kind %d, which this release does not know", r.shard, kind))
			}
		}
		state.Applied, r.appliedTerm = e.GetIndex(), e.GetTerm()
	}
	changes, written, err := l.applier.End()
	must(err)
	l.journal.Applied(r.log, changes)
	r.usage.written += written
	l.mapDue = l.mapDue || r.shard == proto.DirectoryShard && written > 0
	return entries
}

func (l *loop) applyRequests(r *replica, term uint64, in *proto.Reader) {
	serial, now := in.Uint(), int64(in.Uint())
	var calls []*proto.Call
	if len(r.proposals) > 0 && r.proposals[0].serial == serial && r.proposals[0].term == term {
		calls = r.proposals[0].calls
		r.proposals = slices.Delete(r.proposals, 0, 1)
	}
	var q proto.Request
	for i := 0; in.More(); i++ {
		q.Read(in)
		reply := l.applier.Apply(&q, now)
		if q.Kind == proto.Load {
			l.step("loaded")
		}
		if calls != nil {
			calls[i].Answer(reply)
		}
	}
}

// change gives the replica another header. It is synced before any report can show it: the
// directory would have a removed replica destroyed, whose vote this one needs if it forgets.
func (l *loop) change(r *replica, header machine.Header, step string) {
	l.applier.SetHeader(header)
	r.changing, l.syncNow = 0, true
	l.post(func(l *loop) {
		if l.step(step); !r.destroyed {
			l.reconcile(r)
		}
	})
}

// applyMembers changes the shard's members, unless they have changed since that was proposed.
func (l *loop) applyMembers(r *replica, data []byte) {
	change := new(pb.ConfChange)
	must(protobuf.Unmarshal(data, change))
	header, d := r.log.State.Header, *r.descriptor()
	if change.GetId() != uint64(d.Epoch) {
		return
	}
	members := r.raft.ApplyConfChange(change)
	ids := func(raw []uint64) (ids []proto.ReplicaID) {
		for _, id := range raw {
			ids = append(ids, proto.ReplicaID(id))
		}
		return ids
	}
	d.Epoch, d.Voters, d.Learners = d.Epoch+1, ids(members.Voters), ids(members.Learners)
	header.Shard = &d
	l.change(r, header, map[pb.ConfChangeType]string{
		pb.ConfChangeAddLearnerNode: "learner added", pb.ConfChangeAddNode: "promoted", pb.ConfChangeRemoveNode: "removed",
	}[change.GetType()])
}

// applySplit gives the upper part of the shard to a new one with the same members. The rows stay
// where they are.
func (l *loop) applySplit(r *replica, epoch uint32, split proto.Split) {
	header, left := r.log.State.Header, *r.descriptor()
	if epoch != left.Epoch || header.Fenced || !left.Contains(split.At) {
		return
	}
	left.Epoch++
	right := left
	left.End, right.ID, right.Start = split.At, split.Child, split.At
	header.Shard = &left
	l.change(r, header, "split")
	r.usage = usage{written: 1, census: machine.Census{Keys: r.usage.census.Keys / 2, Bytes: r.usage.census.Bytes / 2}}

	child := l.create(r.log.Replica, r.log.State.Fork(&right, journal.FirstIndex))
	if child == nil { // the new shard has moved off this node already
		l.applier.Flush()
		l.wipe(right.Collection, right.Span)
		return
	}
	if child.usage = r.usage; r.leads() {
		l.stand(child)
	}
}
