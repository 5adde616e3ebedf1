package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/brasa-engine/brasa/internal/object"
)

func (s *store) StartUpload(ctx context.Context, path string) (id string, err error) {
	err = s.do(ctx, path, func(r *request) error {
		out, err := r.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: r.bucket, Key: r.key}, r.region)
		if err != nil {
			return err
		}
		if id = aws.ToString(out.UploadId); id == "" {
			return bodyError{errors.New("the store's reply does not name the upload")}
		}
		return nil
	})
	return id, err
}

func (s *store) PutPart(ctx context.Context, path, id string, index int, body *io.SectionReader) (tag string, err error) {
	err = s.do(ctx, path, func(r *request) error {
		// Each try has a reader of its own, since the transport may still be reading the last one's.
		out, err := r.UploadPart(ctx, &s3.UploadPartInput{Bucket: r.bucket, Key: r.key, UploadId: &id,
			PartNumber: aws.Int32(int32(index + 1)), Body: io.NewSectionReader(body, 0, body.Size())}, r.region)
		if err == nil {
			tag = aws.ToString(out.ETag)
		}
		return err
	})
	return tag, err
}

func (s *store) CompleteUpload(ctx context.Context, u object.Upload) error {
	parts := make([]types.CompletedPart, len(u.Parts))
	for i := range parts {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: &u.Parts[i]}
	}
	tries := 0
	err := s.do(ctx, u.Path, func(r *request) error {
		tries++
		_, err := r.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: r.bucket, Key: r.key,
			UploadId: &u.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}}, r.region)
		return err
	})
	// If a try succeeded and its reply was lost, the next finds no upload.
	if tries > 1 && errors.Is(err, fs.ErrNotExist) {
		if info, statErr := s.Stat(ctx, u.Path); statErr == nil && info.Size == u.Size {
			return nil
		}
	}
	return err
}

func (s *store) AbortUpload(ctx context.Context, u object.Upload) error {
	return unlessMissing(s.do(ctx, u.Path, func(r *request) error {
		_, err := r.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: r.bucket, Key: r.key, UploadId: &u.ID}, r.region)
		return err
	}))
}

func (s *store) Uploads(ctx context.Context, prefix string) (uploads []object.Upload, err error) {
	bucket, _ := object.Split(prefix)
	for page := new(s3.ListMultipartUploadsOutput); ; {
		key, id := page.NextKeyMarker, page.NextUploadIdMarker
		err := s.do(ctx, prefix, func(r *request) (err error) {
			page, err = r.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: r.bucket, Prefix: r.key,
				KeyMarker: key, UploadIdMarker: id}, r.region)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, u := range page.Uploads {
			uploads = append(uploads, object.Upload{Path: object.Path(bucket, aws.ToString(u.Key)), ID: aws.ToString(u.UploadId)})
		}
		if !aws.ToBool(page.IsTruncated) {
			return uploads, nil
		}
		if aws.ToString(page.NextKeyMarker) == aws.ToString(key) && aws.ToString(page.NextUploadIdMarker) == aws.ToString(id) {
			return nil, errStuck
		}
	}
}
