package main

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/rpc"
)

func runCommand() *cobra.Command {
	var remote, detach, slurm, ui bool
	var profile string
	cmd := &cobra.Command{
		Use:   "run [--workers N | --cluster ADDR] [--memory SIZE] PKG [ARG...]",
		Short: "Build and run a program",
		Long: `Run builds the main package PKG and runs it. Everything after PKG, flags too,
goes to the program, as do standard input and signals. The exit status is the
program's. With --remote or --detach, or if the cluster has another OS or
architecture, the program runs on the node at ADDR, without standard input.`,
		Example: `  brasa run --memory 256MiB ./examples/wordcount books counts
  brasa run --workers 2 ./examples/wordcount books counts
  brasa run --cluster ` + defaultAddress + ` --detach ./examples/wordcount books counts`,
		Args: cobra.MatchAll(usage(cobra.MinimumNArgs(1)), func(cmd *cobra.Command, _ []string) error {
			if slurm && (remote || detach || cmd.Flags().Changed("workers") || cmd.Flags().Changed("cluster")) {
				return errors.New("--slurm starts its own nodes, so it takes no --workers, --cluster, --remote or --detach")
			}
			return chooseMode(cmd, remote || detach)
		}),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if ui && os.Getenv("BRASA_UI") == "" {
				if err := os.Setenv("BRASA_UI", "127.0.0.1:0"); err != nil {
					return err
				}
			}
			if profile != "" {
				return runProfiled(profile, slurm, args[0], args[1:])
			}
			if slurm {
				return runSlurm(cmd.Context(), args[0], args[1:])
			}
			return run(cmd.Context(), args[0], args[1:], remote || detach, detach)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	placeFlags(cmd)
	settingFlag(cmd, "resume", "BRASA_RESUME", "save finished stages under the name `ID`, and reuse those of an earlier run of that name", notEmpty)
	settingFlag(cmd, "checkpoints", "BRASA_CHECKPOINTS", "keep checkpoints in `DIR`, which all nodes share", notEmpty)
	flags.BoolVar(&slurm, "slurm", false, "run on a private cluster with a node on each host of this Slurm allocation")
	flags.BoolVar(&remote, "remote", false, "run the program's main function on a node too")
	flags.BoolVar(&detach, "detach", false, "like --remote, but print an ID for logs and stop, and leave it running")
	flags.BoolVar(&ui, "ui", false, "serve a web page of the program's jobs, until Ctrl-C (sets BRASA_UI)")
	flags.StringVar(&profile, "profile", "", "write one CPU profile of the driver and all executors to `FILE`")
	for _, local := range []string{"ui", "profile"} {
		cmd.MarkFlagsMutuallyExclusive(local, "remote")
		cmd.MarkFlagsMutuallyExclusive(local, "detach")
	}
	return cmd
}

// settingFlag adds a flag that sets an environment variable.
func settingFlag(cmd *cobra.Command, flag, variable, help string, check func(string) error) {
	cmd.Flags().Func(flag, help+" (sets "+variable+")", func(value string) error {
		if err := check(value); err != nil {
			return err
		}
		return os.Setenv(variable, value)
	})
}

// placeFlags adds the flags that say where to run, for [chooseMode], and in how much memory.
func placeFlags(cmd *cobra.Command) {
	settingFlag(cmd, "memory", "BRASA_MEMORY", "limit each process's memory to `SIZE`, such as 256MiB", setSize(new(int64)))
	settingFlag(cmd, "workers", "BRASA_WORKERS", "run on a private local cluster of `N` nodes", setCount(new(int)))
	settingFlag(cmd, "cluster", "BRASA_CLUSTER", "run on the cluster of the node at `ADDR`", rpc.CheckAddress)
}

func notEmpty(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	return nil
}

// chooseMode lets a flag that says where to run override the environment.
func chooseMode(cmd *cobra.Command, remote bool) error {
	workers, cluster := cmd.Flags().Changed("workers"), cmd.Flags().Changed("cluster")
	switch {
	case workers && cluster:
		return errors.New("give --workers or --cluster, not both")
	case remote && (workers || os.Getenv("BRASA_CLUSTER") == ""):
		return errors.New("--remote and --detach need --cluster")
	case workers:
		return os.Unsetenv("BRASA_CLUSTER")
	case cluster || remote:
		return os.Unsetenv("BRASA_WORKERS")
	}
	return nil
}

func run(ctx context.Context, pkg string, args []string, remote, detach bool) error {
	address := os.Getenv("BRASA_CLUSTER")
	if address == "" || os.Getenv("BRASA_WORKERS") != "" {
		return project.Run(pkg, args)
	}
	c, err := connect(address)
	if err != nil {
		return err
	}
	defer c.Close()
	members, err := c.Members(ctx, address)
	if err != nil {
		return err
	}
	if remote || !slices.ContainsFunc(members, isNative) {
		return c.runRemote(ctx, pkg, args, detach)
	}
	c.Close()
	return project.Run(pkg, args)
}

func isNative(m rpc.Member) bool { return m.OS == runtime.GOOS && m.Arch == runtime.GOARCH }
