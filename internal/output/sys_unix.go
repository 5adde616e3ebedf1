//go:build unix

package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// moveDir is rename(2), which replaces an empty directory and nothing else, in
// one step and on every file system. [os.Rename] refuses an empty one too.
func moveDir(from, to string) error {
	return renameWith(unix.Rename, from, to)
}

func renameWith(call func(from, to string) error, from, to string) error {
	err := call(from, to)
	for errors.Is(err, unix.EINTR) {
		err = call(from, to)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// isFixedError reports whether a rename failed for a reason that whyFixed
// cannot foresee, such as a directory that belongs to a container's image.
func isFixedError(err error) bool {
	return errors.Is(err, unix.EXDEV) || errors.Is(err, unix.EBUSY)
}

// syncDir makes the entries of a directory durable, where that can be asked for.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func whyFixedBySystem(path string, info fs.FileInfo) string {
	parentInfo, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return ""
	}
	dir, parent, user := stat(info), stat(parentInfo), os.Geteuid()
	switch {
	case dir.Dev != parent.Dev || isMountRoot(path):
		return "it is a mount point"
	case parentInfo.Mode()&fs.ModeSticky != 0 && user != 0 && user != int(dir.Uid) && user != int(parent.Uid):
		return "it belongs to another user"
	case errors.Is(unix.Access(path, unix.W_OK), unix.EACCES):
		return "it is not writable"
	}
	return ""
}

// copyAccess gives the directory dst the owner, group and permissions of src,
// as far as this user and the file system allow.
func copyAccess(dst, src string, info fs.FileInfo) {
	st := stat(info)
	if os.Chown(dst, int(st.Uid), int(st.Gid)) != nil {
		_ = os.Chown(dst, -1, int(st.Gid))
	}
	copyAccessLists(dst, src)
	_ = os.Chmod(dst, info.Mode())
}

func stat(info fs.FileInfo) *syscall.Stat_t {
	st, _ := info.Sys().(*syscall.Stat_t)
	return st
}
