package output

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func moveDir(from, to string) error {
	fromName, fromErr := windows.UTF16PtrFromString(from)
	toName, toErr := windows.UTF16PtrFromString(to)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		_ = windows.RemoveDirectory(toName) // only if empty
		err = windows.MoveFileEx(fromName, toName, windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func isFixedError(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

// syncDir has nothing to do: moveDir writes through.
func syncDir(string) error { return nil }

func whyFixedBySystem(string, fs.FileInfo) string { return "" }

// copyAccess leaves dst with the access list that it inherited.
func copyAccess(_, _ string, _ fs.FileInfo) {}

func startWriteBack(*os.File, int64, int64) {}
