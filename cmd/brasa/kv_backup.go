package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/store/backup"
)

// interruptible lets an action clean up after a signal.
func interruptible(run kvAction) kvAction {
	return func(ctx context.Context, args []string) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return run(ctx, args)
	}
}

// copying returns a function that says every few seconds how far a copy has come.
func copying() func(backup.Summary) {
	said := time.Now()
	return func(s backup.Summary) {
		if s.Keys%64 == 0 && time.Since(said) > 2*time.Second {
			said = time.Now()
			fmt.Fprintf(os.Stderr, "%s: %s, %s so far\n", s.Name, counted(s.Keys, "key"), size(float64(s.Bytes)))
		}
	}
}

func (p *printer) printCopied(summaries []backup.Summary) error {
	if p.json {
		return p.encode(summaries)
	}
	t := p.table("COLLECTION\tKEYS\tBYTES")
	for _, s := range summaries {
		t.row(s.Name, amount(float64(s.Keys)), size(float64(s.Bytes)))
	}
	t.end()
	return nil
}

func (k *kvRun) backup() *cobra.Command {
	var overwrite bool
	cmd := k.command("backup FILE [NAME...] [--overwrite]", "Write collections, or all of them, to a file", cobra.MinimumNArgs(1),
		k.connected(interruptible(func(ctx context.Context, args []string) error {
			m, err := k.conn.Map(ctx)
			if err != nil {
				return err
			}
			collections, err := m.Select(args[1:])
			if err != nil {
				return err
			}
			if len(collections) == 0 {
				return errors.New("there are no collections to back up")
			}
			saved, err := backup.Save(ctx, k.conn.Router(), collections, args[0], overwrite, copying())
			if err != nil {
				return err
			}
			return k.printCopied(saved)
		})))
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace an earlier backup, once the new one is whole")
	return cmd
}

func (k *kvRun) restore() *cobra.Command {
	var options backup.Options
	var check bool
	cmd := k.command("restore FILE [NAME...] [--as NAME] [--replace] [--replicas N] [--check]", "Make collections from a backup",
		cobra.MinimumNArgs(1), interruptible(func(ctx context.Context, args []string) error {
			file, err := backup.Open(ctx, args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			if check {
				return k.printCopied(file.Collections)
			}
			return k.connected(func(ctx context.Context, args []string) error {
				options.Names, options.Progress = args[1:], copying()
				restored, err := file.Restore(ctx, k.conn.Router(), options)
				if err != nil && len(restored) == 0 {
					return err
				}
				return errors.Join(k.printCopied(restored), err)
			})(ctx, args)
		}))
	flags := cmd.Flags()
	flags.StringVar(&options.As, "as", "", "call the collection `NAME`")
	flags.BoolVar(&options.Replace, "replace", false, "replace collections that exist, each in one step")
	flags.Func("replicas", "keep `N` copies (default as in the backup)", setCount(&options.Replicas))
	flags.BoolVar(&check, "check", false, "only check the file and list its collections; needs no cluster")
	return cmd
}
