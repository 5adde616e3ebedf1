package op

import (
	"cmp"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// Sort sorts each partition, stably.
type Sort struct{ Order record.Order }

// Each implements [exec.Rows].
func (s Sort) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	sorter := record.NewSorter(&t.Env, s.Order)
	defer sorter.Close()
	exec.Each(t, n.Deps[0], part, sorter.Add)
	sorter.Finish()
	for r, ok := sorter.Next(); ok; r, ok = sorter.Next() {
		emit(r)
	}
}

// A Group is the records of one key, from each of up to two inputs. It is valid until
// emit returns.
type Group struct {
	Key []byte
	// Sides have the records' values, with empty keys.
	Sides [2]record.Buffer
	// Serial changes with every group.
	Serial int64
	major  int
}

// First is the key with the first of its values.
func (g *Group) First(visit func(record.Record)) {
	side := &g.Sides[0]
	if side.Len() == 0 {
		side = &g.Sides[1]
	}
	side.All(func(r record.Record) bool {
		visit(record.Record{Key: g.Key, Value: r.Value})
		return false
	})
}

// Product visits each value of the major side with each of the other, or the values of one
// side alone if the other is empty.
func (g *Group) Product(visit func(left, right []byte, hasLeft, hasRight bool)) {
	outer := g.major
	if g.Sides[outer].Len() == 0 {
		outer = 1 - outer
	}
	var values [2][]byte
	majors := g.Sides[outer].Scan()
	defer majors.Close()
	for major, ok := majors.Next(); ok; major, ok = majors.Next() {
		if values[outer] = major.Value; g.Sides[1-outer].Len() == 0 {
			visit(values[0], values[1], outer == 0, outer == 1)
		}
		for minor := range g.Sides[1-outer].All {
			values[1-outer] = minor.Value
			visit(values[0], values[1], true, true)
		}
	}
}

// CoGroup brings together the records of each key in one or two inputs that are
// partitioned alike.
type CoGroup struct {
	// By is the order of the keys. Only a partition in the order of their hashes can be sliced.
	By record.By
	// Needs tells which sides a key must be on to be emitted.
	Needs [2]bool
	// Major is the side that a slice of a partition is measured on. With SplitsKeys, a slice
	// may have only some of that side's records of a key.
	Major      int
	SplitsKeys bool
}

// An input is a sorter with its next record.
type input struct {
	*record.Sorter
	head record.Record
	more bool
}

// Each implements [exec.Rows].
func (c CoGroup) Each(t *exec.Task, n *plan.Node, part int, emit func(*Group)) {
	var inputs [2]input
	g, slice := &Group{major: c.Major}, t.TakeSlice()
	var from, to position
	if !slice.Whole() {
		from, to = c.cut(t, n, part, slice)
	}
	for i, dep := range n.Deps {
		in := &inputs[i]
		in.Sorter = record.NewSorter(&t.Env, record.Order{By: c.By})
		defer in.Close()
		add := in.Add
		if !slice.Whole() {
			add = c.between(i, from, to, add)
		}
		exec.Each(t, dep, part, add)
		in.Finish()
		in.head, in.more = in.Next()
		g.Sides[i].Env = &t.Env
		defer g.Sides[i].Reset()
	}
	defer func() { g.Serial++ }()
	for left, right := &inputs[0], &inputs[1]; left.more || right.more; g.Serial++ {
		has := [2]bool{left.more, right.more}
		if left.more && right.more {
			order := cmp.Compare(left.Rank, right.Rank)
			if order == 0 {
				order = c.By.Compare(left.head.Key, right.head.Key)
			}
			has = [2]bool{order <= 0, order >= 0}
		}
		wanted := (has[0] || !c.Needs[0]) && (has[1] || !c.Needs[1])
		for i := range inputs {
			if g.Sides[i].Reset(); has[i] {
				inputs[i].take(g, i, wanted)
			}
		}
		if wanted {
			emit(g)
		}
	}
}

// take moves past the records of the next key, and adds them to g if they are wanted.
func (in *input) take(g *Group, side int, wanted bool) {
	g.Key = append(g.Key[:0], in.head.Key...)
	for rank := in.Rank; ; {
		if wanted {
			g.Sides[side].Add(record.Record{Value: in.head.Value})
		}
		if in.head, in.more = in.Next(); !in.more || in.Rank != rank || string(in.head.Key) != string(g.Key) {
			return
		}
	}
}

// Intersect emits one record of each group. Its parent needs both sides.
type Intersect struct{}

// Each implements [exec.Rows].
func (Intersect) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	exec.Each(t, n.Deps[0], part, func(g *Group) { g.First(emit) })
}

// Subtract emits the left records of groups that have no right ones.
type Subtract struct{}

// Each implements [exec.Rows].
func (Subtract) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	exec.Each(t, n.Deps[0], part, func(g *Group) {
		if g.Sides[1].Len() == 0 {
			for r := range g.Sides[0].All {
				emit(record.Record{Key: g.Key, Value: r.Value})
			}
		}
	})
}
