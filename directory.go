package brasa

import (
	"context"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/output"
)

// A directory is the driver's half of an output directory.
type directory struct {
	path        string
	overwrite   bool
	compression string
	splitBy     []string
	job         *output.Job       // on disk
	bucket      *output.BucketJob // or in an object store
	staging     output.Staging    // set by Begin, before any task reads it
}

func newDirectory(path string, opts []WriteOption) *directory {
	d := &directory{path: path}
	for _, opt := range opts {
		opt(d)
	}
	return d
}

func (d *directory) write(ctx context.Context, receipts *driver.Lazy) error {
	if err := receipts.Err(); err != nil {
		return err
	}
	// Planning may run whole stages, so a directory that will be refused is refused first.
	if err := d.check(ctx); err != nil {
		return receipts.Failed(ctx, err)
	}
	return write(ctx, receipts, d)
}

func (d *directory) check(ctx context.Context) error {
	if object.IsPath(d.path) {
		_, err := output.BeginInBucket(ctx, d.path, 0, d.overwrite)
		return err
	}
	return output.Check(d.path, d.overwrite)
}

func (d *directory) Begin(ctx context.Context, partitions int) (err error) {
	if object.IsPath(d.path) {
		if d.bucket, err = output.BeginInBucket(ctx, d.path, partitions, d.overwrite); err == nil {
			d.staging = d.bucket.Staging()
		}
	} else if d.job, err = output.Begin(d.path, partitions, d.overwrite); err == nil {
		d.staging = d.job.Staging()
	}
	return err
}

func (d *directory) Commit(ctx context.Context, receipts []string) error {
	if d.bucket != nil {
		return d.bucket.Commit(ctx, receipts)
	}
	return d.job.Commit(receipts)
}

func (d *directory) Abort(ctx context.Context) error {
	if d.bucket != nil {
		return d.bucket.Abort(ctx)
	}
	return d.job.Abort()
}
