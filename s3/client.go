package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	defaultAttempts = 10
	// maxConnections is how many are kept open for the next request.
	maxConnections = 256
)

// silence is how long a connection may carry nothing before its request fails. Tests shorten it.
var silence = time.Minute

// store implements [object.Store].
type store struct {
	mu      sync.Mutex
	client  *client  // nil until the first request
	regions sync.Map // of the buckets that have said they are elsewhere
}

type client struct {
	*s3.Client
	attempts int
}

func (s *store) connect(ctx context.Context) (_ *client, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		s.client, err = newClient(ctx)
	}
	return s.client, err
}

func newClient(ctx context.Context) (*client, error) {
	addressing := os.Getenv("BRASA_S3_ADDRESSING")
	if addressing != "" && addressing != "path" && addressing != "virtual" {
		return nil, fmt.Errorf("BRASA_S3_ADDRESSING: %q is neither path nor virtual", addressing)
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient()))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings: %w", err)
	}
	// Compatible stores differ in the checksums that they take. TLS or the signature covers each body.
	settings.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	settings.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	c := &client{attempts: cmp.Or(settings.RetryMaxAttempts, defaultAttempts)}
	c.Client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.UsePathStyle = addressing == "path" || addressing == "" && o.BaseEndpoint != nil
		o.Credentials = discreet{o.Credentials}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // do repeats requests, with the reading of their bodies
		o.ContinueHeaderThresholdBytes = -1
		if base, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = base.WithTransportOptions(watchConnections).Freeze()
		}
	})
	return c, nil
}

func watchConnections(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = maxConnections, maxConnections
	dial, limit := t.DialContext, silence
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, limit}, nil
	}
}

// A watchedConn fails once nothing has moved in either direction for limit.
type watchedConn struct {
	net.Conn
	limit time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit)) // if it is closed, Read says so
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit)) // likewise
	return c.Conn.Write(p)
}

// discreet marks the failures of a source of credentials, and keeps secrets out of them.
type discreet struct{ source aws.CredentialsProvider }

type credentialsError string

func (e credentialsError) Error() string {
	return "no AWS credentials were found in the environment, the AWS files or the machine's role: " + string(e)
}

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := d.source.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// Its message quotes what the command printed.
		return credentials, credentialsError("the profile's credential_process failed, or printed something else")
	}
	if err != nil {
		return credentials, credentialsError(err.Error())
	}
	return credentials, nil
}
