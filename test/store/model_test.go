//go:build unix

package store

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// An access is an operation on a register that holds a number. An absent key holds 0.
type access struct {
	register string
	verb     string // get, set, swap or add
	old, n   int64
}

// An answer is what a client was told.
type answer struct {
	unknown bool
	n       int64 // of get and add
	swapped bool
}

// never is when a write with an unknown outcome returns. It may take effect at any time, or,
// placed after everything else, not at all.
const never = math.MaxInt64

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		by := map[string][]porcupine.Operation{}
		for _, op := range history {
			by[op.Input.(access).register] = append(by[op.Input.(access).register], op)
		}
		return slices.Collect(maps.Values(by))
	},
	Init: func() any { return int64(0) },
	Step: func(state, input, output any) (bool, any) {
		n, in, out := state.(int64), input.(access), output.(answer)
		switch in.verb {
		case "get":
			return out.n == n, n
		case "set":
			return true, in.n
		case "add":
			return out.unknown || out.n == n+in.n, n + in.n
		}
		if n == in.old {
			return out.unknown || out.swapped, in.n
		}
		return out.unknown || !out.swapped, n
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%+v: %+v", input, output) },
}

func checkHistory(t *testing.T, history []porcupine.Operation) {
	t.Helper()
	if result := porcupine.CheckOperationsTimeout(registers, history, 2*time.Minute); result != porcupine.Ok {
		_, info := porcupine.CheckOperationsVerbose(registers, history, time.Minute)
		path := t.ArtifactDir() + "/history.html"
		t.Fatalf("the check of %d operations ended as %s; -artifacts keeps %s (%v)", len(history), result, path, porcupine.VisualizePath(registers, info, path))
	}
}

func TestTheModelRefusesWhatTheStoreMustNotDo(t *testing.T) {
	op := func(at int64, in access, out answer) porcupine.Operation {
		return porcupine.Operation{Input: in, Output: out, Call: at, Return: at + 1}
	}
	set := op(0, access{verb: "set", n: 5}, answer{})
	for name, history := range map[string][]porcupine.Operation{
		"a stale read":       {set, op(2, access{verb: "get"}, answer{n: 0})},
		"an addition twice":  {set, op(2, access{verb: "add", n: 1}, answer{n: 7})},
		"a swap of another":  {set, op(2, access{verb: "swap", old: 4, n: 1}, answer{swapped: true})},
		"a swap that failed": {set, op(2, access{verb: "swap", old: 5, n: 1}, answer{})},
	} {
		if porcupine.CheckOperations(registers, history) {
			t.Errorf("%s passes", name)
		}
	}
}
