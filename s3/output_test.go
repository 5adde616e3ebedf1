//go:build unix

package s3_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/output"
)

func (s site) begin(parts int, overwrite bool) *output.BucketJob {
	s.Helper()
	job, err := output.BeginInBucket(s.ctx, s.path("out"), parts, overwrite)
	s.must(err)
	return job
}

// stage finishes an attempt with a file for each subdirectory, all of one text.
func (s site) stage(job *output.BucketJob, part int, text string, subdirs ...string) (receipt string) {
	s.Helper()
	attempt, err := job.Staging().Attempt(s.ctx, part, 0)
	s.must(err)
	for _, subdir := range subdirs {
		w, err := attempt.Create(subdir, ".txt")
		s.must(err)
		_, err = io.WriteString(w, text)
		s.must(errors.Join(err, w.Close()))
	}
	receipt, err = attempt.Finish()
	s.must(err)
	return receipt
}

func TestFourPartsThenTwo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.write(words("a b c d")))
	s.wantOnly("part-00000", "part-00001", "part-00002", "part-00003")
	err := s.write(words("x y"))
	if s.wantError(err, s.path("out"), "brasa.Overwrite()"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("%v does not match fs.ErrExist", err)
	}
	s.same("lines", s.lines("out"), words("a b c d"))
	s.must(s.write(words("x y"), brasa.Overwrite()))
	s.same("lines", s.lines("out"), words("x y"))
	s.wantOnly("part-00000", "part-00001")

	s.must(s.engine().Slice([]string{}, 1).WriteText(s.ctx, s.path("out/"), brasa.Overwrite()))
	s.same("lines", s.lines("out"), nil)
	s.wantOnly("part-00000")
}

func TestOverwriteSparesOtherObjects(t *testing.T) {
	t.Parallel()
	for _, theirs := range []files{
		{"out": "a file"},
		{"out/notes.txt": "x"},
		{"out/.keep": ""},
		{"out/k=1/notes": "x"},
		{"out/_SUCCESS": ""},
		{"out/part-00000.csv": "x", "out/_SUCCESS": `{"committer": "another"}`},
	} {
		s := newSite(t)
		s.put(theirs)
		before := s.names("")
		if err := s.write(words("new"), brasa.Overwrite()); !errors.Is(err, fs.ErrExist) {
			t.Errorf("over %v: %v, want a refusal", theirs, err)
		}
		s.same("objects", s.names(""), before)
	}

	s := newSite(t)
	s.must(s.write(words("old")))
	s.wantError(s.engine().Range(1, 1).WriteText(s.ctx, s.path(""), brasa.Overwrite()), `"out/`)
	s.injectAt("part", once(after(func() { s.put(files{"out/_notes": "x"}) })))
	s.wantError(s.write(words("new"), brasa.Overwrite()), `"_notes"`)
	s.same("lines", s.lines("out"), words("old"))
	s.wantOnly("_notes", "part-00000")

	s.remove("out/_notes")
	s.injectAt("put", once(after(func() { s.put(files{"out/_late": "x"}) })))
	s.must(s.write(words("new"), brasa.Overwrite()))
	s.wantOnly("_late", "part-00000")
}

func TestOverwriteOwnInput(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.write(words("a b")))
	for _, name := range []string{"out", "", "o*/part-*"} {
		rows := s.engine().Text(s.path(name)).Map(func(line string) string { return line + "+" })
		s.must(rows.WriteText(s.ctx, s.path("out"), brasa.Overwrite()))
	}
	s.same("lines", s.lines("out"), words("a+++ b+++"))
	s.wantOnly("part-00000")
}

func TestAFailedJobLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.write(words("old")))
	rows := s.engine().Range(4, 4).TryMap(func(i int) (int, error) {
		if i == 3 {
			return 0, errors.New("bad row")
		}
		return i, nil
	})
	s.wantError(rows.WriteText(s.ctx, s.path("out"), brasa.Overwrite()), "bad row")
	s.until(func() bool { return s.openUploads() == 0 }) // the other tasks abort theirs as they stop
	s.same("lines", s.lines("out"), words("old"))
	s.wantOnly("part-00000")

	for _, op := range []string{"start", "part", "complete"} {
		s.injectAt(op, refusing(http.StatusForbidden, "AccessDenied"))
		s.wantError(s.write(words("x y"), brasa.Overwrite()), s.path("out/part-0000"), "AccessDenied")
		s.until(func() bool { return s.openUploads() == 0 })
		s.wantOnly("part-00000")
	}
}

func TestLosingAndLateAttempts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	job := s.begin(2, false)
	s.stage(job, 0, "loser", "", "k=lost")
	receipts := []string{s.stage(job, 0, "a", "k=1/j=2", "", "k=1/j=2"), s.stage(job, 1, "unused")}
	s.same("objects before the commit", s.names(""), nil)
	s.must(job.Commit(s.ctx, receipts))
	want := []string{"k=1/j=2/part-00000.txt", "k=1/j=2/part-00000_000001.txt", "part-00000.txt"}
	s.wantOnly(want...)
	s.same("lines", s.lines("out"), words("a a a"))
	s.same("lines of a key", s.lines("out/k=1"), words("a a"))

	before := s.names("")
	s.stage(job, 0, "late", "")
	s.same("objects", s.names(""), before)
	s.same("lines", s.lines("out"), words("a a a"))
	s.must(s.write(words("b"), brasa.Overwrite()))
	s.wantOnly("part-00000")
}

func TestTwoJobsOnOnePrefix(t *testing.T) {
	t.Parallel()
	// The second job runs whole while the first is about to make a request.
	for _, op := range []string{"start", "part", "complete", "list uploads", "put"} {
		for _, overwrite := range []bool{false, true} {
			s := newSite(t)
			var options []brasa.WriteOption
			if overwrite {
				options = append(options, brasa.Overwrite())
				s.must(s.write(words("old")))
			}
			second := make(chan error, 1)
			s.injectAt(op, once(after(func() { second <- s.write(words("2 2"), options...) })))
			s.wantError(s.write(words("1"), options...), "another", "has written its output here")
			s.must(<-second)
			s.same("lines", s.lines("out"), words("2 2"))
			s.wantOnly("part-00000", "part-00001")
		}
	}
}

func TestRacingJobs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for range 2 { // on nothing, and on output
		jobs, receipts, errs := make([]*output.BucketJob, 4), make([]string, 4), make([]error, 4)
		for i := range jobs {
			jobs[i] = s.begin(1, true)
			receipts[i] = s.stage(jobs[i], 0, fmt.Sprint(i), "", "k=1")
		}
		var wg sync.WaitGroup
		for i, job := range jobs {
			wg.Go(func() { errs[i] = errors.Join(job.Commit(s.ctx, receipts[i:i+1]), job.Abort(s.ctx)) })
		}
		wg.Wait()
		var want []string
		for i, err := range errs {
			if err == nil {
				want = append(want, fmt.Sprint(i), fmt.Sprint(i))
			} else {
				s.wantError(err, "another job")
			}
		}
		s.same("lines of the winners", s.lines("out"), want)
		s.wantOnly("k=1/part-00000.txt", "part-00000.txt")
	}
}

func TestOutputReplacedWhileItIsListed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.write(words("a b")))
	replaced := make(chan error, 1)
	s.injectAt("get", once(after(func() { replaced <- s.write(words("x y z"), brasa.Overwrite()) })))
	s.same("lines", s.lines("out"), words("x y z"))
	s.must(<-replaced)
}

func TestOutputThatOthersTouch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.write(words("a b")))
	names := s.names("out/")
	for _, name := range names {
		s.put(files{"copy/" + name: s.get("out/" + name)})
	}
	s.put(files{"loose/" + names[1]: "a"})
	s.same("a copy", s.lines("copy"), words("a b"))
	s.same("a copied part", s.lines("loose"), words("a"))
	s.must(s.engine().Range(1, 1).WriteText(s.ctx, s.path("copy"), brasa.Overwrite()))
	s.same("objects of the copy", len(s.names("copy/")), 2)

	s.remove("out/" + names[2])
	_, err := s.read("out")
	s.wantError(err, s.path("out/"+names[2]), "removed")
	s.same("the part that is left", s.lines("out/part-00000*"), words("a"))
}

func TestAnUnconfirmedManifestKeepsItsParts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.write(words("old")))
	// The manifest arrives, and nothing is heard from the store after that.
	s.injectAt("put", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		s.inject(refusing(http.StatusServiceUnavailable, "ServiceUnavailable"))
		loseReply(w, r, next)
	})
	s.wantError(s.write(words("x y"), brasa.Overwrite()), "either the earlier output or the new")
	s.inject(nil)
	s.same("lines", s.lines("out"), words("x y"))
}

func TestPassingFaults(t *testing.T) {
	for name, f := range passingFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.must(s.write(words("old")))
			s.stage(s.begin(1, true), 0, "abandoned", "")
			hit := s.injectOnce(f)
			s.must(s.write(words("x y"), brasa.Overwrite()))
			s.same("operations", hit(), []string{"abort", "complete", "delete", "get", "head", "list", "list uploads", "part", "put", "start"})
			s.wantOnly("part-00000", "part-00001")
			s.injectOnce(f)
			s.same("lines", s.lines("out"), words("x y"))
		})
	}
}

func TestAnObjectOfSeveralParts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The lines are 1 KiB, so the first object ends exactly where a part does.
	line := func(i int) string { return fmt.Sprintf("%07d", i) + strings.Repeat("x", 1016) }
	e := s.engine()
	for _, n := range []int{8 << 10, 17<<10 + 1} {
		s.injectOnce(loseReply)
		s.must(e.Range(n, 1).Map(line).WriteText(s.ctx, s.path("out"), brasa.Overwrite()))
		s.wantOnly("part-00000")
		s.injectOnce(cutReply)
		got := s.lines("out")
		want, err := e.Range(n, 1).Map(line).Collect(s.ctx)
		if s.must(err); !slices.Equal(got, want) {
			t.Fatalf("read %d lines, which are not the %d written", len(got), n)
		}
	}
}
