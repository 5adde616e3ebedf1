//go:build unix

package brasa_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa"
)

// manyRows are far more than pipes hold.
const manyRows = 120_000

func ExampleDataset_Pipe() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		lines, err := e.Slice([]string{"ember", "ash", "flame"}, 2).Pipe(`grep "$PATTERN" | tr a-z A-Z`, "PATTERN=me*").Collect(ctx)
		fmt.Println(lines)
		return err
	})
	// Output: [EMBER FLAME]
}

func ExamplePairs_Pipe() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		lines, err := e.Range(3, 1).KeyBy(func(n int) int { return n * n }).Pipe("cut -f1").Collect(ctx)
		fmt.Println(lines)
		return err
	})
	// Output: [0 1 4]
}

// discardStderr hides what commands print there.
func discardStderr(t *testing.T) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	succeed(t, err)
	stderr := os.Stderr
	os.Stderr = null
	t.Cleanup(func() { os.Stderr, _ = stderr, null.Close() })
}

func TestPipeFailsWithStatusAndStderr(t *testing.T) {
	discardStderr(t)
	ctx, e := openEngine(t)
	for command, want := range map[string]string{
		"echo line; echo oops >&2; exit 3":                    "exited with status 3:\noops",
		"cat; exit 4":                                         "exited with status 4",
		"sleep 1000 & exit 5":                                 "exited with status 5",
		"yes noise | head -n 500000 >&2; echo end >&2; false": "noise\nend",
		"kill -KILL $$":                                       "signal: killed",
		"no-such-program":                                     "exited with status 127",
		"cat /dev/zero":                                       "printed a line of more than 64 MiB",
		"seq 1001 | sed 's/.*/reporter:counter:g,&,1/' >&2":   "more than 1000 different counters",
		" ": "the command is empty",
	} {
		if testing.Short() && strings.Contains(want, "MiB") {
			continue
		}
		_, err := e.Range(manyRows, 1).Pipe(command).Count(ctx)
		if failWith(t, err, want); len(err.Error()) > 4<<10 || !strings.HasPrefix(err.Error(), "traps_pipe_test.go:") {
			t.Errorf("%s: want a short error with this file's line, got %s", command, brief(err))
		}
	}
	_, err := e.Range(1, 1).Pipe("grep", "-v").Count(ctx)
	failWith(t, err, "NAME=VALUE")
}

func TestPipeNeverDeadlocks(t *testing.T) {
	discardStderr(t)
	ctx, e := openEngine(t)
	for command, want := range map[string]int64{
		"head -1":                             1,
		"true":                                0,
		"cat":                                 manyRows,
		"sort":                                manyRows,
		"sed p":                               2 * manyRows,
		"seq 200000":                          200_000,
		"seq 200000; cat":                     200_000 + manyRows,
		"exec >&-; cat >&2":                   0,
		"head -c 20000000 /dev/zero >&2; cat": manyRows,
		"(sleep 0.1; echo late) &":            1,
		"printf 'a\\n\\nb'":                   3,
	} {
		expect(t, command, resultOf(ctx, t, e.Range(manyRows, 1).Pipe(command).Count), want)
	}
	expect(t, "empty partitions", resultOf(ctx, t, e.Range(1, 3).Pipe("wc -l | tr -d ' '").Collect), []string{"0", "0", "1"})
	expect(t, "two pipes", resultOf(ctx, t, e.Range(manyRows, 2).Pipe("cat").Pipe("sed p").Count), 2*manyRows)
}

func TestPipeKeepsEveryByte(t *testing.T) {
	ctx, e := openEngine(t)
	var every []byte
	for b := range 256 {
		if b != '\n' {
			every = append(every, byte(b))
		}
	}
	rows := []string{"", string(every), "cr\r", strings.Repeat("x", 5<<20), "\xef\xbb\xbf", strings.Repeat("y", 64<<10-1), ""}
	expect(t, "rows", resultOf(ctx, t, e.Slice(rows, 1).Pipe("cat").Collect), rows)
}

func TestPipeCountsOnce(t *testing.T) {
	discardStderr(t)
	ctx, e := openEngine(t)
	piped := e.Range(100, 4).Pipe(`echo reporter:counter:malformed >&2; awk '{ print; print "reporter:counter:g,rows,1" | "cat >&2" }'`)
	resultOf(ctx, t, piped.SortBy(func(s string) string { return s }).Count)
	resultOf(ctx, t, piped.Count)
	expect(t, "counters", e.Counters(), map[string]int64{"g,rows": 100})
}

func TestPipeLeavesNoProcess(t *testing.T) {
	ctx, e := openEngine(t)
	// check runs a command that has started a process in the background, which must then go.
	check := func(command string, action func(piped brasa.Dataset[string], started func() bool)) {
		file, pid := filepath.Join(t.TempDir(), "pid"), 0
		started := func() bool {
			text, _ := os.ReadFile(file)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid > 0
		}
		action(e.Range(manyRows, 1).Pipe(`sleep 1000 >/dev/null & echo $! >"$PID"; `+command, "PID="+file), started)
		expect(t, "started", started(), true)
		eventually(ctx, t, "no process is left of "+command, func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // nobody may reap orphans
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
	check("cat", func(piped brasa.Dataset[string], _ func() bool) { resultOf(ctx, t, piped.Count) })
	check("yes", func(piped brasa.Dataset[string], _ func() bool) {
		rows, err := piped.Take(ctx, 2)
		succeed(t, err)
		expect(t, "rows", rows, []string{"y", "y"})
	})
	check("yes no", func(piped brasa.Dataset[string], _ func() bool) {
		_, err := piped.TryMap(strconv.Atoi).Count(ctx)
		failWith(t, err, "invalid syntax")
	})
	check("trap '' TERM; wait", func(piped brasa.Dataset[string], started func() bool) {
		short, cancel := context.WithCancel(ctx)
		done := make(chan error)
		go func() {
			_, err := piped.Count(short)
			done <- err
		}()
		eventually(ctx, t, "the command runs", started)
		cancel()
		expect(t, "cancelled", errors.Is(<-done, context.Canceled), true)
	})
}
