package sim

import (
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// An Op is the operator of a simulated node.
type Op struct {
	// Cost is the time to compute one partition, or for a shuffle to write one output.
	Cost time.Duration
	// Fetch is the time to get a cached partition from another worker.
	Fetch time.Duration
	// Durable shuffles are written to shared storage.
	Durable bool
	// Fails makes every task that computes the node fail.
	Fails bool

	unmetered bool
}

// Plans makes plan nodes. The zero value is ready for use.
type Plans struct{ last plan.ID }

// Node makes a narrow node, or with no deps a source.
func (p *Plans) Node(op Op, reads plan.Mapping, parts int, deps ...*plan.Node) *plan.Node {
	p.last++
	n := &plan.Node{ID: p.last, Name: "Node", Op: op, Reads: reads, Parts: parts, Deps: deps}
	for _, dep := range deps {
		n.Effects = n.Effects || dep.Effects && dep.Kind != plan.Shuffle
	}
	return n
}

// Source makes a node that reads nothing.
func (p *Plans) Source(parts int, cost time.Duration) *plan.Node {
	return p.Node(Op{Cost: cost}, plan.Same, parts)
}

// Map makes a node that reads the same partition of dep. It can be a job's root.
func (p *Plans) Map(dep *plan.Node, cost time.Duration) *plan.Node {
	return p.Node(Op{Cost: cost}, plan.Same, dep.Parts, dep)
}

// Cache makes a cache of dep.
func (p *Plans) Cache(dep *plan.Node, fetch time.Duration) *plan.Node {
	n := p.Node(Op{Fetch: fetch}, plan.Same, dep.Parts, dep)
	n.Kind = plan.Cache
	return n
}

// Shuffle makes a shuffle of dep.
func (p *Plans) Shuffle(dep *plan.Node, maps, parts int) *plan.Node {
	n := p.Node(Op{}, plan.Same, parts, dep)
	n.Kind, n.Maps = plan.Shuffle, maps
	return n
}
