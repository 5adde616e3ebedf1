package store

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"go.etcd.io/raft/v3"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	snapshotSenders = 2
	snapshotFrame   = 128 << 10
	// catchUpTicks is how long a leader keeps its log for a replica that has had a snapshot.
	catchUpTicks = 100
)

// A snapshotHeader begins a snapshot. Frames of Pebble's keys and values follow, and an End.
type snapshotHeader struct {
	peerHello
	Sender, Receiver proto.ReplicaID
	Term             uint64 // the sender's
	State            []byte
	LastTerm         uint64 // of the state's last entry
}

type snapshotJob struct {
	replica *replica
	to      proto.ReplicaID
}

// A pacer spreads the bytes of all snapshots over time.
type pacer struct {
	mu   sync.Mutex
	free time.Time
}

func (p *pacer) delay(bytes int, rate int64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A little credit makes up for sleeps that take too long.
	if earliest := time.Now().Add(-10 * time.Millisecond); p.free.Before(earliest) {
		p.free = earliest
	}
	p.free = p.free.Add(time.Duration(float64(bytes) / float64(rate) * float64(time.Second)))
	return time.Until(p.free)
}

func (l *loop) queueSnapshot(r *replica, to proto.ReplicaID) {
	job := snapshotJob{r, to}
	if r.shard == proto.DirectoryShard { // it is small, and all else waits for it
		l.spawn(func() { l.runSnapshot(job) })
		return
	}
	select {
	case l.snapshots <- job:
	default:
		r.raft.ReportSnapshot(uint64(to), raft.SnapshotFailure)
	}
}

func (s *Store) sendSnapshots() {
	for {
		select {
		case job := <-s.snapshots:
			s.runSnapshot(job)
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Store) runSnapshot(job snapshotJob) {
	status := raft.SnapshotFinish
	if err := s.sendSnapshot(job); err != nil {
		status = raft.SnapshotFailure
		s.log.Debug("a snapshot was not delivered", "shard", job.replica.shard, "to", job.to.Node(), "reason", err)
	}
	s.post(func(l *loop) {
		if r := job.replica; !r.destroyed {
			r.raft.ReportSnapshot(uint64(job.to), status)
			r.pinned = l.ticks + catchUpTicks
			l.wake(r)
			l.touch(r)
		}
	})
}

// rowsOf calls take on the loop, and then returns the rows of the replica that it gives, as of
// that moment, or nil if it gives none. The caller must have entered, or be one that wg holds.
func (s *Store) rowsOf(take func(*loop) *replica) (*pebble.Iterator, error) {
	// Not ask: an iterator that the loop has opened must reach someone who closes it.
	var rows *pebble.Iterator
	done := make(chan error, 1)
	s.post(func(l *loop) {
		var err error
		if r := take(l); r != nil && !r.destroyed && r.incoming == nil && r.log.State != nil {
			rows, err = machine.Rows(l.db, r.descriptor().Collection, r.descriptor().Span)
		}
		done <- err
	})
	select {
	case err := <-done:
		return rows, err
	case <-s.inbox.ended:
		if rows != nil {
			_ = rows.Close()
		}
		return nil, ErrClosed
	}
}

// sendSnapshot sends the replica as it is when the job's turn comes, which is after its receiver
// was added.
func (s *Store) sendSnapshot(job snapshotJob) (err error) {
	r := job.replica
	header := snapshotHeader{peerHello: s.hello(job.to.Node()), Receiver: job.to}
	rows, err := s.rowsOf(func(l *loop) *replica {
		if r.destroyed || !r.leads() || r.descriptor().On(job.to.Node()) != job.to || !l.up(job.to.Node()) {
			return nil
		}
		header.Sender, header.Term, r.pinned = r.log.Replica, r.log.Term, ^uint64(0)
		header.State, header.LastTerm = r.log.State.Append(nil), r.log.TermAt(r.log.Applied())
		return r
	})
	if rows == nil {
		return errors.Join(err, errors.New("it is no longer wanted"))
	}
	defer rows.Close()
	stream, err := s.client.Open(s.ctx, s.contacts.of(job.to.Node()).Address, rpc.RouteSnapshot, header)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := stream.Get(new(bool)); err != nil {
		return err
	}
	var frame []byte
	for valid := rows.First(); valid; {
		frame = proto.AppendBytes(proto.AppendBytes(frame, rows.Key()), rows.Value())
		if valid = rows.Next(); valid && len(frame) < snapshotFrame {
			continue
		}
		if r.shard != proto.DirectoryShard {
			if err := rpc.Sleep(s.ctx, s.pacer.delay(len(frame), s.config.MoveRate)); err != nil {
				return err
			}
		}
		if stream.Send(rpc.Frame{Kind: rpc.Message, Data: frame}) != nil {
			return stream.Get(new(bool))
		}
		frame = frame[:0]
		s.step("snapshot sending")
	}
	if err := rows.Error(); err != nil {
		s.fail(fmt.Errorf("reading shard %d: %w", r.shard, err))
		return err
	}
	_ = stream.Send(rpc.Frame{Kind: rpc.End}) // if the call has failed, reading tells why
	return stream.Get(new(bool))
}
