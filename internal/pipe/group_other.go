//go:build !unix

package pipe

import "os/exec"

const shell = "sh"

// A group is the command's shell alone, where there are no process groups.
type group struct{ command *exec.Cmd }

func startGroup(cmd *exec.Cmd) (*group, error) { return &group{cmd}, cmd.Start() }

func (g *group) kill() { _ = g.command.Process.Kill() }
