package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

// minGo is the first release with generic methods.
const minGo = "go1.27"

// toolchain describes the go command as it behaves in one directory: a go.mod
// or go.work there may make it switch to another release.
type toolchain struct {
	Version     string `json:"GOVERSION"`
	Flags       string `json:"GOFLAGS"`
	Arch        string `json:"GOARCH"`
	Experiments string `json:"GOEXPERIMENT"`
}

// findToolchain fails if Go is missing or too old.
func findToolchain(dir string) (toolchain, error) {
	var tc toolchain
	cmd := goCommand(context.Background(), dir, "env", "-json", "GOVERSION", "GOFLAGS", "GOARCH", "GOEXPERIMENT")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return tc, fmt.Errorf("the go command is not on PATH: install %s or later from https://go.dev/dl", minGo)
	}
	if err != nil {
		return tc, goFailure(err)
	}
	if err := json.Unmarshal(out, &tc); err != nil {
		return tc, fmt.Errorf("reading the output of go env: %w", err)
	}
	if v := release(tc.Version); v != "" && version.Compare(v, minGo) < 0 {
		return tc, fmt.Errorf("%s is too old: install %s or later, or set GOTOOLCHAIN=%s to have Go fetch it",
			v, minGo, ownRelease())
	}
	return tc, nil
}

// sets reports whether the user's GOFLAGS holds the named flag.
func (tc toolchain) sets(flag string) bool {
	return strings.Contains(tc.Flags, flag+"=")
}

// tags returns the build tags in the user's GOFLAGS, which a -tags flag would replace.
func (tc toolchain) tags() []string {
	var list string
	for _, match := range tagsFlag.FindAllStringSubmatch(tc.Flags, -1) {
		list = match[1] + match[2]
	}
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

var tagsFlag = regexp.MustCompile(`(?:^|\s)(?:--?tags=(\S*)|["']--?tags=([^"']*))`)

// release strips a Go version of suffixes such as experiments. It returns ""
// for a development build.
func release(v string) string {
	if i := strings.IndexAny(v, " -"); i >= 0 {
		v = v[:i]
	}
	if !version.IsValid(v) || v == version.Lang(v) && version.Compare(v, "go1.21") >= 0 {
		return ""
	}
	return v
}

// ownRelease is the Go release that built this command, and so one known to
// build the library.
func ownRelease() string {
	if v := release(runtime.Version()); v != "" {
		return v
	}
	return minGo + ".0"
}

// goCommand has no standard input, which belongs to the program.
func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	return cmd
}

// goFailure is the error for a go command whose standard error the user saw.
func goFailure(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return &ExitError{Status: 1}
	}
	return fmt.Errorf("running go: %w", err)
}
