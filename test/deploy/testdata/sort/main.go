// Sort is the example of that name, with S3.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/brasa-engine/brasa"
	_ "github.com/brasa-engine/brasa/s3"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: sort INPUT OUTDIR")
	}
	return e.Text(os.Args[1]).
		SortBy(func(line string) string { return line }).
		WriteText(ctx, os.Args[2])
}
