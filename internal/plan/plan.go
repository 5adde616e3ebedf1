// Package plan is the lineage graph: what each dataset is computed from, and how.
//
// A plan is plain data, with no I/O, lock or clock, and a node never changes once it has
// a reader, except that a stored checkpoint may lose its input. The only functions in it are the user's, in the fields of operators.
package plan

import (
	"fmt"
	"path"
)

// An ID names a node within its engine. A node's ID is larger than its parents'.
type ID int64

// A Kind says whether a node's rows are stored.
type Kind uint8

const (
	// Narrow nodes run in the task of their reader.
	Narrow Kind = iota
	// Shuffle nodes are written by a stage of their own, and then read by any stage.
	Shuffle
	// Cache nodes run like narrow ones, once for each partition.
	Cache
)

// A Site is a line of the user's program.
type Site struct {
	File string
	Line int
}

func (s Site) String() string {
	if s.File == "" {
		return "unknown line"
	}
	return fmt.Sprintf("%s:%d", path.Base(s.File), s.Line)
}

// A Node is one step of a dataset's computation.
type Node struct {
	ID   ID
	Kind Kind
	// Name and Site tell which call of the user's made the node. One call may make several.
	Name string
	Site Site
	// Note says what the node does for that call, if that is worth telling.
	Note string

	Parts int
	Deps  []*Node
	// Reads tells which partitions of Deps a partition is computed from, unless the node is a shuffle.
	Reads Mapping
	// Hosts has, for each partition of a source that states them, the hosts that it is near.
	Hosts [][]string
	// Op computes a partition. Its type depends on the type of the rows.
	Op any
	// Partitioner, if set, says which keys each partition holds.
	Partitioner Partitioner
	// Maps is the number of tasks that write a shuffle.
	Maps int
	// Spans is set on the node that divides a stage's input between its tasks, which may
	// then be done by measured sizes. With Splits, it can take slices of a partition.
	Spans, Splits bool
	// Broadcasts nodes read all of their second input.
	Broadcasts bool
	// Checkpoint shuffles are kept where they survive any worker.
	Checkpoint bool

	Traits

	// Notes is the driver's own, and the one field that changes.
	Notes any
}

// A Mapping relates a node's partitions to those of its inputs.
type Mapping uint8

const (
	// Same is partition i of each input.
	Same Mapping = iota
	// Concat is the partitions of all inputs, one after another.
	Concat
	// Blocks is a [Share] of the input's partitions.
	Blocks
	// Product is partition i/n of the first input and i%n of the second, which has n.
	Product
)

// Share is the range of [0, n) that share i of k gets.
func Share(n, i, k int) (first, end int) {
	at := func(i int) int { return n/k*i + n%k*i/k }
	return at(i), at(i + 1)
}

// Traits are what planning knows about a node and the narrow chain under it.
type Traits struct {
	// Bytes is a guess at the size of the rows. It follows from the input alone.
	Bytes float64
	// Width, if set, is the number of partitions that the user wants of the next shuffle.
	Width int
	// Holders is the number of sorters and tables that a task has open at once.
	Holders int
	// Depth is Holders without what a cache hides.
	Depth int
	// Caches is the number of times that a task could come to a cache, were none filled.
	Caches int
	// Fresh rows share no memory with anything, so they need no copy to be kept.
	Fresh bool
	// Hashed partitions are in the order in which operators by key emit: by hash, then by key.
	Hashed bool
	// Thinnable chains treat each row of a source by itself, so they can run on a sample.
	Thinnable bool
	// Sliceable chains can compute a [Slice] of a partition.
	Sliceable bool
	// Uneven partitions are known to differ much in size.
	Uneven bool
	// Placed chains have partitions that are each near other hosts, so no two share a task.
	Placed bool
	// Effects chains act on the world outside the engine, so no task of theirs gets a twin.
	Effects bool
}

// A Partitioner places keys. Two nodes whose partitioners are equal (==) and gather hold
// each key in the same partition.
type Partitioner interface {
	Parts() int
	// Gathers reports whether equal keys are always in one partition.
	Gathers() bool
	String() string
}

// Gathered reports whether all rows of a key are in one partition of n.
func (n *Node) Gathered() bool { return n.Partitioner != nil && n.Partitioner.Gathers() }

// Stage visits, parents first and once each, the nodes that run in the tasks that compute
// root (or write it, if it is a shuffle), and the shuffles that they read. It does not
// look past a cache for which filled is true.
func Stage(root *Node, filled func(*Node) bool, visit func(*Node)) {
	seen := map[*Node]bool{}
	var walk func(*Node)
	walk = func(n *Node) {
		if n == root || n.Kind == Narrow || n.Kind == Cache && !filled(n) {
			for _, dep := range n.Deps {
				if !seen[dep] {
					seen[dep] = true
					walk(dep)
				}
			}
		}
		visit(n)
	}
	walk(root)
}
