package output

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/brasa-engine/brasa/internal/object"
)

// A BucketJob is one write of a prefix in an object store, which has no rename.
//
// Attempts leave their uploads open, so that nobody sees them. Commit completes those of the
// winners, under names that hold the job's id, and then puts a manifest that names them, if the
// manifest is still the one that the job began with. Readers follow it: see [Published].
//
// What must hold:
//   - Only Commit makes an object, so an attempt that outlives its job can change nothing.
//   - A job removes only parts that it listed before it put its manifest. Their jobs began with an
//     earlier manifest, so they can no longer commit.
//   - A job keeps its own parts while its manifest may yet arrive.
type BucketJob struct {
	staging   Staging
	store     object.Store
	overwrite bool
	base      manifest
	ended     bool
}

var errOvertaken = existsError("another job has written its output here since this one began")

// BeginInBucket is [Begin] for an s3:// path. It makes nothing, so it also serves as [Check].
func BeginInBucket(ctx context.Context, path string, parts int, overwrite bool) (*BucketJob, error) {
	store, err := object.For(path)
	if err != nil {
		return nil, err
	}
	root := object.Dir(path)
	j := &BucketJob{staging: Staging{Dir: root, Target: path, Parts: parts, Job: newJobID(root)}, store: store, overwrite: overwrite}
	if err := j.begin(ctx); err != nil {
		return nil, j.staging.wrap(err)
	}
	return j, nil
}

func (j *BucketJob) begin(ctx context.Context) error {
	root := j.staging.Dir
	objects, err := j.store.List(ctx, root)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(objects, func(o object.Info) bool { return o.Path == root+successName }) {
		if j.base, err = readManifest(ctx, j.store, root); err != nil {
			return err
		}
	}
	if _, key := object.Split(root); key != "" {
		// Some stores show a directory as an empty object.
		if info, err := j.store.Stat(ctx, strings.TrimSuffix(root, "/")); err == nil && info.Size > 0 {
			return finding{kind: notDir}.refusal(j.overwrite)
		}
	}
	return j.refusal(objects)
}

// refusal says why a prefix with these objects may not be replaced, or returns nil.
func (j *BucketJob) refusal(objects []object.Info) error {
	for _, o := range objects {
		name := strings.TrimPrefix(o.Path, j.staging.Dir)
		folder := o.Size == 0 && strings.HasSuffix(o.Path, "/")
		if !folder && !j.isPart(o.Path) && (name != successName || j.base.Job == "") {
			return finding{kind: otherDir, stray: fmt.Sprintf("%q", name)}.refusal(j.overwrite)
		}
	}
	if j.base.Job != "" {
		return finding{kind: outputDir}.refusal(j.overwrite)
	}
	return nil
}

// isPart reports whether a job wrote path as a part of this prefix, or it was copied with its manifest.
func (j *BucketJob) isPart(path string) bool {
	_, named := j.base.Files[strings.TrimPrefix(path, j.staging.Dir)]
	root, _ := homeOf(path)
	return named || root == j.staging.Dir
}

func (j *BucketJob) isOwn(path string) bool {
	_, job := homeOf(path)
	return job == j.staging.Job
}

// Staging returns what a task needs to write a part.
func (j *BucketJob) Staging() Staging { return j.staging }

// Commit publishes the attempts that receipts name, one for each part, in order, and removes all
// other parts. If it fails, Abort must follow.
func (j *BucketJob) Commit(ctx context.Context, receipts []string) error {
	if j.ended {
		return j.staging.wrap(errEnded)
	}
	m, found, err := j.gather(ctx, receipts)
	if err != nil && ctx.Err() == nil {
		if now, nowErr := readManifest(ctx, j.store, j.staging.Dir); nowErr == nil && now.version != j.base.version {
			err = errOvertaken // which has removed what this job had staged
		}
	}
	if err == nil {
		// Once the manifest is on its way, to stop would only leave the outcome unknown.
		ctx = context.WithoutCancel(ctx)
		err = j.publish(ctx, m)
	}
	if err != nil {
		return j.staging.wrap(err)
	}
	found.Objects = slices.DeleteFunc(found.Objects, func(o object.Info) bool { return !j.isPart(o.Path) || j.isOwn(o.Path) })
	found.Uploads = slices.DeleteFunc(found.Uploads, func(u object.Upload) bool { return !j.isPart(u.Path) })
	_ = object.Contents{Uploads: found.Uploads}.Remove(ctx, j.store) // no reader sees them
	if err := (object.Contents{Objects: found.Objects}).Remove(ctx, j.store); err != nil {
		return j.staging.wrap(fmt.Errorf("the new output is in place, but earlier parts are left beside it, "+
			"which a reader other than Brasa would take for output: %w", err))
	}
	return nil
}

// gather completes the winners' uploads, and returns their manifest and what the prefix then holds.
func (j *BucketJob) gather(ctx context.Context, receipts []string) (m manifest, found object.Contents, err error) {
	s := j.staging
	if len(receipts) != s.Parts {
		return m, found, fmt.Errorf("%d receipts for %d parts", len(receipts), s.Parts)
	}
	m = manifest{Format: manifestFormat, Job: s.Job, Files: map[string]int64{}}
	var uploads []object.Upload
	for part, text := range receipts {
		var receipt bucketReceipt
		if json.Unmarshal([]byte(text), &receipt) != nil || receipt.Job != s.Job || receipt.Part != part {
			return m, found, fmt.Errorf("%q is not a receipt for part %d", text, part)
		}
		for _, u := range receipt.Uploads {
			if _, twice := m.Files[strings.TrimPrefix(u.Path, s.Dir)]; twice {
				return m, found, errTwice(u.Path)
			}
			uploads, m.Files[strings.TrimPrefix(u.Path, s.Dir)] = append(uploads, u), u.Size
		}
	}
	err = object.Each(ctx, uploads, func(u object.Upload) error {
		err := j.store.CompleteUpload(ctx, u)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("its upload was aborted, or a node's settings name another store than the driver's: %w", err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", u.Path, err)
		}
		return nil
	})
	if err == nil {
		found, err = object.Survey(ctx, j.store, s.Dir)
	}
	if err != nil {
		return m, found, err
	}
	whole := 0
	for _, o := range found.Objects {
		if size, named := m.Files[strings.TrimPrefix(o.Path, s.Dir)]; named && size == o.Size {
			whole++
		}
	}
	if whole != len(uploads) {
		return m, found, fmt.Errorf("the store lists only %d of the %d parts as they were uploaded", whole, len(uploads))
	}
	return m, found, j.refusal(found.Objects)
}

// publish puts the manifest. It ends the job, unless it is certain that the manifest does not count.
func (j *BucketJob) publish(ctx context.Context, m manifest) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	j.ended = true
	if _, err = j.store.Put(ctx, j.staging.Dir+successName, data, j.base.version); err == nil {
		return nil
	}
	switch now, nowErr := readManifest(ctx, j.store, j.staging.Dir); {
	case nowErr == nil && now.Job == m.Job:
		return nil
	case nowErr == nil && now.version != j.base.version:
		j.ended = false
		return errOvertaken
	}
	return fmt.Errorf("the store did not confirm %s, so readers see either the earlier output or the new: %w", successName, err)
}

// abortPatience bounds the wait for a store that may be what the job failed by.
const abortPatience = time.Minute

// Abort removes what the job has staged. It does nothing if the job has ended.
func (j *BucketJob) Abort(ctx context.Context) error {
	if j.ended {
		return nil
	}
	j.ended = true
	ctx, cancel := context.WithTimeout(ctx, abortPatience)
	defer cancel()
	found, err := object.Survey(ctx, j.store, j.staging.Dir)
	if err == nil {
		found.Objects = slices.DeleteFunc(found.Objects, func(o object.Info) bool { return !j.isOwn(o.Path) })
		found.Uploads = slices.DeleteFunc(found.Uploads, func(u object.Upload) bool { return !j.isOwn(u.Path) })
		err = found.Remove(ctx, j.store)
	}
	if err != nil {
		return j.staging.wrap(fmt.Errorf("what was staged is left for the next write here to remove: %w", err))
	}
	return nil
}

// A bucketReceipt is what Commit needs to complete the files of an attempt.
type bucketReceipt struct {
	Job     string
	Part    int
	Uploads []object.Upload
}

// bucketFiles are the files of an attempt, as open uploads.
type bucketFiles struct {
	staging  Staging
	part     int
	uploader *object.Uploader
}

func (b bucketFiles) create(name string) (io.WriteCloser, error) {
	if !utf8.ValidString(b.staging.Dir + name) {
		return nil, b.staging.wrap(fmt.Errorf("%q is not UTF-8, which a key must be", name))
	}
	return b.uploader.Create(b.staging.Dir + name), nil
}

func (b bucketFiles) finish() (receipt string, err error) {
	uploads, err := b.uploader.Finish()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w, or another has written its output here: %w", errEnded, err)
	}
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(bucketReceipt{b.staging.Job, b.part, uploads})
	return string(text), err
}

func (b bucketFiles) discard() { b.uploader.Discard() }
