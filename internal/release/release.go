// Package release builds the archives that Brasa is distributed in.
//
// An archive's bytes follow from the commit, the version, the platform and the Go release alone.
// Its layout is known to package project, which finds src from bin/brasa.
package release

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Platforms are those of a whole release.
var Platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// A Release is a commit with a version.
type Release struct {
	Version, Commit string

	dir  string
	time time.Time
}

// Open describes the clone that dir is in, which must have nothing uncommitted. An empty version
// stands for the commit's tag, or without one for a pseudo-version.
func Open(dir, version string) (*Release, error) {
	r := &Release{Version: version, dir: dir}
	facts, err := r.lines("git", "rev-parse", "--show-toplevel", "HEAD")
	if err != nil {
		return nil, err
	}
	r.dir, r.Commit = facts[0], facts[1]
	if changes, err := r.output("git", "status", "--porcelain", "--untracked-files=normal"); err != nil {
		return nil, err
	} else if len(changes) > 0 {
		return nil, fmt.Errorf("a release is of a commit, and these changes are in none:\n%s", bytes.TrimRight(changes, "\n"))
	}
	if facts, err = r.lines("git", "log", "-1", "--no-show-signature", "--format=%ct"); err != nil {
		return nil, err
	}
	seconds, err := strconv.ParseInt(facts[0], 10, 64)
	if err != nil {
		return nil, fmt.Errorf("reading the commit's time: %w", err)
	}
	r.time = time.Unix(seconds, 0)
	if version == "" {
		tags, err := r.lines("git", "tag", "--points-at=HEAD", "--no-column")
		if err != nil {
			return nil, err
		}
		semver.Sort(tags) // other tags come first
		if r.Version = tags[len(tags)-1]; !isVersion(r.Version) {
			r.Version = module.PseudoVersion("", "", r.time, r.Commit[:12])
		}
	}
	if !isVersion(r.Version) {
		return nil, fmt.Errorf("%q is not a version such as v1.2.3", r.Version)
	}
	return r, nil
}

func isVersion(v string) bool { return v != "" && semver.Canonical(v) == v }

// LinkFlags are the linker's flags for the release's command.
func (r *Release) LinkFlags() string {
	return "-s -w -X main.release=" + r.Version + " -X main.commit=" + r.Commit
}

// Build compiles the command for a platform, as in "linux/amd64", into the file binary.
func (r *Release) Build(platform, binary string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := r.command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags="+r.LinkFlags(), "-o", binary, "./cmd/brasa")
	// None of the builder's own settings may reach the binary. An empty value would yield to go env -w.
	cmd.Env = append(cmd.Env, "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off", "GOEXPERIMENT=,")
	_, err := run(cmd)
	return err
}

// WriteChecksums writes SHA256SUMS for some files of dir, as sha256sum does.
func WriteChecksums(dir string, names []string) error {
	var sums []byte
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o666)
}

func (r *Release) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = r.dir
	cmd.Env = append(cmd.Environ(), "GOFLAGS=-mod=readonly", "GOWORK=off")
	return cmd
}

func (r *Release) output(name string, args ...string) ([]byte, error) {
	return run(r.command(name, args...))
}

// lines returns at least one line, which may be empty.
func (r *Release) lines(name string, args ...string) ([]string, error) {
	out, err := r.output(name, args...)
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"), err
}

func run(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
