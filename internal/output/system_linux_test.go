package output

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// inChild reports whether this is the test's own process. If not, it runs the
// test in one, started with attr.
func inChild(t *testing.T, attr *syscall.SysProcAttr) bool {
	t.Helper()
	const variable = "OUTPUT_TEST_CHILD"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1", "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = attr
	out, err := cmd.CombinedOutput()
	if cmd.Process == nil || bytes.Contains(out, []byte("--- SKIP")) {
		t.Skipf("%v\n%s", err, out)
	}
	if !bytes.Contains(out, []byte("--- PASS")) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// withOwnMounts is inChild in a private mount namespace.
func withOwnMounts(t *testing.T) bool {
	t.Helper()
	return inChild(t, &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	})
}

func mount(t *testing.T, source, system string, flags uintptr, options string) string {
	t.Helper()
	dir := t.TempDir()
	if err := unix.Mount(source, dir, system, flags, options); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, 0)) })
	return dir
}

func TestMountPoints(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	for _, dir := range []string{mount(t, "none", "tmpfs", 0, ""), mount(t, t.TempDir(), "", unix.MS_BIND, "")} {
		_, err := Begin(dir, 1, true)
		wantError(t, err, "mount point", "name a subdirectory")
		check(t, write(filepath.Join(dir, "result"), false, "a"))
	}
}

func TestDirectoriesOfAContainerImage(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	layers := mount(t, "none", "tmpfs", 0, "")
	for _, name := range []string{"image/empty", "upper", "work"} {
		check(t, os.MkdirAll(filepath.Join(layers, name), 0o777))
	}
	create(t, layers+"/image/full", outputOf("old"))
	root := mount(t, "none", "overlay", 0,
		"userxattr,lowerdir="+layers+"/image,upperdir="+layers+"/upper,workdir="+layers+"/work")

	check(t, write(root+"/empty", false, "a"))
	check(t, write(root+"/empty", true, "b"))
	wantFiles(t, root+"/empty", outputOf("b"))

	wantError(t, write(root+"/full", true, "new"), "cannot be replaced")
	wantFiles(t, root+"/full", outputOf("old"))
	wantEntries(t, root, "empty", "full")
}

func TestFullDisk(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	parent := mount(t, "none", "tmpfs", 0, "size=64k")
	dir := filepath.Join(parent, "out")
	check(t, write(dir, false, "old"))
	j := begin(t, dir, 2, true)
	p, err := createPart(j.Staging(), 1, 0)
	check(t, err)
	_, writeErr := p.Write(make([]byte, 1<<20))
	_, finishErr := p.Finish()
	for _, err := range []error{writeErr, finishErr} {
		wantError(t, err, filepath.Join(dir, "part-00001"))
		if !errors.Is(err, unix.ENOSPC) {
			t.Errorf("%v does not match ENOSPC", err)
		}
	}
	check(t, j.Abort())
	wantFiles(t, dir, outputOf("old"))
	wantEntries(t, parent, "out")
}

func TestUnwritable(t *testing.T) {
	if !inChild(t, nil) {
		return
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		if err := syscall.Setuid(nobody); err != nil || unix.Access(os.TempDir(), unix.W_OK) != nil {
			t.Skip("cannot work as an ordinary user")
		}
	}
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	check(t, os.Mkdir(dir, 0o555))
	wantError(t, write(dir, false, "a"), "not writable")

	check(t, os.Chmod(dir, 0o755))
	check(t, os.Chmod(parent, 0o555))
	defer func() { check(t, os.Chmod(parent, 0o755)) }()
	wantError(t, write(dir, false, "a"), "cannot write in", "permission denied", "name a subdirectory")
	wantError(t, write(dir+"2", false, "a"), "cannot write in", "permission denied")
	check(t, write(filepath.Join(dir, "result"), false, "a"))
}

func TestPermissions(t *testing.T) {
	defer unix.Umask(unix.Umask(0o022))
	lstat := func(t *testing.T, path string) fs.FileInfo {
		info, err := os.Lstat(path)
		check(t, err)
		return info
	}
	eachWay(t, func(t *testing.T, _, dir string) {
		check(t, write(dir, false, "a"))
		if d, f := lstat(t, dir).Mode(), lstat(t, dir+"/part-00000").Mode(); d != fs.ModeDir|0o755 || f != 0o644 {
			t.Errorf("a new directory is %v with parts %v, want the umask's", d, f)
		}

		check(t, os.RemoveAll(dir))
		check(t, os.Mkdir(dir, 0o700))
		_ = os.Chown(dir, 1234, 5678) // as root
		check(t, os.Chmod(dir, fs.ModeSetgid|0o770))
		want := lstat(t, dir)
		for _, overwrite := range []bool{false, true} {
			check(t, write(dir, overwrite, "a"))
			got, part := lstat(t, dir), lstat(t, dir+"/part-00000")
			if got.Mode() != want.Mode() || stat(got).Uid != stat(want).Uid ||
				stat(got).Gid != stat(want).Gid || stat(part).Gid != stat(want).Gid {
				t.Errorf("got %+v with a part %+v, want the access of %+v", got, part, want)
			}
		}
	})
}

func TestAccessListIsKept(t *testing.T) {
	const name = "system.posix_acl_access"
	const want = "\x02\x00\x00\x00" +
		"\x01\x00\x07\x00\xff\xff\xff\xff" + // user::rwx
		"\x04\x00\x00\x00\xff\xff\xff\xff" + // group::---
		"\x10\x00\x07\x00\xff\xff\xff\xff" + // mask::rwx
		"\x20\x00\x00\x00\xff\xff\xff\xff" //   other::---
	dir := t.TempDir()
	if err := unix.Setxattr(dir, name, []byte(want), 0); err != nil {
		t.Skip(err)
	}
	check(t, write(dir, false, "a"))
	got := make([]byte, len(want))
	if _, err := unix.Getxattr(dir, name, got); err != nil || string(got) != want {
		t.Errorf("access list = %q, %v; want %q", got, err, want)
	}
}
