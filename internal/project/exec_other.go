//go:build !unix

package project

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
)

// execute runs the program as a child and calls started once it is running.
func execute(binary string, args []string, started func()) error {
	// The console sends Ctrl-C to the child too: outlive it, and do not repeat it.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	cmd := exec.Command(binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	started()
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Status: exit.ExitCode()}
	}
	return err
}
