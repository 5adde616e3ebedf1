package main

import (
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasExamplesThatFit(t *testing.T) {
	root := rootCommand()
	call := regexp.MustCompile(`\bbrasa ([^|&<>)\n]*)`)
	quoted := regexp.MustCompile(`'[^']*'`)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
		for _, match := range call.FindAllStringSubmatch(quoted.ReplaceAllString(cmd.Example, "text"), -1) {
			called, args, err := root.Find(strings.Fields(match[1]))
			if err != nil {
				t.Errorf("%s: %v", match[0], err)
			}
			for _, arg := range args {
				if name, ok := strings.CutPrefix(arg, "--"); ok && called.Flag(name) == nil {
					t.Errorf("%s: there is no flag %s", match[0], arg)
				}
			}
		}
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				visit(sub)
			}
		}
	}
	visit(root)
}

func TestVersionOfEachKindOfBuild(t *testing.T) {
	for _, c := range []struct{ version, revision, commit string }{
		{"v1.2.3", "", ""},
		{"v0.0.0-20270102150405-0123456789ab", "", "0123456789ab"},
		{"v0.0.0-20270102150405-0123456789ab+dirty", "0123456789abcdef", "0123456789abcdef"},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.version}}
		if c.revision != "" {
			info.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}}
		}
		if release, commit := recorded(info); release != c.version || commit != c.commit {
			t.Errorf("%v: got %q and %q", c, release, commit)
		}
	}
}
