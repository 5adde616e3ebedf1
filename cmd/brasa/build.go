package main

import (
	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/project"
)

func buildCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "build -o FILE PKG",
		Short: "Build a program into a binary",
		Long: `Build compiles the main package PKG into FILE. The binary reads its settings,
such as BRASA_MEMORY, from the environment.`,
		Example:               "  brasa build -o wordcount ./examples/wordcount",
		Args:                  usage(cobra.ExactArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return project.Build(args[0], output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the binary to `FILE`")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}
