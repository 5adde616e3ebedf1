package brasa_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
)

// apiHang is how long something may take before it is taken to hang.
const apiHang = 30 * time.Second

func apiOpen(t *testing.T, options ...brasa.Option) (context.Context, *brasa.Engine) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), apiHang)
	t.Cleanup(cancel)
	defaults := []brasa.Option{brasa.Memory(256 << 20), brasa.Slots(2), brasa.TempDir(t.TempDir())}
	e, err := brasa.Open(ctx, append(defaults, options...)...)
	apiOK(t, err)
	t.Cleanup(func() { apiOK(t, e.Close()) })
	return ctx, e
}

func apiOK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func apiEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func apiIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func apiSays(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// apiBlames checks that err names a line of the calling test's file.
func apiBlames(t *testing.T, err error, op string, line int) *brasa.Error {
	t.Helper()
	_, file, _, _ := runtime.Caller(1)
	cause, ok := errors.AsType[*brasa.Error](err)
	if !ok {
		t.Fatalf("got the error %v, want a brasa.Error", err)
	}
	if cause.Op != op || cause.File != file || cause.Line != line {
		t.Errorf("got the error %v, want one of %q at %s:%d", err, op, filepath.Base(file), line)
	}
	return cause
}

func apiLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func apiErr[T any](_ T, err error) error { return err }

type apiDataset interface {
	Count(context.Context) (int64, error)
	Explain(io.Writer) error
}

func apiCount(ctx context.Context, t *testing.T, d apiDataset, want int64) {
	t.Helper()
	n, err := d.Count(ctx)
	apiOK(t, err)
	apiEqual(t, "rows", n, want)
}

func apiExplain(t *testing.T, d apiDataset) string {
	t.Helper()
	var text strings.Builder
	apiOK(t, d.Explain(&text))
	return text.String()
}

func apiFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	apiOK(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func apiSelf(i int) int           { return i }
func apiAdd(a, b int) int         { return a + b }
func apiAddSides(_, a, b int) int { return a + b }

// An apiSpy counts the rows that pass it, recomputed ones too, which a Counter would hide.
type apiSpy struct{ rows atomic.Int64 }

func (s *apiSpy) pass(i int) int {
	s.rows.Add(1)
	return i
}

// take returns the rows since the last call.
func (s *apiSpy) take() int64 { return s.rows.Swap(0) }

// An apiGate holds up every row that reaches it until it is opened.
type apiGate struct {
	reached, opened chan struct{}
	reach, open     func()
}

func apiNewGate(t *testing.T) *apiGate {
	g := &apiGate{reached: make(chan struct{}), opened: make(chan struct{})}
	g.reach, g.open = sync.OnceFunc(func() { close(g.reached) }), sync.OnceFunc(func() { close(g.opened) })
	t.Cleanup(g.open)
	return g
}

func (g *apiGate) pass(i int) int {
	g.reach()
	<-g.opened
	return i
}

func apiGo(action func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- action() }()
	return done
}

func apiAwait[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(apiHang):
		t.Fatal("it hangs")
	}
	return v
}

func apiEventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(apiHang); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("it never happened that", what)
		}
	}
}
