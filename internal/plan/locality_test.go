package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func narrow(reads Mapping, parts int, deps ...*Node) *Node {
	return &Node{Reads: reads, Parts: parts, Deps: deps}
}

func cacheOf(name string, dep *Node) *Node {
	return &Node{Name: name, Kind: Cache, Parts: dep.Parts, Deps: []*Node{dep}}
}

func shuffleOf(name string, dep *Node, maps int) *Node {
	return &Node{Name: name, Kind: Shuffle, Parts: dep.Parts, Maps: maps, Deps: []*Node{dep}}
}

func placed(name string, parts int) *Node {
	return &Node{Name: name, Parts: parts, Hosts: make([][]string, parts)}
}

func rootOf(dep *Node) *Node { return narrow(Same, dep.Parts, dep) }

func noneFilled(*Node) bool { return false }

func TestLocate(t *testing.T) {
	a, b, plain := placed("a", 4), placed("b", 3), &Node{Parts: 4}
	twice := a
	for range 100 {
		twice = narrow(Same, 4, rootOf(twice), rootOf(twice))
	}
	broadcast := narrow(Same, 4, a, placed("b", 4))
	broadcast.Broadcasts = true
	for _, test := range []struct {
		name string
		root *Node
		task int
		want string
	}{
		{"chain", rootOf(rootOf(a)), 2, "a2"},
		{"zip", narrow(Same, 4, a, placed("b", 4)), 1, "a1 b1"},
		{"union", narrow(Concat, 11, a, plain, b), 9, "b1"},
		{"union, at the side with no place", narrow(Concat, 11, a, plain, b), 4, ""},
		{"union with nothing", narrow(Concat, 7, a, placed("none", 0), b), 4, "b0"},
		{"union with itself", narrow(Concat, 8, a, a), 5, "a1"},
		{"coalesce", narrow(Blocks, 2, a), 1, "a2 a3"},
		{"product", narrow(Product, 12, a, b), 7, "a2 b1"},
		{"map task", shuffleOf("s", a, 2), 0, "a0 a1"},
		{"sample", shuffleOf("s", placed("a", 800), 1), 0, "a0 a100 a200 a300 a400 a500 a600 a700"},
		{"cache that has it", rootOf(cacheOf("held", a)), 3, "held3"},
		{"cache that lacks it", rootOf(cacheOf("lost", a)), 3, "lost3 a3"},
		{"broadcast", broadcast, 1, "a1"},
		{"joined with itself", twice, 3, "a3"},
	} {
		var got []string
		NewLocator(test.root, noneFilled).Locate(test.task, func(n *Node, part int) bool {
			got = append(got, fmt.Sprint(n.Name, part))
			return n.Name != "lost"
		})
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", test.name, got, test.want)
		}
	}
}

func TestNothingToLocate(t *testing.T) {
	for _, dep := range []*Node{{Parts: 2}, shuffleOf("s", placed("a", 2), 2)} {
		if NewLocator(rootOf(dep), noneFilled) != nil {
			t.Errorf("%+v has a locator", dep)
		}
	}
}

func TestLocateIsBounded(t *testing.T) {
	x := placed("a", 2)
	for range 100 {
		x = narrow(Same, 2, cacheOf("left", x), cacheOf("right", x))
	}
	visits := 0
	NewLocator(x, noneFilled).Locate(0, func(*Node, int) bool { visits++; return false })
	if visits > locateSteps {
		t.Errorf("%d visits", visits)
	}
}

func TestInputs(t *testing.T) {
	source := &Node{Parts: 4}
	c := cacheOf("c", shuffleOf("s", shuffleOf("deep", source, 2), 2)) // lacks partition 2
	other := shuffleOf("t", source, 2)
	broadcast := narrow(Same, 4, source, c)
	broadcast.Broadcasts = true
	lacks := func(_ *Node, r Range) Range { return Range{max(r.First, 2), min(r.End, 3)} }
	for _, test := range []struct {
		name  string
		root  *Node
		tasks Range
		want  string
	}{
		{"all", rootOf(c), Range{0, 4}, "s c"},
		{"what the cache has", rootOf(c), Range{0, 2}, ""},
		{"map task that it has", shuffleOf("r", c, 2), Range{0, 1}, ""},
		{"map task that it lacks", shuffleOf("r", c, 2), Range{1, 2}, "s c"},
		{"union", narrow(Concat, 8, other, c), Range{6, 7}, "t s c"},
		{"union, before it", narrow(Concat, 8, other, c), Range{2, 6}, "t"},
		{"used twice", narrow(Concat, 8, c, c), Range{6, 7}, "s c"},
		{"product, one row", narrow(Product, 16, source, c), Range{4, 6}, ""},
		{"product, two rows", narrow(Product, 16, source, c), Range{3, 5}, "s c"},
		{"broadcast", broadcast, Range{0, 1}, "s c"},
		{"filled", rootOf(cacheOf("full", other)), Range{0, 4}, ""},
	} {
		shuffles, caches := Inputs(test.root, test.tasks, func(n *Node) bool { return n.Name == "full" }, lacks)
		var got []string
		for _, n := range slices.Concat(shuffles, caches) {
			got = append(got, n.Name)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", test.name, got, test.want)
		}
	}
}
