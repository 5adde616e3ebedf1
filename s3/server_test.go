//go:build unix

package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	bucket    = "brasa"
	accessKey = "test-access-key"
	secretKey = "test-secret-key"
)

// A server is a SeaweedFS on loopback, behind a proxy that the product is pointed at.
type server struct {
	direct   *sdk.Client // goes round the proxy
	endpoint string      // of SeaweedFS
	faults   sync.Map    // a test's number to its fault
}

// A fault stands between the product and the server, which is next.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// testNumber finds the prefix of a test in a request's path or query.
var testNumber = regexp.MustCompile(`(?:/brasa/|prefix=)t(\d+)`)

// supervisor ends the server and removes its files when the tests' process is gone.
const supervisor = `dir=$1; shift; "$@" >"$dir/log" 2>&1 & cat >/dev/null; kill -9 $!; wait; rm -rf "$dir" $SOCKETS`

// These tell the processes that the first one starts where its SeaweedFS is.
const endpointVariable, dirVariable = "WEED_TEST_ENDPOINT", "WEED_TEST_DIR"

// lifeline is the supervisor's input, which must stay open.
var lifeline io.Closer

// launch starts SeaweedFS, unless a parent process has, and does not wait for it.
func launch() error {
	if os.Getenv(endpointVariable) != "" {
		return nil
	}
	dir, err := os.MkdirTemp("", "brasa-weed-")
	if err != nil {
		return err
	}
	identity := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, accessKey, secretKey)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identity), 0o600); err != nil {
		return err
	}
	args := []string{"-c", supervisor, "sh", dir, "weed", "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=filer.sock", "-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.iam=false"}
	var endpoint string
	var held []net.Listener
	sockets := "SOCKETS=" // which it makes in /tmp, whatever it is told
	for _, flag := range []string{"master", "volume", "filer", "s3"} {
		for _, kind := range []string{".port.grpc", ".port"} {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			held, endpoint = append(held, l), "http://"+l.Addr().String()
			port := l.Addr().(*net.TCPAddr).Port
			if args = append(args, fmt.Sprintf("-%s%s=%d", flag, kind, port)); kind == ".port.grpc" {
				sockets += fmt.Sprintf(" /tmp/seaweedfs-%s-grpc-%d.sock", flag, port)
			}
		}
	}
	for _, l := range held {
		_ = l.Close()
	}
	cmd := exec.Command("sh", args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "AWS_EC2_METADATA_DISABLED=true", sockets,
		"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not end the supervisor
	if lifeline, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	return errors.Join(os.Setenv(endpointVariable, endpoint), os.Setenv(dirVariable, dir))
}

var startServer = sync.OnceValues(func() (*server, error) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "BRASA_S3_") {
			_ = os.Unsetenv(name)
		}
	}
	if err := launch(); err != nil {
		return nil, err
	}
	s := &server{endpoint: os.Getenv(endpointVariable)}
	s.direct = sdk.New(sdk.Options{BaseEndpoint: &s.endpoint, Region: "us-east-1", UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, "")})
	if err := s.await(); err != nil {
		text, _ := os.ReadFile(filepath.Join(os.Getenv(dirVariable), "log"))
		return nil, fmt.Errorf("SeaweedFS did not start: %w\n%s", err, text)
	}
	return s, errors.Join(os.Setenv("AWS_ENDPOINT_URL_S3", s.startProxy()), os.Setenv("AWS_EC2_METADATA_DISABLED", "true"),
		os.Setenv("AWS_ACCESS_KEY_ID", accessKey), os.Setenv("AWS_SECRET_ACCESS_KEY", secretKey),
		os.Setenv("AWS_CONFIG_FILE", os.DevNull), os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull))
})

// await takes two writes, because SeaweedFS 4.18 may accept a first and then warm up for 15 s.
func (s *server) await() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	defer cancel()
	for writes := 0; writes < 2 && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		_, _ = s.direct.CreateBucket(ctx, &sdk.CreateBucketInput{Bucket: aws.String(bucket)})
		_, err = s.direct.PutObject(ctx, &sdk.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String("ready"), Body: strings.NewReader("yes")})
		if err == nil {
			writes++
		}
	}
	return err
}

// startProxy returns the proxy's address. It lasts as long as the process.
func (s *server) startProxy() string {
	target, _ := url.Parse(s.endpoint)
	next := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m := testNumber.FindStringSubmatch(r.RequestURI); m != nil {
			if f, ok := s.faults.Load(m[1]); ok {
				f.(fault)(w, r, next)
				return
			}
		}
		next.ServeHTTP(w, r)
	})).URL
}

// operation names what a request asks for.
func operation(r *http.Request) string {
	q := r.URL.Query()
	switch {
	case q.Has("list-type"):
		return "list"
	case q.Has("uploads") && r.Method == http.MethodGet:
		return "list uploads"
	case q.Has("uploads"):
		return "start"
	case q.Has("uploadId"):
		return map[string]string{http.MethodPut: "part", http.MethodPost: "complete", http.MethodDelete: "abort"}[r.Method]
	}
	return strings.ToLower(r.Method)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
}

// loseReply lets the server do the work, and then breaks the connection.
func loseReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// halfReply sends the headers and half of the body.
func halfReply(w http.ResponseWriter, r *http.Request, next http.Handler) {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	for name, values := range reply.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
	w.(http.Flusher).Flush()
}

func cutReply(w http.ResponseWriter, r *http.Request, next http.Handler) {
	halfReply(w, r, next)
	panic(http.ErrAbortHandler)
}

func refusing(status int, code string) fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) { refuse(w, r, status, code) }
}

// passingFaults are those that a client must get over.
var passingFaults = map[string]fault{
	"500":        refusing(http.StatusInternalServerError, "InternalError"),
	"SlowDown":   refusing(http.StatusServiceUnavailable, "SlowDown"),
	"409":        refusing(http.StatusConflict, "ConditionalRequestConflict"),
	"lost reply": loseReply,
	"cut reply":  cutReply,
}
