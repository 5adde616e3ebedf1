package ring

import (
	"cmp"
	"math"
	"slices"
)

// virtualNodes is the number of points that a node of weight 1 has on the ring.
const virtualNodes = 128

// A Ring is a plain consistent-hash ring.
type Ring struct {
	points []point    // in order
	own    [][]uint64 // by node, in order
}

type point struct {
	at   uint64
	node int
}

// New returns the ring of some nodes.
func New(nodes []Node) *Ring {
	r := &Ring{own: make([][]uint64, len(nodes))}
	for i, n := range nodes {
		for v := range uint64(math.Ceil(virtualNodes * min(n.weight(), 16))) {
			r.points = append(r.points, point{Mix(1<<63 | v<<32 | uint64(n.ID)), i})
		}
	}
	slices.SortFunc(r.points, func(a, b point) int { return cmp.Compare(a.at, b.at) })
	for _, p := range r.points {
		r.own[p.node] = append(r.own[p.node], p.at)
	}
	return r
}

// Owner returns the index of the node that comes first from a hash on. There must be one.
func (r *Ring) Owner(hash uint64) int { return r.node(r.find(hash)) }

func (r *Ring) find(hash uint64) int {
	i, _ := slices.BinarySearchFunc(r.points, hash, func(p point, at uint64) int { return cmp.Compare(p.at, at) })
	return i
}

func (r *Ring) node(i int) int { return r.points[i%len(r.points)].node }

// distance is how far round the ring a node first appears from a hash on.
func (r *Ring) distance(hash uint64, node int) uint64 {
	i, _ := slices.BinarySearch(r.own[node], hash)
	return r.own[node][i%len(r.own[node])] - hash
}

// Mix scatters a number over the ring. It is SplitMix64's step.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (n Node) weight() float64 {
	if n.Weight > 0 {
		return min(max(n.Weight, 1e-6), 1e6)
	}
	return 1
}

// Points yields each point of the ring in order, with the index of its node.
func (r *Ring) Points(yield func(at uint64, node int) bool) {
	for _, p := range r.points {
		if !yield(p.at, p.node) {
			return
		}
	}
}
