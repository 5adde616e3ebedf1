//go:build unix

package node

import (
	"path/filepath"
	"syscall"
)

var errUnsupported error

// OwnGroup returns the attributes of a process that leads a new process group.
func OwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func signalGroup(leader int, sig syscall.Signal) { _ = syscall.Kill(-leader, sig) }

// reapGroup waits for the orphans of a killed group, which are this process's
// children if it is the first of a container.
func reapGroup(leader int) {
	for {
		if _, err := syscall.Wait4(-leader, nil, 0, nil); err != nil && err != syscall.EINTR {
			return
		}
	}
}

// canEnter reports whether dir can be a working directory.
func canEnter(dir string) bool {
	const search = 1
	return filepath.IsAbs(dir) && syscall.Access(dir+"/.", search) == nil
}

// readNow reads what a non-blocking pipe holds.
func readNow(fd uintptr, p []byte) (n int, ended bool) {
	for {
		n, err := syscall.Read(int(fd), p)
		if err != syscall.EINTR {
			return max(n, 0), n <= 0 && err != syscall.EAGAIN
		}
	}
}
