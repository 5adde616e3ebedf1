package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brasa-engine/brasa/internal/output"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Save writes collections to a file that only its owner may read. It has every write that was
// acknowledged before the call. Progress is called with each row, and the sums so far.
func Save(ctx context.Context, r *router.Router, collections []*proto.Collection, path string, overwrite bool, progress func(Summary)) ([]Summary, error) {
	path, err := target(path, overwrite)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".brasa-backup-")
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, failed.Err)
	} else if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	summaries, err := write(ctx, r, collections, file, progress)
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if _, err := target(path, overwrite); err != nil { // something may have come meanwhile
		return nil, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	return summaries, output.SyncDir(filepath.Dir(path))
}

// target returns the file that path leads to, unless there is one that must not be replaced.
func target(path string, overwrite bool) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", path)
	case !overwrite:
		return "", fmt.Errorf("%s exists: give --overwrite to replace it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// With its arguments in the wrong order, the command must not destroy some other file.
	head := make([]byte, len(magic))
	if n, _ := io.ReadFull(file, head); string(head[:n]) != magic[:n] {
		return "", fmt.Errorf("%s exists and is not a backup, so it is not replaced", path)
	}
	return filepath.EvalSymlinks(path)
}

func write(ctx context.Context, r *router.Router, collections []*proto.Collection, out io.Writer, progress func(Summary)) ([]Summary, error) {
	w, err := newWriter(out)
	if err != nil {
		return nil, err
	}
	summaries := []Summary{}
	for _, c := range collections {
		if err := w.begin(c.Spec()); err != nil {
			return nil, err
		}
		s := Summary{Name: c.Name}
		_, err := r.Dump(ctx, c, proto.Keys{}.Span(c.Buckets), proto.Keys{}, nil, func(row proto.Row) error {
			s.count(row)
			progress(s)
			return w.add(row)
		})
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, s)
	}
	return summaries, w.end()
}
