// Wordcount is examples/wordcount as written on a first day, with no thought for speed.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brasa-engine/brasa"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: wordcount INPUT OUTDIR")
	}
	return e.Text(os.Args[1]).
		FlatMap(func(line string, emit func(string)) {
			for word := range strings.FieldsSeq(line) {
				emit(word)
			}
		}).
		MapPairs(func(word string) (string, int) { return word, 1 }).
		ReduceByKey(func(a, b int) int { return a + b }).
		Map(func(word string, count int) string { return fmt.Sprint(word, ",", count) }).
		WriteText(ctx, os.Args[2])
}
