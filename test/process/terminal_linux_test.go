package process_test

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/ptytest"
)

// The program on a pipe starts first and ends last, so it has had the time to draw a bar too.
func TestProgressOnATerminalAndNotOnAPipe(t *testing.T) {
	t.Parallel()
	display, terminal := ptytest.Open(t)
	piped, shown := command(t, t.TempDir(), "read-stdin"), command(t, t.TempDir(), "read-stdin")
	shown.Stderr = terminal
	release := map[*process]io.Closer{}
	for _, p := range []*process{piped, shown} {
		var err error
		if release[p], err = p.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		p.start().ready()
	}
	_ = terminal.Close()

	screen := bufio.NewReader(display)
	halfDone := regexp.MustCompile(`^\rWriteText at main.go:\d+ \[=+> +\] +50% \d:\d\d\x1b\[K$`)
	for frame := ""; !halfDone.MatchString(frame); {
		next, err := screen.ReadString('K')
		if err != nil {
			t.Fatalf("the last frame was %q, then %v; want a match for %q", frame, err, halfDone)
		}
		frame = next
	}
	for _, p := range []*process{shown, piped} {
		_ = release[p].Close()
		if stdout := p.exits(0); stdout != "" {
			t.Errorf("stdout got %q", stdout)
		}
	}
	if rest, _ := io.ReadAll(screen); !strings.HasSuffix(string(rest), "\r\x1b[K") {
		t.Errorf("the terminal last got %q, want the line erased", rest)
	}
	if piped.stderr.Len() > 0 {
		t.Errorf("the pipe got %q", &piped.stderr)
	}
}
