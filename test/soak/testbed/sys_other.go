//go:build !linux

package testbed

import "syscall"

// With fails before any of this is used.
const sigStop, sigCont = syscall.Signal(0), syscall.Signal(0)

func attributes() *syscall.SysProcAttr { return nil }
