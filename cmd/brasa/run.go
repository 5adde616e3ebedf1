package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/project"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [--memory SIZE] PKG [ARG...]",
		Short: "Build and run a program",
		Long: `Run builds the main package PKG and runs it. Everything after PKG, flags too,
goes to the program, as do standard input and signals. The exit status is the
program's.`,
		Example:               "  brasa run --memory 256MiB ./examples/wordcount books counts",
		Args:                  usage(cobra.MinimumNArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return project.Run(args[0], args[1:])
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().Func("memory", "limit the engine's memory to `SIZE`, such as 256MiB (sets BRASA_MEMORY)", setMemory)
	return cmd
}

func setMemory(size string) error {
	if _, err := host.ParseSize(size); err != nil {
		return err
	}
	return os.Setenv("BRASA_MEMORY", size)
}
