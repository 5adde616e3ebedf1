package store

import (
	"context"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// ProposeAtOneEpoch has a shard's leader log a split, a new learner and another split, as it
// may when each takes too long to commit.
func (s *Store) ProposeAtOneEpoch(ctx context.Context, shard proto.ShardID, first, second proto.Split) error {
	_, err := ask(ctx, s, func(l *loop) bool {
		r := l.replicas.byShard[shard]
		epoch := r.descriptor().Epoch
		l.proposeSplit(r, &first)
		l.changeMember(r, pb.ConfChangeAddLearnerNode, proto.Replica(9, epoch+1))
		return l.proposeSplit(r, &second)
	})
	return err
}
