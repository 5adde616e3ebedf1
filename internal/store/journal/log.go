package journal

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Every shard's history starts here, so that a replica that has none needs a snapshot.
const (
	FirstIndex = 10
	firstTerm  = 5
)

// entryOverhead is what an entry takes in memory besides its data.
const entryOverhead = 128

// A Log is all that a replica must remember, besides its rows. It is the replica's
// [raft.Storage], and lives in memory: the journal is read only when the node starts.
type Log struct {
	Shard   proto.ShardID
	Replica proto.ReplicaID
	// State is nil until the replica has been given one. It can vote before that.
	State *machine.State
	Hard

	base, baseTerm uint64 // of the entry before the first
	entries        []*pb.Entry
	bytes          int64
}

// Hard is Raft's hard state.
type Hard struct{ Term, Vote, Commit uint64 }

// Begin gives a log without a state that of a new shard.
func (l *Log) Begin(state *machine.State) { l.Restore(state, firstTerm) }

// Restore makes the log that of a snapshot, whose last entry has that term.
func (l *Log) Restore(state *machine.State, term uint64) {
	l.State, l.base, l.baseTerm, l.entries, l.bytes = state, state.Applied, term, nil, 0
	if l.Commit = state.Applied; l.Term < term {
		l.Term, l.Vote = term, 0
	}
}

// Last is the index of the last entry.
func (l *Log) Last() uint64 { return l.base + uint64(len(l.entries)) }

// Base is the index before the first entry.
func (l *Log) Base() uint64 { return l.base }

// Bytes is the memory that the entries take.
func (l *Log) Bytes() int64 { return l.bytes }

// Applied is the index of the last entry that the state reflects.
func (l *Log) Applied() uint64 {
	if l.State == nil {
		return 0
	}
	return l.State.Applied
}

func size(entries ...*pb.Entry) (bytes int64) {
	for _, e := range entries {
		bytes += int64(len(e.GetData())) + entryOverhead
	}
	return bytes
}

// append discards all entries from the first of the new ones on. Raft may still hold slices of
// the old, so here and in Trim none is overwritten.
func (l *Log) append(entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	if kept := entries[0].GetIndex() - l.base - 1; kept < uint64(len(l.entries)) {
		l.bytes -= size(l.entries[kept:]...)
		l.entries = slices.Clip(l.entries[:kept])
	}
	l.entries = append(l.entries, entries...)
	l.bytes += size(entries...)
}

// Trim forgets the applied entries up to index.
func (l *Log) Trim(index uint64) {
	if index = min(index, l.Applied()); index > l.base {
		n := index - l.base
		l.bytes -= size(l.entries[:n]...)
		l.base, l.baseTerm, l.entries = index, l.entries[n-1].GetTerm(), slices.Clone(l.entries[n:])
	}
}

// Within returns the index to trim to for the log to take at most that many bytes.
func (l *Log) Within(bytes int64) uint64 {
	i := len(l.entries)
	for ; i > 0 && size(l.entries[i-1]) <= bytes; i-- {
		bytes -= size(l.entries[i-1])
	}
	return l.base + uint64(i)
}

// Members returns a descriptor's members as Raft knows them.
func Members(d *proto.Descriptor) *pb.ConfState {
	members := new(pb.ConfState)
	for _, id := range d.Voters {
		members.Voters = append(members.Voters, uint64(id))
	}
	for _, id := range d.Learners {
		members.Learners = append(members.Learners, uint64(id))
	}
	return members
}

// Storage returns the log as Raft reads it.
func (l *Log) Storage() raft.Storage { return storage{l} }

type storage struct{ log *Log }

func (s storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	l, members := s.log, new(pb.ConfState)
	if l.State != nil {
		members = Members(l.State.Shard)
	}
	// The commit index is written only along with something that must be.
	return &pb.HardState{Term: new(l.Term), Vote: new(l.Vote), Commit: new(max(l.Commit, l.Applied()))}, members, nil
}

func (s storage) Entries(low, high, maxSize uint64) ([]*pb.Entry, error) {
	switch l := s.log; {
	case low <= l.base:
		return nil, raft.ErrCompacted
	case high > l.Last()+1:
		return nil, raft.ErrUnavailable
	}
	entries := s.log.entries[low-s.log.base-1 : high-s.log.base-1]
	n, bytes := 0, uint64(0)
	for ; n < len(entries); n++ {
		if bytes += uint64(size(entries[n])); bytes > maxSize && n > 0 {
			break
		}
	}
	return entries[:n:n], nil
}

func (s storage) Term(index uint64) (uint64, error) {
	switch l := s.log; {
	case index < l.base:
		return 0, raft.ErrCompacted
	case index > l.Last():
		return 0, raft.ErrUnavailable
	}
	return s.log.TermAt(index), nil
}

// TermAt returns the term of an index from Base to Last.
func (l *Log) TermAt(index uint64) uint64 {
	if index == l.base {
		return l.baseTerm
	}
	return l.entries[index-l.base-1].GetTerm()
}

func (s storage) LastIndex() (uint64, error)  { return s.log.Last(), nil }
func (s storage) FirstIndex() (uint64, error) { return s.log.base + 1, nil }

// Snapshot only says where the replica stands. The rows travel on a stream of their own.
func (s storage) Snapshot() (*pb.Snapshot, error) {
	return Snapshot(s.log.State, s.log.TermAt(s.log.Applied())), nil
}

// Snapshot describes a state to Raft. Its last entry has that term.
func Snapshot(state *machine.State, term uint64) *pb.Snapshot {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{ConfState: Members(state.Shard), Index: new(state.Applied), Term: &term}}
}

// AppendEntries encodes entries whose indexes follow each other.
func AppendEntries(b []byte, entries []*pb.Entry) []byte {
	if b = proto.AppendUints(b, uint64(len(entries))); len(entries) > 0 {
		b = proto.AppendUints(b, entries[0].GetIndex())
	}
	for _, e := range entries {
		b = proto.AppendBytes(proto.AppendUints(b, e.GetTerm(), uint64(e.GetType())), e.GetData())
	}
	return b
}

// ReadEntries decodes entries, which point into in's data.
func ReadEntries(in *proto.Reader) []*pb.Entry {
	n := in.Count()
	if n == 0 {
		return nil
	}
	entries, index := make([]*pb.Entry, n), in.Uint()
	for i := range entries {
		// One allocation for the entry and what it points to.
		e := &struct {
			pb.Entry
			term, index uint64
			kind        pb.EntryType
		}{term: in.Uint(), index: index + uint64(i), kind: pb.EntryType(in.Uint())}
		e.Term, e.Index, e.Type, e.Data = &e.term, &e.index, &e.kind, in.Bytes()
		entries[i] = &e.Entry
	}
	return entries
}
