package ring

import "slices"

// A step is a move of a shard to a node, from the node that the step before it reached.
type step struct {
	shard, node int
	before      *step // nil at the start, where there is no shard
}

func (s *step) uses(shard int) bool {
	return s.before != nil && (s.shard == shard || s.before.uses(shard))
}

// shift makes one of the nodes from hold one less of a set, and one of the nodes to one more,
// preferring the earlier of each. It takes the chain of moves that costs least, if that is
// within budget. A move is free if it only revises one that was already planned.
func (b *balance) shift(set int, from, to []int, budget int) bool {
	seen := make([]bool, b.nodes)
	var reached []*step
	for _, node := range from {
		seen[node], reached = true, append(reached, &step{node: node})
	}
	expand := func(list []*step, s *step, free bool) []*step {
		for shard := range b.movable(set, s, free) {
			for _, node := range b.candidates(shard) {
				if !seen[node] && b.fits(set, shard, s.node, node, free) {
					seen[node], list = true, append(list, &step{shard, node, s})
				}
			}
		}
		return list
	}
	for cost := 0; len(reached) > 0; cost++ {
		for i := 0; i < len(reached); i++ {
			if b.finish(set, reached[i], to, true) {
				return true
			}
			reached = expand(reached, reached[i], true)
		}
		if cost == budget {
			break
		}
		if slices.ContainsFunc(reached, func(s *step) bool { return b.finish(set, s, to, false) }) {
			return true
		}
		var next []*step
		for _, s := range reached {
			next = expand(next, s, false)
		}
		reached = next
	}
	return false
}

// finish makes the moves up to s and one more, to one of the nodes to, if there is such a move.
func (b *balance) finish(set int, s *step, to []int, free bool) bool {
	for _, node := range to {
		// Of the first few shards that fit, the node takes the one that is nearest on the ring.
		last, nearest, left := step{-1, node, s}, ^uint64(0), 64
		for shard := range b.movable(set, s, free) {
			if !b.fits(set, shard, s.node, node, free) {
				continue
			}
			if distance := b.ring.distance(b.point[shard], node); distance <= nearest {
				last.shard, nearest = shard, distance
			}
			if left--; left == 0 {
				break
			}
		}
		if last.shard < 0 {
			continue
		}
		for s := &last; s.before != nil; s = s.before {
			b.remove(s.shard, s.before.node)
			b.add(s.shard, s.node)
			b.touched[s.shard] = true
		}
		b.gained[node] = true
		return true
	}
	return false
}

// movable yields the shards of a set that the node at the end of a chain might give up.
func (b *balance) movable(set int, s *step, free bool) func(func(int) bool) {
	return func(yield func(int) bool) {
		shards := b.on[s.node]
		if set != everything {
			first, _ := slices.BinarySearch(shards, b.first[set])
			shards = shards[first:][:*b.count(set, s.node)]
		}
		for _, shard := range shards {
			if free && !b.touched[shard] || s.uses(shard) || set == everything && b.excess(b.set[shard], s.node) < nothing {
				continue
			}
			if !yield(shard) {
				return
			}
		}
	}
}

// fits reports whether a shard may move between two nodes.
func (b *balance) fits(set, shard, from, to int, free bool) bool {
	if free && slices.Contains(b.was[shard], from) && !slices.Contains(b.was[shard], to) ||
		set == everything && b.excess(b.set[shard], to) > -nothing || from == to {
		return false
	}
	b.scratch = b.scratch[:0]
	for _, node := range b.held[shard] {
		if node != from {
			b.scratch = append(b.scratch, node)
		}
	}
	return b.admits(shard, b.scratch, to)
}
