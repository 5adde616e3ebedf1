package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/output"
	"github.com/brasa-engine/brasa/internal/store/coding"
)

func (k *kvRun) export() *cobra.Command {
	x := &transfer{kvRun: k}
	var overwrite bool
	cmd := k.command("export NAME PATH [--format FORMAT] [--overwrite]", "Write a collection's keys, values and expiries as CSV, TSV or JSON Lines",
		cobra.ExactArgs(2), k.connected(func(_ context.Context, args []string) error {
			target := args[1]
			named, last := formatOf(strings.TrimRight(target, "/"))
			options := map[string][]brasa.WriteOption{".gz": {brasa.Gzip()}, ".zst": {brasa.Zstd()}}[last]
			if x.format = cmp.Or(x.format, named); x.format == "" {
				return unknownFormat(target)
			} else if last == ".bz2" {
				return errors.New("bzip2 can only be read: name the file .gz or .zst")
			}
			if overwrite {
				options = append(options, brasa.Overwrite())
			}
			single := named != "" && !strings.HasSuffix(target, "/") && !strings.Contains(target, "://")
			x.run(args[0], func(ctx context.Context, e *brasa.Engine, c rawCollection) (err error) {
				entries := c.Entries().MapPartitions(countRows)
				if single {
					sorted := entries.ShufflePartitions(1).SortBy(entryKey)
					err = writeOneFile(target, overwrite, func(dir string) error { return x.write(ctx, sorted, dir, options) })
				} else {
					err = x.write(ctx, entries, target, options)
				}
				if err != nil {
					return err
				}
				rows := e.Counter(rowsCounter).Value()
				return k.result(map[string]any{"name": args[0], "rows": rows}, "exported %s of %s to %s", counted(int(rows), "row"), args[0], target)
			})
			return nil
		}))
	cmd.Long = cmd.Short + `.
A PATH such as users.csv or users.jsonl.gz gets one file, in the order of the keys. Any other, one that
ends in a slash, and one on s3:// gets a directory with a file for each shard.`
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace the file, or earlier output in the directory")
	x.flags(cmd)
	return cmd
}

func entryKey(e rawEntry) string { return e.Key }

func countRows(t *brasa.Task, entries iter.Seq[rawEntry], emit func(rawEntry)) error {
	var rows int64
	for e := range entries {
		rows++
		emit(e)
	}
	t.Count(rowsCounter, rows)
	return nil
}

func (x *transfer) write(ctx context.Context, entries brasa.Dataset[rawEntry], dir string, options []brasa.WriteOption) error {
	if x.format == asJSONL {
		return entries.Map(toJSONRow).WriteJSONLines(ctx, dir, options...)
	}
	separator := map[string]rune{asCSV: ',', asTSV: '\t'}[x.format]
	return entries.Map(toCSVRow).WriteCSVWith(ctx, brasa.CSVWriteOptions{Separator: separator}, dir, options...)
}

// writeOneFile gives path the one part that write puts in a directory.
func writeOneFile(path string, overwrite bool, write func(dir string) error) error {
	check := func() error {
		switch info, err := os.Lstat(path); {
		case err != nil:
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a file: for a directory of parts, end it with a slash", path)
		case !overwrite:
			return fmt.Errorf("%s exists; to replace it, give --overwrite", path)
		}
		return nil
	}
	parent := filepath.Dir(path)
	if err := cmp.Or(check(), os.MkdirAll(parent, 0o777)); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(parent, ".brasa-export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	dir := filepath.Join(staging, "parts")
	if err := write(dir); err != nil {
		return err
	}
	parts, err := os.ReadDir(dir) // _SUCCESS comes first
	if err = cmp.Or(err, check()); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, parts[len(parts)-1].Name()), path); err != nil {
		return err
	}
	return output.SyncDir(parent)
}

func toJSONRow(e rawEntry) jsonRow {
	return jsonRow{coding.Bytes(e.Key), new(coding.Bytes(e.Value)), formatExpiry(e.Expires)}
}

// A csvRow has its key and value in base64, and says so, unless both are text.
type csvRow struct {
	Key      string  `csv:"key"`
	Value    string  `csv:"value"`
	Expires  *string `csv:"expires"`
	Encoding *string `csv:"encoding"`
}

func toCSVRow(e rawEntry) csvRow {
	row := csvRow{Key: e.Key, Value: e.Value}
	if !e.Expires.IsZero() {
		row.Expires = new(formatExpiry(e.Expires))
	}
	if !isText(e.Key) || !isText(e.Value) {
		row.Key, row.Value = base64.StdEncoding.EncodeToString([]byte(e.Key)), base64.StdEncoding.EncodeToString([]byte(e.Value))
		row.Encoding = new("base64")
	}
	return row
}

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

// lastYear is the last that RFC 3339 can spell. A later expiry is in Unix milliseconds.
const lastYear = 9999

func formatExpiry(t time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.Year() > lastYear:
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	return expiryText(t.UnixMilli())
}

func parseExpiry(text string) (time.Time, error) {
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && time.UnixMilli(millis).UTC().Year() > lastYear {
		return time.UnixMilli(millis), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return t, fmt.Errorf("the expiry %.40q is not a time such as 2030-04-25T13:05:00Z", text)
	}
	return t, nil
}
