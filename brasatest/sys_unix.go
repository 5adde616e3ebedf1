//go:build unix

package brasatest

import "syscall"

const (
	supported = true

	freezeSignal = syscall.SIGSTOP
	thawSignal   = syscall.SIGCONT
)

func signalGroup(leader int, sig syscall.Signal) error { return syscall.Kill(-leader, sig) }
