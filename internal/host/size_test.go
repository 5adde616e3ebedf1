package host

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "4096": 4096, "10B": 10, "256MiB": 256 << 20, " 256 mib ": 256 << 20, "256Mi": 256 << 20,
		"2GB": 2e9, "1.5GiB": 3 << 29, "512m": 512 << 20, "2G": 2 << 30, "1 k": 1024,
		"9223372036854775807": math.MaxInt64,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for want, texts := range map[string][]string{
		"such as 256MiB": {"", "MiB", "m", "-1", "1,5GiB", "1.2.3", "1e9", "12x", "50%", "lots", "1GiB2"},
		"too large":      {"9223372036854775808", "8EiB", "99999999EiB"},
	} {
		for _, text := range texts {
			_, err := ParseSize(text)
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), strconv.Quote(text)) {
				t.Errorf("ParseSize(%q): %v, want an error that quotes it and says %q", text, err, want)
			}
		}
	}
}

func TestFormatSize(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0 B", 1023: "1023 B", 256 << 20: "256 MiB", 3 << 29: "1.5 GiB", -2048: "-2.0 KiB", math.MinInt64: "-8.0 EiB",
	} {
		if got := FormatSize(n); got != want {
			t.Errorf("FormatSize(%d) = %q, want %q", n, got, want)
		}
		if back, err := ParseSize(want); n >= 0 && (back != n || err != nil) {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", want, back, err, n)
		}
	}
}
