//go:build unix

package progress

import "golang.org/x/sys/unix"

func enableEscapes(int) bool { return true }

func inBackground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil || foreground == 0 {
		return false // not our controlling terminal
	}
	own, err := unix.Getpgid(0)
	return err == nil && own != foreground
}
