//go:build linux && !race

package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const logText = "INFO a 12\nERROR b 300\nINFO c 7\nERROR \x1b[31m 9\n"

func TestLanguageAndSave(t *testing.T) {
	t.Parallel()
	write(t, filepath.Join(module, "log.txt"), logText)
	p := command(t, module, "shell").piped()
	p.ask(":help", "...:save FILE...")
	p.ask(`type rec struct { level, Name string; ms int }
func parse(l string) rec { return rec{} }
func parse(l string) rec {
	f := strings.Fields(l)
	ms, _ := strconv.Atoi(f[2])
	return rec{f[0], f[1], ms}
}
var limit = 8; early := parse("a b 1")
func (r rec) slow() bool { return r.ms > limit }`, "note: the method makes a new type; these keep the earlier one until you declare them again: early\n")
	p.ask("recs := e.Text(\"log.txt\").\n\tMap(parse).Cache(); recs.Filter(rec.slow).Collect(ctx)",
		"level  Name      ms\nINFO   a         12\nERROR  b         300\nERROR  \\x1b[31m  9\n(3 rows)\n")
	p.ask(":cache", "Variable...recs      shell:14  1 of 1 partitions...")
	p.ask(":type recs.Count", "func(ctx context.Context) (int64, error)\n")
	p.ask(":explain recs", "brasa.Dataset[rec]\n...shell:14...")
	p.ask(":explain limit", "...:explain takes a dataset, and this has type int\n...")

	// Nothing is lost to a mistake or a panic, and neither declares anything.
	p.ask("limit := 1 + nope", "shell:24:14: undefined: nope\n    limit := 1 + nope\n                 ^\n")
	p.ask("limit := )", "shell:26:10: expected operand, found ')'\n...")
	p.ask(`limit := 0; var m map[string]int; m["a"] = 1`, "panic: assignment to entry in nil map\n\tshell:28\n")
	p.ask("var r rec = early", "...cannot use early (variable of struct type earlier rec) as rec value...")
	p.ask("for { return }", "...return needs a function around it\n...")
	p.ask(`n, err := e.Text("no\x1bne").Count(ctx); limit`, "error: shell:34: Text: input no\\x1bne: no such file or directory\n8\n")

	// A function keeps the variable that it was declared with.
	p.ask(`limit := "x"; len, strings := 2, struct{ a, B int }{1, 2}; recs.Filter(rec.slow).Count(ctx)`, "3\n")
	p.ask(`type pair[T any] struct { rec; other T }
import r2 "math/rand/v2"
p := pair[int]{rec: parse("w x 4"), other: r2.IntN(1) + rand.Intn(1) + strings.a + len}; data, err := json.Marshal(p); string(data); p.rec.ms + p.other; limit`,
		"\"{\\\"Name\\\":\\\"x\\\"}\"\n7\n\"x\"\n")
	p.ask(`func count() (int64, error) { return recs.Count(ctx) }; geo.Scale = 10; e.Range(3, 1).Map(geo.Shift(1)).Collect(ctx); count()`, "10\n20\n30\n(3 rows)\n4\n")

	p.ask(":save main.go", "main.go exists, and is not as this shell saved it: name another file\n")
	p.ask(":save saved/main.go", "Saved...")
	_ = p.in.Close()
	p.exits(1)

	got := command(t, module, "run", "./saved").piped().exits(0)
	for _, want := range []string{"[{level:INFO Name:a ms:12} ", "no such file or directory\n8\n3\n{\"Name\":\"x\"}\n7\nx\n[10 20 30]\n4\n"} {
		if !strings.Contains(got, want) {
			text, _ := os.ReadFile(filepath.Join(module, "saved", "main.go"))
			t.Errorf("the saved program printed:\n%s\nwant %q from:\n%s", got, want, text)
		}
	}
}

func startNode(t *testing.T, args ...string) (node *process, address string) {
	t.Helper()
	node = command(t, t.TempDir(), append([]string{"node", "--listen", "127.0.0.1:0", "--slots", "1", "--dir", t.TempDir()}, args...)...)
	node.cmd.Stdout = node
	return node, strings.TrimSpace(node.start().await(`127\.0\.0\.1:\d+\n`))
}

func TestNodesAreReplacedBetweenLines(t *testing.T) {
	t.Parallel()
	first, address := startNode(t)
	second, _ := startNode(t, "--join", address)
	dir := t.TempDir()
	effects, reads := filepath.Join(dir, "effects"), filepath.Join(dir, "reads")
	lines := func(path string) int {
		data, _ := os.ReadFile(path) // none is zero
		return len(data)
	}
	p := command(t, module, "shell", "--cluster", address)
	p.cmd.Env = append(os.Environ(), "BRASA_BACKUP_TASKS=0")
	p.piped().ask(fmt.Sprintf(`type item struct{ n int }
func (i item) over(n int) bool { return i.n > n }
func note(path string) int { f, _ := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); defer f.Close(); f.Write([]byte{1}); return 100 }
base, reads := note(%q), %q
geo.Scale = 2; items := e.Range(8, 8).Map(geo.Shift(0)).Map(func(i int) item { note(reads); time.Sleep(50*time.Millisecond); return item{base + i} }).Cache(); items.Count(ctx)`, effects, reads), "...8\n")

	// What was cached keeps the values that it was computed with.
	const sum = "items.Map(func(i item) int { return i.n }).Reduce(ctx, func(a, b int) int { return a + b })"
	p.ask("base, geo.Scale = 0, 1; "+sum+`
for _, least := range []int{105} { over := geo.Keep(func(n int) int { return n - least })[0]; `+
		`fmt.Println(items.Filter(func(i item) bool { return over(i.n) > 0 && i.over(base) }).Count(ctx)) }`, "856\n5 <nil>\n")
	p.ask(`_, err := items.TryMap(func(item) (int, error) { return 0, geo.ErrFar }).Count(ctx); errors.Is(err, geo.ErrFar); `+
		`items.Filter(func(item) bool { base++; return true }).Count(ctx)`,
		"error: shell:10: TryMap: too far...\ntrue\nerror: ...cannot send base (declared at shell:4) to executors: a task writes to it...")
	p.ask(`items.Filter(func(item) bool { return e != nil }).Count(ctx)`, "error: ...cannot send e to executors...")
	if got := lines(reads); got != 8 {
		t.Errorf("%d rows were computed before any failure, want 8", got)
	}

	second.kill()
	p.await("lost node.*\n")
	startNode(t, "--join", address)
	p.ask(sum, "856\n")
	afterOne := lines(reads)
	if afterOne <= 8 || afterOne >= 16 {
		t.Errorf("%d rows were computed after one node of two was lost, want some of the 8 again", afterOne)
	}

	// Now only a node that joined after the lines were typed can compute them.
	first.kill()
	p.await("lost node.*\n")
	p.ask(sum, "856\n")
	afterBoth := lines(reads)
	p.ask("items.Count(ctx)", "8\n")
	if got := lines(reads); afterBoth <= afterOne || got != afterBoth {
		t.Errorf("computed rows went from %d to %d and %d, want them to rise and then stay", afterOne, afterBoth, got)
	}
	if got := lines(effects); got != 1 {
		t.Errorf("a line's own call ran %d times", got)
	}
}

func TestScriptOutsideAModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "log.txt"), logText)
	p := command(t, dir, "shell", "--workers", "2").piped()
	p.send(`logs := e.Text("log.txt").Cache(); logs.MapPairs(func(l string) (string, int) { return strings.Fields(l)[0], 1 }).
	ReduceByKey(func(a, b int) int { return a + b }).CollectMap(ctx)
os.Remove("log.txt"); logs.Count(ctx)`)
	_ = p.in.Close()
	if got, want := p.exits(0), "Key    Value\nERROR  2\nINFO   2\n(2 rows)\n4\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestNoLinker(t *testing.T) {
	t.Parallel()
	p := command(t, t.TempDir(), "shell")
	p.cmd.Env = append(os.Environ(), "CC=no-such-compiler")
	if got := p.piped().exits(1); !strings.Contains(got, `needs a C linker to load what you type, and "no-such-compiler" was not found`) {
		t.Errorf("got %q", got)
	}
}
