package lockdir

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantExists(t *testing.T, path string, want bool) {
	t.Helper()
	if _, err := os.Lstat(path); (err == nil) != want {
		t.Errorf("%s exists: %v, want %v", path, err == nil, want)
	}
}

func TestSweepTakesOnlyWhatNobodyHolds(t *testing.T) {
	parent := t.TempDir()
	held, err := Create(parent, "p-")
	check(t, err)
	released, err := Create(parent, "p-")
	check(t, err)
	released.Release()

	Sweep(parent, "p-", func(string) error { return errors.New("keep") })
	wantExists(t, released.Path(), true)

	neverLocked := filepath.Join(parent, "p-0123456789abcdef")
	check(t, os.Mkdir(neverLocked, 0o700))
	Sweep(parent, "p-", nil)
	wantExists(t, held.Path(), true)
	wantExists(t, released.root, false)
	wantExists(t, neverLocked, false)

	check(t, held.Remove())
	wantExists(t, held.root, false)
}

func TestSweepSparesLookalikes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	parent := t.TempDir()
	var spared []string
	add := func(dir string) string {
		work := filepath.Join(dir, workName)
		check(t, os.MkdirAll(work, 0o700))
		spared = append(spared, work)
		return dir
	}
	for _, name := range []string{"p-notes", "p-0123456789abcdeg", "q-0123456789abcdef"} {
		add(filepath.Join(parent, name))
	}
	check(t, os.Symlink(add(t.TempDir()), filepath.Join(parent, "p-0000000000000001")))
	check(t, os.Chmod(add(filepath.Join(parent, "p-0000000000000002")), 0o777))
	if os.Chown(add(filepath.Join(parent, "p-0000000000000003")), os.Geteuid()+1, -1) != nil {
		spared = spared[:len(spared)-1]
	}

	Sweep(parent, "p-", nil)
	for _, work := range spared {
		wantExists(t, work, true)
	}
}

func TestCreateRacesWithSweeps(t *testing.T) {
	parent := t.TempDir()
	stop := make(chan struct{})
	var sweepers sync.WaitGroup
	defer sweepers.Wait()
	defer close(stop)
	for range 3 {
		sweepers.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					Sweep(parent, "p-", nil)
				}
			}
		})
	}
	for range 300 {
		d, err := Create(parent, "p-")
		check(t, err)
		Sweep(parent, "p-", nil)
		wantExists(t, d.Path(), true)
		check(t, d.Remove())
	}
}
