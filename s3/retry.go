package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/brasa-engine/brasa/internal/object"
)

// The pause after a failure doubles from firstPause. Tests shorten it.
var firstPause = 50 * time.Millisecond

const maxPause = 10 * time.Second

// A request is one try at an operation on a key.
type request struct {
	*client
	bucket, key *string
	region      func(*s3.Options)
	// progressed is set by a try that failed after it had got somewhere. It does not count.
	progressed bool
}

// A bodyError is the failure to read the body of a reply that had begun well.
type bodyError struct{ error }

// do tries an operation until it succeeds, fails for good, or has failed too often.
func (s *store) do(ctx context.Context, path string, try func(*request) error) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	bucket, key := object.Split(path)
	region := c.Options().Region
	if known, ok := s.regions.Load(bucket); ok {
		region = known.(string)
	}
	for failures, moved := 0, false; ; {
		r := &request{client: c, bucket: &bucket, key: &key, region: func(o *s3.Options) { o.Region = region }}
		if err = try(r); err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		f := diagnose(err)
		if f.region != "" && f.region != region && !moved {
			region, moved = f.region, true
			s.regions.Store(bucket, region)
			continue
		}
		if r.progressed {
			failures = 0
			continue
		}
		if failures++; !f.passing {
			return f.err
		} else if failures >= c.attempts {
			return fmt.Errorf("gave up after try %d: %w", failures, f.err)
		}
		pause := min(firstPause<<min(failures-1, 20), maxPause)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A failure is what an error of the SDK means.
type failure struct {
	err     error  // wraps nothing of the SDK's, so that it holds no request and is no io.EOF
	passing bool   // the same request may yet succeed
	region  string // where the bucket is, if the reply tells
}

// A refusal is the store's answer.
type refusal struct {
	text string
	kind error // may be nil
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.kind }

func diagnose(err error) failure {
	if missing, ok := errors.AsType[credentialsError](err); ok {
		return failure{err: missing}
	}
	if errors.Is(err, object.ErrChanged) {
		return failure{err: object.ErrChanged}
	}
	if op, ok := errors.AsType[*smithy.OperationError](err); ok {
		err = op.Err
	}
	_, cut := errors.AsType[bodyError](err)
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
	if !replied || reply.HTTPStatusCode() == 0 {
		if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
			passing := retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
			return failure{err: errors.New(send.Err.Error()), passing: passing}
		}
		return failure{err: errors.New(err.Error()), passing: cut}
	}

	status := reply.HTTPStatusCode()
	code, r := "", refusal{text: reply.Err.Error()}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code, r.text = api.ErrorCode(), api.ErrorCode()
		if message := api.ErrorMessage(); message != "" && message != http.StatusText(status) {
			r.text += ": " + message
		}
	}
	r.text += fmt.Sprintf(" (HTTP %d)", status)
	f := failure{region: reply.Response.Header.Get("X-Amz-Bucket-Region")}
	switch status {
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return failure{err: object.ErrChanged}
	case http.StatusNotFound:
		r.kind = fs.ErrNotExist
	case http.StatusForbidden, http.StatusUnauthorized:
		r.kind = fs.ErrPermission
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		f.passing = true
	case http.StatusNotImplemented:
	default: // a success is here if its body was cut, or told of a failure after all
		f.passing = status >= 500 || status < 300 || code == "RequestTimeout" || code == "IncompleteBody"
	}
	f.err = r
	return f
}
