// Command brasa creates, builds and runs Brasa programs, and runs clusters. Its
// manual is docs/cli.md.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/project"
	_ "github.com/brasa-engine/brasa/s3" // for the commands that run jobs themselves
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "brasa",
		Short: "Create, build and run Brasa programs and clusters",
		Example: `  brasa init app && cd app && brasa run --workers 2 .
  brasa up --nodes 3 --dir /tmp/cluster
  brasa help run`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(initCommand(), runCommand(), buildCommand(),
		nodeCommand(), upCommand(), statusCommand(), uiCommand(), logsCommand(), stopCommand(), slurmTaskCommand())
	root.AddCommand(mapreduceCommand(), kvCommand())
	root.AddCommand(shellCommand())
	root.AddCommand(versionCommand())
	addCompletion(root)
	return root
}

func main() {
	root := rootCommand()
	// Cobra calls this only once it has accepted the command line.
	accepted := false
	root.PersistentPreRun = func(*cobra.Command, []string) { accepted = true }

	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	if exit, ok := errors.AsType[*project.ExitError](err); ok {
		os.Exit(exit.Status)
	}
	fmt.Fprintln(os.Stderr, "brasa:", err)
	if !accepted {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		os.Exit(2)
	}
	os.Exit(1)
}

// usage replaces the message of a failed check with the command's synopsis.
func usage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil || cmd.ValidateRequiredFlags() != nil || len(args) > 0 && args[0] == "" {
			return errors.New("usage: " + cmd.UseLine())
		}
		return nil
	}
}
