package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/scratch"
)

// forwarded are the settings that a remote driver takes from this process.
var forwarded = []string{"BRASA_MEMORY", "BRASA_RESUME", "BRASA_CHECKPOINTS", "BRASA_BACKUP_TASKS", "BRASA_LOCAL_READS"}

// runRemote runs the driver on the node that was named, which may be the only one within reach.
func (c cluster) runRemote(ctx context.Context, pkg string, args []string, detach bool) error {
	remote, err := c.startRemote(ctx, pkg, args, detach)
	if err != nil {
		return err
	}
	defer remote.Close()
	if detach {
		fmt.Println(remote.ID)
		return nil
	}
	defer onSignal(func(sig syscall.Signal) { _ = remote.Signal(int(sig)) })()
	return relay(remote)
}

func (c cluster) startRemote(ctx context.Context, pkg string, args []string, detach bool) (*rpc.Remote, error) {
	status, err := c.Status(ctx, c.address)
	if err != nil {
		return nil, err
	}
	tmp := scratch.Open("")
	defer tmp.Close()
	d := rpc.Driver{Args: args, Detach: detach}
	if d.Binary, err = tmp.NewPath(); err != nil {
		return nil, err
	}
	if err := project.BuildFor(pkg, d.Binary, status.Node.OS, status.Node.Arch); err != nil {
		return nil, err
	}
	d.Dir, _ = os.Getwd()
	d.Name = programName(pkg)
	for _, name := range forwarded {
		if value := os.Getenv(name); value != "" {
			d.Env = append(d.Env, name+"="+value)
		}
	}
	return c.Run(ctx, c.address, d)
}

func programName(pkg string) string {
	path, _ := filepath.Abs(pkg) // any name will do
	return strings.TrimSuffix(filepath.Base(path), ".go")
}

// relay copies a driver's output, and makes its exit status this command's.
func relay(remote *rpc.Remote) error {
	status, err := remote.Relay(os.Stdout, os.Stderr)
	if status != 0 {
		return &project.ExitError{Status: status}
	}
	return err
}

func logsCommand() *cobra.Command {
	cmd := driverCommand("logs", func(ctx context.Context, c cluster, id string) error {
		remote, err := c.Logs(ctx, c.address, id)
		if err != nil {
			return err
		}
		defer remote.Close()
		return relay(remote)
	})
	cmd.Short = "Follow the output of a detached program"
	cmd.Long = `Logs prints a detached program's output from the start, follows it until the
program exits, and takes its exit status. Ctrl-C leaves the program running.`
	return cmd
}

func stopCommand() *cobra.Command {
	cmd := driverCommand("stop", func(ctx context.Context, c cluster, id string) error {
		status, err := c.Stop(ctx, c.address, id)
		if err == nil {
			fmt.Fprintf(os.Stderr, "%s has exited with status %d.\n", id, status)
		}
		return err
	})
	cmd.Short = "End a detached program"
	cmd.Long = "Stop sends SIGTERM to a program that runs on a node, and SIGKILL ten seconds later.\nIt returns when the program has exited."
	return cmd
}

// driverCommand makes a command that calls run with the node that has a driver.
func driverCommand(name string, run func(ctx context.Context, c cluster, id string) error) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:                   name + " [--cluster ADDR] ID",
		Example:               "  brasa run --cluster " + defaultAddress + " --detach . > id\n  brasa " + name + " $(cat id)",
		Args:                  usage(cobra.ExactArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := connect(address)
			if err != nil {
				return err
			}
			defer c.Close()
			if c.address, err = c.findDriver(cmd.Context(), args[0]); err != nil {
				return err
			}
			return run(cmd.Context(), c, args[0])
		},
	}
	clusterFlag(cmd, &address)
	completeArguments(cmd, completers{"ID": driverIDs(&address)})
	return cmd
}

func (c cluster) findDriver(ctx context.Context, id string) (address string, _ error) {
	has := func(s rpc.Status) bool {
		return slices.ContainsFunc(s.Drivers, func(d rpc.DriverStatus) bool { return d.ID == id })
	}
	if status, err := c.Status(ctx, c.address); err != nil || has(status) {
		return c.address, err
	}
	reports, err := c.survey(ctx)
	if err != nil {
		return "", err
	}
	for _, r := range reports {
		if has(r.Status) {
			return r.Node.Address, nil
		}
	}
	return "", fmt.Errorf("the cluster at %s has no driver %q; brasa status lists them", c.address, id)
}
