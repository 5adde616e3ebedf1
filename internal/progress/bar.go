// Package progress shows a one-line progress bar on a terminal.
//
// The bar polls, so the work it reports on pays nothing. Anything that is not
// a terminal gets no bytes at all, and nor does work shorter than half a
// second. Once Clear returns, the line stays empty until a poll that began
// later reports work.
package progress

import (
	"io"
	"os"
	"sync"
	"time"
)

const (
	interval = 100 * time.Millisecond
	delay    = 500 * time.Millisecond

	eraseToEnd = "\x1b[K"
)

// Status is the state of the running work.
type Status struct {
	Label         string
	Stage, Stages int     // Stage counts from 1; neither is shown unless Stages > 1
	Fraction      float64 // of the current stage, from 0 to 1
}

// A Bar draws until it is stopped. It is safe for concurrent use, and the
// methods of a nil Bar do nothing.
type Bar struct {
	poll  func() (Status, bool)
	width func() int // in columns; 0 when the terminal is not ours to draw on
	stop  func()

	mu     sync.Mutex
	out    io.Writer
	shown  bool
	clears uint64 // a poll is stale if this changed while it ran
}

// Start returns a bar that draws on w, or nil if w is not a terminal that can
// show one. poll reports false when nothing runs. It is called from the bar's
// goroutine with no lock held, so it may take a lock that Clear's caller holds.
func Start(w *os.File, poll func() (Status, bool)) *Bar {
	if w == nil || os.Getenv("TERM") == "dumb" || !prepare(w) {
		return nil
	}
	return start(w, func() int { return columns(w) }, poll)
}

func start(out io.Writer, width func() int, poll func() (Status, bool)) *Bar {
	quit, done := make(chan struct{}), make(chan struct{})
	b := &Bar{out: out, width: width, poll: poll}
	b.stop = sync.OnceFunc(func() {
		close(quit)
		<-done
		b.Clear()
	})
	go func() {
		defer close(done)
		b.run(quit)
	}()
	return b
}

// Clear erases the line. Call it when an action ends, once poll has stopped
// reporting that action, and before the program prints results.
func (b *Bar) Clear() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.clears++
	if b.shown {
		b.shown = false
		_, _ = io.WriteString(b.out, "\r"+eraseToEnd)
	}
}

// Stop erases the line for good and waits for the bar's goroutine, and so for
// a poll in progress. Later calls do nothing.
func (b *Bar) Stop() {
	if b != nil {
		b.stop()
	}
}

func (b *Bar) run(quit <-chan struct{}) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var since time.Time // the first of an unbroken run of polls that found work
	for {
		select {
		case <-quit:
			return
		case <-ticker.C:
		}
		b.mu.Lock()
		clears := b.clears
		b.mu.Unlock()

		status, running := b.poll()
		switch {
		case !running:
			since = time.Time{}
			b.Clear()
		case since.IsZero():
			since = time.Now()
		case time.Since(since) >= delay:
			b.draw(render(status, time.Since(since), b.width()), clears)
		}
	}
}

func (b *Bar) draw(line string, clears uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if line != "" && b.clears == clears {
		b.shown = true
		_, _ = io.WriteString(b.out, "\r"+line+eraseToEnd)
	}
}
