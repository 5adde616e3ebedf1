package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/brasa-engine/brasa/internal/object"
)

// A version is an ETag without its quotes, which not all stores give in all replies.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func etagOf(version string) *string { return aws.String(`"` + version + `"`) }

func (s *store) Stat(ctx context.Context, path string) (info object.Info, err error) {
	err = s.do(ctx, path, func(r *request) error {
		out, err := r.HeadObject(ctx, &s3.HeadObjectInput{Bucket: r.bucket, Key: r.key}, r.region)
		if err == nil {
			info = object.Info{Path: path, Size: aws.ToInt64(out.ContentLength), Version: versionOf(out.ETag), Modified: aws.ToTime(out.LastModified)}
		}
		return err
	})
	return info, err
}

var errStuck = errors.New("the store's listing does not say how to go on to its next page")

func (s *store) List(ctx context.Context, prefix string) (objects []object.Info, err error) {
	bucket, _ := object.Split(prefix)
	for token := (*string)(nil); ; {
		var page *s3.ListObjectsV2Output
		err := s.do(ctx, prefix, func(r *request) (err error) {
			// XML cannot carry every character of a key.
			page, err = r.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: r.bucket, Prefix: r.key,
				ContinuationToken: token, EncodingType: types.EncodingTypeUrl}, r.region)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, o := range page.Contents {
			key := aws.ToString(o.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, fmt.Errorf("a key in the store's listing: %w", err)
				}
			}
			objects = append(objects, object.Info{Path: object.Path(bucket, key), Size: aws.ToInt64(o.Size),
				Version: versionOf(o.ETag), Modified: aws.ToTime(o.LastModified)})
		}
		if !aws.ToBool(page.IsTruncated) {
			return objects, nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(token) {
			return nil, errStuck
		}
		token = page.NextContinuationToken
	}
}

func (s *store) ReadAt(ctx context.Context, path, version string, p []byte, offset int64) error {
	return s.do(ctx, path, func(r *request) error {
		span := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
		out, err := r.GetObject(ctx, &s3.GetObjectInput{Bucket: r.bucket, Key: r.key,
			Range: aws.String("bytes=" + span), IfMatch: etagOf(version)}, r.region)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		// Neither header is taken to have been honoured.
		if versionOf(out.ETag) != version {
			return object.ErrChanged
		}
		got := aws.ToString(out.ContentRange)
		if !strings.HasPrefix(got, "bytes "+span+"/") && (got != "" || offset > 0) {
			return fmt.Errorf("the store was asked for the bytes %s, and sent the range %q", span, got)
		}
		n, err := io.ReadFull(out.Body, p)
		if err != nil {
			p, offset, r.progressed = p[n:], offset+int64(n), n > 0
			return bodyError{err}
		}
		return nil
	})
}

func (s *store) Get(ctx context.Context, path string) (data []byte, version string, err error) {
	err = s.do(ctx, path, func(r *request) error {
		out, err := r.GetObject(ctx, &s3.GetObjectInput{Bucket: r.bucket, Key: r.key}, r.region)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		if data, err = io.ReadAll(out.Body); err != nil {
			return bodyError{err}
		}
		version = versionOf(out.ETag)
		return nil
	})
	return data, version, err
}

func (s *store) Put(ctx context.Context, path string, data []byte, replaced string) (version string, err error) {
	err = s.do(ctx, path, func(r *request) error {
		in := &s3.PutObjectInput{Bucket: r.bucket, Key: r.key, Body: bytes.NewReader(data), IfNoneMatch: aws.String("*")}
		if replaced != "" {
			in.IfNoneMatch, in.IfMatch = nil, etagOf(replaced)
		}
		out, err := r.PutObject(ctx, in, r.region)
		if err == nil {
			version = versionOf(out.ETag)
		}
		return err
	})
	if replaced != "" && errors.Is(err, fs.ErrNotExist) {
		err = object.ErrChanged
	}
	return version, err
}

func (s *store) Delete(ctx context.Context, path string) error {
	return unlessMissing(s.do(ctx, path, func(r *request) error {
		_, err := r.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: r.bucket, Key: r.key}, r.region)
		return err
	}))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
