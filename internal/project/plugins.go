package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/lift"
)

// Plugins builds lifted packages one at a time, and plugins from them, for a host that it builds too.
//
// The go command compiles what they import. The new packages go straight to the compiler and the
// linker: they belong to no module, and the go command would first check every dependency again.
type Plugins struct {
	*program
	dir       string
	goEnv     map[string]string
	linkFlags string // for the C linker
	lifter    *lift.Session
	archives  map[string]string // by import path, of all that was compiled for plugins
	replace   map[string]string // the overlay of the user's lifted packages
	unlock    func()

	// Host is the binary that can load the plugins.
	Host string
	// Foreign is the directory of the current module if that does not use the library.
	Foreign string
}

// Archive returns the file with a package's export data, or "" if it was never required.
func (b *Plugins) Archive(path string) string { return b.archives[path] }

// Require compiles packages for plugins, and lifts those of the user's. A package stays as it was
// when it was first required.
func (b *Plugins) Require(ctx context.Context, paths ...string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), b.has)
	if len(paths) == 0 {
		return nil
	}
	listed, err := b.list(ctx, paths...)
	if err != nil {
		return err
	}
	added := slices.DeleteFunc(listed, func(p *lift.Package) bool { return b.has(p.ImportPath) })
	if i := slices.IndexFunc(added, func(p *lift.Package) bool { return p.Name == "main" }); i >= 0 {
		return fmt.Errorf("%s is a program, not a package that can be imported", added[i].ImportPath)
	}
	changed, err := b.lifter.Add(added, func(compiled []*lift.Package) error { return b.export(ctx, nil, importPaths(compiled)...) })
	if err != nil {
		return err
	}
	for path, text := range changed {
		b.replace[path] = filepath.Join(b.dir, overlayName(path))
		if err := os.WriteFile(b.replace[path], text, 0o600); err != nil {
			return err
		}
	}
	if paths = slices.DeleteFunc(paths, b.has); len(paths) == 0 {
		return nil
	}
	return b.export(ctx, nil, paths...)
}

func (b *Plugins) has(path string) bool { _, ok := b.archives[path]; return ok }

func importPaths(packages []*lift.Package) (paths []string) {
	for _, p := range packages {
		paths = append(paths, p.ImportPath)
	}
	return paths
}

func (b *Plugins) list(ctx context.Context, paths ...string) ([]*lift.Package, error) {
	return goList[*lift.Package](ctx, b.program, []string{"list", "-deps", "-buildvcs=false", "-json=" + lift.ListFields}, paths...)
}

// export compiles packages and their dependencies for plugins.
func (b *Plugins) export(ctx context.Context, compiling func(), paths ...string) error {
	overlay := filepath.Join(b.dir, "overlay.json")
	data, _ := json.Marshal(lifting{Replace: b.replace}) // of strings
	if err := os.WriteFile(overlay, data, 0o600); err != nil {
		return err
	}
	out, err := b.verbose(ctx, compiling, []string{"list", "-deps", "-export", "-buildmode=plugin", "-buildvcs=false", "-overlay=" + overlay,
		"-f={{.ImportPath}} {{.Export}}"}, paths...)
	if err != nil {
		return err
	}
	found := map[string]string{}
	for line := range strings.Lines(out) {
		path, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if found[path] = file; b.has(path) && b.archives[path] != file {
			return fmt.Errorf("package %s has changed since this shell compiled it: start a new one", path)
		}
	}
	for path, file := range found {
		b.archives[path] = file
	}
	return nil
}

// Compile lifts and compiles a package of one file, whose imports have been required or compiled.
func (b *Plugins) Compile(ctx context.Context, path string, source []byte, imports []string) error {
	name := filepath.Base(path) + ".go"
	file := filepath.Join(b.dir, name)
	if err := os.WriteFile(file, source, 0o600); err != nil {
		return err
	}
	changed, err := b.lifter.Add([]*lift.Package{{ImportPath: path, Dir: b.dir, GoFiles: []string{name}, Imports: imports}}, nil)
	if err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), b.dir+string(filepath.Separator), ""))
	}
	if text, ok := changed[file]; ok {
		source = text
	}
	return b.compileFile(ctx, path, source)
}

func (b *Plugins) compileFile(ctx context.Context, path string, source []byte) error {
	base := filepath.Join(b.dir, filepath.Base(path))
	var config []byte
	for path, file := range b.archives {
		if file != "" {
			config = fmt.Appendf(config, "packagefile %s=%s\n", path, file)
		}
	}
	if err := errors.Join(os.WriteFile(base+".go", source, 0o600), os.WriteFile(filepath.Join(b.dir, "importcfg"), config, 0o600)); err != nil {
		return err
	}
	err := b.tool(ctx, "compile", "-o", base+".a", "-p", path, "-trimpath", b.dir, "-importcfg", "importcfg",
		"-complete", "-dynlink", "-dwarf=false", "-c", strconv.Itoa(runtime.GOMAXPROCS(0)), "-pack", base+".go")
	if err == nil {
		b.archives[path] = base + ".a"
	}
	return err
}

// Link makes a plugin whose function Run calls a function of a compiled package, and returns its file.
// Only the plugin's own package refers to that function, so that later plugins leave it out.
func (b *Plugins) Link(ctx context.Context, path, function string) (string, error) {
	root := path + "run"
	source := fmt.Appendf(nil, "package main\nimport p %q\nfunc Run() { p.%s() }\nfunc main() {}\n", path, function)
	if err := b.compileFile(ctx, root, source); err != nil {
		return "", err
	}
	archive, file := b.archives[root], filepath.Join(b.dir, filepath.Base(path)+".so")
	delete(b.archives, root)
	return file, b.tool(ctx, "link", "-o", file, "-importcfg", "importcfg", "-buildmode=plugin", "-pluginpath", root,
		"-s", "-w", "-extld", b.goEnv["CC"], "-extldflags", b.linkFlags, archive)
}

func (b *Plugins) tool(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(b.goEnv["GOTOOLDIR"], name), args...)
	cmd.Dir = b.dir
	cmd.Env = append(cmd.Environ(), "GOGC=off", "GOMEMLIMIT=1GiB", "TMPDIR="+b.dir) // they live for a moment
	for name, value := range b.goEnv {
		if strings.HasPrefix(name, "GO") && value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out, err := cmd.CombinedOutput()
	if err != nil && len(out) > 0 {
		return errors.New(string(bytes.TrimSpace(out)))
	}
	return err
}

// An Importable is a package that a plugin may import.
type Importable struct {
	Name, ImportPath  string
	Standard, DepOnly bool
	Module            *struct{ Main bool }
}

// Importables lists the standard library, the library and the current module with its dependencies.
// It may run beside the other methods.
func (b *Plugins) Importables(ctx context.Context) ([]Importable, error) {
	list := []string{"list", "-e", "-deps", "-buildvcs=false", "-json=Name,ImportPath,Standard,DepOnly,Module"}
	all, err := goList[Importable](ctx, b.program, list, "std", "work", libraryPath+"/...")
	return slices.DeleteFunc(all, func(p Importable) bool {
		path := "/" + p.ImportPath + "/"
		own := p.Module != nil && p.Module.Main && !strings.HasPrefix(path, "/"+libraryPath+"/")
		return p.Name == "" || p.Name == "main" || !own && (strings.Contains(path, "/internal/") || strings.HasPrefix(path, "/vendor/"))
	}), err
}
