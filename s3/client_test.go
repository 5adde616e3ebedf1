//go:build unix

package s3_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/s3"
)

// The commit rests on this.
func TestTheServerHonoursConditions(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := s.path("x")
	put := func(text, replaced string) (string, error) { return object.S3.Put(s.ctx, path, []byte(text), replaced) }
	refused := func(_ string, err error) {
		t.Helper()
		if !errors.Is(err, object.ErrChanged) {
			t.Fatalf("error = %v, want a failed condition", err)
		}
	}
	refused(put("0", "0123456789abcdef0123456789abcdef"))
	first, err := put("1", "")
	s.must(err)
	refused(put("2", ""))
	_, err = put("3", first)
	s.must(err)
	refused(put("4", first))
	s.same("contents", s.get("x"), "3")
}

func TestLastingFaults(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"in.gz": gzipped("a")})
	for status, tries := range map[int]int64{http.StatusInternalServerError: 10, http.StatusForbidden: 1} {
		var seen atomic.Int64
		s.injectAt("get", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			seen.Add(1)
			refuse(w, r, status, "Trouble")
		})
		_, err := s.read("in.gz")
		s.wantError(err, "input "+s.path("in.gz"), "Trouble: injected")
		s.same("tries", seen.Load(), tries)
	}
}

func TestEveryBodyIsCut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	text := strings.Repeat("0123456789", 10_000)
	s.put(files{"in": text})
	s.injectAt("get", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if from, to, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Range"), "bytes="), "-"); from == to {
			next.ServeHTTP(w, r)
		} else {
			cutReply(w, r, next)
		}
	})
	s.same("lines", s.lines("in"), []string{text})
}

func TestASilentServer(t *testing.T) {
	s := newSite(t)
	s.put(files{"in": "text"})
	defer s3.SetSilence(200 * time.Millisecond)()
	store := s3.NewStore()
	s.injectOnce(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet {
			halfReply(w, r, next)
		}
		<-r.Context().Done()
	})
	info, err := store.Stat(s.ctx, s.path("in"))
	s.must(err)
	got := make([]byte, 4)
	s.must(store.ReadAt(s.ctx, info.Path, info.Version, got, 0))
	s.same("text", string(got), "text")
}

func TestCancelEndsARequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"in": "text"})
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.injectAt("get", func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := s.engine().Text(s.path("in")).Count(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestABucketInAnotherRegion(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"in": "text"})
	var misdirected atomic.Int64
	s.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/sa-east-1/") {
			next.ServeHTTP(w, r)
			return
		}
		misdirected.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "sa-east-1")
		refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect")
	})
	store := s3.NewStore()
	for range 2 {
		_, err := store.Stat(s.ctx, s.path("in"))
		s.must(err)
	}
	s.same("requests to the wrong region", misdirected.Load(), 1)
}

func TestErrorsHoldNoSecret(t *testing.T) {
	s := newSite(t)
	const secret = "wrong-and/secret"
	discreet := func(err error, fragments ...string) {
		t.Helper()
		if s.wantError(err, fragments...); strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), accessKey) {
			t.Errorf("the error tells too much: %v", err)
		}
	}
	list := func() error {
		_, err := s3.NewStore().List(s.ctx, s.path(""))
		return err
	}
	e := s.engine()
	_, err := e.Text("s3://key:" + secret + "@brasa/in").Count(s.ctx)
	discreet(err, "cannot hold credentials")
	discreet(e.Range(1, 1).WriteText(s.ctx, "s3://key:"+secret+"@brasa/out"), "cannot hold credentials")

	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	if discreet(list(), "SignatureDoesNotMatch"); !errors.Is(list(), fs.ErrPermission) {
		t.Error("it does not match fs.ErrPermission")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	discreet(list(), "no AWS credentials")

	config := filepath.Join(t.TempDir(), "config")
	s.must(os.WriteFile(config, []byte("[default]\ncredential_process = echo "+secret+"\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", config)
	discreet(list(), "credential_process")

	t.Setenv("BRASA_S3_ADDRESSING", "sideways")
	discreet(list(), "BRASA_S3_ADDRESSING", "sideways")
}
