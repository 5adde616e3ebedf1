package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/directory"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A keeper runs the directory while this node leads its group.
type keeper struct {
	poked chan struct{}

	mu     sync.Mutex // held for each change of the map
	policy *directory.Keeper
	term   uint64 // that policy is of
}

// poke says that something has happened that the directory may have to act on.
func (k *keeper) poke() { nudge(k.poked) }

var errNotLeader = errors.New("the node does not lead the directory")

// A standing is what the loop knows that a change of the map needs.
type standing struct {
	current *proto.Map
	term    uint64
	up      map[proto.NodeID]bool
}

func (l *loop) standing() standing {
	st := standing{current: l.current, up: map[proto.NodeID]bool{l.self: true}}
	if r := l.replicas.byShard[proto.DirectoryShard]; r != nil && r.leads() {
		st.term = r.log.Term
	}
	for id, p := range l.peers {
		st.up[id] = p.up
	}
	return st
}

func directoryRequest(kind proto.Kind, ops ...proto.Op) proto.Request {
	q := proto.Request{Kind: kind, Collection: proto.DirectoryCollection, At: proto.At(0, nil)}
	for _, op := range ops {
		q.Body = op.Append(q.Body)
	}
	return q
}

// update has change work on a copy of the map, and stores that if it differs. The map is
// compared and set, so that a deposed leader can change nothing.
func (s *Store) update(ctx context.Context, change func(*directory.Keeper, *proto.Map, standing) error) (*proto.Map, error) {
	k := &s.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	st, err := ask(ctx, s, (*loop).standing)
	if err != nil || st.term == 0 || st.current == nil {
		return nil, errNotLeader
	}
	if k.term != st.term {
		k.term, k.policy = st.term, directory.NewKeeper(s.config.Policy)
	}
	m := st.current.Clone()
	if err := change(k.policy, m, st); err != nil {
		return nil, err
	}
	if m.Equal(st.current) {
		return st.current, nil
	}
	m.Version++
	text, err := json.Marshal(m)
	if err == nil && len(text) > proto.MaxValue {
		err = fmt.Errorf("%w: the map of the cluster would be over its limit of 4 MiB", proto.ErrTooLarge)
	}
	if err == nil {
		reply := s.call(ctx, directoryRequest(proto.Atomic,
			proto.Op{Verb: proto.Put, Key: versionKey, Value: versionText(m), When: proto.IfEqual, Old: versionText(st.current)},
			proto.Op{Verb: proto.Put, Key: mapKey, Value: text}))
		var res proto.Result
		if res.Read(&proto.Reader{Data: reply.Body}); reply.Status != proto.Done || res.Code != proto.OK {
			err = errNotLeader
		}
	}
	if err != nil {
		k.policy.Forget()
		return nil, err
	}
	s.step("map stored")
	return m, nil
}

func (s *Store) serveOrder(stream *rpc.Stream, order proto.Order) error {
	if (order.Join != nil || order.Drain != 0) && stream.Access() != rpc.FullAccess {
		return rpc.ErrDataToken
	}
	// An order that changes nothing, or is refused, must still have seen the latest map.
	ctx, err := stream.Context(), errNotLeader
	var m *proto.Map
	if s.call(ctx, directoryRequest(proto.Read)).Status == proto.Done {
		m, err = s.update(ctx, func(k *directory.Keeper, m *proto.Map, st standing) error {
			return k.Obey(m, order, func(id proto.NodeID) bool { return st.up[id] }, time.Now())
		})
	}
	switch {
	case errors.Is(err, errNotLeader):
		return stream.Put(proto.Outcome{Leader: s.contacts.of(proto.NodeID(s.loop.elected.Load())).Address})
	case err != nil:
		return stream.Put(proto.Refusal(err))
	}
	return stream.Put(proto.Outcome{Map: m})
}

// keep surveys the nodes and tends the map whenever this node leads the directory: often while
// things change, and each ten ticks otherwise.
func (s *Store) keep() {
	tick := s.config.Faults.Tick
	reports := map[proto.NodeID]*proto.Report{}
	for pause := tick; rpc.Sleep(s.ctx, tick/10) == nil; pause = min(2*pause, 10*tick) {
		select {
		case <-s.keeper.poked:
			pause = tick / 10
		case <-time.After(pause):
		case <-s.ctx.Done():
		}
		st, err := ask(s.ctx, s, (*loop).standing)
		if err != nil || st.term == 0 || st.current == nil {
			continue
		}
		reports = s.survey(st, reports)
		_, err = s.update(s.ctx, func(k *directory.Keeper, m *proto.Map, _ standing) error {
			k.Tend(m, reports, time.Now())
			return nil
		})
		if err != nil && !errors.Is(err, errNotLeader) {
			s.log.Error("the directory cannot store its map", "error", err)
		}
	}
}

// survey returns the reports of the nodes that answer. One that has no news sends none again.
func (s *Store) survey(st standing, last map[proto.NodeID]*proto.Report) map[proto.NodeID]*proto.Report {
	ctx, cancel := context.WithTimeout(s.ctx, 20*s.config.Faults.Tick)
	defer cancel()
	reports := map[proto.NodeID]*proto.Report{}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, node := range st.current.Nodes {
		if !st.up[node.ID] {
			continue
		}
		wg.Go(func() {
			survey := proto.Survey{LeadersOnly: true}
			if last[node.ID] != nil {
				survey.Since = last[node.ID].Changes
			}
			report, err := s.router.Report(ctx, s.contacts.of(node.ID), survey)
			if err != nil {
				return
			}
			if report.Changes == survey.Since {
				report = last[node.ID]
			}
			mu.Lock()
			defer mu.Unlock()
			reports[node.ID] = report
		})
	}
	wg.Wait()
	return reports
}
