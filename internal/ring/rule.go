package ring

import (
	"math"
	"slices"
)

// A rule says how each shard with some number of replicas may lie over the nodes.
type rule struct {
	replicas int
	zone     []int // by node
	// A zone has least[z] replicas of each shard, and spare of the zones have one more.
	least []int
	spare int
	// chance is the part of the shards that each node should hold.
	chance []float64
}

func newRule(nodes []Node, replicas int) *rule {
	r := &rule{replicas: replicas, chance: make([]float64, len(nodes))}
	var names []string
	var members [][]int
	for i, n := range nodes {
		z := slices.Index(names, n.Zone)
		if z < 0 {
			z, names, members = len(names), append(names, n.Zone), append(members, nil)
		}
		r.zone, members[z] = append(r.zone, z), append(members[z], i)
	}

	// Deal the replicas to the zones in whole rounds.
	r.least, r.spare = make([]int, len(members)), replicas
	for {
		var open []int
		for z := range members {
			if r.least[z] < len(members[z]) {
				open = append(open, z)
			}
		}
		if len(open) == 0 || len(open) > r.spare {
			break
		}
		for _, z := range open {
			r.least[z]++
		}
		r.spare -= len(open)
	}

	// Chances go by weight, as far as one replica to a node and the zones' bounds let them.
	free := func(z int, scale float64) (sum float64) {
		for _, n := range members[z] {
			sum += min(1, scale*nodes[n].weight())
		}
		return sum
	}
	bound := func(z int, scale float64) float64 {
		return min(max(free(z, scale), float64(r.least[z])), float64(r.least[z]+1))
	}
	overall := invert(float64(replicas), func(scale float64) (sum float64) {
		for z := range members {
			sum += bound(z, scale)
		}
		return sum
	})
	for z := range members {
		scale := invert(bound(z, overall), func(scale float64) float64 { return free(z, scale) })
		for _, n := range members[z] {
			r.chance[n] = min(1, scale*nodes[n].weight())
		}
	}
	return r
}

// invert returns the least scale at which the rising function f reaches y.
func invert(y float64, f func(scale float64) float64) float64 {
	low, high := 1e-24, 1e7
	for range 60 {
		if mid := math.Sqrt(low * high); f(mid) < y {
			low = mid
		} else {
			high = mid
		}
	}
	return high
}

// admits reports whether node may join a shard's other holders.
func (r *rule) admits(others []int, node int) bool {
	if len(others) >= r.replicas || slices.Contains(others, node) {
		return false
	}
	if beyond := r.beyond(others, node); beyond != 0 {
		return beyond < 0
	}
	spare := r.spare
	for i, n := range others {
		if r.beyond(others[:i], n) == 0 {
			spare--
		}
	}
	return spare > 0
}

// beyond is how many of holders are in node's zone, less the least that must be.
func (r *rule) beyond(holders []int, node int) int {
	count := -r.least[r.zone[node]]
	for _, n := range holders {
		if r.zone[n] == r.zone[node] {
			count++
		}
	}
	return count
}
