// Package ring decides which nodes hold which shards. It is pure: the same nodes and shards
// give the same placement in any process.
//
// A consistent-hash ring says where a shard would like to be. By itself it balances a few dozen
// shards badly, however many virtual nodes it has, so it is followed only within quotas: a node
// holds its share of each set, rounded up or down, and its share of all sets within 5%. A
// replica that fits stays where it is.
package ring

import (
	"cmp"
	"slices"
)

// A Node can hold shards in proportion to its Weight, which counts as 1 unless it is positive.
// Nodes of one Zone may fail together.
type Node struct {
	ID     uint32
	Weight float64
	Zone   string
}

// A Shard is held by Holders, of which the first should lead. Those that are not among the
// nodes are gone.
type Shard struct {
	ID      uint64
	Holders []uint32
}

// A Set is the shards of one collection.
type Set struct {
	Replicas int
	Shards   []Shard
}

// Place returns the new holders by set and shard, the leader first. Each shard has
// min(Replicas, len(nodes)) of them, spread over the zones as evenly as can be. Placing the
// result again changes nothing.
func Place(nodes []Node, sets []Set) [][][]uint32 {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	index := make(map[uint32]int, len(nodes))
	for i, n := range nodes {
		index[n.ID] = i
	}
	p := problem{ring: New(nodes), nodes: len(nodes), first: []int{0}}
	rules := map[int]*rule{}
	var held [][]int
	for s, set := range sets {
		replicas := max(0, min(set.Replicas, len(nodes)))
		if rules[replicas] == nil {
			rules[replicas] = newRule(nodes, replicas)
		}
		p.rules = append(p.rules, rules[replicas])
		for _, shard := range set.Shards {
			holders := make([]int, 0, len(shard.Holders))
			for _, id := range shard.Holders {
				if n, ok := index[id]; ok {
					holders = append(holders, n)
				}
			}
			held, p.set, p.point = append(held, holders), append(p.set, s), append(p.point, Mix(shard.ID))
		}
		p.first = append(p.first, len(held))
	}

	replicas := p.placeReplicas(held)
	leaders := p.placeLeaders(held, replicas)

	placed := make([][][]uint32, len(sets))
	for i, s := range p.set {
		ids := make([]uint32, 0, len(held[i]))
		for _, n := range slices.Concat(leaders[i], replicas.held[i]) {
			if !slices.Contains(ids, nodes[n].ID) {
				ids = append(ids, nodes[n].ID)
			}
		}
		placed[s] = append(placed[s], ids)
	}
	return placed
}

// A problem numbers the nodes, and the shards of all sets, from 0.
type problem struct {
	ring  *Ring
	nodes int
	rules []*rule  // by set
	first []int    // by set, its first shard; and lastly the number of shards
	set   []int    // by shard
	point []uint64 // by shard
}

func (p *problem) placeReplicas(held [][]int) *balance {
	b := &balance{
		problem: p,
		want:    func(set int) int { return p.rules[set].replicas },
		share: func(set, node int) float64 {
			return p.rules[set].chance[node] * float64(p.first[set+1]-p.first[set])
		},
		admits: func(shard int, others []int, node int) bool { return p.rules[p.set[shard]].admits(others, node) },
		// Evening out the sets together is not worth a chain of copies.
		budget: 1,
	}
	b.solve(held)
	return b
}

// placeLeaders is the same problem with one holder for each shard, chosen among its replicas.
func (p *problem) placeLeaders(held [][]int, replicas *balance) [][]int {
	leaders := make([][]int, len(held))
	for i, holders := range held {
		leaders[i] = holders[:min(1, len(holders))]
	}
	b := &balance{
		problem: p,
		want:    func(set int) int { return min(1, p.rules[set].replicas) },
		share: func(set, node int) float64 {
			return float64(*replicas.count(set, node)) / float64(max(1, p.rules[set].replicas))
		},
		admits: func(shard int, others []int, node int) bool {
			return len(others) == 0 && slices.Contains(replicas.held[shard], node)
		},
		among:  replicas.held,
		budget: p.nodes,
	}
	b.solve(leaders)
	return b.held
}
