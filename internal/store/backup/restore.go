package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Options describe a restore.
type Options struct {
	Names    []string // of the collections in the file to restore; none is all
	As       string   // another name for the only one
	Replace  bool
	Replicas int // in place of the file's, unless 0
	// Progress is called with each row, and the sums so far.
	Progress func(Summary)
}

// A File is a backup that has been read through, and found sound.
type File struct {
	Collections []Summary
	file        *os.File
}

// Open checks a backup. The caller must close it.
func Open(ctx context.Context, path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Collections: []Summary{}, file: file}
	err = f.read(func(r *reader, spec proto.Spec) error {
		s := Summary{Name: spec.Name}
		err := r.rows(func(row proto.Row) error {
			s.count(row)
			return ctx.Err()
		})
		f.Collections = append(f.Collections, s)
		return err
	})
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() { _ = f.file.Close() }

func (f *File) read(each func(*reader, proto.Spec) error) error {
	r, err := newReader(f.file.Name(), io.NewSectionReader(f.file, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	defer r.decoder.Close()
	return r.collections(func(spec proto.Spec) error { return each(r, spec) })
}

// Restore makes the file's collections, one after another. It returns those that it made, also
// with an error. Their sums include keys that have expired since.
func (f *File) Restore(ctx context.Context, r *router.Router, o Options) ([]Summary, error) {
	names, err := f.choose(o)
	if err != nil {
		return nil, err
	}
	m, err := r.Order(ctx, proto.Order{})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if name = cmp.Or(o.As, name); m.Named(name) != nil && !o.Replace {
			return nil, fmt.Errorf("%w: %s; give --replace to replace it, or --as NAME", proto.ErrExists, name)
		}
	}
	restored := []Summary{}
	err = f.read(func(in *reader, spec proto.Spec) error {
		if !slices.Contains(names, spec.Name) {
			return nil
		}
		// A smaller cluster gets the default, which rises as nodes join.
		if spec.Replicas > staying(m) {
			spec.Replicas = 0
		}
		spec.Name, spec.Replicas = cmp.Or(o.As, spec.Name), cmp.Or(o.Replicas, spec.Replicas)
		s, err := restore(ctx, r, in, spec, o)
		if err != nil {
			return fmt.Errorf("restoring %s: %w", spec.Name, err)
		}
		restored = append(restored, s)
		return nil
	})
	return restored, err
}

func staying(m *proto.Map) (nodes int) {
	for _, n := range m.Nodes {
		if !n.Draining && !n.Dead {
			nodes++
		}
	}
	return nodes
}

// choose returns the names in the file that the options ask for.
func (f *File) choose(o Options) ([]string, error) {
	var names []string
	for _, c := range f.Collections {
		names = append(names, c.Name)
	}
	for _, name := range o.Names {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no collection %.140q, only: %s", f.file.Name(), name, strings.Join(names, ", "))
		}
	}
	if len(o.Names) > 0 {
		names = slices.Compact(slices.Sorted(slices.Values(o.Names)))
	}
	if o.As != "" && len(names) != 1 {
		return nil, fmt.Errorf("--as renames one collection: name it after the file, which has %s", strings.Join(names, ", "))
	}
	return names, nil
}

func restore(ctx context.Context, r *router.Router, in *reader, spec proto.Spec, o Options) (Summary, error) {
	s := Summary{Name: spec.Name}
	stage, err := r.Stage(ctx, spec)
	if err != nil {
		return s, err
	}
	receipts, err := fill(ctx, r, stage.Collection, in, func(row proto.Row) {
		if s.count(row); o.Progress != nil {
			o.Progress(s)
		}
	})
	if err == nil {
		err = stage.Publish(ctx, receipts, o.Replace)
	}
	if err != nil {
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = stage.Abandon(briefly) // otherwise it lapses
	}
	return s, err
}

// fill gives each shard its rows, and seals it while the next is filled.
func fill(ctx context.Context, r *router.Router, c *proto.Collection, in *reader, note func(proto.Row)) ([]proto.Loading, error) {
	receipts := make([]proto.Loading, len(c.Shards))
	sealing, ctx := errgroup.WithContext(ctx)
	sealing.SetLimit(16)
	var filler *router.Filler
	open := -1
	advance := func(to int) (err error) {
		for err == nil && open < to {
			if shard, full := open, filler; full != nil {
				sealing.Go(func() (err error) {
					receipts[shard], err = full.Seal(ctx)
					return err
				})
			}
			if open++; open < len(c.Shards) {
				filler, err = r.Fill(ctx, c, open, 1)
			}
		}
		return err
	}
	var position proto.Position
	err := in.rows(func(row proto.Row) error {
		position = proto.AppendPosition(position[:0], proto.Bucket(row.Key, c.Buckets), row.Key)
		shard := c.Find(position)
		if shard < open {
			return in.fault("out of order")
		}
		if err := advance(shard); err != nil {
			return err
		}
		note(row)
		return filler.Add(ctx, row)
	})
	if err == nil {
		err = advance(len(c.Shards))
	}
	return receipts, cmp.Or(sealing.Wait(), err)
}
