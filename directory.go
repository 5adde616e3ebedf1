package brasa

import (
	"context"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/output"
)

// A directory is the driver's half of an output directory.
type directory struct {
	path        string
	overwrite   bool
	compression string
	splitBy     []string
	job         *output.Job
	staging     output.Staging // set by Begin, before any task reads it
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
	if err := output.Check(d.path, d.overwrite); err != nil {
		return receipts.Failed(ctx, err)
	}
	return write(ctx, receipts, d)
}

func (d *directory) Begin(_ context.Context, partitions int) (err error) {
	if d.job, err = output.Begin(d.path, partitions, d.overwrite); err == nil {
		d.staging = d.job.Staging()
	}
	return err
}

func (d *directory) Commit(_ context.Context, receipts []string) error { return d.job.Commit(receipts) }
func (d *directory) Abort(context.Context) error                       { return d.job.Abort() }
