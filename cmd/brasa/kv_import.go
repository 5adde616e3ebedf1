package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/transport"
	"github.com/brasa-engine/brasa/kv"
	"github.com/brasa-engine/brasa/kvio"
)

type (
	rawEntry      = kv.Entry[string, string]
	rawCollection = kvio.Collection[string, string]
)

// The formats of files.
const (
	asCSV   = "csv"
	asTSV   = "tsv"
	asJSONL = "jsonl"
)

// formatOf returns the format that a file's name calls for, or "", and its last extension.
func formatOf(name string) (kind, last string) {
	name = strings.ToLower(name)
	if last = path.Ext(name); slices.Contains([]string{".gz", ".zst", ".bz2"}, last) {
		name = strings.TrimSuffix(name, last)
	}
	return map[string]string{".csv": asCSV, ".tsv": asTSV, ".jsonl": asJSONL, ".ndjson": asJSONL}[path.Ext(name)], last
}

func unknownFormat(name string) error {
	return fmt.Errorf("%s is not named .csv, .tsv or .jsonl: give --format", name)
}

// A transfer is an import or an export: a job of this binary, whose functions so capture nothing.
type transfer struct {
	*kvRun
	format     string
	distribute bool
}

func (x *transfer) flags(cmd *cobra.Command) {
	cmd.Flags().Func("format", "use `FORMAT`, whatever the names say: csv, tsv or jsonl", func(s string) error {
		if x.format = s; s != asCSV && s != asTSV && s != asJSONL {
			return errors.New("want csv, tsv or jsonl")
		}
		return nil
	})
	cmd.Flags().BoolVar(&x.distribute, "distribute", false, "run on the cluster's nodes, which must all see the files, and not here")
}

// ourWords has the flags for what the library's errors name.
var ourWords = strings.NewReplacer("kvio.Overwrite()", "--replace or --upsert", "kvio.KeepLast()", "--keep-last", "brasa.Overwrite()", "--overwrite",
	"CSVOptions.Separator", "--separator", "set CSVOptions.Encoding", "convert it")

// run exits if the job fails.
func (x *transfer) run(name string, job func(context.Context, *brasa.Engine, rawCollection) error) {
	s := x.conn.Settings()
	options := []brasa.Option{brasa.Workers(0), brasa.Resume("")}
	reach := []kvio.Option{kvio.Patience(s.Patience), kvio.Address(s.Address), kvio.Token(s.Token)}
	if x.distribute {
		transport.Start()
		address, _, _ := strings.Cut(s.Address, ",")
		options, reach = append(options, brasa.Cluster(address), brasa.Token(s.Token)), reach[:1]
	}
	brasa.MainWith(options, func(ctx context.Context, e *brasa.Engine) error {
		err := job(ctx, e, kvio.Open[string, string](e, name, reach...))
		if err == nil {
			return x.out.Flush()
		}
		if call, ok := errors.AsType[*exec.Error](err); ok && call.Stack != "" {
			return err
		} else if ok { // without a line of this program
			if err = call.Err; call.InputLine > 0 {
				err = fmt.Errorf("%s:%d: %w", call.Input, call.InputLine, err)
			}
		}
		if strings.Contains(err.Error(), proto.ErrNoCollection.Error()) {
			err = fmt.Errorf("%w; see brasa kv list and brasa kv create", err)
		}
		return errors.New(ourWords.Replace(err.Error()))
	})
}

func (k *kvRun) importFiles() *cobra.Command {
	x := &transfer{kvRun: k}
	var o importing
	var layout kv.Layout
	var upsert, keepLast bool
	cmd := k.command("import NAME PATH... [--key COLUMN]... [--value COLUMN] [--replace | --upsert]", "Load CSV, TSV or JSON Lines files into a collection",
		cobra.MinimumNArgs(2), k.connected(func(_ context.Context, args []string) error {
			if o.format = x.format; o.value != "" && len(o.keys) == 0 {
				return errors.New("--value needs --key")
			}
			if wanted := o.wanted(); slices.Contains(wanted, "") || len(slices.Compact(slices.Sorted(slices.Values(o.keys)))) < len(o.keys) {
				return errors.New("each --key must name another column")
			}
			var options []kvio.WriteOption
			if layout.Ranged = layout.Ranged || layout.Salt > 0; layout != (kv.Layout{}) {
				options = append(options, kvio.Layout(layout))
			}
			if o.replace {
				options = append(options, kvio.Overwrite())
			}
			if keepLast {
				options = append(options, kvio.KeepLast())
			}
			x.run(args[0], func(ctx context.Context, e *brasa.Engine, c rawCollection) error {
				write := c.WriteEntries
				if upsert {
					write = c.UpsertEntries
				}
				if err := write(ctx, o.read(e, args[1:]), options...); err != nil {
					return err
				}
				rows := e.Counter(rowsCounter).Value()
				return k.result(map[string]any{"name": args[0], "rows": rows}, "imported %s into %s", counted(int(rows), "row"), args[0])
			})
			return nil
		}))
	cmd.Long = cmd.Short + `.
Clients see all of the rows at once, or none. A PATH is a file, a directory, a glob or on s3://.
Without --key, the files are as brasa kv export writes them.`
	cmd.Example = `  brasa kv import users users.csv --key id
  brasa kv import prices 'prices/*.jsonl.gz' --key shop --key item --value price --range --replace`
	flags := cmd.Flags()
	flags.StringArrayVar(&o.keys, "key", nil, "take the key from `COLUMN`; several are joined with #")
	flags.StringVar(&o.value, "value", "", "take the value from `COLUMN` (default the whole row, as JSON)")
	flags.Func("separator", "cut cells at `CHAR` (default a comma, semicolon, tab or bar, as the header has it)", func(s string) error {
		if len(s) != 1 || strings.ContainsAny(s, "\"\r\n") {
			return errors.New("want one ASCII character, other than a quote or a line end")
		}
		o.csv = format.CSVOptions{Separator: rune(s[0])}
		return nil
	})
	flags.BoolVar(&o.replace, "replace", false, "replace the collection, if there is one")
	flags.BoolVar(&upsert, "upsert", false, "put the rows into a collection that exists, a batch at a time")
	flags.BoolVar(&keepLast, "keep-last", false, "of rows with one key, keep the last, and do not fail")
	flags.BoolVar(&layout.Ranged, "range", false, "partition by key range, cut at keys from a sample")
	flags.Func("salt", "spread neighbouring keys of the ranges over `N` buckets", setCount(&layout.Salt))
	flags.Func("shards", "begin with `N` shards", setCount(&layout.Shards))
	flags.Func("replicas", "keep `N` copies", setCount(&layout.Replicas))
	for _, other := range []string{"replace", "range", "salt", "shards", "replicas"} {
		cmd.MarkFlagsMutuallyExclusive("upsert", other)
	}
	x.flags(cmd)
	return cmd
}

func (o importing) formatOf(file *format.File) string {
	kind, _ := formatOf(file.Path)
	return cmp.Or(o.format, kind)
}
