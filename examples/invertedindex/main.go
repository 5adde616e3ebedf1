// Invertedindex writes, for each word of INPUT, the files that have it and how often.
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/mapreduce"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: invertedindex INPUT OUTDIR")
	}
	job := mapreduce.Job[string, string, string, string]{Map: words, Reduce: postings, Reducers: 4}
	return job.Run(ctx, e.Text(os.Args[1]), os.Args[2])
}

func words(t *brasa.Task, line string, emit func(word, file string)) error {
	file := filepath.Base(t.InputFile())
	for word := range strings.FieldsSeq(line) {
		emit(word, file)
	}
	return nil
}

// postings counts runs: values come in the order of the input, so a file's are together.
func postings(_ *brasa.Task, _ string, files iter.Seq[string], emit func(string)) error {
	var list []string
	last, count := "", 0
	for file := range files {
		if file != last && count > 0 {
			list, count = append(list, fmt.Sprint(last, ":", count)), 0
		}
		last, count = file, count+1
	}
	emit(strings.Join(append(list, fmt.Sprint(last, ":", count)), " "))
	return nil
}
