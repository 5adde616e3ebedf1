package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// report describes the node's replicas.
func (s *Store) report(ctx context.Context, survey proto.Survey) (*proto.Report, error) {
	_, self := s.contacts.me()
	if survey.Node != self.UID || !s.member.Load() {
		return nil, fmt.Errorf("%w: this is another node", rpc.ErrUnreachable)
	}
	if !s.enter() {
		return nil, ErrClosed
	}
	defer s.leave()
	if survey.Recount {
		s.recount(ctx)
	}
	report, err := ask(ctx, s, func(l *loop) *proto.Report {
		report := &proto.Report{Contact: self, Changes: l.changes}
		for _, r := range l.replicas.byShard {
			if r.log.State != nil && r.shard != proto.DirectoryShard {
				report.Held++
			}
			if r.log.State != nil && survey.Since != l.changes && (r.leads() || !survey.LeadersOnly) {
				report.Replicas = append(report.Replicas, r.report())
			}
		}
		return report
	})
	if err != nil {
		return nil, err
	}
	if !survey.LeadersOnly {
		report.DiskBytes = s.db.Metrics().DiskSpaceUsage()
	}
	slices.SortFunc(report.Replicas, func(a, b proto.ReplicaReport) int { return int(a.ID - b.ID) })
	for i := 0; survey.Hash && i < len(report.Replicas) && err == nil; i++ {
		err = s.hash(&report.Replicas[i])
	}
	return report, err
}

// recount counts each shard that has changed once, for as long as a second allows.
func (s *Store) recount(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	due, _ := ask(ctx, s, func(l *loop) (due []*replica) {
		for _, r := range l.replicas.byShard {
			if r.leads() && r.usage.written > 0 {
				due = append(due, r)
			}
		}
		return due
	})
	for _, r := range due {
		if _, err := s.takeCensus(ctx, func(*loop) *replica { return r }); err != nil || ctx.Err() != nil {
			return
		}
	}
}

func (r *replica) report() proto.ReplicaReport {
	report := proto.ReplicaReport{
		Descriptor: *r.descriptor(), Leader: r.leader.Node(), Term: r.log.Term, Fenced: r.log.State.Fenced,
		First: r.log.Base() + 1, Last: r.log.Last(), Commit: max(r.log.Commit, r.log.Applied()), Applied: r.log.Applied(),
	}
	if r.leads() {
		r.usage.report(&report)
	}
	return report
}

// hash gives a report the hash of its replica, and the figures of the same moment.
func (s *Store) hash(report *proto.ReplicaReport) error {
	var state []byte
	rows, err := s.rowsOf(func(l *loop) *replica {
		r := l.replicas.byShard[report.ID]
		if r != nil && r.log.State != nil {
			*report, state = r.report(), r.log.State.Append(nil)
		}
		return r
	})
	if rows == nil {
		return err
	}
	report.Hash, err = machine.Hash(state, rows)
	return errors.Join(err, rows.Close())
}
