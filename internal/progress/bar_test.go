package progress

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A screen is one line of a terminal.
type screen struct {
	mu     sync.Mutex
	line   string
	writes int
}

func (s *screen) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line = strings.TrimSuffix(strings.TrimPrefix(string(b), "\r"), eraseToEnd)
	s.writes++
	return len(b), nil
}

// after lets d pass on the bubble's clock, and returns what is then shown.
func (s *screen) after(d time.Duration) (line string, writes int) {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.line, s.writes
}

func eighty() int { return 80 }

func TestDrawsOnlyLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		var running atomic.Bool
		b := start(&s, eighty, func() (Status, bool) { return Status{Label: "Count"}, running.Load() })
		for range 3 {
			s.after(time.Second)
			running.Store(true)
			s.after(delay)
			running.Store(false)
			b.Clear()
		}
		if _, writes := s.after(time.Second); writes != 0 {
			t.Fatalf("%d writes for short work", writes)
		}

		running.Store(true)
		if line, writes := s.after(delay + 2*time.Second); !strings.HasSuffix(line, " 0:02") || writes != 20 {
			t.Fatalf("shows %q after %d writes", line, writes)
		}
		b.Clear()
		if line, _ := s.after(0); line != "" {
			t.Fatalf("shows %q after Clear", line)
		}
		if line, _ := s.after(interval); line == "" {
			t.Fatal("the next action of a loop is not shown")
		}
		running.Store(false)
		if line, _ := s.after(interval); line != "" {
			t.Fatalf("shows %q while nothing runs", line)
		}

		running.Store(true)
		s.after(time.Second)
		b.Stop()
		b.Stop()
		if line, _ := s.after(time.Second); line != "" {
			t.Fatalf("shows %q after Stop", line)
		}
	})
}

func TestStalePollIsNotDrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		var ended atomic.Bool
		gate := make(chan struct{})
		b := start(&s, eighty, func() (Status, bool) {
			running := !ended.Load()
			<-gate
			return Status{}, running
		})
		defer b.Stop()
		for range 10 {
			gate <- struct{}{}
		}
		if line, _ := s.after(interval); line == "" {
			t.Error("nothing is shown")
		}
		ended.Store(true)
		b.Clear()
		close(gate)
		if line, _ := s.after(0); line != "" {
			t.Errorf("shows %q after Clear", line)
		}
	})
}

func TestNoTerminalNoBar(t *testing.T) {
	r, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TERM", "xterm")
	for _, w := range []*os.File{pipe, file, nil} {
		b := Start(w, func() (Status, bool) { return Status{}, true })
		if b != nil {
			t.Errorf("a bar on %v", w)
		}
		b.Clear()
		b.Stop()
		_ = w.Close()
	}
	if n, _ := r.Read(make([]byte, 1)); n != 0 {
		t.Error("the pipe got output")
	}
}
