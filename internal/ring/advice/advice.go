// Package advice compares ways to partition some keys, before there is a collection.
//
// It reads the requests twice, in bounded memory. Figures on requests are exact. Those on
// different keys come from a sample once there are more than about 130,000.
package advice

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/brasa-engine/brasa/internal/ring"
	"github.com/brasa-engine/brasa/internal/store/coding"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// MaxNodes bounds the clusters that are compared.
const MaxNodes = 1000

// Options describe a cluster that changes from Nodes to To.
type Options struct {
	Nodes  int `json:"nodes"`
	To     int `json:"to"`
	Shards int `json:"shards"`
}

// A Report compares the schemes.
type Report struct {
	Options
	Requests int64 `json:"requests"`
	Keys     int64 `json:"keys"`
	Sampled  bool  `json:"sampled"` // Keys, and the figures on keys, are estimates
	// LeastMoved is the share of keys that a perfectly even scheme would have to move.
	LeastMoved float64   `json:"least_moved"`
	Schemes    []*Scheme `json:"schemes"`
	Hot        []HotKey  `json:"hot_keys"`
	Advice     []string  `json:"advice"`
}

// A Scheme is how one way of partitioning shares the keys and the requests among the nodes.
type Scheme struct {
	Name     string      `json:"name"`
	Keys     ring.Spread `json:"keys"`
	Requests ring.Spread `json:"requests"`
	// AtOnce is the busiest node's share of each run of requests, in times the mean. Keys that
	// rise with time look even over a whole log, and yet go to one node at any moment.
	AtOnce float64 `json:"at_once"`
	// Moved is the share of the keys that change node.
	Moved float64 `json:"moved"`

	before, after func(spot) int
	requests, run []int64
	busiest       int64 // summed over the runs
}

// A HotKey has at least a thousandth of the requests, and twice those of the mean key.
type HotKey struct {
	Key      coding.Bytes `json:"key"`
	Requests int64        `json:"requests"`
	Share    float64      `json:"share"`
}

// A spot is what the schemes need to know of a key.
type spot struct {
	hash           uint64
	hashed, ranged int // its shards
}

// Compare reads the requests and compares the schemes.
func Compare(source Source, o Options) (*Report, error) {
	if min(o.Nodes, o.To, o.Shards) < 1 || max(o.Nodes, o.To) > MaxNodes || o.Shards > proto.MaxShards {
		return nil, fmt.Errorf("a plan is for 1 to %d nodes and 1 to %d shards", MaxNodes, proto.MaxShards)
	}
	r := &Report{Options: o, Schemes: schemes(o), LeastMoved: 1 - float64(min(o.Nodes, o.To))/float64(max(o.Nodes, o.To))}
	sample, hot := sample{keys: map[string]uint64{}}, frequent{}
	err := source(func(key string) {
		r.Requests++
		sample.add(key, xxhash.Sum64String(key))
		hot.add(key)
	})
	keys := sample.sorted()
	if err != nil || len(keys) == 0 {
		return nil, cmp.Or(err, errors.New("there are no keys in the input"))
	}
	r.Keys, r.Sampled = min(int64(len(keys))<<sample.halvings, r.Requests), sample.halvings > 0

	// Ranges hold equally many keys, as they tend to once they have split by size.
	cuts := make([]string, o.Shards-1)
	for i := range cuts {
		cuts[i] = keys[(i+1)*len(keys)/o.Shards]
	}
	locate := func(key string) spot {
		slot := proto.Slot([]byte(key))
		return spot{xxhash.Sum64String(key), ((slot+1)*o.Shards - 1) / proto.Slots, sort.Search(len(cuts), func(i int) bool { return key < cuts[i] })}
	}
	for _, s := range r.Schemes {
		held, moved := make([]int64, o.Nodes), 0
		for _, key := range keys {
			at := locate(key)
			if held[s.before(at)]++; s.before(at) != s.after(at) {
				moved++
			}
		}
		s.Keys = ring.SpreadOf(held, func(n int64) float64 { return float64(n) * float64(r.Keys) / float64(len(keys)) })
		s.Moved = float64(moved) / float64(len(keys))
	}
	if err := r.replay(source, locate, hot); err != nil {
		return nil, err
	}
	r.advise()
	return r, nil
}

func schemes(o Options) []*Scheme {
	nodes := make([]ring.Node, max(o.Nodes, o.To))
	for i := range nodes {
		nodes[i].ID = uint32(i)
	}
	set := ring.Set{Replicas: 1, Shards: make([]ring.Shard, o.Shards)}
	place := func(n int) [][]uint32 {
		placed := ring.Place(nodes[:n], []ring.Set{set})[0]
		for i := range placed {
			set.Shards[i].Holders = placed[i]
		}
		return placed
	}
	for i := range set.Shards {
		set.Shards[i].ID = uint64(i)
	}
	shardsBefore := place(o.Nodes)
	shardsAfter := place(o.To)
	ringBefore, ringAfter := ring.New(nodes[:o.Nodes]), ring.New(nodes[:o.To])
	scheme := func(name string, before, after func(spot) int) *Scheme {
		return &Scheme{Name: name, before: before, after: after, requests: make([]int64, o.Nodes), run: make([]int64, o.Nodes)}
	}
	return []*Scheme{
		scheme("hash mod N", func(s spot) int { return int(s.hash % uint64(o.Nodes)) }, func(s spot) int { return int(s.hash % uint64(o.To)) }),
		scheme("plain ring", func(s spot) int { return ringBefore.Owner(s.hash) }, func(s spot) int { return ringAfter.Owner(s.hash) }),
		scheme("hash shards", func(s spot) int { return int(shardsBefore[s.hashed][0]) }, func(s spot) int { return int(shardsAfter[s.hashed][0]) }),
		scheme("range shards", func(s spot) int { return int(shardsBefore[s.ranged][0]) }, func(s spot) int { return int(shardsAfter[s.ranged][0]) }),
	}
}

// replay counts each node's requests, and those of the keys that may be hot.
func (r *Report) replay(source Source, locate func(string) spot, hot frequent) error {
	for _, count := range hot {
		*count = 0
	}
	endRun := func() {
		for _, s := range r.Schemes {
			s.busiest += slices.Max(s.run)
			clear(s.run)
		}
	}
	run, seen := int64(50*r.Nodes), int64(0)
	err := source(func(key string) {
		if count := hot[key]; count != nil {
			*count++
		}
		at := locate(key)
		for _, s := range r.Schemes {
			node := s.before(at)
			s.requests[node]++
			s.run[node]++
		}
		if seen++; seen%run == 0 {
			endRun()
		}
	})
	endRun()
	for _, s := range r.Schemes {
		s.Requests = ring.SpreadOf(s.requests, func(n int64) float64 { return float64(n) })
		s.AtOnce = float64(s.busiest) * float64(r.Nodes) / float64(r.Requests)
	}
	r.Hot = []HotKey{}
	for key, count := range hot {
		if share := float64(*count) / float64(r.Requests); share >= 0.001 && (share*float64(r.Keys) >= 2 || share > 0.5 && *count > 1) {
			r.Hot = append(r.Hot, HotKey{coding.Bytes(key), *count, share})
		}
	}
	slices.SortFunc(r.Hot, func(a, b HotKey) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), slices.Compare(a.Key, b.Key))
	})
	r.Hot = r.Hot[:min(len(r.Hot), 10)]
	return err
}

func (r *Report) advise() {
	say := func(format string, args ...any) { r.Advice = append(r.Advice, fmt.Sprintf(format, args...)) }
	modulo, hashed, ranged := r.Schemes[0], r.Schemes[2], r.Schemes[3]
	const worse = 1.3
	switch {
	case r.Keys < int64(10*max(r.Nodes, r.Shards)):
		say("With only %d keys, much of the difference between the schemes is chance.", r.Keys)
	case r.Shards < 4*r.Nodes:
		say("%d shards are few for %d nodes: try --shards %d.", r.Shards, r.Nodes, min(16*r.Nodes, proto.MaxShards))
	case hashed.Keys.Times > worse*modulo.Keys.Times:
		say("Many keys have the same text in braces, which keeps them in one shard of a hash collection.")
	case ranged.AtOnce > worse*hashed.AtOnce:
		say("In this order, ranges send one node %.1f times its share at a time. Partition by hash, or salt the ranges.", ranged.AtOnce)
	default:
		say("Ranges balance about as well as a hash. Choose ranges if you scan, and otherwise the hash.")
	}
	if len(r.Hot) > 0 && r.Hot[0].Share > 0.5/float64(r.Nodes) && r.Nodes > 1 {
		say("One key has %.0f%% of the requests, which no scheme can spread. Read it from followers, or count it with a spread counter.", 100*r.Hot[0].Share)
	}
}
