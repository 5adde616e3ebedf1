package project

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/lift"
)

// clusterTags make the library link its transport, and gRPC leave out its tracing pages, which
// would add a fifth to the binary and to the time of every link.
var clusterTags = []string{"brasa_cluster", noTraceTag}

const noTraceTag = "grpcnotrace"

// lifting is what the last build of a program worked out, with digests of what that followed from.
type lifting struct {
	Compiled, Sources string
	Exports           map[string]string // by import path
	Replace           map[string]string // by file; the field that go build -overlay reads
}

func (p *program) buildLifted(ctx context.Context, output string) error {
	entry, unlock, err := p.lockEntry("lift")
	if err != nil {
		return err
	}
	defer unlock()
	flags, liftErr := p.overlay(ctx, entry)
	if liftErr == nil {
		return p.goBuild(ctx, output, flags...)
	}
	// The usual cause is a mistake in the source, for which the user gets Go's own report.
	if err := p.goBuild(ctx, filepath.Join(p.tempDir, "unlifted")); err != nil {
		return err
	}
	return fmt.Errorf("preparing %s for a cluster: %w", p.source, liftErr)
}

// overlay brings the lifted source in entry up to date, and returns the flags that build with it.
func (p *program) overlay(ctx context.Context, entry string) ([]string, error) {
	list := []string{"list", "-e", "-deps", "-buildvcs=false", "-json=" + lift.ListFields, "-test=" + strconv.FormatBool(p.test)}
	listed, err := goList[*lift.Package](ctx, p, list, p.pattern)
	if err != nil {
		return nil, err
	}
	program := lift.NewProgram(listed, p.test)
	if program == nil {
		return nil, nil
	}
	file := filepath.Join(entry, "overlay.json")
	var last, now lifting
	if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &last) != nil {
		last = lifting{}
	}
	if now.Compiled, now.Sources, err = p.digests(program); err != nil {
		return nil, err
	}
	flags := []string{"-overlay=" + file}
	if now.Sources == last.Sources && allExist(last.Replace) {
		return flags, nil
	}
	if now.Exports = last.Exports; now.Compiled != last.Compiled || !allExist(last.Exports) {
		if now.Exports, err = p.exports(ctx, program.Imports); err != nil {
			return nil, err
		}
	}
	changed, err := program.Rewrite(lift.Build{
		Exports: now.Exports, Arch: cmp.Or(p.goarch, p.toolchain.Arch), TrimPath: strings.Contains(p.toolchain.Flags, "-trimpath"),
	})
	if err != nil {
		return nil, err
	}
	return flags, now.write(file, changed)
}

// write saves l as file, and the changed source beside it. The file goes first and comes back
// last, so that it never describes the source of another build.
func (l *lifting) write(file string, changed map[string][]byte) error {
	dir := filepath.Join(filepath.Dir(file), "source")
	if err := errors.Join(os.RemoveAll(file), os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	l.Replace = map[string]string{}
	for path, text := range changed {
		l.Replace[path] = filepath.Join(dir, overlayName(path))
		if err := os.WriteFile(l.Replace[path], text, 0o600); err != nil {
			return err
		}
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

// overlayName names the lifted copy of a file.
func overlayName(path string) string {
	return fmt.Sprintf("%.6x-%s", sha256.Sum256([]byte(path)), filepath.Base(path))
}

// digests sums up what the export data follows from, and what the lifted source does. The
// lifted files count by content, since a stale copy of one would be compiled in its place.
func (p *program) digests(program *lift.Program) (compiled, sources string, err error) {
	h := sha256.New()
	add := json.NewEncoder(h)
	err = add.Encode([]any{p.toolchain, program.Imports, program.Compiled})
	for _, pkg := range program.Compiled {
		for _, name := range pkg.Files() {
			if pkg.Editable() {
				err = errors.Join(err, stamp(h, filepath.Join(pkg.Dir, name)))
			}
		}
	}
	compiled = fmt.Sprintf("%x", h.Sum(nil))

	self, selfErr := os.Executable()
	err = errors.Join(err, selfErr, stamp(h, self), add.Encode(program.Sources))
	for _, pkg := range program.Sources {
		for _, name := range pkg.Files() {
			text, readErr := os.ReadFile(filepath.Join(pkg.Dir, name))
			fmt.Fprintln(h, sha256.Sum256(text))
			err = errors.Join(err, readErr)
		}
	}
	return compiled, fmt.Sprintf("%x", h.Sum(nil)), err
}

func stamp(w io.Writer, path string) error {
	info, err := os.Stat(path)
	if err == nil {
		_, err = fmt.Fprintln(w, info.Size(), info.ModTime().UnixNano())
	}
	return err
}

func allExist(files map[string]string) bool {
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			return false
		}
	}
	return true
}

// exports compiles packages, as the build would have to, and returns their export data's files.
func (p *program) exports(ctx context.Context, paths []string) (map[string]string, error) {
	files := map[string]string{}
	if len(paths) == 0 {
		return files, nil
	}
	listed, err := goList[struct{ ImportPath, Export string }](ctx, p, []string{"list", "-export", "-json=ImportPath,Export"}, paths...)
	for _, pkg := range listed {
		files[pkg.ImportPath] = pkg.Export
	}
	return files, err
}

func goList[T any](ctx context.Context, p *program, args []string, packages ...string) (all []T, err error) {
	var stderr bytes.Buffer
	cmd := p.goCommand(ctx, args, packages...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w: %s", err, &stderr)
	}
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var item T
		if err := d.Decode(&item); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		all = append(all, item)
	}
	return all, nil
}
