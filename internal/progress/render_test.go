package progress

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestRender(t *testing.T) {
	count := Status{Label: "Count at main.go:12", Stage: 2, Stages: 3, Fraction: 0.5}
	for _, c := range []struct {
		status  Status
		seconds time.Duration
		width   int
		want    string
	}{
		{count, 7, 80, "Count at main.go:12 [===============>              ]  50% stage 2/3 0:07"},
		{count, 67, 45, "Count at... [=====>    ]  50% stage 2/3 1:07"},
		{count, 3667, 30, " 50% stage 2/3 1:01:07"},
		{count, 0, 5, " 50%"},
		{count, 0, 0, ""},
		{Status{Stage: 1, Stages: 1, Fraction: 7}, 0, 24, "[==========] 100% 0:00"},
		{Status{Fraction: math.NaN()}, 0, 24, "[>         ]   0% 0:00"},
		{Status{Label: "a\x1b[2J\r\n\u009b\u202eé", Fraction: -1}, 0, 34, "a?[2J????é [>         ]   0% 0:00"},
	} {
		if got := render(c.status, c.seconds*time.Second, c.width); got != c.want {
			t.Errorf("render(%+v, %d columns)\n got %q\nwant %q", c.status, c.width, got, c.want)
		}
	}
}

func TestRenderNeverWraps(t *testing.T) {
	for _, label := range []string{"", "x", "\xff\xfe", strings.Repeat("x", 200), strings.Repeat("語x", 50)} {
		for width := 1; width < 150; width++ {
			line := render(Status{Label: label, Stage: 10, Stages: 100, Fraction: 1}, 100*time.Hour, width)
			if utf8.RuneCountInString(line)+strings.Count(line, "語") >= width || !utf8.ValidString(line) {
				t.Fatalf("%q does not fit in %d columns", line, width)
			}
		}
	}
}
