package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa/internal/object"
)

const pathSeparator = string(filepath.Separator)

// list expands paths into regular files.
func list(ctx context.Context, paths []string) ([]*File, error) {
	var files []*File
	for _, arg := range paths {
		if object.IsPath(arg) {
			objects, err := listObjects(ctx, arg)
			if err != nil {
				return nil, err
			}
			files = append(files, objects...)
			continue
		}
		names, err := expand(arg)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			path, err := absolute(name)
			if err != nil {
				return nil, inputError(name, err)
			}
			if files, err = walk(ctx, files, path, nil); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// expand returns arg if it exists, and otherwise what it matches as a glob.
func expand(arg string) ([]string, error) {
	if arg == "" {
		return nil, errors.New("an input path is empty")
	}
	_, err := os.Lstat(arg)
	if err == nil {
		return []string{arg}, nil
	}
	if !strings.ContainsAny(arg, "*?[") {
		return nil, inputError(arg, err)
	}
	pattern := strings.TrimRight(filepath.FromSlash(arg), pathSeparator)
	names, err := filepath.Glob(pattern)
	if err != nil {
		return nil, inputError(arg, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return hiddenFrom(pattern, name) })
	if len(names) == 0 {
		return nil, fmt.Errorf("input %s: the pattern matches nothing: %w", arg, fs.ErrNotExist)
	}
	return names, nil
}

func hidden(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
}

// hiddenFrom reports whether match has a hidden element that pattern does not spell as
// one. Elements pair up from the end, because Glob cleans the start of its results.
func hiddenFrom(pattern, match string) bool {
	want := strings.Split(filepath.Clean(pattern), pathSeparator)
	got := strings.Split(match, pathSeparator)
	for i := 1; i <= min(len(want), len(got)); i++ {
		if hidden(got[len(got)-i]) && !hidden(want[len(want)-i]) {
			return true
		}
	}
	return false
}

// absolute is filepath.Abs, except that ".." after a symbolic link, which the working
// directory may also be, means what it means to the system.
func absolute(path string) (string, error) {
	at := strings.LastIndex(pathSeparator+path+pathSeparator, pathSeparator+".."+pathSeparator)
	if at < 0 {
		return filepath.Abs(path)
	}
	dir, rest := path[:at+2], path[at+2:]
	if !filepath.IsAbs(dir) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		dir = wd + pathSeparator + dir
	}
	dir, err := filepath.EvalSymlinks(dir)
	return filepath.Join(dir, rest), err
}

// walk appends the files at or below path. It follows symbolic links, but not into a
// directory that it is already inside.
func walk(ctx context.Context, files []*File, path string, inside []fs.FileInfo) ([]*File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, inputError(path, err)
	case info.Mode().IsRegular():
		return append(files, &File{Path: path, Size: info.Size(), ModTime: info.ModTime().UnixNano()}), nil
	case !info.IsDir():
		return nil, fmt.Errorf("input %s is a pipe, socket or device, which cannot be split or read again: "+
			"save its contents to a file", path)
	case slices.ContainsFunc(inside, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return files, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, inputError(path, err)
	}
	inside = append(inside, info)
	for _, e := range entries {
		if hidden(e.Name()) {
			continue
		}
		if files, err = walk(ctx, files, filepath.Join(path, e.Name()), inside); err != nil {
			return nil, err
		}
	}
	return files, nil
}
