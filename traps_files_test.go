package brasa_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestAKilledWriteLeavesTheOldOutput(t *testing.T) {
	const variable = "BRASA_TEST_STALLED_OUTPUT"
	if out := os.Getenv(variable); out != "" {
		ctx, e := openEngine(t, brasa.Slots(1))
		succeed(t, before(e.Range(3, 3), 1, func() {
			fmt.Println("stalled")
			_, _ = io.Copy(io.Discard, os.Stdin) // until the parent is gone
			os.Exit(1)
		}).WriteText(ctx, out, brasa.Overwrite()))
		return
	}
	ctx, e := openEngine(t)
	parent := t.TempDir()
	out := filepath.Join(parent, "out")
	succeed(t, e.Slice([]string{"old"}, 1).WriteText(ctx, out))

	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+out, "TMPDIR="+t.TempDir())
	_, err := child.StdinPipe()
	succeed(t, err)
	stdout, err := child.StdoutPipe()
	succeed(t, err)
	succeed(t, child.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	succeed(t, child.Process.Kill())
	_ = child.Wait() // reports the kill
	expect(t, "the child's output", line, "stalled\n")

	expect(t, "files", filesIn(t, out), map[string]string{"part-00000": "old\n", "_SUCCESS": ""})
	expect(t, "the parent's rows", resultOf(ctx, t, e.Text(parent).Collect), []string{"old"})
}

func TestOneOfTwoWritersWins(t *testing.T) {
	ctx, e := openEngine(t)
	out := filepath.Join(t.TempDir(), "out")
	var writing, ended sync.WaitGroup
	writing.Add(2)
	var errs [2]error
	for i := range errs {
		ended.Go(func() {
			arrive := sync.OnceFunc(writing.Done)
			defer arrive() // a writer may be refused before its task
			errs[i] = e.Range(1, 1).Map(func(int) int {
				arrive()
				writing.Wait()
				return i
			}).WriteText(ctx, out)
		})
	}
	ended.Wait()
	if (errs[0] == nil) == (errs[1] == nil) {
		t.Fatalf("got %v, want one error", errs)
	}
	want := "0\n"
	if errs[0] != nil {
		want = "1\n"
	}
	expect(t, "files", filesIn(t, out), map[string]string{"part-00000": want, "_SUCCESS": ""})
}

func TestOverwritingTheInputLosesNothing(t *testing.T) {
	ctx, e := openEngine(t)
	parent := t.TempDir()
	dir, link := filepath.Join(parent, "d"), filepath.Join(t.TempDir(), "link")
	succeed(t, e.Slice([]string{"a", "b"}, 2).WriteText(ctx, dir))
	rewrite := func(to string) error {
		return e.Text(dir).Map(func(s string) string { return s + "+" }).WriteText(ctx, to, brasa.Overwrite())
	}
	succeed(t, rewrite(dir))
	failWith(t, rewrite(parent), parent)
	expect(t, "rows", resultOf(ctx, t, e.Text(dir).Collect), []string{"a+", "b+"})
	if err := os.Symlink(dir, link); err != nil {
		t.Skip(err)
	}
	succeed(t, rewrite(link))
	expect(t, "rows after a write by the link", resultOf(ctx, t, e.Text(dir).Collect), []string{"a++", "b++"})
}

func TestOverwriteReplacesAllPartsAndNothingElse(t *testing.T) {
	ctx, e := openEngine(t)
	out := filepath.Join(t.TempDir(), "out")
	succeed(t, e.Range(4, 4).WriteText(ctx, out))
	failWith(t, e.Range(2, 2).WriteText(ctx, out), out)
	expect(t, "files after the refusal", len(filesIn(t, out)), 5)
	succeed(t, e.Range(2, 2).WriteText(ctx, out, brasa.Overwrite()))
	want := map[string]string{"part-00000": "0\n", "part-00001": "1\n", "_SUCCESS": ""}
	expect(t, "files", filesIn(t, out), want)

	want["notes.txt"] = "mine"
	succeed(t, os.WriteFile(filepath.Join(out, "notes.txt"), []byte("mine"), 0o600))
	failWith(t, e.Range(1, 1).WriteText(ctx, out, brasa.Overwrite()), "notes.txt")
	expect(t, "files beside another", filesIn(t, out), want)
}

func TestLinesAreTheSameAtEverySplitSize(t *testing.T) {
	const text = "a\r\nbb\r\n\r\nc"
	dir := makeFiles(t, map[string]string{"in": text})
	for size := range len(text) + 1 {
		ctx, e := openEngine(t, brasa.SplitSize(int64(size)))
		expect(t, fmt.Sprint("splits of ", size), resultOf(ctx, t, e.Text(dir).Collect), []string{"a", "bb", "", "c"})
	}
}

type idAndText struct {
	ID int
	T  string
}

func TestAQuotedLineEndIsKeptAtEverySplitSize(t *testing.T) {
	const text = "id,t\n1,\"x\n2,y\"\n3,z\n"
	dir := makeFiles(t, map[string]string{"a.csv": text, "b.csv": text})
	want := []idAndText{{1, "x\n2,y"}, {3, "z"}, {1, "x\n2,y"}, {3, "z"}}
	for size := range len(text) + 1 {
		ctx, e := openEngine(t, brasa.SplitSize(int64(size)))
		expect(t, fmt.Sprint("splits of ", size), resultOf(ctx, t, e.CSV[idAndText](dir).Collect), want)
	}
}

func TestEachFileLosesItsByteOrderMark(t *testing.T) {
	ctx, e := openEngine(t)
	dir := makeFiles(t, map[string]string{"a": "\ufeffid,t\n1,x\n", "b": "\ufeffid,t\n2,y\n"})
	expect(t, "lines", resultOf(ctx, t, e.Text(dir).Collect), []string{"id,t", "1,x", "id,t", "2,y"})
	expect(t, "rows", resultOf(ctx, t, e.CSV[idAndText](dir).Collect), []idAndText{{1, "x"}, {2, "y"}})
}

func TestALineMaySpanManySplits(t *testing.T) {
	ctx, e := openEngine(t, brasa.SplitSize(4<<10))
	want := []string{"a", strings.Repeat("x", 1<<20), "b"}
	dir := makeFiles(t, map[string]string{"in": strings.Join(want, "\n")})
	expect(t, "lines", resultOf(ctx, t, e.Text(dir).Collect), want)
}

func TestGzipIsReadWholeOrFails(t *testing.T) {
	var members bytes.Buffer
	for _, text := range []string{"a\n", "", "b\nc\n"} {
		w := gzip.NewWriter(&members)
		_, err := io.WriteString(w, text)
		succeed(t, err)
		succeed(t, w.Close())
	}
	ctx, e := openEngine(t)
	dir := makeFiles(t, map[string]string{"whole.gz": members.String(), "cut.gz": members.String()[:members.Len()-10]})
	expect(t, "lines", resultOf(ctx, t, e.Text(filepath.Join(dir, "whole.gz")).Collect), []string{"a", "b", "c"})
	_, err := e.Text(dir).Count(ctx)
	failWith(t, err, "cut.gz")
}

func TestHiddenFilesAreSkippedAndNoMatchIsAnError(t *testing.T) {
	ctx, e := openEngine(t)
	dir := makeFiles(t, map[string]string{"part-0": "row", "_SUCCESS": "x", ".part-0.crc": "x", "_temporary/x": "x"})
	expect(t, "lines", resultOf(ctx, t, e.Text(dir).Collect), []string{"row"})
	_, err := e.Text(filepath.Join(dir, "*.csv")).Count(ctx)
	failWith(t, err, "*.csv")
}

func TestAnInputThatChangedBeforeARetryIsNamed(t *testing.T) {
	ctx, e, harm := openOnDisk(t)
	path := filepath.Join(makeFiles(t, map[string]string{"input.txt": "a\nb\n"}), "input.txt")
	d := e.Text(path).Repartition(2)
	expect(t, "count", resultOf(ctx, t, d.Count), 2)
	succeed(t, os.WriteFile(path, []byte("a\nb\nc\n"), 0o600))
	harm(removeFile)
	_, err := d.Count(ctx)
	failWith(t, err, "input.txt")
}
