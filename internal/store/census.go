package store

import (
	"context"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// Counting rests this many times as long as it works, and so takes about 2% of a core.
	censusRest = 50
	// censusTicks is the least time between two counts of one shard.
	censusTicks = 10
	reapBatch   = 1000
)

// takeCensuses counts the shards that the node leads and that have changed, and deletes the
// rows that have expired.
func (s *Store) takeCensuses() {
	for {
		worked, err := s.takeCensus(s.ctx, (*loop).mostChanged)
		if err != nil && s.ctx.Err() == nil {
			s.fail(err)
		}
		rest := censusRest * worked
		if worked == 0 {
			rest = censusTicks * s.config.Faults.Tick
		}
		if rpc.Sleep(s.ctx, rest) != nil {
			return
		}
	}
}

// mostChanged returns the leader that is most in need of a census, or nil.
func (l *loop) mostChanged() (most *replica) {
	need := func(r *replica) int64 { return r.usage.written + int64(l.ticks-r.usage.counted)<<12 }
	for _, r := range l.replicas.byShard {
		u := &r.usage
		due := u.written > 0 || u.census.NextExpiry != 0 && u.census.NextExpiry <= now()
		if due && r.leads() && (u.counted == 0 || l.ticks >= u.counted+censusTicks) && (most == nil || need(r) > need(most)) {
			most = r
		}
	}
	return most
}

// takeCensus counts the replica that choose gives, if any. It returns the time that the rows
// that stay have taken, and an error of the disk or of ctx.
func (s *Store) takeCensus(ctx context.Context, choose func(*loop) *replica) (worked time.Duration, _ error) {
	var r *replica
	var d *proto.Descriptor
	var written int64
	rows, err := s.rowsOf(func(l *loop) *replica {
		if r = choose(l); r != nil {
			d, written, r.usage.counted = r.descriptor(), r.usage.written, max(l.ticks, 1)
		}
		return r
	})
	if rows == nil {
		return 0, err
	}
	defer rows.Close()
	start, expired := time.Now(), 0
	reap := proto.Request{Kind: proto.Write, Collection: d.Collection, At: d.Start}
	flush := func() {
		if len(reap.Body) > 0 { // if it fails, the next census finds them again
			s.call(ctx, reap)
			reap.Body = nil
		}
	}
	census, err := machine.Count(rows, d, now(), func(key []byte) {
		reap.Body = (&proto.Op{Verb: proto.Reap, Key: key}).Append(reap.Body)
		if expired++; expired%reapBatch == 0 {
			flush()
		}
	}, ctx.Err)
	if err != nil {
		return 0, err
	}
	flush()
	if expired > 0 {
		census.NextExpiry = 1
	}
	s.post(func(l *loop) {
		if slices.Equal(r.descriptor().End, d.End) {
			r.usage.census, r.usage.written = census, max(r.usage.written-written, 0)
			l.changes++
		}
	})
	return time.Since(start)*time.Duration(census.Keys+1)/time.Duration(census.Keys+1+100*int64(expired)) + 1, nil
}
