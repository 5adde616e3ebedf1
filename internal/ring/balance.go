package ring

import (
	"cmp"
	"slices"
)

// everything stands for all sets together, where a set is asked for.
const everything = -1

// slack is the part of its share of everything by which a node may be off, so that making or
// dropping a set leaves the others alone.
const slack = 0.05

// A balance gives each shard its holders, within quotas, with few changes.
type balance struct {
	*problem
	want   func(set int) int
	share  func(set, node int) float64
	admits func(shard int, others []int, node int) bool
	among  [][]int // by shard, the only nodes that admits accepts; or nil
	budget int     // the moves that one step in the balance of everything may cost

	was, held [][]int   // by shard
	touched   []bool    // by shard: held may differ from was
	on        [][]int   // by node, its shards in order
	counts    []int32   // see count
	shares    []float64 // by node, of everything
	gained    []bool    // by node
	all       []int     // the nodes
	scratch   []int
}

// count is how many of a set's shards a node holds.
func (b *balance) count(set, node int) *int32 { return &b.counts[(set+1)*b.nodes+node] }

// excess is by how much a node is above its share of a set. It is within its quota while that
// is less than one either way.
func (b *balance) excess(set, node int) float64 {
	if set == everything {
		return float64(*b.count(set, node)) - b.shares[node]
	}
	return float64(*b.count(set, node)) - b.share(set, node)
}

// Shares are rounded, so excesses are compared with these and not with 0 and 1.
const (
	nothing = 1e-7
	one     = 1 - nothing
)

func (b *balance) solve(was [][]int) {
	b.was, b.held, b.touched = was, make([][]int, len(was)), make([]bool, len(was))
	b.on, b.shares, b.gained = make([][]int, b.nodes), make([]float64, b.nodes), make([]bool, b.nodes)
	b.counts = make([]int32, (len(b.rules)+1)*b.nodes)
	for node := range b.nodes {
		b.all = append(b.all, node)
		for set := range b.rules {
			b.shares[node] += b.share(set, node)
		}
	}
	for shard, holders := range was {
		b.held[shard] = make([]int, 0, b.want(b.set[shard]))
		for _, node := range holders {
			if b.admits(shard, b.held[shard], node) {
				b.add(shard, node)
			}
		}
		b.touched[shard] = len(b.held[shard]) != len(holders)
	}
	for shard, set := range b.set {
		for len(b.held[shard]) < b.want(set) {
			node := b.choose(shard)
			b.add(shard, node)
			b.touched[shard], b.gained[node] = true, true
		}
	}
	// The last round starts afresh from the result and finds nothing to do, as the next call will.
	for {
		moved := false
		for set := range b.rules {
			moved = b.level(set, b.nodes) || moved
		}
		moved = b.level(everything, b.budget) || moved
		switch {
		case moved:
		case !slices.Contains(b.touched, true):
			return
		default:
			clear(b.touched)
			b.was = make([][]int, len(was))
			for shard, holders := range b.held {
				b.was[shard] = slices.Clone(holders)
			}
		}
	}
}

func (b *balance) add(shard, node int) {
	b.held[shard] = append(b.held[shard], node)
	i, _ := slices.BinarySearch(b.on[node], shard)
	b.on[node] = slices.Insert(b.on[node], i, shard)
	*b.count(b.set[shard], node)++
	*b.count(everything, node)++
}

func (b *balance) remove(shard, node int) {
	b.held[shard] = slices.DeleteFunc(b.held[shard], func(n int) bool { return n == node })
	i, _ := slices.BinarySearch(b.on[node], shard)
	b.on[node] = slices.Delete(b.on[node], i, i+1)
	*b.count(b.set[shard], node)--
	*b.count(everything, node)--
}

// candidates returns the nodes worth asking admits about.
func (b *balance) candidates(shard int) []int {
	if b.among != nil {
		return b.among[shard]
	}
	return b.all
}

// choose returns another holder for a shard: the next on the ring that has room, or the emptiest.
func (b *balance) choose(shard int) int {
	set := b.set[shard]
	if b.among == nil {
		start := b.ring.find(b.point[shard])
		for i := range 2 * b.nodes {
			node := b.ring.node(start + i)
			if b.excess(set, node) < -nothing && b.excess(everything, node) < -nothing && b.admits(shard, b.held[shard], node) {
				return node
			}
		}
	}
	best := -1
	for _, node := range b.candidates(shard) {
		if (best < 0 || b.emptier(set, node, best) < 0) && b.admits(shard, b.held[shard], node) {
			best = node
		}
	}
	return best
}

// emptier orders nodes by their claim to another shard of a set.
func (b *balance) emptier(set, m, n int) int {
	standing := func(node int) int {
		excess := b.excess(set, node)
		if excess < 0 {
			return int(excess-nothing) - 1
		}
		return int(excess + nothing)
	}
	return cmp.Or(cmp.Compare(standing(m), standing(n)), cmp.Compare(b.excess(everything, m), b.excess(everything, n)))
}

// level brings the nodes that are outside their quotas of a set within them, and reports
// whether anything moved.
func (b *balance) level(set, budget int) (moved bool) {
	// Those that lack go first: what they take is what the others have too much of.
	for _, sign := range []float64{-1, 1} {
		for node := range b.nodes {
			limit := one
			if set == everything {
				limit += float64(int(slack * b.shares[node]))
			}
			for ; sign*b.excess(set, node) >= limit; limit = one {
				others := slices.DeleteFunc(slices.Clone(b.all), func(n int) bool { return sign*b.excess(set, n) > -nothing })
				from, to := []int{node}, others
				if sign < 0 {
					from, to = to, from
					slices.SortStableFunc(from, func(m, n int) int { return b.emptier(set, n, m) })
				} else {
					// A node that joins takes what is over, before an old one does.
					slices.SortStableFunc(to, func(m, n int) int {
						return cmp.Or(compareBools(b.gained[n], b.gained[m]), b.emptier(set, m, n))
					})
				}
				if !b.shift(set, from, to, budget) {
					break
				}
				moved = true
			}
		}
	}
	return moved
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
