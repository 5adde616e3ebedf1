//go:build !unix

package node

import (
	"errors"
	"runtime"
	"syscall"
)

var errUnsupported = errors.New("a node cannot run on " + runtime.GOOS)

// OwnGroup returns the attributes of a process that leads a new process group.
func OwnGroup() *syscall.SysProcAttr { return nil }

func signalGroup(int, syscall.Signal)     {}
func reapGroup(int)                       {}
func canEnter(string) bool                { return false }
func readNow(uintptr, []byte) (int, bool) { return 0, true }
