// Grep prints how many lines of INPUT contain TEXT.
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
		return errors.New("usage: grep TEXT INPUT")
	}
	text := os.Args[1]
	count, err := e.Text(os.Args[2]).
		Filter(func(line string) bool { return strings.Contains(line, text) }).
		Count(ctx)
	if err != nil {
		return err
	}
	fmt.Println(count)
	return nil
}
