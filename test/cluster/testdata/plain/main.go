// Plain is a program for go build.
package main

import (
	"context"
	"fmt"

	"github.com/brasa-engine/brasa"
)

func main() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		fmt.Println("started")
		n, err := e.Range(10, 2).Count(ctx)
		fmt.Println(n)
		return err
	})
}
