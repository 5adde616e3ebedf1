package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/slurm"
)

const slurmTask = "slurm-task"

func slurmTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:    slurmTask,
		Short:  "For run --slurm: be the node of one host",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			defer onSignal(func(syscall.Signal) { cancel() })()
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return slurm.Serve(ctx, os.Stdin, os.Stdout)
		},
	}
}

// runSlurm stays as the program's parent, so that the nodes have cleaned up when it returns.
func runSlurm(ctx context.Context, pkg string, args []string) error {
	if _, err := slurm.Hosts(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tmp := scratch.Open("")
	defer tmp.Close()
	dir, err := tmp.NewPath()
	if err != nil {
		return err
	}
	binary := filepath.Join(dir, programName(pkg))
	if err := errors.Join(os.Mkdir(dir, 0o700), project.Build(pkg, binary)); err != nil {
		return err
	}
	starting, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	nodes, err := slurm.Start(starting, self, slurmTask)
	if err != nil {
		return err
	}
	defer nodes.Close()
	tokenFile := filepath.Join(dir, ".token")
	if err := rpc.WriteSecret(tokenFile, nodes.Token); err != nil {
		return err
	}
	program := exec.Command(binary, args...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	program.Env = append(os.Environ(), "BRASA_CLUSTER="+nodes.Address, "BRASA_WORKERS=", rpc.TokenVariable+"=", rpc.TokenFileVariable+"="+tokenFile)
	if err := program.Start(); err != nil {
		return err
	}
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		defer terminal.Close()
	}
	defer onSignal(func(sig syscall.Signal) {
		if sig != syscall.SIGINT || terminal == nil { // Ctrl-C reaches the program by itself
			_ = program.Process.Signal(sig)
		}
	})()
	if err := program.Wait(); program.ProcessState == nil || err == nil {
		return err
	}
	if status := program.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return &project.ExitError{Status: 128 + int(status.Signal())}
	}
	return &project.ExitError{Status: program.ProcessState.ExitCode()}
}
