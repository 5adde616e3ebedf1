package object

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

// A memory serves one object, and counts what is asked of it.
type memory struct {
	Store
	data []byte
	err  error

	mu              sync.Mutex
	requests, bytes int64
}

func (m *memory) ReadAt(_ context.Context, _, _ string, p []byte, offset int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests, m.bytes = m.requests+1, m.bytes+int64(len(p))
	copy(p, m.data[offset:][:len(p)])
	return m.err
}

const testWindow = 2 << 20

var testData = sync.OnceValue(func() []byte {
	data := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

func open(t *testing.T) (*Reader, *memory) {
	m := &memory{data: testData()}
	r := NewReader(t.Context(), m, Info{Size: int64(len(m.data))})
	r.window = testWindow
	t.Cleanup(func() { _ = r.Close() })
	return r, m
}

func check(t *testing.T, r *Reader, offset, n int64) {
	t.Helper()
	got, want := make([]byte, n), make([]byte, n)
	gotN, gotErr := r.ReadAt(got, offset)
	wantN, wantErr := bytes.NewReader(testData()).ReadAt(want, offset)
	if gotN != wantN || !errors.Is(gotErr, wantErr) || !bytes.Equal(got, want) {
		t.Fatalf("%d bytes at %d: got %d, %v; want %d, %v, or other bytes", n, offset, gotN, gotErr, wantN, wantErr)
	}
}

func (r *Reader) held() (n int64) {
	for _, s := range r.streams {
		for _, f := range s.fetches {
			n += int64(len(*f.buf))
		}
	}
	return n
}

func TestAnyReadsGiveTheBytes(t *testing.T) {
	for seed := range uint64(10) {
		r, m := open(t)
		random, size := rand.New(rand.NewPCG(seed, 0)), int64(len(m.data))
		places := make([]int64, 1+seed)
		for range 100 {
			at, n := &places[random.IntN(len(places))], 1+random.Int64N(1<<random.IntN(20))
			switch random.IntN(12) {
			case 0:
				*at = random.Int64N(size)
			case 1:
				*at = max(*at+random.Int64N(1<<20)-1<<19, 0)
			case 2:
				*at = size - random.Int64N(n+1)
			case 3:
				r.Expect(*at, *at+random.Int64N(4<<20))
			}
			check(t, r, *at, n)
			*at += n
		}
	}
}

func TestWhatIsFetched(t *testing.T) {
	const block, mib = 64 << 10, 1 << 20
	for _, test := range []struct {
		name            string
		ranges, each    int64
		expected        bool
		requests, bytes int64
	}{
		{"one range", 1, 8 * mib, true, 17, 8 * mib},
		{"eight ranges in step", 8, mib, true, 40, 8 * mib},
		{"no hint", 1, 8 * mib, false, 24, 8*mib + testWindow},
		{"a glance", 1, block, false, 1, block},
	} {
		r, m := open(t)
		for i := range test.ranges {
			if test.expected {
				r.Expect(2*i*test.each, (2*i+1)*test.each)
			}
		}
		var held int64
		for at := int64(0); at < test.each; at += block {
			for i := range test.ranges {
				check(t, r, 2*i*test.each+at, block)
				held = max(held, r.held())
			}
		}
		_ = r.Close()
		if m.requests > test.requests || m.bytes > test.bytes || held > testWindow*3/2 || test.each > mib && held < testWindow/2 {
			t.Errorf("%s: %d requests for %d bytes, of which %d were held at once", test.name, m.requests, m.bytes, held)
		}
	}
}

func TestAFailureStays(t *testing.T) {
	r, m := open(t)
	m.err = fs.ErrNotExist
	if _, err := r.ReadAt(make([]byte, 1), 0); !errors.Is(err, ErrChanged) || !errors.Is(r.Err(), ErrChanged) {
		t.Fatal(err, r.Err())
	}
}

// A sink notes the parts of uploads.
type sink struct {
	Store
	mu      sync.Mutex
	aborted []string
}

func (*sink) StartUpload(_ context.Context, path string) (string, error) { return "id of " + path, nil }

func (*sink) PutPart(_ context.Context, path, _ string, index int, body *io.SectionReader) (string, error) {
	if path == "bad" {
		return "", errors.New("refused")
	}
	return fmt.Sprint(index, ":", body.Size()), nil
}

func (s *sink) AbortUpload(_ context.Context, u Upload) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aborted = append(s.aborted, u.ID)
	return nil
}

func TestPartsGrow(t *testing.T) {
	u := NewUploader(t.Context(), &sink{})
	w := u.Create("large")
	for range evenParts - 1 {
		w.tags = append(w.tags, new(string))
	}
	for range 2 {
		_, _ = w.Write(testData()) // Finish reports it
	}
	u.Create("empty")
	uploads, err := u.Finish()
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(uploads[0].Parts[evenParts-1:], uploads[1].Parts); got != "[1999:8388608 2000:16777216 2001:8388608] [0:0]" {
		t.Errorf("parts %s", got)
	}
}

func TestAFailedUploadIsAborted(t *testing.T) {
	s := &sink{}
	u := NewUploader(t.Context(), s)
	u.Create("bad")
	if _, err := u.Finish(); fmt.Sprint(err, s.aborted) != "upload bad: refused [id of bad]" {
		t.Fatal(err, s.aborted)
	}
}

// A slowSink has an upload cancelled while it starts it.
type slowSink struct {
	sink
	cancel func()
}

func (s *slowSink) StartUpload(ctx context.Context, _ string) (string, error) {
	if s.cancel(); ctx.Err() != nil {
		return "", ctx.Err()
	}
	return "late", nil
}

func TestAnUploadCancelledAsItStartsIsAborted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := &slowSink{cancel: cancel}
	u := NewUploader(ctx, s)
	_ = u.Create("x").Close()
	<-ctx.Done()
	if u.Discard(); fmt.Sprint(s.aborted) != "[late]" {
		t.Fatal(s.aborted)
	}
}

func TestPathsThatCannotBeUsed(t *testing.T) {
	for path, want := range map[string]string{
		"s3://bucket/a@b": `import _ "github.com/brasa-engine/brasa/s3"`,
		"s3://":           "name of a bucket",
		"s3://logs-*/x":   "name of a bucket",
		"s3://a:b@bucket": "cannot hold credentials",
	} {
		if _, err := For(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want an error with %q", path, err, want)
		}
	}
}
