package progress

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (display, terminal *os.File) {
	t.Helper()
	display, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = display.Close() })
	if err := unix.IoctlSetPointerInt(int(display.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	n, err := unix.IoctlGetUint32(int(display.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	if terminal, err = os.OpenFile("/dev/pts/"+strconv.Itoa(int(n)), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	return display, terminal
}

func TestOnATerminal(t *testing.T) {
	display, terminal := openTerminal(t)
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
