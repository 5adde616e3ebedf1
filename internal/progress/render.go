package progress

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

const (
	minGauge = 10
	maxGauge = 30
	ellipsis = "..."
)

// render lays out a line for a terminal of the given width:
//
//	Count at main.go:12 [=========>          ]  45% stage 2/3 0:07
//
// When room is short the gauge shrinks, then the label, and then both go. The
// last column stays free, because some terminals wrap when it is written.
func render(s Status, elapsed time.Duration, width int) string {
	fraction := 0.0
	if s.Fraction > 0 { // false for NaN
		fraction = min(s.Fraction, 1)
	}
	figures := fmt.Sprintf("%3d%% ", int(fraction*100))
	if s.Stages > 1 {
		figures += fmt.Sprintf("stage %d/%d ", s.Stage, s.Stages)
	}
	figures += clock(elapsed)

	room := width - 1 - len(figures) - len(" [] ")
	if room < minGauge {
		return figures[:max(0, min(len(figures), width-1))]
	}
	label, used := fit(s.Label, room-minGauge)
	return strings.TrimLeft(label+" [", " ") + gauge(fraction, min(room-used, maxGauge)) + "] " + figures
}

func gauge(fraction float64, width int) string {
	full := int(fraction * float64(width))
	return (strings.Repeat("=", full) + ">" + strings.Repeat(" ", width))[:width]
}

func clock(d time.Duration) string {
	s := int(d / time.Second)
	if s < 3600 {
		return fmt.Sprintf("%d:%02d", s/60, s%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

// fit makes label safe for a terminal and cuts it to at most width columns. It
// returns the columns used.
func fit(label string, width int) (fitted string, used int) {
	var runes []rune
	for _, r := range label {
		if !unicode.IsGraphic(r) {
			r = '?'
		}
		runes = append(runes, r)
		used += runeWidth(r)
	}
	if used <= width {
		return string(runes), used
	}
	if width < len(ellipsis) {
		return "", 0
	}
	for used+len(ellipsis) > width {
		used -= runeWidth(runes[len(runes)-1])
		runes = runes[:len(runes)-1]
	}
	return string(runes) + ellipsis, used + len(ellipsis)
}

// runeWidth is an upper bound, which is enough to keep a line from wrapping.
// The first double-width character is U+1100.
func runeWidth(r rune) int {
	if r < 0x1100 {
		return 1
	}
	return 2
}
