// Package object is the engine's view of an object store: the requests that one must serve,
// and on top of them a reader that fetches ahead and an uploader that needs no memory.
//
// It links no client. Package s3 registers one, so that only programs which import it pay for it.
//
// What always holds:
//   - A [Reader] gives the bytes of one version of an object, or an error.
//   - An upload is invisible until it is completed, which another process may do.
//   - Paths are whole URLs, and are never cleaned: "a//b" and "a/../b" are keys of their own.
package object

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const scheme = "s3://"

// ErrChanged is the error of a request whose condition on a version did not hold.
var ErrChanged = errors.New("the file changed after the job was planned")

// Info describes an object.
type Info struct {
	Path     string
	Size     int64
	Version  string    // differs if the contents do
	Modified time.Time // by the store's clock
}

// An Upload is an object in the making. It is plain data.
type Upload struct {
	Path, ID string
	Parts    []string // the tag of each
	Size     int64
}

// A Store makes requests, and repeats those that fail in passing. Its errors do not name the
// path. One for a missing object or upload matches [io/fs.ErrNotExist].
type Store interface {
	Stat(ctx context.Context, path string) (Info, error)
	// List returns all the objects whose paths begin with prefix.
	List(ctx context.Context, prefix string) ([]Info, error)
	// ReadAt fills p from that version of an object.
	ReadAt(ctx context.Context, path, version string, p []byte, offset int64) error
	// Get reads a small object whole.
	Get(ctx context.Context, path string) (data []byte, version string, err error)
	// Put writes a small object if the one at path has the version replaced, or if there is
	// none and replaced is empty. [ErrChanged] may also mean that the reply to a first try was lost.
	Put(ctx context.Context, path string, data []byte, replaced string) (version string, err error)
	// Delete succeeds if there is no such object.
	Delete(ctx context.Context, path string) error

	StartUpload(ctx context.Context, path string) (id string, err error)
	// PutPart sends the part of that index, from 0.
	PutPart(ctx context.Context, path, id string, index int, body *io.SectionReader) (tag string, err error)
	CompleteUpload(ctx context.Context, u Upload) error
	// AbortUpload succeeds if there is no such upload.
	AbortUpload(ctx context.Context, u Upload) error
	// Uploads lists the open uploads whose paths begin with prefix, without their parts.
	Uploads(ctx context.Context, prefix string) ([]Upload, error)
}

// S3 serves s3:// paths. Package s3 sets it when the program starts.
var S3 Store

// IsPath reports whether path names something in an object store.
func IsPath(path string) bool { return strings.HasPrefix(path, scheme) }

// For returns the store of a path. Callers must not add the path to its error, since the path
// may hold a secret.
func For(path string) (Store, error) {
	bucket, key := Split(path)
	// A secret key may have a slash in it, so its @ may come after the first.
	if strings.Contains(bucket, "@") || strings.Contains(bucket, ":") && strings.Contains(key, "@") {
		return nil, errors.New("an s3:// path cannot hold credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if bucket == "" || strings.ContainsAny(bucket, ":*?[ ") {
		return nil, errors.New(path + " does not begin with the name of a bucket, as s3://bucket/key does")
	}
	if S3 == nil {
		return nil, errors.New(path + ` needs this line in the program: import _ "github.com/brasa-engine/brasa/s3"`)
	}
	return S3, nil
}

// Split returns the bucket and the key of a path.
func Split(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, scheme), "/")
	return bucket, key
}

// Path is the inverse of Split.
func Path(bucket, key string) string { return scheme + bucket + "/" + key }

// Dir returns path with a final slash.
func Dir(path string) string { return strings.TrimSuffix(path, "/") + "/" }

// requestsAtOnce hides the latency of small requests.
const requestsAtOnce = 32

// Each calls request for many items at once. It starts no more after a failure, which it returns.
func Each[T any](ctx context.Context, items []T, request func(T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		group.Go(func() error {
			if running.Err() != nil {
				return context.Cause(running)
			}
			return request(item)
		})
	}
	return group.Wait()
}

// Contents is what lies under a prefix.
type Contents struct {
	Objects []Info
	Uploads []Upload
}

// Survey lists the objects and the open uploads under prefix. A user may lack the right to list
// uploads, and open ones harm no reader, so they may be left out.
func Survey(ctx context.Context, store Store, prefix string) (c Contents, err error) {
	if c.Objects, err = store.List(ctx, prefix); err == nil {
		c.Uploads, _ = store.Uploads(ctx, prefix)
	}
	return c, err
}

// Remove deletes the objects and aborts the uploads.
func (c Contents) Remove(ctx context.Context, store Store) error {
	return errors.Join(
		Each(ctx, c.Objects, func(o Info) error { return store.Delete(ctx, o.Path) }),
		Each(ctx, c.Uploads, func(u Upload) error { return store.AbortUpload(ctx, u) }))
}
