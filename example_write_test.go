package brasa_test

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/brasa-engine/brasa"
)

type payment struct {
	Year int
	Note string
	Sum  float64
}

var payments = []payment{{2025, "tea, green", 4.5}, {2026, "=1+1", -2}}

// showOutput prints the files that write puts in a new directory.
func showOutput(write func(ctx context.Context, e *brasa.Engine, dir string) error) {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		dir, err := os.MkdirTemp("", "output")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := write(ctx, e, dir); err != nil {
			return err
		}
		return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || name == "_SUCCESS" {
				return err
			}
			text, err := fs.ReadFile(os.DirFS(dir), name)
			fmt.Printf("%s:\n%s", name, text)
			return err
		})
	})
}

func ExampleDataset_WriteCSV() {
	showOutput(func(ctx context.Context, e *brasa.Engine, dir string) error {
		return e.Slice(payments, 1).WriteCSV(ctx, dir)
	})
	// Output:
	// part-00000.csv:
	// "Year",Note,Sum
	// 2025,"tea, green",4.5
	// 2026,"'=1+1",-2.0
}

func ExampleDataset_WriteCSVWith() {
	showOutput(func(ctx context.Context, e *brasa.Engine, dir string) error {
		return e.Slice(payments, 1).WriteCSVWith(ctx, brasa.CSVWriteOptions{Separator: '\t', Verbatim: true}, dir)
	})
	// Output:
	// part-00000.tsv:
	// Year	Note	Sum
	// 2025	"tea, green"	4.5
	// 2026	=1+1	-2.0
}

func ExampleDataset_WriteJSONLines() {
	showOutput(func(ctx context.Context, e *brasa.Engine, dir string) error {
		return e.Slice(payments, 1).WriteJSONLines(ctx, dir)
	})
	// Output:
	// part-00000.jsonl:
	// {"Year":2025,"Note":"tea, green","Sum":4.5}
	// {"Year":2026,"Note":"=1+1","Sum":-2}
}

func ExampleDataset_WriteRecords() {
	showOutput(func(ctx context.Context, e *brasa.Engine, dir string) error {
		return e.Slice([]string{"BRA", "DEU"}, 1).WriteRecords(ctx, 3, dir)
	})
	// Output:
	// part-00000.bin:
	// BRADEU
}

func ExampleSplitBy() {
	showOutput(func(ctx context.Context, e *brasa.Engine, dir string) error {
		return e.Slice(payments, 1).WriteCSV(ctx, dir, brasa.SplitBy("Year", "Note"))
	})
	// Output:
	// Year=2025/Note=tea,%20green/part-00000.csv:
	// "Sum"
	// 4.5
	// Year=2026/Note=%3D1+1/part-00000.csv:
	// "Sum"
	// -2.0
}

func ExampleWriteFiles() {
	showOutput(func(ctx context.Context, e *brasa.Engine, dir string) error {
		notes := e.Slice(payments, 1).MapPairs(func(p payment) (string, string) { return fmt.Sprint("notes/", p.Year), p.Note + "\n" })
		return brasa.WriteFiles(ctx, notes, dir)
	})
	// Output:
	// notes/2025:
	// tea, green
	// notes/2026:
	// =1+1
}

// gobs is a format whose files are a stream of encoding/gob, and so one block.
type gobs struct{}

func (gobs) Kind(compression string) (brasa.FileKind, error) {
	if compression != "" {
		return brasa.FileKind{}, errors.New("gobs are not compressed")
	}
	return brasa.FileKind{Suffix: ".gob"}, nil
}

func (gobs) Create(w io.Writer, _ brasa.FileSettings) (brasa.RowWriter[payment], error) {
	return gobWriter{gob.NewEncoder(w)}, nil
}

type gobWriter struct{ *gob.Encoder }

func (w gobWriter) Write(p *payment) error { return w.Encode(p) }
func (gobWriter) Close() error             { return nil }

func (gobs) Blocks(f *brasa.InputFile) ([]int64, error) { return []int64{f.Size}, nil }

func (gobs) ReadBlock(f *brasa.InputFile, _ int, emit func([]payment)) error {
	for d := gob.NewDecoder(io.NewSectionReader(f, 0, f.Size)); ; {
		var p payment
		if err := d.Decode(&p); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		emit([]payment{p})
	}
}

func ExampleOutputFormat() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		dir, err := os.MkdirTemp("", "gobs")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := e.Slice(payments, 2).WriteFormat(ctx, dir, gobs{}); err != nil {
			return err
		}
		rows, err := e.ReadFormat(gobs{}, dir).Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{2025 tea, green 4.5} {2026 =1+1 -2}]
}
