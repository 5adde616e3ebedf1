package node

import (
	"os"

	"golang.org/x/sys/unix"
)

// killOnHangUp has the kernel kill a process group when the writer of a pipe
// goes, however it goes. The group holds the reading end, and nothing is ever
// written. A parent-death signal would reach the leader alone.
func killOnHangUp(reader *os.File, leader int) {
	fd := reader.Fd()
	_, _ = unix.FcntlInt(fd, unix.F_SETOWN, -leader)
	_, _ = unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGKILL))
	_, _ = unix.FcntlInt(fd, unix.F_SETFL, unix.O_ASYNC)
}
