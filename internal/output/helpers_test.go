package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// files maps slash-separated names to contents.
type files map[string]string

// outputOf is the directory that holds the given parts.
func outputOf(parts ...string) files {
	want := files{"_SUCCESS": ""}
	for i, text := range parts {
		want[fmt.Sprintf("part-%05d", i)] = text
	}
	return want
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if err == nil || !strings.Contains(err.Error(), fragment) {
			t.Fatalf("error = %v, want one with %q", err, fragment)
		}
	}
}

func create(t *testing.T, dir string, contents files) {
	t.Helper()
	for name, text := range contents {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(text), 0o666))
	}
}

func contentsOf(t *testing.T, dir string) files {
	t.Helper()
	got, root := files{}, os.DirFS(dir)
	check(t, fs.WalkDir(root, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		b, err := fs.ReadFile(root, name)
		got[name] = string(b)
		return err
	}))
	return got
}

func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	if diff := cmp.Diff(want, contentsOf(t, dir)); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", dir, diff)
	}
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	got, err := fs.Glob(os.DirFS(dir), "*")
	check(t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("entries of %s (-want +got):\n%s", dir, diff)
	}
}

func begin(t *testing.T, dir string, parts int, overwrite bool) *Job {
	t.Helper()
	j, err := Begin(dir, parts, overwrite)
	check(t, err)
	t.Cleanup(func() { _ = j.Abort() })
	return j
}

func writePart(s Staging, part, attempt int, text string) (string, error) {
	p, err := createPart(s, part, attempt)
	if err != nil {
		return "", err
	}
	defer p.Discard()
	if _, err := p.Write([]byte(text)); err != nil {
		return "", err
	}
	return p.Finish()
}

// A plainPart is an attempt with one file.
type plainPart struct {
	*Attempt
	io.WriteCloser
}

func createPart(s Staging, part, attempt int) (p plainPart, err error) {
	if p.Attempt, err = s.Attempt(context.Background(), part, attempt); err == nil {
		p.WriteCloser, err = p.Create("", "")
	}
	return p, err
}

func commit(j *Job, parts ...string) (err error) {
	receipts := make([]string, len(parts))
	for i, text := range parts {
		if receipts[i], err = writePart(j.Staging(), i, 0, text); err != nil {
			return err
		}
	}
	return j.Commit(receipts)
}

// keyedOutputOf is what commitKeyed makes.
func keyedOutputOf(parts ...string) files {
	want := files{"_SUCCESS": ""}
	for i, text := range parts {
		want[fmt.Sprintf("k=%s/j=1/part-%05d.csv.gz", text, i)] = text
		want[fmt.Sprintf("k=%s/j=1/part-%05d_000001.csv.gz", text, i)] = text
		want[fmt.Sprintf("k=all/part-%05d.csv.gz", i)] = text
	}
	return want
}

// commitKeyed writes three files for each part, two of them in one subdirectory.
func commitKeyed(j *Job, parts ...string) error {
	receipts := make([]string, len(parts))
	for i, text := range parts {
		a, err := j.Staging().Attempt(context.Background(), i, 0)
		if err != nil {
			return err
		}
		for _, subdir := range []string{"k=" + text + "/j=1", "k=all", "k=" + text + "/j=1"} {
			w, err := a.Create(subdir, ".csv.gz")
			if err != nil {
				return err
			}
			_, _ = io.WriteString(w, text) // Finish reports it
		}
		if receipts[i], err = a.Finish(); err != nil {
			return err
		}
	}
	return j.Commit(receipts)
}

func write(dir string, overwrite bool, parts ...string) error {
	j, err := Begin(dir, len(parts), overwrite)
	if err != nil {
		return err
	}
	return errors.Join(commit(j, parts...), j.Abort())
}

func noExchange(_, _ string) error { return errors.ErrUnsupported }

// eachWay runs test with the system's exchange, if it has one, and without.
func eachWay(t *testing.T, test func(t *testing.T, parent, dir string)) {
	for name, way := range map[string]func(a, b string) error{"exchange": exchangeDirs, "two steps": noExchange} {
		t.Run(name, func(t *testing.T) {
			exchange = way
			defer func() { exchange, move = exchangeDirs, moveDir }()
			parent := t.TempDir()
			test(t, parent, filepath.Join(parent, "out"))
		})
	}
}

func symlink(t *testing.T, to, name string) {
	t.Helper()
	if err := os.Symlink(to, name); err != nil {
		t.Skip(err)
	}
}
