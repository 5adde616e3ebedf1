package output

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func TestAppearsOnlyAtCommit(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "missing", "parents")
	dir := filepath.Join(parent, "out")
	j := begin(t, dir+"/", 3, false)

	var remote Staging
	encoded, err := json.Marshal(j.Staging())
	check(t, err)
	check(t, json.Unmarshal(encoded, &remote))

	parts := []string{"a\n", "", strings.Repeat("c", 2*writeBackBytes+1)}
	receipts := make([]string, len(parts))
	for i := len(parts) - 1; i >= 0; i-- {
		receipts[i], err = writePart(remote, i, 0, parts[i])
		check(t, err)
	}
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before Commit: %v, want no target", err)
	}
	check(t, j.Commit(receipts))
	check(t, j.Abort())
	wantError(t, j.Commit(receipts), "ended")
	wantFiles(t, dir, outputOf(parts...))
	wantEntries(t, parent, "out")
}

func TestNoParts(t *testing.T) {
	dir := t.TempDir()
	check(t, write(dir, false))
	wantFiles(t, dir, outputOf())
	check(t, write(dir, true, "a"))
	wantFiles(t, dir, outputOf("a"))
}

func TestPartNamesSort(t *testing.T) {
	for _, parts := range []int{2, 100_000, 100_001, 1_000_001} {
		s := Staging{Parts: parts}
		first, last := s.partName(0), s.partName(parts-1)
		if len(first) != len(last) || !partPattern().MatchString(last) || (parts <= 100_000) != (first == "part-00000") {
			t.Errorf("%d parts run from %s to %s", parts, first, last)
		}
	}
}

func TestFourPartsThenTwo(t *testing.T) {
	eachWay(t, func(t *testing.T, parent, dir string) {
		check(t, write(dir, false, "a", "b", "c", "d"))
		_, err := Begin(dir, 2, false)
		wantError(t, err, dir, "brasa.Overwrite()")
		if !errors.Is(err, fs.ErrExist) {
			t.Errorf("%v does not match fs.ErrExist", err)
		}
		check(t, begin(t, dir, 2, true).Abort())
		wantFiles(t, dir, outputOf("a", "b", "c", "d"))

		check(t, write(dir, true, "x", "y"))
		wantFiles(t, dir, outputOf("x", "y"))
		wantEntries(t, parent, "out")
	})
}

func TestOverwriteSparesOtherFiles(t *testing.T) {
	for name, theirs := range map[string]files{
		"plain file":      {"out": "x"},
		"notes":           {"out/notes.txt": "x"},
		"own csv":         {"out/part-0.csv": "x"},
		"copy of a part":  {"out/part-00000": "x", "out/part-00000.bak": "x", "out/_SUCCESS": ""},
		"notes in a key":  {"out/k=1/part-00000": "x", "out/k=1/notes": "x", "out/_SUCCESS": ""},
		"keys, no marker": {"out/k=1/part-00000": "x"},
		"no marker":       {"out/part-00000": "x"},
		"hidden file":     {"out/part-00000": "x", "out/_SUCCESS": "", "out/.keep": ""},
		"subdirectory":    {"out/part-00000/data": "x", "out/_SUCCESS": ""},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(t *testing.T, parent, dir string) {
				earlier := begin(t, dir, 1, true)
				create(t, parent, theirs)
				_, plainErr := Begin(dir, 1, false)
				_, overwriteErr := Begin(dir, 1, true)
				for _, err := range []error{plainErr, overwriteErr, commit(earlier, "new")} {
					if !errors.Is(err, fs.ErrExist) {
						t.Errorf("error = %v, want a refusal", err)
					}
				}
				wantFiles(t, parent, theirs)
			})
		})
	}
}

func TestFileAddedJustBeforeTheRename(t *testing.T) {
	eachWay(t, func(t *testing.T, parent, dir string) {
		check(t, write(dir, false, "old"))
		add := sync.OnceFunc(func() { create(t, dir, files{"notes": "x"}) })
		way := exchange
		exchange = func(a, b string) error { add(); return way(a, b) }

		wantError(t, write(dir, true, "new"), `"notes"`)
		want := outputOf("old")
		want["notes"] = "x"
		wantFiles(t, dir, want)
		wantEntries(t, parent, "out")
	})
}

func TestFailedSecondStepRestores(t *testing.T) {
	eachWay(t, func(t *testing.T, parent, dir string) {
		check(t, write(dir, false, "old"))
		exchange = noExchange
		move = func(from, to string) error {
			if filepath.Base(from) == newName {
				return errors.New("disk on fire")
			}
			return moveDir(from, to)
		}
		wantError(t, write(dir, true, "new"), "disk on fire")
		wantFiles(t, dir, outputOf("old"))
		wantEntries(t, parent, "out")
	})
}

func TestOverwriteOwnInput(t *testing.T) {
	for _, name := range []string{"out", "link", "./out/../out/", "alias/out", "sub/up/../out"} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS == "windows" && strings.Contains(name, "up/..") {
				t.Skip("Windows removes .. before it follows links")
			}
			eachWay(t, func(t *testing.T, parent, dir string) {
				t.Chdir(parent)
				check(t, write("out", false, "a", "b"))
				check(t, os.Mkdir("sub", 0o777))
				symlink(t, "out", "link")
				symlink(t, ".", "alias")
				symlink(t, dir, "sub/up")

				j := begin(t, name, 1, true)
				input := contentsOf(t, dir)
				check(t, commit(j, input["part-00000"]+input["part-00001"]))
				wantFiles(t, dir, outputOf("ab"))
				wantFiles(t, "link", outputOf("ab"))
				wantEntries(t, parent, "alias", "link", "out", "sub")
			})
		})
	}
}

func TestParentOfInputIsRefused(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "d")
	check(t, write(dir, false, "a"))
	wantError(t, write(parent, true, "b"), `"d"`)
	wantFiles(t, dir, outputOf("a"))
}

func TestBadTargets(t *testing.T) {
	wd := t.TempDir()
	t.Chdir(wd)
	for _, name := range []string{".", wd, "/"} {
		wantError(t, write(name, true, "a"), "name a subdirectory")
	}
	wantError(t, write("", true, "a"), "empty")
	_, err := Begin("out", -1, false)
	wantError(t, err, "-1 parts")
	wantEntries(t, wd)

	create(t, wd, files{"file": "x"})
	wantError(t, write("file/out", true, "a"), "output file/out")
	symlink(t, "loop", "loop")
	wantError(t, write("loop", true, "a"), "output loop")
}

func TestRelativeTargetSurvivesChdir(t *testing.T) {
	wd := t.TempDir()
	t.Chdir(wd)
	j := begin(t, "out", 1, false)
	t.Chdir(t.TempDir())
	check(t, commit(j, "a"))
	wantFiles(t, filepath.Join(wd, "out"), outputOf("a"))
}

func TestRacingJobs(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		t.Run("overwrite="+strconv.FormatBool(overwrite), func(t *testing.T) {
			eachWay(t, func(t *testing.T, parent, dir string) {
				for range 10 {
					check(t, os.RemoveAll(dir))
					errs := make([]error, 4)
					var wg sync.WaitGroup
					for i := range errs {
						id := strconv.Itoa(i)
						wg.Go(func() { errs[i] = write(dir, overwrite, id, id, id) })
					}
					wg.Wait()

					got := contentsOf(t, dir)
					winner := got["part-00000"]
					if !maps.Equal(got, outputOf(winner, winner, winner)) {
						t.Fatalf("mixed output: %v", got)
					}
					for i, err := range errs {
						if overwrite || strconv.Itoa(i) == winner {
							check(t, err)
						} else {
							wantError(t, err, "brasa.Overwrite()")
						}
					}
					wantEntries(t, parent, "out")
				}
			})
		})
	}
}

func TestLateAttempts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file keeps its directory until a later sweep")
	}
	for _, committed := range []bool{true, false} {
		parent := t.TempDir()
		j := begin(t, filepath.Join(parent, "out"), 1, false)
		s := j.Staging()
		asleep, err := createPart(s, 0, 0)
		check(t, err)
		winner, err := writePart(s, 0, 1, "winner")
		check(t, err)
		_, err = writePart(s, 0, 1, "loser")
		check(t, err)

		want, entries := files{}, []string(nil)
		if committed {
			check(t, j.Commit([]string{winner}))
			want, entries = files{"out/_SUCCESS": "", "out/part-00000": "winner"}, []string{"out"}
		} else {
			check(t, j.Abort())
			wantError(t, j.Commit([]string{winner}), "ended")
		}

		_, _ = asleep.Write([]byte("late"))
		_, _ = asleep.Finish()
		_, err = createPart(s, 0, 2)
		wantError(t, err, "ended")
		wantFiles(t, parent, want)
		wantEntries(t, parent, entries...)
	}
}

func TestAbortAmongRunningAttempts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file keeps its directory until a later sweep")
	}
	parent := t.TempDir()
	for range 20 {
		j := begin(t, filepath.Join(parent, "out"), 1, false)
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				for p, err := createPart(j.Staging(), 0, 0); err == nil; p, err = createPart(j.Staging(), 0, 0) {
					_ = p.Close()
				}
			})
		}
		runtime.Gosched()
		err := j.Abort()
		wg.Wait()
		check(t, err)
		wantEntries(t, parent)
	}
}

func TestBadReceipts(t *testing.T) {
	for name, spoil := range map[string]func(a, b string) []string{
		"too few":  func(a, _ string) []string { return []string{a} },
		"swapped":  func(a, b string) []string { return []string{b, a} },
		"empty":    func(a, _ string) []string { return []string{a, ""} },
		"unknown":  func(a, b string) []string { return []string{a, strings.Replace(b, "\x00", "0\x00", 1)} },
		"with dir": func(a, b string) []string { return []string{a, b + "/../../lock"} },
	} {
		parent := t.TempDir()
		j := begin(t, filepath.Join(parent, "out"), 2, false)
		a, errA := writePart(j.Staging(), 0, 0, "a")
		b, errB := writePart(j.Staging(), 1, 0, "b")
		check(t, errors.Join(errA, errB))
		if j.Commit(spoil(a, b)) == nil {
			t.Errorf("%s: Commit succeeded", name)
		}
		wantEntries(t, parent)
	}
}

func TestDiscard(t *testing.T) {
	s := begin(t, filepath.Join(t.TempDir(), "out"), 1, false).Staging()
	_, err := createPart(s, 1, 0)
	wantError(t, err, "no part 1")
	p, err := createPart(s, 0, 0)
	check(t, err)
	p.Discard()
	p.Discard()
	_, err = p.Finish()
	wantError(t, err, "closed")
	wantEntries(t, s.Dir)
}

func TestSubdirectories(t *testing.T) {
	eachWay(t, func(t *testing.T, parent, dir string) {
		check(t, commitKeyed(begin(t, dir, 2, false), "a", "b"))
		wantFiles(t, dir, keyedOutputOf("a", "b"))
		wantError(t, write(dir, false, "x"), "already holds output")
		check(t, commitKeyed(begin(t, dir, 1, true), "c"))
		wantFiles(t, dir, keyedOutputOf("c"))

		j := begin(t, dir, 1, true)
		nothing, err := j.Staging().Attempt(t.Context(), 0, 0)
		check(t, err)
		receipt, err := nothing.Finish()
		check(t, errors.Join(err, j.Commit([]string{receipt})))
		wantEntries(t, dir, "_SUCCESS")
		wantEntries(t, parent, "out")
	})
}

func TestBadNames(t *testing.T) {
	a, err := begin(t, filepath.Join(t.TempDir(), "out"), 1, false).Staging().Attempt(t.Context(), 0, 0)
	check(t, err)
	for _, name := range [][2]string{{"..", ""}, {"k=1/..", ""}, {"/k=1", ""}, {"plain", ""}, {`k=\..`, ""}, {"", "csv"}, {"", ".a/b"}} {
		_, err := a.Create(name[0], name[1])
		wantError(t, err, "cannot be the name of a part")
	}
}
