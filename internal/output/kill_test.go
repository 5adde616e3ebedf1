package output

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const stepVariable = "OUTPUT_TEST_STOP_AT"

func TestMain(m *testing.M) {
	if step := os.Getenv(stepVariable); step != "" {
		fmt.Println("did not stop:", overwriteUntil(step, os.Args[1]))
		return
	}
	m.Run()
}

// overwriteUntil writes three parts over dir, and waits to be killed at step.
func overwriteUntil(step, dir string) error {
	reach := func(here string) {
		if here == step {
			fmt.Println("stopped")
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}
	}
	exchange = func(a, b string) error {
		reach("gathered")
		if step == "exchanged" && exchangeDirs(a, b) == nil {
			reach("exchanged")
		}
		return noExchange(a, b)
	}
	move = func(from, to string) error {
		err := moveDir(from, to)
		if filepath.Base(from) == newName {
			reach("exchanged") // where there is no exchange
			reach("moved in")
		}
		reach("moved aside")
		return err
	}
	j, err := Begin(dir, 3, true)
	if err != nil {
		return err
	}
	if _, err := writePart(j.Staging(), 0, 0, "x"); err != nil {
		return err
	}
	reach("one part")
	if len(os.Args) > 2 {
		return commitKeyed(j, "x", "y", "z")
	}
	return commit(j, "x", "y", "z")
}

// stopAt runs overwriteUntil in another process, and returns once it has stopped.
func stopAt(t *testing.T, step, dir string, keyed ...string) (kill func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{dir}, keyed...)...)
	cmd.Env = append(os.Environ(), stepVariable+"="+step)
	_, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "stopped\n" {
		t.Fatalf("child said %q", line)
	}
	return func() {
		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
}

func TestKilled(t *testing.T) {
	testKilled(t, outputOf("a", "b"), outputOf("x", "y", "z"))
}

func TestKilledWithSubdirectories(t *testing.T) {
	testKilled(t, keyedOutputOf("a", "b"), keyedOutputOf("x", "y", "z"), "keyed")
}

func testKilled(t *testing.T, before, after files, keyed ...string) {
	for step, want := range map[string]files{
		"one part":    before,
		"gathered":    before,
		"exchanged":   after,
		"moved aside": before,
		"moved in":    after,
	} {
		t.Run(step, func(t *testing.T) {
			parent := t.TempDir()
			dir, other := filepath.Join(parent, "out"), filepath.Join(parent, "other")
			create(t, dir, before)
			kill := stopAt(t, step, dir, keyed...)

			alive := contentsOf(t, parent)
			check(t, begin(t, other, 1, false).Abort())
			wantFiles(t, parent, alive)

			kill()
			if step != "moved aside" {
				wantFiles(t, dir, want)
			}
			check(t, begin(t, other, 1, false).Abort())
			wantFiles(t, dir, want)
			wantEntries(t, parent, "out")
		})
	}
}

func TestKilledFirstWriteLeavesNoTarget(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	stopAt(t, "one part", dir)()
	check(t, write(dir, false, "a"))
	wantFiles(t, dir, outputOf("a"))
	wantEntries(t, parent, "out")
}

func TestRecoveryThroughDanglingLink(t *testing.T) {
	dir, link := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "link")
	symlink(t, dir, link)
	check(t, write(link, false, "a"))
	stopAt(t, "moved aside", link)()
	wantError(t, write(link, false, "b"), "brasa.Overwrite()")
	wantFiles(t, dir, outputOf("a"))
}

func TestRecoveryWaitsForTheName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	check(t, write(dir, false, "a"))
	stopAt(t, "moved aside", dir)()
	create(t, dir, files{"notes": "x"})
	wantError(t, write(dir, true, "b"), `"notes"`)

	check(t, os.RemoveAll(dir))
	wantError(t, write(dir, false, "b"), "brasa.Overwrite()")
	wantFiles(t, dir, outputOf("a"))
}

func TestReplacedOutputDoesNotReturn(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	check(t, write(dir, false, "a"))
	stopAt(t, "moved in", dir)()
	check(t, os.RemoveAll(dir))
	check(t, begin(t, dir, 1, false).Abort())
	wantEntries(t, parent)
}
