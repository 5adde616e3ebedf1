// Sort is examples/sort as written on a first day: by the ten-byte key of each record.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/brasa-engine/brasa"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: sort INPUT OUTDIR")
	}
	return e.Text(os.Args[1]).
		SortBy(func(line string) string { return line[:10] }).
		WriteText(ctx, os.Args[2])
}
