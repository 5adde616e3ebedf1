package resp_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/resp"
)

// A generator makes commands, many of them wrong, whose replies do not depend on the time.
type generator struct {
	*rand.Rand
	spans int
}

// In a template, each capital letter stands for a kind of argument. See argument.
var templates = strings.Split(`get K;set K V;set K V O;set K V O O;set K V O O O;setnx K V;setex K S V;psetex K M V;getset K V
getdel K;getex K;getex K O;getex K O O;mget K K K;mset K V K V;mset K V K;msetnx T V T V;append K V;strlen K;getrange K I I
substr K I I;setrange K I V;incr K;decr K;incrby K N;decrby K N;incrbyfloat K F;del K K;unlink K;exists K K K;touch K K;type K
delex K;delex K ifeq V;delex K ifne V;rename T T;renamenx T T;copy K K;copy K K replace;copy K K db 0
expire K S;pexpire K M C;expireat K A C;pexpireat K A C C;expire K S C C;ttl K;pttl K;expiretime K;pexpiretime K;persist K
keys P;dbsize;ping;ping V;echo V;client setname V;client getname;select 0;exec;discard;nosuch;nosuch V T;scan x;scan 0 count 0
scan 0 match;command getkeys mset K V K V;flushdb V;hello 4;hello x`, ";")

func (g *generator) pick(words ...string) string { return words[g.IntN(len(words))] }

func (g *generator) argument(kind string, tagged bool) []string {
	// Spans are far apart, so that GT and LT do not depend on the time.
	span := func(unit int) string {
		g.spans++
		good := strconv.Itoa((g.spans*7919%100_003 + 1) * 100 * unit)
		return g.pick(good, good, good, good, good, good, "0", "-5", "x", "9223372036854775807", "-9223372036854775808")
	}
	at := func() string { return g.pick("4000000000000", "4000000000600", "5000000000000", "1", "0", "-1", "1.5") }
	switch kind {
	case "K", "T":
		if kind == "T" || tagged || g.IntN(2) == 0 {
			return []string{"{t}" + g.pick("a", "b", "c")}
		}
		return []string{g.pick("a", "b", "", "a*", "\r\n\x00", "[c]")}
	case "V":
		return []string{g.pick("", "x", "1", "1", "-3", "10", "010", "+1", " 1", "1.5", "1e3", "hello\r\nworld", "9223372036854775807")}
	case "N":
		return []string{g.pick("1", "-7", "0", "x", "-0", "9223372036854775807", "-9223372036854775808", "9223372036854775808")}
	case "F":
		return []string{g.pick("0.1", "0.2", "-1.5", "1e3", "5.0e-3", "inf", "nan", "x", "", " 1", "3", "1_0", "1e-20", "1e400")}
	case "I":
		return []string{g.pick("0", "1", "3", "-1", "-2", "-100", "20", "x")}
	case "S":
		return []string{span(1)}
	case "M":
		return []string{span(1000)}
	case "A":
		return []string{at()}
	case "C":
		return []string{g.pick("nx", "XX", "xx", "gt", "LT", "lt", "zz")}
	case "P":
		var pattern string
		for range g.IntN(5) {
			pattern += g.pick("*", "*", "?", "a", "{t}", "[a-c]", "[c-a", "[^a]", "[", "]", `\*`, `\`, `[\]]`, "[]", "b")
		}
		return []string{pattern + g.pick("?", "?*", "[ab]")} // Redis is odd about stars and the empty key
	case "O":
		value := g.argument("V", false)[0]
		return [][]string{
			{"nx"}, {"XX"}, {"get"}, {"keepttl"}, {"persist"}, {"ex", span(1)}, {"PX", span(1000)}, {"exat", at()}, {"pxat", at()},
			{"ifeq", value}, {"ifne", value}, {"ex"}, {"bad"},
		}[g.IntN(13)]
	}
	return []string{kind}
}

func (g *generator) command(tagged bool) (args []string) {
	for kind := range strings.FieldsSeq(g.pick(strings.Split(g.pick(templates...), "\n")...)) {
		args = append(args, g.argument(kind, tagged)...)
	}
	if g.IntN(30) == 0 && len(args) > 1 && !slices.Contains([]string{"client", "hello", "scan", "delex"}, args[0]) {
		args = args[:len(args)-1]
	}
	// Redis refuses NX or XX with a comparison only if they come before it.
	if (slices.Contains(args, "ifeq") || slices.Contains(args, "ifne")) && (slices.Contains(args, "nx") || slices.Contains(args, "XX")) {
		return g.command(tagged)
	}
	return args
}

// pipeline returns a few commands, which may be a transaction.
func (g *generator) pipeline() (commands [][]string) {
	transaction := g.IntN(5) == 0
	for n := 1 + g.IntN(12); len(commands) < n; {
		args := g.command(transaction)
		timed := strings.HasSuffix(args[0], "ttl") || strings.HasSuffix(args[0], "time")
		alone := slices.Contains(args, "ifne") || strings.Contains(args[0], "expire") && len(args) > 4
		if !transaction || resp.Queueable(args[0]) && !timed && !alone {
			commands = append(commands, args)
		}
	}
	if transaction {
		return slices.Concat([][]string{{"multi"}}, commands, [][]string{{g.pick("exec", "exec", "exec", "discard")}})
	}
	return commands
}

func alike(command, ours, theirs string) bool {
	switch command {
	case "keys":
		sorted := func(reply string) []string { return slices.Sorted(strings.SplitSeq(reply, "\r\n")) }
		return slices.Equal(sorted(ours), sorted(theirs))
	case "ttl", "pttl", "expiretime", "pexpiretime":
		var a, b int64
		_, _ = fmt.Sscanf(ours+theirs, ":%d\r\n:%d", &a, &b)
		slack := int64(30)
		if command[0] == 'p' {
			slack *= 1000
		}
		// Only times that were given from now may differ, and those are less than the others.
		if a > 0 && b > 0 && max(a-b, b-a) < slack && (strings.HasSuffix(command, "ttl") || b < 3e9*slack/30) {
			return true
		}
	}
	return ours == theirs
}

func startRedis(t *testing.T) *client {
	path := filepath.Join(t.TempDir(), "s")
	cmd := exec.CommandContext(t.Context(), program(t, "redis-server"), "--port", "0", "--unixsocket", path, "--save", "")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for range 500 {
		if socket, err := net.Dial("unix", path); err == nil {
			c := newClient(t, socket)
			if strings.HasPrefix(c.do("delex", "k"), "-") {
				t.Skip("this needs Redis 8.4 or later")
			}
			return c
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatal("redis-server did not start")
	return nil
}

func TestRepliesAreThoseOfRedis(t *testing.T) {
	theirs, ours := startRedis(t), start(t, 1).proxy(0)
	rounds, differences := 500, 0
	if os.Getenv("BRASA_SOAK") != "" {
		rounds *= 30
	}
	for seed, version := range []string{"2", "3"} {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		for _, c := range []*client{ours, theirs} {
			c.do("hello", version)
			c.want("+OK\r\n", "flushall")
		}
		for range rounds {
			commands, history := g.pipeline(), ""
			ours.send(commands...)
			theirs.send(commands...)
			for _, args := range commands {
				got, want := ours.reply(), theirs.reply()
				if history += fmt.Sprintf("%q: %q\n", args, got); !alike(args[0], got, want) {
					t.Errorf("RESP%s:\n%sbut Redis says %q", version, history, want)
					if differences++; differences == 10 {
						return
					}
				}
			}
		}
	}
}
