package sched

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the expected lines of the scenarios")

// TestScenarios plays each file of testdata, whose README gives the syntax.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no scenarios:", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(text))
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			want := append(strings.Split(string(text), "\n"), "")
			for i, line := range strings.Split(got, "\n") {
				if line != want[i] {
					t.Fatalf("%s:%d:\n got %q\nwant %q", file, i+1, line, want[i])
				}
			}
		})
	}
}

type scenario struct {
	*testing.T
	*Scheduler
	clock time.Duration
	nodes []*plan.Node // by ID
}

// play returns a scenario with the scheduler's answers in place of the indented lines.
func play(t *testing.T, text string) string {
	var out strings.Builder
	sc := &scenario{T: t, Scheduler: New()}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		out.WriteString(line)
		command, _, _ := strings.Cut(line, "#")
		if strings.HasPrefix(line, "==") {
			sc = &scenario{T: t, Scheduler: New()}
		} else if words := strings.Fields(command); len(words) > 0 {
			for _, answer := range sc.run(words) {
				out.WriteString("    " + answer + "\n")
			}
			if err := sc.Check(); err != nil {
				t.Fatalf("%s\n%v", out.String(), err)
			}
		}
	}
	return out.String()
}

// A command is a verb, and words of which some are name=value.
type command []string

func (c command) option(name string) (value string, ok bool) {
	for _, word := range c[1:] {
		if key, value, _ := strings.Cut(word, "="); key == name {
			return value, true
		}
	}
	return "", false
}

func (c command) has(name string) bool    { _, ok := c.option(name); return ok }
func (c command) text(name string) string { value, _ := c.option(name); return value }

func (c command) list(name string) []string {
	return strings.FieldsFunc(c.text(name), func(r rune) bool { return r == ',' })
}

func (sc *scenario) number(word string) int {
	n, err := strconv.Atoi(strings.TrimLeft(word, "wtj"))
	if err != nil {
		sc.Fatal(err)
	}
	return n
}

func (sc *scenario) count(c command, name string, otherwise int) int {
	return sc.number(cmp.Or(c.text(name), strconv.Itoa(otherwise)))
}

func (sc *scenario) node(name string) *plan.Node {
	for _, n := range sc.nodes {
		if n.Name == name {
			return n
		}
	}
	sc.Fatalf("no node %s", name)
	return nil
}

func (sc *scenario) output(word string) Output {
	name, index, _ := strings.Cut(word, "/")
	return Output{Node: sc.node(name), Index: sc.number(index)}
}

func (sc *scenario) run(c command) (answers []string) {
	if c[0] == "at" {
		var err error
		if sc.clock, err = time.ParseDuration(c[1]); err != nil {
			sc.Fatal(err)
		}
		c = c[2:]
	}
	switch c[0] {
	case "source", "map", "union", "cache", "shuffle":
		sc.declare(c)
	case "backups":
		sc.SetBackups(c[1] == "on")
	case "ask":
		return []string{sc.ask(c[1:])}
	default:
		for _, action := range sc.Step(sc.clock, sc.event(c)) {
			answers = append(answers, sc.format(action))
		}
		if at, ok := sc.NextTick(); ok {
			answers = append(answers, fmt.Sprint("next tick at ", at))
		}
	}
	return answers
}

func (sc *scenario) declare(c command) {
	n := &plan.Node{ID: plan.ID(len(sc.nodes)), Name: c[1], Site: plan.Site{File: "main.go", Line: len(sc.nodes) + 1}}
	n.Effects = c.has("effects")
	for _, name := range c.list("of") {
		dep := sc.node(name)
		if n.Deps = append(n.Deps, dep); c[0] == "union" {
			n.Reads, n.Parts = plan.Concat, n.Parts+dep.Parts
		} else {
			n.Parts = dep.Parts
		}
	}
	switch c[0] {
	case "shuffle":
		n.Kind, n.Maps = plan.Shuffle, sc.count(c, "maps", n.Parts)
	case "cache":
		n.Kind = plan.Cache
	}
	for _, hosts := range c.list("hosts") {
		n.Hosts, n.Parts = append(n.Hosts, strings.Split(hosts, "+")), n.Parts+1
	}
	n.Parts = sc.count(c, "parts", n.Parts)
	sc.nodes = append(sc.nodes, n)
}

func (sc *scenario) event(c command) Event {
	switch c[0] {
	case "up":
		return WorkerUp{WorkerID(sc.number(c[1])), sc.count(c, "slots", 1), c.text("host"), c.text("address")}
	case "drain":
		return WorkerDraining{WorkerID(sc.number(c[1]))}
	case "move":
		return Moved{sc.output(c[1]), WorkerID(sc.number(c[2])), WorkerID(sc.number(c[3]))}
	case "lose":
		return WorkerLost{WorkerID(sc.number(c[1]))}
	case "crash":
		return ExecutorLost{WorkerID(sc.number(c[1])), errors.New("crashed")}
	case "submit":
		return sc.submission(c)
	case "cancel":
		return Cancel{JobID(sc.number(c[1])), errors.New("cancelled")}
	case "done", "fail":
		return sc.ending(c)
	case "hold":
		return Hold{sc.node(c[1]).ID}
	case "forget":
		return Forget{sc.node(c[1]).ID}
	case "adopt":
		return Adopt{sc.node(c[1])}
	case "tick":
		return Tick{}
	}
	sc.Fatalf("no command %s", c[0])
	return nil
}

func (sc *scenario) submission(c command) Submit {
	sc.declare(command{"map", c[1], "of=" + c[2]})
	e := Submit{Job: JobID(sc.number(c[1])), Root: sc.nodes[len(sc.nodes)-1], Unmetered: c.has("unmetered")}
	for _, part := range c.list("parts") {
		e.Parts = append(e.Parts, sc.number(part))
	}
	for part := 0; part < e.Root.Parts && !c.has("parts"); part++ {
		e.Parts = append(e.Parts, part)
	}
	return e
}

func (sc *scenario) ending(c command) Finished {
	e := Finished{Task: TaskID(sc.number(c[1])), Retry: c.has("retry"), Unreachable: c.has("unreachable"),
		Digest: uint32(sc.count(c, "digest", 0)), Durable: c.has("durable")}
	if sc.tasks[e.Task] == nil && !c.has("late") {
		sc.Fatalf("%v: the task is not running", c)
	}
	if c[0] == "fail" {
		e.Err = errors.New("error of " + c[1])
	}
	if c.has("missing") {
		e.Missing = new(sc.output(c.text("missing")))
	}
	for _, word := range c.list("cached") {
		part := sc.output(word)
		part.Durable = e.Durable
		e.Cached = append(e.Cached, part)
	}
	return e
}

func (sc *scenario) ask(c command) string {
	switch c[0] {
	case "needed":
		return fmt.Sprint(sc.Needed(WorkerID(sc.number(c[1]))))
	case "stored":
		return fmt.Sprint(sc.Stored(sc.node(c[1])))
	case "has":
		return fmt.Sprint(sc.Has(sc.output(c[1]).Node.ID, sc.output(c[1]).Index))
	case "holders":
		return fmt.Sprint(sc.Holders(sc.output(c[1]).Node.ID, sc.output(c[1]).Index))
	case "failure":
		return fmt.Sprint(sc.Failure(JobID(sc.number(c[1]))))
	case "stats":
		return fmt.Sprintf("%+v", sc.Stats())
	case "progress":
		if p, ok := sc.Progress(); ok {
			return fmt.Sprintf("%s: stage %d of %d, %d of %d done, running %v", p.Node.Name, p.Stage, p.Stages, p.Done, p.Tasks, p.Running)
		}
		return "none"
	}
	sc.Fatalf("no query %s", c[0])
	return ""
}

func (sc *scenario) format(action Action) string {
	switch a := action.(type) {
	case Launch:
		verb := "launch"
		if a.Backup {
			verb = "backup"
		}
		return fmt.Sprintf("%s t%d %s/%d on w%d", verb, a.Task, a.Node.Name, a.Index, a.Worker)
	case Kill:
		return fmt.Sprint("kill t", a.Task)
	case Accepted:
		return fmt.Sprint("accept t", a.Task)
	case Stored:
		return "stored " + sc.nodes[a.Node].Name
	case Drop:
		return "drop " + sc.nodes[a.Node].Name
	case Notice:
		return "notice: " + a.Text
	case JobDone:
		if a.Err != nil {
			return fmt.Sprintf("j%d fails: %v", a.Job, a.Err)
		}
		return fmt.Sprintf("j%d succeeds", a.Job)
	}
	return fmt.Sprintf("%#v", action)
}
