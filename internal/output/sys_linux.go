package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func exchangeDirs(a, b string) error {
	err := renameWith(func(a, b string) error {
		return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	}, a, b)
	// File systems without the flag say EINVAL, and some sandboxes EPERM.
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
		return errors.ErrUnsupported
	}
	return err
}

// startWriteBack sends a range to the disk without waiting for it. Any failure
// shows in the final sync.
func startWriteBack(f *os.File, offset, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, n, unix.SYNC_FILE_RANGE_WRITE)
}

// isMountRoot also finds a bind mount, which may be on its parent's device.
func isMountRoot(path string) bool {
	var st unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, 0, 0, &st) == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

func copyAccessLists(dst, src string) {
	list := make([]byte, 8<<10)
	for _, name := range []string{"system.posix_acl_access", "system.posix_acl_default"} {
		if n, err := unix.Getxattr(src, name, list); err == nil {
			_ = unix.Setxattr(dst, name, list[:n], 0)
		} else {
			_ = unix.Removexattr(dst, name) // inherited from the parent
		}
	}
}
