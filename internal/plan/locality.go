package plan

import "slices"

// A Range is the partitions or tasks [First, End).
type Range struct{ First, End int }

// Empty reports whether the range has nothing in it.
func (s Range) Empty() bool { return s.First >= s.End }

// Hull is the least range that has both s and other in it.
func (s Range) Hull(other Range) Range {
	switch {
	case s.Empty():
		return other
	case other.Empty():
		return s
	}
	return Range{min(s.First, other.First), max(s.End, other.End)}
}

// reads is a range that covers what the partitions s of n read of n.Deps[i]. For a shuffle, s
// counts map tasks. before is the number of partitions in the earlier deps.
func (n *Node) reads(s Range, i, before int) Range {
	parts := n.Deps[i].Parts
	switch {
	case s.Empty() || parts == 0:
		return Range{}
	case n.Kind == Shuffle:
		return shares(parts, s, n.Maps)
	case n.Reads == Blocks:
		return shares(parts, s, n.Parts)
	case n.Reads == Concat:
		return Range{max(s.First-before, 0), min(s.End-before, parts)}
	case n.Reads == Product && i < 2:
		right := max(n.Deps[1].Parts, 1)
		rows := Range{s.First / right, (s.End-1)/right + 1}
		if i == 0 {
			return rows
		}
		if rows.End-rows.First == 1 {
			return Range{s.First % right, (s.End-1)%right + 1}
		}
	case !n.broadcasts(i):
		return s
	}
	return Range{0, parts}
}

// broadcasts reports whether every partition of n reads all of n.Deps[i].
func (n *Node) broadcasts(i int) bool {
	return n.Broadcasts && i == 1 || n.Kind != Shuffle && n.Reads == Same && n.Deps[i].Parts != n.Parts
}

func shares(n int, s Range, k int) Range {
	first, _ := Share(n, s.First, k)
	_, end := Share(n, s.End-1, k)
	return Range{first, end}
}

// Inputs lists, parents first, the shuffles that some tasks of root's stage read and the
// caches that they fill. It does not look past a cache that is filled, or that lacks none
// of the partitions that those tasks read. lacks narrows a range to what a cache lacks of it.
func Inputs(root *Node, tasks Range, filled func(*Node) bool, lacks func(*Node, Range) Range) (shuffles, caches []*Node) {
	var nodes []*Node
	Stage(root, filled, func(n *Node) { nodes = append(nodes, n) })
	wanted := map[*Node]Range{root: tasks}
	for _, n := range slices.Backward(nodes) {
		span, ok := wanted[n]
		switch {
		case !ok:
			continue
		case n.Kind == Shuffle && n != root:
			shuffles = append(shuffles, n)
			continue
		case n.Kind == Cache:
			if filled(n) {
				continue
			}
			if span = lacks(n, span); span.Empty() {
				continue
			}
			caches = append(caches, n)
		}
		before := 0
		for i, dep := range n.Deps {
			wanted[dep] = wanted[dep].Hull(n.reads(span, i, before))
			before += dep.Parts
		}
	}
	slices.Reverse(shuffles)
	slices.Reverse(caches)
	return shuffles, caches
}

// Locality is a hint, so the search for one task's data is bounded whatever the plan's size.
const (
	locateSamples = 8   // partitions of each range
	locateSteps   = 256 // partitions in all
)

// A Locator finds the cached partitions and the placed source partitions that the tasks of
// one stage read.
type Locator struct{ top *step }

// A step is a node that has, or leads to, located partitions. A chain that only passes
// partitions on shares the step under it.
type step struct {
	node   *Node
	inputs []input
}

type input struct {
	*step
	dep, before int // as for reads
}

// NewLocator returns nil if no task of root's stage can have a preferred place.
// It does not look past a cache for which filled is true.
func NewLocator(root *Node, filled func(*Node) bool) *Locator {
	steps := map[*Node]*step{}
	Stage(root, filled, func(n *Node) {
		if n.Kind == Shuffle && n != root {
			return
		}
		st, before := &step{node: n}, 0
		same := n.Reads == Same && n.Kind != Shuffle
		for i, dep := range n.Deps {
			under := steps[dep]
			again := same && len(st.inputs) > 0 && st.inputs[0].step == under
			if under != nil && !again && !n.broadcasts(i) {
				st.inputs = append(st.inputs, input{under, i, before})
			}
			before += dep.Parts
		}
		switch {
		case n.Kind == Cache || len(n.Hosts) > 0:
			steps[n] = st
		case same && len(st.inputs) == 1:
			steps[n] = st.inputs[0].step
		case len(st.inputs) > 0:
			steps[n] = st
		}
	})
	if steps[root] == nil {
		return nil
	}
	return &Locator{steps[root]}
}

// Locate visits partitions of caches, and of nodes with Hosts, that a task reads. It looks
// past a partition only if visit returns false. Of a task that reads many, it takes a sample.
func (l *Locator) Locate(task int, visit func(n *Node, part int) (found bool)) {
	l.top.locate(task, locateSteps, visit)
}

func (st *step) locate(part, budget int, visit func(*Node, int) bool) (left int) {
	n := st.node
	if budget--; (n.Kind == Cache || part < len(n.Hosts)) && visit(n, part) {
		return budget
	}
	inputs := st.inputs
	if n.Reads == Concat {
		after, _ := slices.BinarySearchFunc(inputs, part+1, func(in input, p int) int { return in.before - p })
		inputs = inputs[max(after-1, 0):after]
	}
	for _, in := range inputs {
		span := n.reads(Range{part, part + 1}, in.dep, in.before)
		samples := min(span.End-span.First, locateSamples)
		for i := 0; i < samples && budget > 0; i++ {
			offset, _ := Share(span.End-span.First, i, samples)
			budget = in.locate(span.First+offset, budget, visit)
		}
	}
	return budget
}
