package scratch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const rootVariable = "SCRATCH_TEST_ROOT"

func TestMain(m *testing.M) {
	if root := os.Getenv(rootVariable); root != "" {
		d := Open(root)
		path, _ := newFile(d)
		fmt.Println(path)
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = d.Close()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(d *Dir) (string, error) {
	path, err := d.NewPath()
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return "", err
	}
	return path, f.Close()
}

func wantEntries(t *testing.T, dir string, want int) {
	t.Helper()
	if got, err := os.ReadDir(dir); err != nil || len(got) != want {
		t.Fatalf("%s holds %v (%v), want %d entries", dir, got, err, want)
	}
}

// otherProcess starts a process that makes a temporary file under root.
func otherProcess(t *testing.T, root string) (path string, kill func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), rootVariable+"="+root)
	_, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(line), func() {
		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
}

func TestLifetime(t *testing.T) {
	root := t.TempDir()
	t.Setenv("TMPDIR", root)
	t.Setenv("TMP", root)
	check(t, Open("").Close())
	d := Open("")
	wantEntries(t, root, 0)

	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			if _, err := newFile(d); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	wantEntries(t, root, 1)
	if info, err := os.Stat(d.home); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("home is %v (%v), want mode 0700", info, err)
	}

	check(t, d.Close())
	check(t, d.Close())
	if _, err := d.NewPath(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("NewPath after Close: %v", err)
	}
	wantEntries(t, root, 0)
}

func TestRoots(t *testing.T) {
	wd := t.TempDir()
	t.Chdir(wd)
	d := Open("not/yet")
	t.Chdir(t.TempDir())
	path, err := newFile(d)
	check(t, err)
	wantEntries(t, filepath.Join(wd, "not/yet"), 1)

	if _, err := Open(path).NewPath(); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("with a file as root: %v, want an error that names it", err)
	}
	check(t, d.Close())
}

func TestKilledProcess(t *testing.T) {
	root := t.TempDir()
	path, kill := otherProcess(t, root)
	check(t, Open(root).Close())
	wantEntries(t, filepath.Dir(path), 1)
	kill()
	Open(root)
	wantEntries(t, root, 0)
}

func TestUntrustedHomeIsAvoided(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	for name, occupy := range map[string]func(home string) error{
		"link":        func(home string) error { return os.Symlink(t.TempDir(), home) },
		"open to all": func(home string) error { return errors.Join(os.Mkdir(home, 0o700), os.Chmod(home, 0o777)) },
		"other owner": func(home string) error {
			return errors.Join(os.Mkdir(home, 0o700), os.Chown(home, os.Geteuid()+1, -1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			home := Open(root).home
			if err := occupy(home); err != nil {
				t.Skip(err)
			}
			_, kill := otherProcess(t, root)
			kill()
			wantEntries(t, root, 2)
			Open(root)
			wantEntries(t, root, 1)
			wantEntries(t, home, 0)
		})
	}
}

func TestEnginesComeAndGo(t *testing.T) {
	root := t.TempDir()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 100 {
				d := Open(root)
				_, err := newFile(d)
				if err := errors.Join(err, d.Close()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	wantEntries(t, root, 0)
}
