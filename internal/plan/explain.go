package plan

import (
	"fmt"
	"strings"
)

// Explain describes the stages that compute root, in an order in which they can run.
// Stored shuffles and full caches, for which stored is true, end the description.
func Explain(root *Node, stored func(*Node) bool) string {
	e := explainer{stored: stored, numbers: map[*Node]int{}}
	e.stage(&Node{Deps: []*Node{root}}, root.Parts)
	return e.text.String()
}

type explainer struct {
	stored  func(*Node) bool
	numbers map[*Node]int
	text    strings.Builder
}

func (e *explainer) stage(root *Node, tasks int) {
	var steps []*Node
	Stage(root, e.stored, func(n *Node) {
		if n != root && n.Kind == Shuffle && !e.stored(n) && e.numbers[n] == 0 {
			e.stage(n, n.Maps)
		}
		if n.Name != "" {
			steps = append(steps, n)
		}
	})
	e.numbers[root] = len(e.numbers) + 1
	fmt.Fprintf(&e.text, "stage %d, %s\n", e.numbers[root], Count(tasks, "task"))
	for i := 0; i < len(steps); {
		// Neighbouring nodes of one call share a line.
		first := steps[i]
		var notes []string
		for ; i < len(steps) && sameCall(steps[i], first); i++ {
			if note := e.note(steps[i], root); note != "" {
				notes = append(notes, note)
			}
		}
		line := fmt.Sprintf("  %-20s %-20s %s", first.Name, first.Site, strings.Join(notes, "; "))
		e.text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func sameCall(a, b *Node) bool { return a.Name == b.Name && a.Site == b.Site }

func (e *explainer) note(n, root *Node) string {
	switch {
	case n.Kind == Shuffle && n == root:
		return "shuffle " + n.Note
	case n.Kind == Shuffle && e.stored(n):
		return "read a stored shuffle"
	case n.Kind == Shuffle:
		return fmt.Sprintf("read stage %d", e.numbers[n])
	case n.Kind == Cache && e.stored(n):
		return "read the cache"
	}
	return n.Note
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
