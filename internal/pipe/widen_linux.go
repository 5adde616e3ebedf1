package pipe

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold several blocks if the system allows it, so that its two ends take turns
// less often. f is the command's end, which this puts in blocking mode.
func widen(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 4*blockSize) }
