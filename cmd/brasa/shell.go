package main

import (
	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/shell"
)

func shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell [--workers N | --cluster ADDR] [--memory SIZE]",
		Short: "Ask questions of cached data, in Go",
		Long: `Shell compiles and runs each line of Go that you type. The engine e and the
context ctx are ready, imports are automatic, and what you declare or cache
stays for later lines. Piped input runs as a script. Type :help for more.`,
		Example: `  brasa shell --workers 2
  echo 'e.Text("logs").Count(ctx)' | brasa shell`,
		Args:                  cobra.MatchAll(usage(cobra.NoArgs), func(cmd *cobra.Command, _ []string) error { return chooseMode(cmd, false) }),
		DisableFlagsInUseLine: true,
		RunE:                  func(*cobra.Command, []string) error { return shell.Run() },
	}
	placeFlags(cmd)
	return cmd
}
