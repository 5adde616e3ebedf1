package main

import (
	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/project"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR",
		Short: "Write a module with a working program",
		Long: `Init writes a Go module with a small word count into DIR. It never overwrites
a file. The module builds against the library's source that was installed with
this command, or against BRASA_HOME if that is set.`,
		Example:               "  brasa init app && cd app && brasa run .",
		Args:                  usage(cobra.ExactArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := project.Init(args[0]); err != nil {
				return err
			}
			cmd.PrintErrf("Wrote a word count to %s. In that directory, try: brasa run .\n", args[0])
			return nil
		},
	}
}
