package brasatest

import "syscall"

// nodeAttributes wakes a frozen node when the test's process dies, so that it can clean up.
func nodeAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: thawSignal}
}
