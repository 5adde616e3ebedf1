package main

import (
	"errors"
	"os"

	"github.com/brasa-engine/brasa/internal/project"
)

func buildFor(pkg, output, goos, goarch string) error {
	if err := errors.Join(os.Setenv("GOOS", goos), os.Setenv("GOARCH", goarch)); err != nil {
		return err
	}
	return project.Build(pkg, output)
}
