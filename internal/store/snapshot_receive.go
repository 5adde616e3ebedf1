package store

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/journal"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// An incoming snapshot has its rows in memory, or else in files.
type incoming struct {
	tables
	header snapshotHeader
	state  *machine.State

	rows []byte

	// The loop's.
	installing bool
	replaces   proto.Span // the rows that go
	done       chan error
}

func eachRow(rows []byte, set func(key, value []byte) error) error {
	in := proto.Reader{Data: rows}
	for in.More() {
		if err := set(in.Bytes(), in.Bytes()); err != nil {
			return err
		}
	}
	return in.Err()
}

func (in *incoming) add(rows []byte) error {
	if in.rows = append(in.rows, rows...); len(in.rows) <= leastIngested && in.paths == nil {
		return nil
	}
	err := eachRow(in.rows, in.write)
	in.rows = in.rows[:0]
	return err
}

func (s *Store) serveSnapshot(stream *rpc.Stream, header snapshotHeader) error {
	in := &incoming{tables: tables{store: s}, header: header, state: machine.NewState(nil, 0), done: make(chan error, 1)}
	if err := errors.Join(s.admitPeer(header.peerHello), in.state.Redo(header.State)); err != nil {
		return err
	}
	r, err := ask(stream.Context(), s, func(l *loop) *replica { return l.receiver(in) })
	if r == nil {
		return errors.Join(err, errNoRoom)
	}
	if !s.enter() {
		return ErrClosed
	}
	defer s.leave()
	defer s.abortAtClose(stream)()
	defer in.discard()
	if err := stream.Put(true); err != nil {
		return err
	}
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		if frame.Kind == rpc.End {
			break
		}
		if err := in.add(frame.Data); err != nil {
			s.log.Warn("a snapshot could not be stored", "shard", r.shard, "error", err)
			return err
		}
		s.step("snapshot receiving")
	}
	if err := in.endFile(); err != nil {
		return err
	}
	s.step("snapshot received")
	s.post(func(l *loop) { l.offer(in) })
	select {
	case err = <-in.done:
	case <-s.inbox.ended:
		s.wg.Wait() // for an ingestion, which has the files
		err = ErrClosed
	}
	if err != nil {
		return err
	}
	return stream.Put(true)
}

var errNoRoom = fmt.Errorf("%w: the node cannot take the shard now", rpc.ErrRefused)

// receiver returns the replica that may take a snapshot now, or nil.
func (l *loop) receiver(in *incoming) *replica {
	d := in.state.Shard
	r := l.replica(d.ID, in.header.Receiver)
	if r == nil || r.incoming != nil || len(r.committed) > 0 || l.replicas.overlapping(d) {
		return nil
	}
	return r
}

// offer tells Raft of a snapshot that has arrived whole. Raft may have no more use for it.
func (l *loop) offer(in *incoming) {
	r := l.receiver(in)
	if r == nil {
		in.done <- errNoRoom
		return
	}
	// Raft must not give entries along with the snapshot, nor find its log replaced under them.
	l.submit(r)
	l.ready(r)
	l.commit()
	if l.receiver(in) != r { // those entries may have split it
		in.done <- errNoRoom
		return
	}
	h := in.header
	r.incoming = in
	err := r.raft.Step(&pb.Message{
		Type: pb.MsgSnap.Enum(), From: new(uint64(h.Sender)), To: new(uint64(h.Receiver)), Term: &h.Term,
		Snapshot: journal.Snapshot(in.state, h.LastTerm),
	})
	l.wake(r)
	if l.ready(r); !in.installing {
		r.incoming = nil
		in.done <- err
	}
}

// install replaces a replica's rows, state and log with the snapshot that Raft has accepted, in
// one step on disk.
func (l *loop) install(r *replica, hard journal.Hard, m *pb.Message) {
	in, d := r.incoming, r.incoming.state.Shard
	if in.installing, in.replaces = true, d.Span; r.log.State != nil {
		in.replaces = r.descriptor().Span // which a split may have narrowed since
	}
	r.log.Hard = hard
	r.log.Restore(in.state, in.header.LastTerm)
	r.appliedTerm, r.usage = in.header.LastTerm, usage{written: 1}
	l.replicas.add(r)
	finish := func(l *loop) {
		r.incoming = nil
		l.afterSync(r, m.Responses)
		l.touch(r)
		l.mapDue = l.mapDue || r.shard == proto.DirectoryShard
		l.post(func(l *loop) {
			l.step("snapshot installed")
			l.followMap() // it may have been let go meanwhile
		})
		in.done <- nil
	}
	if in.paths == nil {
		l.wipe(d.Collection, in.replaces)
		must(eachRow(in.rows, func(key, value []byte) error { return l.batch.Set(key, value, nil) }))
		l.journal.Save(r.log)
		l.mustSync = true
		finish(l)
		return
	}

	// Ingested files do not pass through Pebble's log, so all that is in it is synced first.
	l.installs++
	l.wipes.Add(1)
	l.commit()
	key, record := l.journal.Reserve(r.log)
	l.spawn(func() {
		must(l.db.LogData(nil, pebble.Sync))
		must(errors.Join(in.write(key, record), in.endFile()))
		l.step("snapshot ingesting")
		_, err := l.db.IngestAndExcise(l.ctx, in.paths, nil, nil, machine.Bounds(d.Collection, in.replaces))
		must(err)
		l.post(func(l *loop) {
			l.installs--
			finish(l)
		})
	})
}
