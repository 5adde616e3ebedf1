package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/brasa-engine/brasa/internal/ring"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/survey"
	"github.com/brasa-engine/brasa/internal/web"
)

// A nodeView is one element of the answer at /api/nodes.
type nodeView struct {
	Address     string `json:"address"`
	State       string `json:"state"` // "ready", "draining" or "unreachable"
	Coordinator bool   `json:"coordinator"`
	Host        string `json:"host"`
	Platform    string `json:"platform"`
	Slots       int    `json:"slots"`
	Running     int    `json:"running"`
	Queued      int    `json:"queued"`
	Programs    int    `json:"programs"`
	Memory      int64  `json:"memory_bytes"`
}

func viewOf(status rpc.Status) nodeView {
	m := status.Node
	v := nodeView{
		Address: m.Address, State: "ready", Coordinator: status.Coordinator, Host: m.Host, Platform: m.OS + "/" + m.Arch,
		Slots: m.Slots, Programs: len(status.Programs), Memory: m.Memory,
	}
	if m.Draining {
		v.State = "draining"
	}
	for _, p := range status.Programs {
		v.Running, v.Queued = v.Running+p.Running, v.Queued+p.Queued
	}
	return v
}

// storeMap returns this node's copy of the map, which needs no majority.
func (s *site) storeMap(ctx context.Context) (*proto.Map, error) {
	if s.store != nil {
		if _, m := s.store.View(); m != nil {
			return m, nil
		}
	} else if s.config.Node.Join == "" {
		return nil, errNoStore
	}
	ctx, cancel := context.WithTimeout(ctx, askWait)
	defer cancel()
	return s.router.Refresh(ctx)
}

// nodes lists the members, and the nodes that the store misses.
func (s *site) nodes(r *http.Request) ([]nodeView, error) {
	addresses, views := []string{}, map[string]nodeView{}
	for _, m := range s.node.Roster() {
		addresses = append(addresses, m.Address)
	}
	if m, err := s.storeMap(r.Context()); err == nil {
		for _, n := range m.Nodes {
			addresses = append(addresses, n.Address)
		}
	}
	for _, address := range addresses {
		views[address] = nodeView{Address: address, State: "unreachable"}
	}
	for address, status := range askEach[rpc.Status](r.Context(), s.client, addresses, rpc.RouteStatus) {
		views[address] = viewOf(status)
	}
	views[s.node.Address()] = viewOf(s.node.Status())
	return slices.SortedFunc(maps.Values(views), func(a, b nodeView) int { return cmp.Compare(a.Address, b.Address) }), nil
}

// A storeView is the answer at /api/store.
type storeView struct {
	*survey.Status
	HotKeys []survey.BusyKey `json:"hot_keys"`
	Advice  []storeAdvice    `json:"advice"`
	// Points are the nodes' on the ring, and Places the shards'. A whole turn is 1.
	Points []ringPoint               `json:"ring_points"`
	Places map[proto.ShardID]float32 `json:"ring_places"`
}

type storeAdvice struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

type ringPoint struct {
	At   float32      `json:"at"`
	Node proto.NodeID `json:"node"`
}

func (s *site) shards(r *http.Request) (storeView, error) {
	m, err := s.storeMap(r.Context())
	if errors.Is(err, rpc.ErrRefused) {
		err = fmt.Errorf("store %w: the cluster's first node is compute-only", web.ErrNotFound)
	}
	if err != nil {
		return storeView{}, err
	}
	v := storeView{Status: survey.Of(m, s.router.Reports(r.Context(), m, proto.Survey{}, askWait)), Places: map[proto.ShardID]float32{}}
	var busy []survey.Busy
	busy, v.HotKeys = v.Hottest(10)
	v.Advice = adviseOnStore(busy, v.HotKeys)

	turn := func(at uint64) float32 { return float32(float64(at) / (1 << 64)) }
	var nodes []ring.Node
	for _, n := range m.Nodes {
		if !n.Draining && !n.Dead {
			nodes = append(nodes, ring.Node{ID: uint32(n.ID), Weight: n.Weight})
		}
	}
	for at, i := range ring.New(nodes).Points {
		v.Points = append(v.Points, ringPoint{turn(at), proto.NodeID(nodes[i].ID)})
	}
	for _, shard := range m.Shards {
		v.Places[shard.ID] = turn(ring.Mix(uint64(shard.ID)))
	}
	return v, nil
}

func adviseOnStore(shards []survey.Busy, keys []survey.BusyKey) []storeAdvice {
	advice := []storeAdvice{}
	for _, b := range shards {
		if !b.Hotspot {
			break
		}
		a := storeAdvice{
			fmt.Sprintf("Shard %d of %s is a hotspot", b.ID, b.Collection),
			fmt.Sprintf("It serves %.1f times the mean. It is split at --split-rate. If keys are written in their order, "+
				"such as by time, partition the collection by hash or give it a salt.", b.Times),
		}
		if i := slices.IndexFunc(keys, func(k survey.BusyKey) bool { return k.Shard == b.ID && k.Rate > b.Rate()/2 }); i >= 0 {
			a = storeAdvice{
				fmt.Sprintf("One key is hot in %s: %.60q", b.Collection, []byte(keys[i].Key)),
				fmt.Sprintf("It gets %.0f%% of the collection's requests, and no split can divide a key. "+
					"Cache it in its readers, or spread its writes over several keys and add those up.", 100*keys[i].Share),
			}
		}
		advice = append(advice, a)
	}
	return advice
}
