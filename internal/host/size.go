package host

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// ParseSize reads a number of bytes with an optional unit, in either case.
// KiB, MiB, GiB and TiB are powers of 1024, and KB, MB, GB and TB of 1000. A
// single letter, as in 512m, is a power of 1024, as it is for Spark and Docker.
func ParseSize(s string) (int64, error) {
	text := strings.ToLower(strings.TrimSpace(s))
	if unit := strings.TrimLeft(text, "0123456789. "); len(unit) == 1 && unit != "b" {
		text += "ib"
	}
	n, err := humanize.ParseBytes(text)
	switch {
	// A comma would be skipped, which makes 1,5GiB ten times what was meant.
	case strings.Contains(text, ","), err != nil && !strings.HasPrefix(err.Error(), "too large"):
		return 0, fmt.Errorf("invalid size %q: want a number of bytes, or a number and a unit such as 256MiB or 2GB", s)
	case err != nil, n > math.MaxInt64:
		return 0, fmt.Errorf("invalid size %q: too large", s)
	}
	return int64(n), nil
}

// FormatSize prints n, rounded, in the form that ParseSize reads: 256 MiB, 1.5 GiB.
func FormatSize(n int64) string {
	if n < 0 {
		return "-" + humanize.IBytes(-uint64(n))
	}
	return humanize.IBytes(uint64(n))
}
