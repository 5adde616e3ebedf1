//go:build unix

package pipe

import (
	"os/exec"
	"syscall"
)

const shell = "/bin/sh"

// A group is a command's process group. Its leader is a shell that waits for the end of a pipe
// from this process, and then kills the group. So the group dies even if this process is killed,
// and its number is not reused while it may still be signalled.
type group struct{ leader, command *exec.Cmd }

func startGroup(cmd *exec.Cmd) (*group, error) {
	leader := exec.Command(shell, "-c", "trap '' HUP INT TERM; read line; kill -KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil { // which leader holds open until its Wait
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	g := &group{leader, cmd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *group) kill() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
	if g.command.Process != nil {
		_ = g.command.Process.Kill() // it may have left the group
	}
	_ = g.leader.Wait()
}
