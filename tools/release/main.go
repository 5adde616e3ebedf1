// Command release builds the archives of the current commit, and their checksums.
//
//	go run ./tools/release [-version v1.2.3] [-out DIR] [OS/ARCH...]
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/brasa-engine/brasa/internal/release"
)

func main() {
	version := flag.String("version", "", "call the release `VERSION` (default the commit's tag, or a pseudo-version)")
	out := flag.String("out", filepath.Join("out", "release"), "write to `DIR`")
	flag.Parse()
	if err := run(*version, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(version, out string, platforms []string) error {
	if len(platforms) == 0 {
		platforms = release.Platforms
	}
	for _, platform := range platforms {
		if !slices.Contains(release.Platforms, platform) {
			return fmt.Errorf("%q is none of the platforms %v", platform, release.Platforms)
		}
	}
	r, err := release.Open(".", version)
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "brasa-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	var names []string
	for _, platform := range platforms {
		fmt.Fprintln(os.Stderr, "building", r.Version, "for", platform)
		binary := filepath.Join(temp, "brasa")
		if err := r.Build(platform, binary); err != nil {
			return err
		}
		name, err := r.Pack(platform, binary, out)
		if err != nil {
			return err
		}
		names = append(names, name)
		fmt.Println(filepath.Join(out, name))
	}
	return release.WriteChecksums(out, names)
}
