package project

import (
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

const libraryPath = "github.com/brasa-engine/brasa"

// library is the source tree that new modules build against.
type library struct {
	dir string
	mod *modfile.File
	sum []byte
}

// findLibrary opens BRASA_HOME, or else the source that was installed with this command.
func findLibrary() (*library, error) {
	if home := os.Getenv("BRASA_HOME"); home != "" {
		lib, err := openLibrary(home)
		if err != nil {
			return nil, fmt.Errorf("BRASA_HOME is not a Brasa source directory: %w", err)
		}
		return lib, nil
	}
	if lib := besideCommand(); lib != nil {
		return lib, nil
	}
	_, file, _, _ := runtime.Caller(0)
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == libraryPath && info.Main.Sum != "" {
		return downloaded(info.Main, func() (*library, error) { return builtFrom(file) })
	}
	return builtFrom(file)
}

// builtFrom opens the tree in which this source file had the given path.
func builtFrom(file string) (*library, error) {
	const advice = "set BRASA_HOME to a Brasa source directory"
	if !filepath.IsAbs(file) {
		return nil, errors.New("this command was built with -trimpath and has no source in ../src: link to the command in its archive, or " + advice)
	}
	dir := filepath.Join(file, "..", "..", "..")
	lib, err := openLibrary(dir)
	if err != nil {
		return nil, fmt.Errorf("the source this command was built from is gone from %s (%w): %s", dir, err, advice)
	}
	return lib, nil
}

func openLibrary(dir string) (*library, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	name := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	mod, err := modfile.ParseLax(name, data, nil)
	if err != nil {
		return nil, err
	}
	if mod.Module == nil || mod.Module.Mod.Path != libraryPath || mod.Go == nil {
		return nil, fmt.Errorf("%s is not that of %s", name, libraryPath)
	}
	sum, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	if err != nil {
		return nil, err
	}
	return &library{dir: dir, mod: mod, sum: sum}, nil
}

// goMod returns the go.mod of a module that uses the library. It lists all the
// library's requirements, so that the module builds without go mod tidy.
func (lib *library) goMod(modulePath string) ([]byte, error) {
	f := new(modfile.File)
	err := errors.Join(f.AddModuleStmt(modulePath), f.AddGoStmt(lib.mod.Go.Version))
	// An older Go then switches to a release that is already on this machine.
	// Go rejects a toolchain line that only repeats the go line.
	if own := ownRelease(); version.Compare(own, "go"+lib.mod.Go.Version) > 0 {
		err = errors.Join(err, f.AddToolchainStmt(own))
	}
	requires := []*modfile.Require{{Mod: module.Version{Path: libraryPath, Version: "v0.0.0"}}}
	for _, r := range lib.mod.Require {
		requires = append(requires, &modfile.Require{Mod: r.Mod, Indirect: true})
	}
	f.SetRequireSeparateIndirect(requires)
	// The module path is not published, so no proxy can supply it.
	if err := errors.Join(err, f.AddReplace(libraryPath, "", filepath.ToSlash(lib.dir), "")); err != nil {
		return nil, err
	}
	f.Cleanup()
	return f.Format()
}
