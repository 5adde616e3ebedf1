package testbed

import "syscall"

const sigStop, sigCont = syscall.SIGSTOP, syscall.SIGCONT

// attributes keep Ctrl-C from a child, and end the child if this process is killed.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
