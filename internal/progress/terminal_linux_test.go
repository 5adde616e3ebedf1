package progress

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brasa-engine/brasa/internal/ptytest"
)

func TestOnATerminal(t *testing.T) {
	display, terminal := ptytest.Open(t)
	poll := func() (Status, bool) { return Status{Label: strings.Repeat("long\n", 40), Fraction: 0.25}, true }
	t.Setenv("TERM", "dumb")
	if Start(terminal, poll) != nil {
		t.Fatal("a bar on a dumb terminal")
	}
	t.Setenv("TERM", "xterm")
	b := Start(terminal, poll)
	if b == nil {
		t.Fatal("no bar on a terminal")
	}
	defer b.Stop()

	in := bufio.NewReader(display)
	nextWidth := func() int {
		frame, err := in.ReadString(eraseToEnd[len(eraseToEnd)-1])
		if err != nil || frame[0] != '\r' || !strings.Contains(frame, "25%") || strings.Contains(frame, "\n") {
			t.Fatalf("read %q, %v", frame, err)
		}
		return len(frame) - len("\r"+eraseToEnd)
	}
	if got := nextWidth(); got != defaultColumns-1 {
		t.Errorf("drew %d columns on a terminal of unknown size", got)
	}
	if err := unix.IoctlSetWinsize(int(display.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 40}); err != nil {
		t.Fatal(err)
	}
	got := nextWidth()
	for tries := 0; got != 39 && tries < 100; tries++ { // frames drawn before the resize may be queued
		got = nextWidth()
	}
	if got != 39 {
		t.Errorf("drew %d columns on a terminal of 40", got)
	}

	b.Stop()
	_ = terminal.Close()
	if rest, _ := io.ReadAll(in); !strings.HasSuffix(string(rest), "\r"+eraseToEnd) {
		t.Errorf("ended with %q, want the line erased", rest)
	}
}
