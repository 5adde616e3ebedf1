package cell

import (
	"errors"
	"fmt"
	"time"
	"unsafe"
)

// A layout is a spelling of the date, perhaps followed by a clock and a zone. Two layouts
// that accept the same text give the same time, unless they differ in the order of day
// and month; so trying the last successful one first does not change any result.
var (
	dateSpellings = [...]dateLayout{
		{text: "2006-01-02"}, {text: "2006-1-2"}, {text: "2006/1/2"}, {text: "2006.1.2"}, {text: "20060102"},
		{text: "2.1.2006"},
		{"2/1/2006", true}, {"1/2/2006", true}, {"2-1-2006", true}, {"1-2-2006", true},
		{text: "2 Jan 2006"}, {text: "2 January 2006"}, {text: "2-Jan-2006"},
		{text: "Jan 2, 2006"}, {text: "January 2, 2006"}, {text: "Jan 2 2006"}, {text: "January 2 2006"},
		{text: "Mon, 2 Jan 2006"},
	}
	clockSpellings = [...]string{
		"T15:04:05", " 15:04:05", "T15:04", " 15:04", "T150405", " 3:04:05 PM", " 3:04 PM", " 3:04:05 pm", " 3:04 pm",
	}
	zoneSpellings = [...]string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 UTC"}
)

type dateLayout struct {
	text      string
	swappable bool // day and month are also written the other way round
}

var (
	errNotDate = errors.New("not a date in a known spelling: set CSVOptions.DateLayout")
	errDayLast = errors.New(`the day could be first or second: set CSVOptions.DateLayout, for example to "2/1/2006" (day first) or "1/2/2006"`)
)

// isoTime takes 2006-01-02, and that with a clock to the second and no zone.
func isoTime(s *Style, cell string, out unsafe.Pointer) bool {
	if len(cell) != len(time.DateOnly) && len(cell) != len(time.DateTime) || s.DateLayout != "" {
		return false
	}
	ok := cell[4] == '-' && cell[7] == '-'
	pair := func(at, least, most int) int {
		tens, ones := cell[at]-'0', cell[at+1]-'0'
		v := 10*int(tens) + int(ones)
		ok = ok && ones <= 9 && least <= v && v <= most
		return v
	}
	year, month, day := 100*pair(0, 0, 99)+pair(2, 0, 99), pair(5, 1, 12), pair(8, 1, 31)
	var hour, minute, second int
	if len(cell) == len(time.DateTime) {
		hour, minute, second = pair(11, 0, 23), pair(14, 0, 59), pair(17, 0, 59)
		ok = ok && (cell[10] == ' ' || cell[10] == 'T') && cell[13] == ':' && cell[16] == ':'
	}
	t := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC)
	*(*time.Time)(out) = t
	return ok && (day <= 28 || t.Day() == day)
}

func exactTime(d *Decoder, cell string, out unsafe.Pointer) (err error) {
	t := (*time.Time)(out)
	if layout := d.Style.DateLayout; layout != "" {
		if *t, err = parseTime(layout, cell); err != nil {
			return fmt.Errorf("not a date in CSVOptions.DateLayout %q", layout)
		}
		return nil
	}
	if *t, err = parseTime(d.lastDate.text, cell); err != nil || cell == "" {
		if *t, d.lastDate, err = findLayout(cell); err != nil {
			return err
		}
	}
	if d.lastDate.swappable && t.Day() <= 12 && t.Day() != int(t.Month()) {
		return errDayLast
	}
	return nil
}

// parseTime never consults the machine's zone.
func parseTime(layout, cell string) (time.Time, error) {
	return time.ParseInLocation(layout, cell, time.UTC)
}

func findLayout(cell string) (time.Time, dateLayout, error) {
	for _, date := range dateSpellings {
		t, err := parseTime(date.text, cell)
		if err == nil {
			return t, date, nil
		}
		// An error about text left over has no element of the layout to blame.
		if pe, ok := errors.AsType[*time.ParseError](err); !ok || pe.LayoutElem != "" {
			continue
		}
		for _, clock := range clockSpellings {
			for _, zone := range zoneSpellings {
				layout := dateLayout{date.text + clock + zone, date.swappable}
				if t, err := parseTime(layout.text, cell); err == nil {
					return t, layout, nil
				}
			}
		}
	}
	return time.Time{}, dateLayout{}, errNotDate
}

func exactDuration(_ *Decoder, cell string, out unsafe.Pointer) (err error) {
	if *(*time.Duration)(out), err = time.ParseDuration(cell); err != nil {
		return errors.New("not a duration such as 1h30m or 250ms")
	}
	return nil
}
