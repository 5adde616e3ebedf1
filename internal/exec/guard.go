package exec

import (
	"errors"

	"github.com/brasa-engine/brasa/internal/plan"
)

var errRecovered = errors.New("the function recovered from a panic that was not its own, " +
	"so rows would be missing: do not recover around emit or a loop over the rows")

// A Guard watches user code that calls back into the engine. It stops code that emits without
// end, and notices a call that did not return, which only a recover can have hidden.
type Guard struct {
	task *Task
	node *plan.Node
	open int
}

// Guard returns a Guard for the user's function in n.
func (t *Task) Guard(n *plan.Node) *Guard { return &Guard{task: t, node: n} }

// Enter begins a call from user code.
func (g *Guard) Enter() {
	g.task.Poll()
	g.open++
}

// Leave ends it.
func (g *Guard) Leave() { g.open-- }

// Check is called when the user's function has returned.
func (g *Guard) Check() {
	if g.open != 0 {
		g.recovered()
	}
}

func (g *Guard) recovered() {
	if halt := g.task.halt; halt != nil {
		halt.Throw()
	}
	g.task.FailIn(g.node, errRecovered)
}

// Guarded returns emit under a Guard.
func Guarded[T any](g *Guard, emit func(T)) func(T) {
	return func(v T) {
		g.Enter()
		emit(v)
		g.Leave()
	}
}
