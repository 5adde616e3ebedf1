//go:build unix

package s3_test

import (
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/ship"
)

// hang is how long anything may take before it is taken to hang.
const hang = 2 * time.Minute

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == programArgument {
		brasa.Main(program)
		return
	}
	if whySkipped() != "" {
		m.Run()
		return
	}
	if !ship.Lifted() {
		_ = launch() // it warms up while the tests are built again, and startServer tells of a failure
	}
	brasatest.Main(m)
}

// whySkipped is known before the flags are parsed, so that the tests are not built again for nothing.
func whySkipped() string {
	if _, err := exec.LookPath("weed"); err != nil {
		return "SeaweedFS's weed is not on PATH"
	}
	if slices.Contains(os.Args, "-test.short=true") {
		return "SeaweedFS takes 15 s to start"
	}
	return ""
}

// A site is a test's own prefix in the bucket.
type site struct {
	*testing.T
	*server
	ctx    context.Context
	number string
}

var sites atomic.Int64

func newSite(t testing.TB) site {
	t.Helper()
	if reason := whySkipped(); reason != "" {
		t.Skip(reason)
	}
	server, err := startServer()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	t.Cleanup(cancel)
	s := site{server: server, ctx: ctx, number: strconv.FormatInt(sites.Add(1), 10)}
	s.T, _ = t.(*testing.T)
	return s
}

func (s site) key(name string) string  { return "t" + s.number + "/" + name }
func (s site) path(name string) string { return object.Path(bucket, s.key(name)) }

// inject sends the site's requests through f, or straight on if that is nil.
func (s site) inject(f fault) {
	if f == nil {
		s.faults.Delete(s.number)
	} else {
		s.faults.Store(s.number, f)
	}
}

// injectAt applies f to every request for one operation.
func (s site) injectAt(op string, f fault) {
	s.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if operation(r) == op {
			f(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// injectOnce applies f to the first try of each request, and tells which operations it has hit.
func (s site) injectOnce(f fault) (hit func() []string) {
	var mu sync.Mutex
	tries, ops := map[string]int{}, map[string]bool{}
	s.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		_, end, _ := strings.Cut(r.Header.Get("Range"), "-")
		request := r.Method + r.RequestURI + end
		mu.Lock()
		tries[request]++
		first := tries[request] == 1
		ops[operation(r)] = true
		mu.Unlock()
		if first {
			f(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(maps.Keys(ops))
	}
}

// once applies f to the first request that it is given.
func once(f fault) fault {
	var done atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if done.Swap(true) {
			next.ServeHTTP(w, r)
		} else {
			f(w, r, next)
		}
	}
}

// after calls f, and then lets the request go on.
func after(f func()) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f()
		next.ServeHTTP(w, r)
	}
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) wantError(err error, fragments ...string) {
	s.Helper()
	for _, fragment := range fragments {
		if err == nil || !strings.Contains(err.Error(), fragment) {
			s.Fatalf("error = %v, want one with %q", err, fragment)
		}
	}
}

func (s site) same[T any](what string, got, want T) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// files maps names within a site to contents.
type files map[string]string

func (s site) put(contents files) {
	s.Helper()
	s.must(object.Each(s.ctx, slices.Collect(maps.Keys(contents)), func(name string) error {
		_, err := s.direct.PutObject(s.ctx, &sdk.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String(s.key(name)), Body: strings.NewReader(contents[name])})
		return err
	}))
}

func (s site) get(name string) string {
	s.Helper()
	out, err := s.direct.GetObject(s.ctx, &sdk.GetObjectInput{Bucket: aws.String(bucket), Key: aws.String(s.key(name))})
	s.must(err)
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	s.must(err)
	return string(data)
}

func (s site) remove(name string) {
	s.Helper()
	_, err := s.direct.DeleteObject(s.ctx, &sdk.DeleteObjectInput{Bucket: aws.String(bucket), Key: aws.String(s.key(name))})
	s.must(err)
}

// names lists the objects under dir, as any other program sees them.
func (s site) names(dir string) (names []string) {
	s.Helper()
	out, err := s.direct.ListObjectsV2(s.ctx, &sdk.ListObjectsV2Input{Bucket: aws.String(bucket), Prefix: aws.String(s.key(dir))})
	s.must(err)
	for _, o := range out.Contents {
		if !strings.HasSuffix(*o.Key, "/") {
			names = append(names, strings.TrimPrefix(*o.Key, s.key(dir)))
		}
	}
	slices.Sort(names)
	return names
}

func (s site) openUploads() int {
	s.Helper()
	out, err := s.direct.ListMultipartUploads(s.ctx, &sdk.ListMultipartUploadsInput{Bucket: aws.String(bucket), Prefix: aws.String(s.key(""))})
	s.must(err)
	return len(out.Uploads)
}

var jobID = regexp.MustCompile(`-[0-9a-f]{20}\b`)

// wantOnly checks that out holds one job's output of these names and nothing else, not even an upload.
func (s site) wantOnly(parts ...string) {
	s.Helper()
	names := s.names("out/")
	for i, name := range names {
		names[i] = jobID.ReplaceAllString(name, "")
	}
	s.same("objects", names, slices.Sorted(slices.Values(append(parts, "_SUCCESS"))))
	s.same("open uploads", s.openUploads(), 0)
}

func (s site) engine(options ...brasa.Option) *brasa.Engine {
	s.Helper()
	e, err := brasa.Open(s.ctx, options...)
	s.must(err)
	s.Cleanup(func() { s.must(e.Close()) })
	return e
}

// read returns the lines at a path, with a new plan.
func (s site) read(name string) ([]string, error) {
	e, err := brasa.Open(s.ctx)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	return e.Text(s.path(name)).Collect(s.ctx)
}

func (s site) lines(name string) []string {
	s.Helper()
	lines, err := s.read(name)
	s.must(err)
	return lines
}

// write writes a part for each line to out.
func (s site) write(lines []string, options ...brasa.WriteOption) error {
	e, err := brasa.Open(s.ctx)
	if err != nil {
		return err
	}
	defer e.Close()
	return e.Slice(lines, len(lines)).WriteText(s.ctx, s.path("out"), options...)
}

func words(text string) []string { return strings.Fields(text) }
