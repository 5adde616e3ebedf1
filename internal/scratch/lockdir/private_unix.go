//go:build unix

package lockdir

import (
	"io/fs"
	"os"
	"syscall"
)

func private(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(st.Uid) == os.Geteuid() && info.Mode()&0o022 == 0
}
