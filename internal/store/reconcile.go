package store

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// promoteLag is how many entries a learner may lack and yet become a voter, or a voter a leader.
const promoteLag = 64

// reconcile has a leader take the next step towards what the map wishes for its shard, and
// reports whether the shard is as wished, or can get no nearer. Each step is an entry in the
// shard's log and follows from the descriptor alone, so any leader can take the next:
// a learner, its snapshot, its promotion, a transfer of leadership, a removal.
func (l *loop) reconcile(r *replica) (settled bool) {
	w, d := l.wanted[r.shard], r.descriptor()
	if !r.leads() || w.Shard == nil {
		return true
	}
	if l.ticks < r.changing || r.appliedTerm != r.log.Term {
		return false
	}
	targeted := func(id proto.ReplicaID) bool { return slices.Contains(w.Targets, id.Node()) }
	switch {
	case w.closing && !r.log.State.Fenced:
		return l.propose(r, []byte{entryFence})
	case w.Split != nil && d.Contains(w.Split.At) && !r.log.State.Fenced:
		return l.proposeSplit(r, w.Split)
	case !l.leaving && w.Settled() && w.Epoch == d.Epoch && w.Preferred() == l.self && r.shard != proto.DirectoryShard:
		return true
	}

	// Every node follows the directory, so that it has the map whoever is down.
	members := w.Targets
	if r.shard == proto.DirectoryShard {
		members = nil
		for _, node := range l.current.Nodes {
			members = append(members, node.ID)
		}
	}
	current := l.upToDate(r)
	waiting := false
	for _, id := range d.Learners {
		switch {
		case !slices.Contains(members, id.Node()):
			return l.changeMember(r, pb.ConfChangeRemoveNode, id)
		case targeted(id) && slices.Contains(current, id):
			return l.changeMember(r, pb.ConfChangeAddNode, id)
		}
		waiting = waiting || targeted(id) && l.up(id.Node())
	}
	if id := l.surplus(r, targeted); id != 0 && id != r.log.Replica {
		if slices.Contains(members, id.Node()) {
			return l.changeMember(r, pb.ConfChangeAddLearnerNode, id)
		}
		return l.changeMember(r, pb.ConfChangeRemoveNode, id)
	}
	for _, node := range members {
		if d.On(node) == 0 && l.up(node) {
			return l.changeMember(r, pb.ConfChangeAddLearnerNode, proto.Replica(node, d.Epoch+1))
		}
	}

	// The directory's leader is the coordinator too, and stays unless it must go.
	var heirs []proto.NodeID
	if l.leaving || !targeted(r.log.Replica) && len(d.Voters) > len(w.Targets) {
		heirs = w.Targets
	} else if r.shard != proto.DirectoryShard && !waiting {
		heirs = []proto.NodeID{w.Preferred()}
	}
	for _, node := range heirs {
		if p := l.peers[node]; p == nil || !p.up || p.leaving || !d.Votes(node) {
			continue
		}
		if waiting = true; slices.Contains(current, d.On(node)) {
			l.await(r)
			r.raft.TransferLeader(uint64(d.On(node)))
			l.step("transferring")
			return false
		}
	}
	if waiting {
		l.wake(r)
	}
	return !waiting
}

// upToDate returns the members that keep up with the leader's log.
func (l *loop) upToDate(r *replica) (ids []proto.ReplicaID) {
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if p.State == tracker.StateReplicate && p.Match+promoteLag >= r.log.Commit && l.up(proto.ReplicaID(id).Node()) {
			ids = append(ids, proto.ReplicaID(id))
		}
	})
	return ids
}

// surplus returns a voter to remove, or 0. One goes only once its successor votes, and only if
// a majority of the rest is up. Those that are down go first, and the leader last.
func (l *loop) surplus(r *replica, targeted func(proto.ReplicaID) bool) (id proto.ReplicaID) {
	voters, live := r.descriptor().Voters, 0
	for _, voter := range voters {
		if l.up(voter.Node()) {
			live++
		}
		if !targeted(voter) && (id == 0 || id == r.log.Replica || !l.up(voter.Node())) {
			id = voter
		}
	}
	if l.up(id.Node()) {
		live--
	}
	if len(voters) <= len(l.wanted[r.shard].Targets) || 2*live <= len(voters)-1 {
		return 0
	}
	return id
}

// await holds further steps back until this one is applied, or has had its time.
func (l *loop) await(r *replica) {
	r.changing = l.ticks + electionTicks
	l.wake(r)
	l.touch(r)
}

// A step that Raft drops is taken again later.
func (l *loop) propose(r *replica, data []byte) (settled bool) {
	l.await(r)
	_ = r.raft.Propose(data)
	return false
}

func (l *loop) proposeSplit(r *replica, split *proto.Split) (settled bool) {
	data := proto.AppendUints([]byte{entrySplit}, uint64(r.descriptor().Epoch), uint64(split.Child))
	return l.propose(r, proto.AppendBytes(data, split.At))
}

func (l *loop) changeMember(r *replica, kind pb.ConfChangeType, id proto.ReplicaID) (settled bool) {
	l.await(r)
	_ = r.raft.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: new(uint64(id)), Id: new(uint64(r.descriptor().Epoch))})
	return false
}

// handOver reports whether the node still leads a shard that it can pass on.
func (l *loop) handOver() (handing bool) {
	if !l.leaving {
		l.leaving = true
		l.ping()
	}
	for _, r := range l.replicas.byShard {
		handing = !l.reconcile(r) || handing
	}
	return handing
}
