package brasa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/pipe"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Pipe runs a command once for each partition, and returns the lines that it prints, without
// their LF. Its standard input has the rows as [Dataset.WriteText] writes them, and it need not
// read them all.
//
// The command runs in sh, on the task's machine. env has NAME=VALUE entries that are added to the
// environment there: pass file names and other data so, and not as part of the command. An exit
// status other than 0 fails the action. Standard error goes to the program's, except that a line
// reporter:counter:GROUP,NAME,AMOUNT adds to the [Counter] named "GROUP,NAME". The command and
// all that it started are killed when its task ends.
func (d Dataset[T]) Pipe(command string, env ...string) Dataset[string] {
	c, refusal := pipeCommand(command, env)
	return Dataset[string]{d.lazy.Chain("Pipe", refusal, pipeOp[T]{c}, driver.Fresh)}
}

// Pipe is [Dataset.Pipe] for pairs, with a tab between the key and the value.
func (p Pairs[K, V]) Pipe(command string, env ...string) Dataset[string] {
	c, refusal := pipeCommand(command, env)
	return Dataset[string]{p.lazy.Chain("Pipe", refusal, pipePairsOp[K, V]{c}, driver.Fresh)}
}

func pipeCommand(line string, env []string) (c pipe.Command, refusal error) {
	if strings.TrimSpace(line) == "" {
		refusal = errors.New("the command is empty")
	}
	for _, entry := range env {
		if strings.Index(entry, "=") < 1 {
			refusal = fmt.Errorf("%q is not of the form NAME=VALUE: the command and its arguments are one string", entry)
		}
	}
	return pipe.Command{Line: line, Env: slices.Clone(env)}, refusal
}

type pipeOp[T any] struct{ command pipe.Command }

func (op pipeOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	row := appender[T]()
	runPipe(t, n, part, op.command, emit, func(in pipeInput) {
		exec.Each(t, n.Deps[0], part, func(v T) { in.endLine(row(in.Input, v)) })
	})
}

type pipePairsOp[K, V any] struct{ command pipe.Command }

func (op pipePairsOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	key, value := appender[K](), appender[V]()
	runPipe(t, n, part, op.command, emit, func(in pipeInput) {
		exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { in.endLine(value(append(key(in.Input, p.Key), '\t'), p.Value)) })
	})
}

func runPipe(t *exec.Task, n *plan.Node, part int, c pipe.Command, emit func(string), feed func(pipeInput)) {
	runTask(t, n, part, func(task *Task) error {
		p, err := pipe.Start(t.Context, c, func(line string) {
			t.Poll()
			t.Fed += int64(len(line)) + 1 // a line pins its block, as one of a file does
			emit(line)
		})
		if err != nil {
			return err
		}
		defer p.Close()
		feed(pipeInput{p, task})
		return p.Wait(task.Count)
	})
}

type pipeInput struct {
	*pipe.Process
	task *Task
}

// endLine takes the input with a line's text appended.
func (in pipeInput) endLine(buf []byte) {
	t := in.task.task
	at := t.At
	in.Input, t.At = buf, format.Place{} // what the command prints now is not of this record
	if err := in.EndLine(); err != nil {
		t.FailIn(in.task.node, err)
	}
	t.At = at
}
