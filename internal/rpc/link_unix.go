//go:build unix

package rpc

import (
	"os"
	"syscall"
)

// inherit takes over a pipe from the parent. It is made non-blocking because a
// goroutine that blocks in a system call keeps its processor from tasks for a while.
func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "link")
}
