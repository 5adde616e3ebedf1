package output

import (
	"errors"

	"golang.org/x/sys/unix"
)

func exchangeDirs(a, b string) error {
	err := renameWith(func(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }, a, b)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}
