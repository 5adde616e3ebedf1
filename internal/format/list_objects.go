package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/output"
)

// listObjects is list for one s3:// path: an object, or else a prefix, or else a glob.
func listObjects(ctx context.Context, arg string) ([]*File, error) {
	store, err := object.For(arg)
	if err != nil {
		return nil, err
	}
	objects, err := findObjects(ctx, store, arg)
	if err != nil {
		return nil, inputError(arg, err)
	}
	// As on disk, a directory's files come together.
	slices.SortFunc(objects, func(a, b object.Info) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
	files := make([]*File, len(objects))
	for i, o := range objects {
		files[i] = &File{Path: o.Path, Size: o.Size, Version: o.Version}
	}
	return files, nil
}

func findObjects(ctx context.Context, store object.Store, arg string) ([]object.Info, error) {
	bucket, key := object.Split(arg)
	var exact []object.Info
	if key != "" && !strings.HasSuffix(key, "/") {
		info, err := store.Stat(ctx, arg)
		switch {
		case err == nil && info.Size > 0:
			return []object.Info{info}, nil
		case err == nil: // it may stand for a directory
			exact = []object.Info{info}
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			return nil, err
		}
	}
	objects, exists, err := matching(ctx, store, object.Dir(arg), "", nil)
	wild := strings.IndexAny(key, `*?[\`)
	switch {
	case exists || key == "":
		return objects, err
	case exact != nil:
		return exact, err
	case err != nil:
		return nil, err
	case !strings.ContainsAny(key, "*?["):
		return nil, fmt.Errorf("no object has this name, and none lies under it: %w", fs.ErrNotExist)
	}
	dir := strings.LastIndex(key[:wild], "/") + 1
	pattern := strings.Split(strings.TrimRight(key[dir:], "/"), "/")
	for _, element := range pattern {
		if _, err := path.Match(element, ""); err != nil {
			return nil, err
		}
	}
	objects, exists, err = matching(ctx, store, object.Path(bucket, key[:dir]), key[dir:wild], pattern)
	if err == nil && !exists {
		err = fmt.Errorf("the pattern matches nothing: %w", fs.ErrNotExist)
	}
	return objects, err
}

// matching returns the files in or under what the elements of pattern match in dir, and whether
// they match anything. All matches begin with start.
func matching(ctx context.Context, store object.Store, dir, start string, pattern []string) (files []object.Info, exists bool, err error) {
	match := func(name string) (matches, wanted bool) {
		name, inside := strings.CutPrefix(name, dir)
		elements := strings.Split(name, "/")
		if !inside || len(elements) < len(pattern) {
			return false, false
		}
		for i, want := range pattern {
			if ok, _ := path.Match(want, elements[i]); !ok || hidden(elements[i]) && !hidden(want) {
				return false, false
			}
		}
		return true, !slices.ContainsFunc(elements[len(pattern):], hidden)
	}
	objects, err := output.Published(ctx, store, dir+start, func(name string) bool {
		_, wanted := match(name)
		return wanted
	})
	for _, o := range objects {
		matches, wanted := match(o.Path)
		if exists = exists || matches; wanted && (o.Size > 0 || !strings.HasSuffix(o.Path, "/")) {
			files = append(files, o)
		}
	}
	return files, exists, err
}
