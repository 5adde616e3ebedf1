package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/ring"
	"github.com/brasa-engine/brasa/internal/store/coding"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/survey"
)

// surveyed gives an action the state of the collections that the arguments name.
func (k *kvRun) surveyed(run func(s *survey.Status, named bool) error) kvAction {
	return k.connected(func(ctx context.Context, args []string) error {
		s, err := survey.Take(ctx, k.conn, true, args...)
		if err != nil {
			return err
		}
		return run(s, len(args) > 0)
	})
}

func (k *kvRun) list() *cobra.Command {
	return k.command("list", "List the collections", cobra.NoArgs, k.surveyed(func(s *survey.Status, _ bool) error {
		if !k.json {
			k.printCollections(s)
			if len(s.Collections) == 0 {
				fmt.Fprintln(os.Stderr, "There are no collections yet: see brasa kv create.")
			}
			return nil
		}
		type entry struct {
			*survey.Collection
			Shards  int       `json:"shards"`
			ByShard *struct{} `json:"by_shard,omitempty"`
			Hot     *struct{} `json:"hot_keys,omitempty"`
		}
		list := []entry{}
		for _, c := range s.Collections {
			list = append(list, entry{Collection: c, Shards: len(c.Shards)})
		}
		return k.encode(list)
	}))
}

func (k *kvRun) status() *cobra.Command {
	var replicas bool
	cmd := k.command("status [NAME...] [--replicas]", "Show the store's nodes and shards, and what is wrong or moving", cobra.ArbitraryArgs,
		k.surveyed(func(s *survey.Status, named bool) error {
			if k.json {
				return k.encode(s)
			}
			k.printStoreNodes(s)
			k.printCollections(s)
			k.printSpreads(s)
			if named {
				k.printShards(s)
			}
			k.printUnsettled(s)
			if replicas {
				k.printReplicas(s)
			}
			k.printSummary(s)
			return nil
		}))
	cmd.Long = cmd.Short + ".\nWith names it covers only those collections, and lists all their shards."
	cmd.Flags().BoolVar(&replicas, "replicas", false, "show each replica's log position and lag")
	return cmd
}

const loadHeader = "KEYS\tBYTES\tREADS/S\tWRITES/S"

func loadCells(l survey.Load) []any {
	about := "~"
	if l.Exact {
		about = ""
	}
	return []any{about + amount(float64(l.Keys)), about + size(float64(l.Bytes)), amount(l.Reads), amount(l.Writes)}
}

func (p *printer) printStoreNodes(s *survey.Status) {
	t := p.table("NODE\tADDRESS\tZONE\tREPLICAS\tLEADERS\t" + loadHeader + "\tDISK\tSTATE")
	for _, n := range s.Nodes {
		state, disk := "up", size(float64(n.DiskBytes))
		if !n.Up {
			state, disk = "down", "?"
		}
		if n.Dead {
			state += ", being replaced"
		}
		if n.Draining {
			state += ", draining"
		}
		if n.ID == s.Directory.Leader {
			state += ", directory"
		}
		t.row(slices.Concat([]any{n.ID, n.Address, cmp.Or(n.Zone, "-"), n.Replicas, n.Leaders}, loadCells(n.Load), []any{disk, state})...)
	}
	t.end()
}

func (p *printer) printCollections(s *survey.Status) {
	t := p.table("COLLECTION\tBY\tSHARDS\tREPLICAS\t" + loadHeader + "\tSTATE")
	for _, c := range s.Collections {
		by, load := c.Partitioned, loadCells(c.Load)
		if c.Salt > 0 {
			by += fmt.Sprint(", salt ", c.Salt)
		}
		if slices.ContainsFunc(c.Shards, func(s *survey.Shard) bool { return s.Leader == 0 }) {
			load = unknownLoad
		}
		t.row(slices.Concat([]any{c.Name, by, len(c.Shards), c.Replicas}, load, []any{c.State})...)
	}
	t.end()
}

var unknownLoad = []any{"?", "?", "?", "?"}

// printSpreads leaves out what there is none of.
func (p *printer) printSpreads(s *survey.Status) {
	t := p.table("BALANCE\tOF\tMAX\tMEAN\tDEVIATION\tMAX/MEAN")
	rows := func(among string, s survey.Spreads) {
		row := func(of string, s ring.Spread, show func(float64) string) {
			if s.Total > 0 {
				t.row(among, of, show(s.Max), show(s.Mean), show(s.Deviation), times(s.Max, s.Mean))
			}
		}
		row("keys", s.Keys, amount)
		row("bytes", s.Bytes, size)
		row("reads/s", s.Reads, amount)
		row("writes/s", s.Writes, amount)
	}
	rows("nodes", s.ByNode)
	for _, c := range s.Collections {
		rows("shards of "+c.Name, c.ByShard)
	}
	t.end()
}

// first is where a shard begins, which is safe to print.
type first struct {
	*survey.Collection
	*survey.Shard
}

func (f first) String() string {
	switch {
	case f.Partitioned == "hash":
		return fmt.Sprint("slot ", f.FirstSlot)
	case f.Salt > 0:
		return fmt.Sprintf("bucket %d, %s", f.FirstSlot, brief(f.FirstKey))
	}
	return brief(f.FirstKey).String()
}

// brief is a key that must not make a table too wide.
type brief coding.Bytes

func (b brief) String() string {
	if text := coding.Bytes(b).String(); len(text) <= 80 {
		return text
	}
	return fmt.Sprintf("%.60q...", []byte(b))
}

// members lists a shard's nodes, with a star on the leader, and the largest lag among them.
func members(s *survey.Shard) (nodes string, lag uint64) {
	var list []string
	for _, r := range s.Replicas {
		name := fmt.Sprint(r.Node)
		switch {
		case r.Role == "leader":
			name += "*"
		case !r.Up:
			name += "?"
		}
		list, lag = append(list, name), max(lag, r.Lag)
	}
	return strings.Join(list, " "), lag
}

func (p *printer) printShards(s *survey.Status) {
	t := p.table("COLLECTION\tSHARD\tFROM\tNODES\t" + loadHeader + "\tLAG\tSTATE")
	for _, c := range s.Collections {
		for _, shard := range c.Shards {
			nodes, lag := members(shard)
			load := loadCells(shard.Load)
			if shard.Leader == 0 {
				load = unknownLoad
			}
			t.row(slices.Concat([]any{c.Name, shard.ID, first{c, shard}, nodes}, load, []any{lag, shard.State})...)
		}
	}
	t.end()
}

// allShards yields each shard with the name of its collection, the directory first.
func allShards(s *survey.Status) func(func(string, *survey.Shard) bool) {
	return func(yield func(string, *survey.Shard) bool) {
		more := yield("(directory)", s.Directory)
		for _, c := range s.Collections {
			for _, shard := range c.Shards {
				more = more && yield(c.Name, shard)
			}
		}
	}
}

// printUnsettled lists the shards that cannot serve, and then those that are moving.
func (p *printer) printUnsettled(s *survey.Status) {
	const most = 20
	t, rows := p.table("COLLECTION\tSHARD\tNODES\tSTATE\tLEAVING\tJOINING"), 0
	list := func(nodes any) string { return cmp.Or(strings.Trim(fmt.Sprint(nodes), "[]"), "-") }
	for _, state := range slices.Backward(survey.States[1:]) {
		for name, shard := range allShards(s) {
			if shard.State != state || state == survey.Degraded && len(shard.Leaving)+len(shard.Joining) == 0 {
				continue
			}
			if rows++; rows <= most {
				nodes, _ := members(shard)
				t.row(name, shard.ID, nodes, state, list(shard.Leaving), list(shard.Joining))
			}
		}
	}
	if t.end(); rows > most {
		fmt.Fprintf(p.out, "and %d more\n", rows-most)
	}
}

func (p *printer) printReplicas(s *survey.Status) {
	t := p.table("COLLECTION\tSHARD\tNODE\tROLE\tTERM\tLOG\tCOMMITTED\tAPPLIED\tLAG")
	for name, shard := range allShards(s) {
		for _, r := range shard.Replicas {
			if r.Up {
				t.row(name, shard.ID, r.Node, r.Role, r.Term, fmt.Sprint(r.First, "-", r.Last), r.Commit, r.Applied, r.Lag)
			} else {
				t.row(name, shard.ID, r.Node, r.Role, "?", "?", "?", "?", "?")
			}
		}
	}
	t.end()
}

// printSummary prints the state of the store in a line.
func (p *printer) printSummary(s *survey.Status) {
	shards, up, in := 0, 0, map[string]int{}
	for _, c := range s.Collections {
		for _, shard := range c.Shards {
			shards++
			in[shard.State]++
		}
	}
	for _, n := range s.Nodes {
		if n.Up {
			up++
		}
	}
	var states []string
	for _, state := range survey.States {
		if n := in[state]; n > 0 {
			states = append(states, fmt.Sprint(n, " ", strings.Replace(state, "no ", "with no ", 1)))
		}
	}
	p.gap()
	fmt.Fprintf(p.out, "Store: %d of %s up; directory: %s; %s in %s", up, counted(len(s.Nodes), "node"), s.Directory.State,
		counted(shards, "shard"), counted(len(s.Collections), "collection"))
	if shards > 0 {
		fmt.Fprint(p.out, ": ", strings.Join(states, ", "))
	}
	fmt.Fprintln(p.out)
}

// printStore ends brasa status. A cluster may have no store, and then it prints nothing.
func printStore(ctx context.Context, address string) error {
	conn, err := dial.Open(ctx, dial.Settings{Address: address})
	if err != nil {
		return nil
	}
	defer conn.Router().Close()
	s, err := survey.Take(ctx, conn, false)
	if err != nil {
		return err
	}
	p := printer{out: bufio.NewWriter(os.Stdout), printed: true}
	p.printSummary(s)
	return p.out.Flush()
}
