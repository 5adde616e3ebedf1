// Wordcount writes a word,count line for each space-separated word of INPUT.
package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: wordcount INPUT OUTDIR")
	}
	return e.Text(os.Args[1]).
		FlatMapPairs(func(line string, emit func(string, int)) {
			for line != "" {
				end := strings.IndexByte(line, ' ')
				if end < 0 {
					emit(line, 1)
					return
				}
				if end > 0 {
					emit(line[:end], 1)
				}
				line = line[end+1:]
			}
		}).
		ReduceByKey(func(a, b int) int { return a + b }).
		Map(func(word string, count int) string { return word + "," + strconv.Itoa(count) }).
		WriteText(ctx, os.Args[2])
}
