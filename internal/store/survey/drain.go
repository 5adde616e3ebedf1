package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// FindNode returns the node with that ID or address.
func FindNode(m *proto.Map, name string) (*proto.Node, error) {
	var found *proto.Node
	for i, n := range m.Nodes {
		if name != fmt.Sprint(n.ID) && name != n.Address {
			continue
		}
		if found != nil { // one was wiped, and came back as another
			return nil, fmt.Errorf("nodes %d and %d both have the address %s: give the ID of one", found.ID, n.ID, name)
		}
		found = &m.Nodes[i]
	}
	if found == nil {
		return nil, fmt.Errorf("the store has no node with the ID or address %q; see brasa kv status", name)
	}
	return found, nil
}

// Held returns the number of replicas on a node, that of the directory included.
func Held(m *proto.Map, node proto.NodeID) (replicas int) {
	for _, s := range m.Shards {
		if s.On(node) != 0 {
			replicas++
		}
	}
	return replicas
}

// AwaitDrain returns once a draining node has left the map. It calls progress with each map
// until then. It fails if a shard on the node has been unable to move for patience.
func AwaitDrain(ctx context.Context, r *router.Router, node proto.NodeID, patience time.Duration, progress func(*proto.Map)) error {
	var stuck time.Time
	for checked := time.Now(); ; {
		m, err := r.Order(ctx, proto.Order{})
		if err != nil || m.Node(node) == nil {
			return err
		}
		progress(m)
		if time.Since(checked) > patience/4 {
			checked = time.Now()
			switch err := cmp.Or(obstacle(Of(m, r.Reports(ctx, m, proto.Survey{}, wait)), node), deadHeir(m, node)); {
			case err == nil:
				stuck = time.Time{}
			case stuck.IsZero():
				stuck = checked
			case time.Since(stuck) > patience:
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		if err := rpc.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// deadHeir reports a shard that must move from the node to a dead one, since no other is free.
func deadHeir(m *proto.Map, node proto.NodeID) error {
	for _, s := range m.Shards {
		for _, id := range s.Targets {
			if heir := m.Node(id); s.Votes(node) && !s.Votes(id) && heir != nil && heir.Dead {
				return fmt.Errorf("only node %d could take shard %d, and it is down: start it again, add a node, or drain it too", id, s.ID)
			}
		}
	}
	return nil
}

func obstacle(s *Status, node proto.NodeID) error {
	for _, c := range s.Collections {
		for _, shard := range c.Shards {
			if shard.State == NoMajority && slices.ContainsFunc(shard.Replicas, func(r Replica) bool { return r.Node == node }) {
				return fmt.Errorf("shard %d of %s has no majority, so it cannot move: start its nodes again, or drop the collection", shard.ID, c.Name)
			}
		}
	}
	return nil
}
