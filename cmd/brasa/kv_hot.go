package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/ring/advice"
	"github.com/brasa-engine/brasa/internal/store/survey"
)

func (k *kvRun) hot() *cobra.Command {
	top := 10
	cmd := k.command("hot [NAME...] [--top N]", "Show the busiest nodes, shards and keys", cobra.ArbitraryArgs,
		k.surveyed(func(s *survey.Status, _ bool) error {
			shards, keys := s.Hottest(top)
			if !k.json {
				k.printHot(s, shards, keys)
				return nil
			}
			byShard := map[string]survey.Spreads{}
			for _, c := range s.Collections {
				byShard[c.Name] = c.ByShard
			}
			return k.encode(map[string]any{"nodes": s.Nodes, "by_node": s.ByNode, "by_shard": byShard, "shards": shards, "keys": keys})
		}))
	cmd.Flags().Func("top", "list `N` shards and keys (default 10)", setCount(&top))
	return cmd
}

func (p *printer) printHot(s *survey.Status, shards []survey.Busy, keys []survey.BusyKey) {
	p.printSpreads(s)
	t := p.table("NODE\tADDRESS\tLEADERS\t" + loadHeader + "\tRATE/MEAN")
	for _, n := range s.Nodes {
		if n.Up {
			t.row(slices.Concat([]any{n.ID, n.Address, n.Leaders}, loadCells(n.Load), []any{times(n.Rate(), s.ByNode.Rate.Mean)})...)
		}
	}
	t.end()
	t = p.table("COLLECTION\tSHARD\tFROM\tLEADER\t" + loadHeader + "\tRATE/MEAN")
	for _, b := range shards {
		c := s.Collections[slices.IndexFunc(s.Collections, func(c *survey.Collection) bool { return slices.Contains(c.Shards, b.Shard) })]
		t.row(slices.Concat([]any{c.Name, b.ID, first{c, b.Shard}, b.Leader}, loadCells(b.Load), []any{times(b.Times, 1)})...)
	}
	t.end()
	t = p.table("COLLECTION\tSHARD\tKEY\tRATE/S\tSHARE")
	for _, key := range keys {
		t.row(key.Collection, key.Shard, brief(key.Key), amount(key.Rate), percent(key.Share))
	}
	t.end()

	p.gap()
	for _, b := range shards {
		if b.Hotspot {
			fmt.Fprintf(p.out, "Hotspot: shard %d of %s serves %.1f times the mean.\n", b.ID, b.Collection, b.Times)
		}
	}
	switch {
	case len(shards) == 0:
		fmt.Fprintln(p.out, "Nothing was read or written lately.")
	case !shards[0].Hotspot:
		fmt.Fprintln(p.out, "No shard is a hotspot.")
	}
}

func (k *kvRun) plan() *cobra.Command {
	var files advice.Files
	options := advice.Options{Nodes: 3, Shards: 64}
	cmd := k.command("plan FILE... [--nodes N] [--to N] [--shards N] [--column NAME | --field N]",
		"Compare ways to partition a file of keys or an access log", cobra.MinimumNArgs(1), func(ctx context.Context, args []string) error {
			files.Paths, options.To = args, cmp.Or(options.To, options.Nodes+1)
			source, err := files.Open(ctx)
			if err != nil {
				return err
			}
			report, err := advice.Compare(source, options)
			if err != nil {
				return err
			}
			if k.json {
				return k.encode(report)
			}
			k.printPlan(report)
			return nil
		})
	cmd.Long = cmd.Short + `. It needs no cluster.
Each line is a request for a key. In a web server's log the key is the path, and in
a .csv, .tsv or .jsonl file it is the column "key".`
	flags := cmd.Flags()
	flags.Func("nodes", "plan for `N` nodes (default 3)", setCount(&options.Nodes))
	flags.Func("to", "measure the change to `N` nodes (default one more)", setCount(&options.To))
	flags.Func("shards", "cut the keys into `N` shards (default 64)", setCount(&options.Shards))
	flags.StringVar(&files.Column, "column", "", "take the keys from the column `NAME` of CSV or JSON Lines")
	flags.Func("field", "take word `N` of each line, from 1", setCount(&files.Field))
	cmd.MarkFlagsMutuallyExclusive("column", "field")
	return cmd
}

func (p *printer) printPlan(r *advice.Report) {
	keys := counted(r.Keys, "key")
	if r.Sampled {
		keys = "about " + keys
	}
	p.gap()
	fmt.Fprintf(p.out, "%s for %s, on %s with %s. Going to %s must move %s of the keys.\n", counted(r.Requests, "request"), keys,
		counted(r.Nodes, "node"), counted(r.Shards, "shard"), counted(r.To, "node"), percent(r.LeastMoved))
	t := p.table("SCHEME\tKEYS MAX/MEAN\tDEVIATION\tREQUESTS MAX/MEAN\tAT ONCE\tMOVED")
	for _, s := range r.Schemes {
		t.row(s.Name, times(s.Keys.Times, 1), percent(s.Keys.Deviation/s.Keys.Mean), times(s.Requests.Times, 1), times(s.AtOnce, 1), percent(s.Moved))
	}
	t.end()
	t = p.table("HOT KEY\tREQUESTS\tSHARE")
	for _, key := range r.Hot {
		t.row(brief(key.Key), amount(float64(key.Requests)), percent(key.Share))
	}
	t.end()
	p.gap()
	for _, line := range r.Advice {
		fmt.Fprintln(p.out, line)
	}
}
