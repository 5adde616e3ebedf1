// Package journal keeps the Raft logs and states of all of a node's replicas in Pebble.
//
// A key for each entry, hard state and applied index would cost several inserts for each write.
// Instead, all that one round of the node's loop changes is one record, in the batch that also
// holds that round's rows. Replaying the records in order gives the logs back. When the
// records have grown, one that holds every log whole replaces them.
//
// Pebble keeps batches whole and in order across a crash. So rows and applied indexes always
// agree, and a synced record makes all earlier ones durable.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// A record's key is this byte and its number.
	keyPrefix = 'j'
	// tailBytes is how much of a log's applied entries a checkpoint keeps, for followers that lag.
	tailBytes = 8 << 10
)

// A record is a run of items. Each has one of these kinds, its shard, and then:
const (
	itemLog     = 1 // the replica, its state if any, its base, and as for itemAppend
	itemAppend  = 2 // the hard state, and entries
	itemApplied = 3 // changes to the state
	itemGone    = 4 // the replica
)

// A Journal is not safe for concurrent use.
type Journal struct {
	// Gone has, for each shard, the last replica that this node has had and destroyed. That one
	// has forgotten its votes, so neither it nor an earlier one may come back.
	Gone map[proto.ShardID]proto.ReplicaID

	record      []byte
	first, next uint64 // the records on disk
	grown, kept int64  // bytes since the last checkpoint, and in it
	limit       int64
}

func key(number uint64) []byte { return binary.BigEndian.AppendUint64([]byte{keyPrefix}, number) }

// Bounds returns the keys in Pebble that the journal has.
func Bounds() pebble.KeyRange {
	return pebble.KeyRange{Start: []byte{keyPrefix}, End: []byte{keyPrefix + 1}}
}

// Open replays the journal of db. It makes a checkpoint whenever it has grown by limit.
func Open(db *pebble.DB, limit int64) (_ *Journal, _ map[proto.ShardID]*Log, err error) {
	records, err := db.NewIter(&pebble.IterOptions{LowerBound: Bounds().Start, UpperBound: Bounds().End})
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, records.Close()) }()
	j, logs := &Journal{Gone: map[proto.ShardID]proto.ReplicaID{}, limit: limit}, map[proto.ShardID]*Log{}
	for valid := records.First(); valid; valid = records.Next() {
		number := binary.BigEndian.Uint64(records.Key()[1:])
		if err := j.replay(slices.Clone(records.Value()), logs); err != nil {
			return nil, nil, fmt.Errorf("record %d of the journal is damaged: %w", number, err)
		}
		j.next = number + 1
		j.grown += int64(len(records.Value()))
	}
	return j, logs, nil
}

func (j *Journal) replay(record []byte, logs map[proto.ShardID]*Log) error {
	in := &proto.Reader{Data: record}
	for in.More() {
		kind, shard := in.Byte(), proto.ShardID(in.Uint())
		l := logs[shard]
		switch {
		case kind == itemGone:
			j.Gone[shard] = proto.ReplicaID(in.Uint())
			delete(logs, shard)
			continue
		case kind == itemLog:
			l = &Log{Shard: shard, Replica: proto.ReplicaID(in.Uint())}
			if state := in.Bytes(); len(state) > 0 {
				l.State = machine.NewState(nil, 0)
				if err := l.State.Redo(state); err != nil {
					return err
				}
			}
			l.base, l.baseTerm, logs[shard] = in.Uint(), in.Uint(), l
		case kind == itemApplied && l != nil && l.State != nil:
			if err := l.State.Redo(in.Bytes()); err != nil {
				return err
			}
			continue
		case kind != itemAppend || l == nil:
			return fmt.Errorf("an item of kind %d does not fit shard %d", kind, shard)
		}
		l.Hard = Hard{in.Uint(), in.Uint(), in.Uint()}
		entries := ReadEntries(in)
		if len(entries) > 0 && (entries[0].GetIndex() <= l.base || entries[0].GetIndex() > l.Last()+1) {
			return fmt.Errorf("entry %d of shard %d leaves a gap", entries[0].GetIndex(), shard)
		}
		l.append(entries)
	}
	return in.Err()
}

func begin(b []byte, kind byte, shard proto.ShardID) []byte {
	return proto.AppendUints(append(b, kind), uint64(shard))
}

func appendLog(b []byte, l *Log) []byte {
	var state []byte
	if l.State != nil {
		state = l.State.Append(nil)
	}
	base := min(l.Within(tailBytes), max(l.Applied(), l.base))
	b = proto.AppendBytes(proto.AppendUints(begin(b, itemLog, l.Shard), uint64(l.Replica)), state)
	return AppendEntries(proto.AppendUints(b, base, l.TermAt(base), l.Term, l.Vote, l.Commit), l.entries[base-l.base:])
}

// Save notes a log whole.
func (j *Journal) Save(l *Log) { j.record = appendLog(j.record, l) }

// Append gives a log a hard state and entries. It reports whether they must be synced before
// Raft hears that they are stored.
func (j *Journal) Append(l *Log, hard Hard, entries []*pb.Entry) (mustSync bool) {
	mustSync = len(entries) > 0 || hard.Term != l.Term || hard.Vote != l.Vote
	if l.Hard = hard; mustSync {
		l.append(entries)
		j.record = AppendEntries(proto.AppendUints(begin(j.record, itemAppend, l.Shard), l.Term, l.Vote, l.Commit), entries)
	}
	return mustSync
}

// Applied notes changes that a log's state has had.
func (j *Journal) Applied(l *Log, changes []byte) {
	j.record = proto.AppendBytes(begin(j.record, itemApplied, l.Shard), changes)
}

// Destroy notes that a replica is gone.
func (j *Journal) Destroy(shard proto.ShardID, replica proto.ReplicaID) {
	j.Gone[shard] = replica
	j.record = proto.AppendUints(begin(j.record, itemGone, shard), uint64(replica))
}

// Write adds what has been noted to the batch, as one record.
func (j *Journal) Write(batch *pebble.Batch) error {
	if len(j.record) == 0 {
		return nil
	}
	err := batch.Set(key(j.next), j.record, nil)
	j.next++
	j.grown += int64(len(j.record))
	if j.record = j.record[:0]; cap(j.record) > 4<<20 {
		j.record = nil
	}
	return err
}

// Due reports whether it is time for a checkpoint.
func (j *Journal) Due() bool { return j.grown > max(j.limit, 4*j.kept) }

// Checkpoint is Write of a record that holds all logs whole, in place of all earlier ones.
func (j *Journal) Checkpoint(batch *pebble.Batch, logs iter.Seq[*Log]) error {
	j.record = j.record[:0]
	for _, shard := range slices.Sorted(maps.Keys(j.Gone)) {
		j.Destroy(shard, j.Gone[shard])
	}
	for l := range logs {
		j.Save(l)
	}
	err := batch.DeleteRange(key(j.first), key(j.next), nil)
	j.first, j.grown, j.kept = j.next, 0, int64(len(j.record))
	return errors.Join(err, j.Write(batch))
}

// Reserve returns a record that holds l whole, for the caller to store in one step with l's
// rows. It must follow a Write, and until it is stored there may be no checkpoint and no other
// note on l.
func (j *Journal) Reserve(l *Log) (recordKey, record []byte) {
	j.next++
	return key(j.next - 1), appendLog(nil, l)
}
