package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Completion follows the help: what is offered for an argument or a flag's value depends on
// the word in capitals that stands for it.

// completionWait is how long a press of Tab waits for a cluster.
const completionWait = time.Second

// completers has a function for each word in capitals that has completions.
type completers map[string]cobra.CompletionFunc

var (
	anyFile     = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	localValues = completers{
		"F": anyFile, "FILE": anyFile, "PATH": anyFile, "CMD": anyFile, "ARG": anyFile,
		"DIR":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"PKG":    cobra.FixedCompletions([]string{"go"}, cobra.ShellCompDirectiveFilterFileExt),
		"ROLE":   cobra.FixedCompletions([]string{"both", "compute", "store"}, cobra.ShellCompDirectiveNoFileComp),
		"FORMAT": cobra.FixedCompletions([]string{"csv", "jsonl", "tsv"}, cobra.ShellCompDirectiveNoFileComp),
	}
)

// addCompletion adds the commands help and completion, and completes all that needs no cluster.
func addCompletion(root *cobra.Command) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.ValidArgsFunction == nil && !cmd.DisableFlagParsing {
			completeArguments(cmd, nil)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if word, _ := pflag.UnquoteUsage(flag); word != "" {
				cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, completers(nil).of(word)))
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(root)

	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for command, example := range map[string]string{
		"help":                  "  brasa help kv scan",
		"completion":            "  source <(brasa completion bash)",
		"completion bash":       "  source <(brasa completion bash)",
		"completion zsh":        "  source <(brasa completion zsh)",
		"completion fish":       "  brasa completion fish | source",
		"completion powershell": "  brasa completion powershell | Out-String | Invoke-Expression",
	} {
		cmd, _, err := root.Find(strings.Fields(command))
		cobra.CheckErr(err)
		cmd.Example = example
	}
}

func (c completers) of(word string) cobra.CompletionFunc {
	for _, table := range []completers{c, localValues} {
		if complete := table[word]; complete != nil {
			return complete
		}
	}
	return cobra.NoFileCompletions
}

// completeArguments completes the arguments in cmd's synopsis, with its own completers before the usual ones.
func completeArguments(cmd *cobra.Command, own completers) {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		return own.of(argumentAt(cmd.Use, len(args)))(cmd, args, begun)
	}
}

// argumentAt returns the word that stands for argument i in a synopsis, or "" if there is none.
func argumentAt(synopsis string, i int) string {
	flags := regexp.MustCompile(`\[-[^]]*\]\S*| -\S+ \S+`)
	for at, word := range strings.Fields(flags.ReplaceAllString(synopsis, " "))[1:] {
		if at == i || strings.Contains(word, "...") {
			return strings.Trim(word, "[].")
		}
	}
	return ""
}

// fromCluster offers the names that list returns in time. They are other people's text on its way to a
// shell, so those with a character that one might act on are left out.
func fromCluster(list func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
		defer cancel()
		plain := regexp.MustCompile(`^[\pL\pN_.:/@+-]+$`)
		names := slices.DeleteFunc(list(ctx), func(name string) bool {
			return !strings.HasPrefix(name, begun) || !plain.MatchString(name) || slices.Contains(args, name)
		})
		slices.Sort(names)
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// completers offers the store's collections and nodes.
func (k *kvRun) completers() completers {
	fromMap := func(list func(*proto.Map) []string) cobra.CompletionFunc {
		return fromCluster(func(ctx context.Context) []string {
			conn, err := dial.Open(ctx, k.settings)
			if err != nil {
				return nil
			}
			defer conn.Router().Close()
			m, err := conn.Router().Map(ctx)
			if err != nil {
				return nil
			}
			return list(m)
		})
	}
	return completers{
		"NAME": fromMap(func(m *proto.Map) (names []string) {
			for _, c := range m.Collections {
				if !c.Hidden {
					names = append(names, c.Name)
				}
			}
			return names
		}),
		"NODE": fromMap(func(m *proto.Map) (addresses []string) {
			for _, n := range m.Nodes {
				addresses = append(addresses, n.Address)
			}
			return addresses
		}),
	}
}

// driverIDs offers the drivers that run on the cluster at address.
func driverIDs(address *string) cobra.CompletionFunc {
	return fromCluster(func(ctx context.Context) (ids []string) {
		c, err := connect(*address)
		if err != nil {
			return nil
		}
		defer c.Close()
		reports, _ := c.survey(ctx) // without them, nothing is offered
		for _, r := range reports {
			for _, d := range r.Drivers {
				ids = append(ids, d.ID)
			}
		}
		return ids
	})
}
