package project

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// program is a main package and what is needed to build it.
type program struct {
	target
	toolchain toolchain
	workDir   string // where the go command runs; "" is the current directory
	pattern   string // names the package from workDir
	source    string // absolute path of the package's directory, or of its one file
	tempDir   string // the go command's, during a build
	alone     bool   // workDir is a module of the cache's, and part of no workspace
}

// target is the kind of binary to build.
type target struct {
	lift, test, race bool
	plugins          bool // a host of plugins, or what they import
	goos, goarch     string
}

// load finds the main package that the user calls pkg. A package that Go cannot
// read is not an error here: the build reports it, in Go's words.
func load(pkg string, t target) (*program, error) {
	p := &program{target: t}
	p.workDir, p.pattern = locate(pkg)

	// Each go command takes some milliseconds to start, on every run.
	var (
		wg          sync.WaitGroup
		out, stderr bytes.Buffer
		listErr     error
	)
	wg.Go(func() {
		list := goCommand(context.Background(), p.workDir, "list", "-e", "-find", "-f", "{{.Name}}:{{.Dir}}", "--", p.pattern)
		list.Stdout, list.Stderr = &out, &stderr
		listErr = list.Run()
	})
	var err error
	p.toolchain, err = findToolchain(p.workDir)
	wg.Wait()
	if err != nil {
		return nil, err
	}
	if listErr != nil {
		fmt.Fprint(os.Stderr, &stderr)
		return nil, goFailure(listErr)
	}

	if n := strings.Count(out.String(), "\n"); n != 1 {
		return nil, fmt.Errorf("%s matches %d packages: name one main package", pkg, n)
	}
	name, dir, _ := strings.Cut(strings.TrimSuffix(out.String(), "\n"), ":")
	if name != "" && name != "main" {
		return nil, fmt.Errorf("%s is not a main package (it is package %s): a program needs package main and func main", pkg, name)
	}
	p.source = dir
	if strings.HasSuffix(p.pattern, ".go") {
		p.source = filepath.Join(dir, filepath.Base(p.pattern))
	}
	return p, nil
}

// locate turns pkg into a working directory and a pattern for the go command.
// Unlike Go, it accepts a directory without a leading "./", and one in another
// module. Within the current module it stays put, so that the paths in compile
// errors are relative to where the user is.
func locate(pkg string) (workDir, pattern string) {
	info, err := os.Stat(pkg)
	if err != nil {
		return "", pkg
	}
	dir, file := pkg, "."
	if !info.IsDir() {
		if !strings.HasSuffix(pkg, ".go") {
			return "", pkg
		}
		dir, file = filepath.Dir(pkg), filepath.Base(pkg)
	}
	if root := moduleRoot(dir); root != "" && root != moduleRoot(".") {
		return dir, file
	}
	if filepath.IsAbs(pkg) || strings.HasPrefix(filepath.ToSlash(pkg), "./") {
		return "", pkg
	}
	return "", "./" + filepath.ToSlash(pkg)
}

// moduleRoot returns the nearest directory at or above dir with a go.mod, or "".
func moduleRoot(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}
