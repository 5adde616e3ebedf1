package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store"
)

// The linker sets these in a release archive's command.
var release, commit string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Show the release, and what it is compatible with",
		Long: `Version prints this command's release and commit, and the Go that built it.
Nodes and programs work together if they have the same protocol. A node can
open a directory that has its store format.`,
		Example:               "  brasa version",
		Args:                  usage(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(cmd.OutOrStdout(), versionText())
			return err
		},
	}
}

func versionText() string {
	release, commit := release, commit
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		release, commit = recorded(info)
	}
	return fmt.Sprintf("brasa %s\ncommit %s\ngo %s %s/%s\nprotocol %s\nstore format %d\n",
		cmp.Or(release, "(devel)"), cmp.Or(commit, "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH, rpc.Version, store.Format)
}

// recorded returns what Go noted of the source. A downloaded module has a commit only in a pseudo-version.
func recorded(info *debug.BuildInfo) (release, commit string) {
	commit, _ = module.PseudoVersionRev(info.Main.Version)
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			commit = s.Value
		}
	}
	return info.Main.Version, commit
}
