package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A kind says what is at a path.
type kind int

const (
	absent    kind = iota
	emptyDir       // a directory with no entries
	outputDir      // _SUCCESS, parts and nothing else
	otherDir       // any other directory
	notDir
)

// A finding is what inspect saw.
type finding struct {
	kind  kind
	info  fs.FileInfo // nil if absent
	stray string      // for otherDir, what sets it apart from output
}

func (f finding) isDir() bool { return f.kind != absent && f.kind != notDir }

// refusal says why what was found may not be replaced, or returns nil.
func (f finding) refusal(overwrite bool) error {
	switch {
	case f.kind == notDir:
		return existsError("it exists and is not a directory")
	case f.kind == otherDir:
		return existsError(fmt.Sprintf("the directory holds %s, and brasa.Overwrite() replaces only "+
			"Brasa's own output; name another directory, or empty this one", f.stray))
	case f.kind == outputDir && !overwrite:
		return existsError("the directory already holds output; pass brasa.Overwrite() to replace it")
	}
	return nil
}

type existsError string

func (e existsError) Error() string      { return string(e) }
func (existsError) Is(target error) bool { return target == fs.ErrExist }

// inspect looks at path without following a symbolic link there.
func inspect(path string) (finding, error) {
	for {
		before, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return finding{kind: absent}, nil
		}
		if err != nil {
			return finding{}, err
		}
		if !before.IsDir() {
			return finding{kind: notDir, info: before}, nil
		}
		dir, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return finding{}, err
		}
		found, err := classify(dir)
		// Another job may have replaced the directory and be half way through
		// deleting it. The listing counts only if it is still in place.
		moved := !isAt(dir, path)
		_ = dir.Close()
		if !moved {
			found.info = before
			return found, err
		}
	}
}

func isAt(dir *os.File, path string) bool {
	open, openErr := dir.Stat()
	named, namedErr := os.Lstat(path)
	return openErr == nil && namedErr == nil && os.SameFile(open, named)
}

func classify(dir *os.File) (finding, error) {
	listed, err := listedIn(dir.Name())
	if err != nil {
		return finding{}, err
	}
	c := census{listed: listed}
	switch err := c.take(dir, ""); {
	case err != nil:
		return finding{}, err
	case c.stray != "":
		return finding{kind: otherDir, stray: fmt.Sprintf("%q", c.stray)}, nil
	case c.marker:
		return finding{kind: outputDir}, nil
	case c.parts:
		return finding{kind: otherDir, stray: "parts without " + successName}, nil
	case c.subdir != "":
		return finding{kind: otherDir, stray: fmt.Sprintf("%q", c.subdir)}, nil
	}
	return finding{kind: emptyDir}, nil
}

// A census is what a directory and its key=value subdirectories hold.
type census struct {
	listed        map[string]bool // by the marker
	marker, parts bool
	suffix        string // of the parts; one job gives them all the same
	subdir        string // any of them
	stray         string // the first name that no job wrote
}

// take counts dir, whose entries are named with prefix, up to the first stray.
func (c *census) take(dir *os.File, prefix string) error {
	for {
		entries, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, e := range entries {
			name := prefix + e.Name()
			suffix, isPart := partSuffix(e.Name())
			switch regular := e.Type().IsRegular(); {
			case regular && name == successName:
				c.marker = true
			case regular && c.listed[name]:
			case regular && isPart && (!c.parts || suffix == c.suffix):
				c.parts, c.suffix = true, suffix
			case e.IsDir() && (isKeyValue(e.Name()) || c.listed[name+"/"]):
				c.subdir = name
				err = c.takeBelow(filepath.Join(dir.Name(), e.Name()), name+"/")
			default:
				c.stray = name
			}
			if err != nil || c.stray != "" {
				return err
			}
		}
	}
}

func (c *census) takeBelow(path, prefix string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return c.take(dir, prefix)
}

// whyFixed says why the directory at path cannot be renamed, or returns "".
func whyFixed(path string, info fs.FileInfo) string {
	if wd, err := os.Stat("."); err == nil && os.SameFile(wd, info) {
		return "it is the working directory"
	}
	if filepath.Dir(path) == path {
		return "it is a root directory"
	}
	return whyFixedBySystem(path, info)
}

// resolve returns the absolute name, free of symbolic links, of a path that
// need not exist. A link is followed even if it dangles, as it does when a
// killed job has moved the directory aside.
func resolve(path string) (string, error) {
	const sep = string(filepath.Separator)
	if !filepath.IsAbs(path) {
		// On Unix "link/.." is the parent of the link's target, so the path must
		// not be cleaned, as Abs does, before links are followed.
		base, rest := ".", sep+path
		if runtime.GOOS == "windows" {
			base, rest = path, ""
		}
		abs, err := filepath.Abs(base)
		if err != nil {
			return "", err
		}
		path = abs + rest
	}
	resolved, err := filepath.EvalSymlinks(path)
	parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), sep))
	if !errors.Is(err, fs.ErrNotExist) || name == "" {
		return resolved, err
	}
	if link, err := os.Readlink(parent + name); err == nil {
		if !filepath.IsAbs(link) {
			link = parent + link
		}
		return resolve(link)
	}
	if parent, err = resolve(parent); err != nil {
		return "", err
	}
	return filepath.Join(parent, name), nil
}

// makeParents makes dir and returns the closest of it and its ancestors that
// was already there.
func makeParents(dir string) (anchor string, err error) {
	for anchor = dir; anchor != filepath.Dir(anchor); anchor = filepath.Dir(anchor) {
		if _, err := os.Lstat(anchor); err == nil {
			break
		}
	}
	return anchor, os.MkdirAll(dir, 0o777)
}
