package cell

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unsafe"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type float interface{ float32 | float64 }

var (
	errNotNumber  = errors.New("not a number")
	errNotInteger = errors.New("not a whole number")
	errAmbiguous  = errors.New("the mark could be a decimal one or group thousands: set CSVOptions.Decimal to '.' or ','")
	errComma      = errors.New("a decimal comma in a comma-separated file needs CSVOptions.Decimal set to ','")
)

func signed[I integer]() bool { return ^I(0) < 0 }

func useInteger[I8, I16, I32, I64 integer](d *Decoder) {
	d.numeric = true
	switch d.value.Size() {
	case 1:
		d.kernel, d.exact = integerKernel[I8], exactInteger[I8]
	case 2:
		d.kernel, d.exact = integerKernel[I16], exactInteger[I16]
	case 4:
		d.kernel, d.exact = integerKernel[I32], exactInteger[I32]
	default:
		d.kernel, d.exact = integerKernel[I64], exactInteger[I64]
	}
}

func useFloat[F float](d *Decoder) {
	d.kernel, d.exact, d.numeric = floatKernel[F], exactFloat[F], true
}

func exactInteger[I integer](d *Decoder, cell string, out unsafe.Pointer) error {
	cell, err := d.Style.plain(cell, true)
	if err != nil {
		return err
	}
	cell, fraction, _ := strings.Cut(cell, ".")
	if strings.Trim(fraction, "0") != "" {
		return errNotInteger
	}
	size := 8 * int(unsafe.Sizeof(I(0)))
	if signed[I]() {
		v, err := strconv.ParseInt(cell, 10, size)
		*(*I)(out) = I(v)
		return d.explain(err, errNotInteger)
	}
	digits, negative := strings.CutPrefix(cell, "-")
	if !negative {
		digits = strings.TrimPrefix(cell, "+")
	}
	v, err := strconv.ParseUint(digits, 10, size)
	if err == nil && negative && v != 0 {
		err = strconv.ErrRange
	}
	*(*I)(out) = I(v)
	return d.explain(err, errNotInteger)
}

func exactFloat[F float](d *Decoder, cell string, out unsafe.Pointer) error {
	size := 8 * int(unsafe.Sizeof(F(0)))
	if point, _ := d.Style.likelyPoint(); point == '.' {
		if v, err := strconv.ParseFloat(cell, size); err == nil {
			*(*F)(out) = F(v)
			return nil
		}
	}
	cell, err := d.Style.plain(cell, false)
	if err != nil {
		return err
	}
	v, err := strconv.ParseFloat(cell, size)
	*(*F)(out) = F(v)
	return d.explain(err, errNotNumber)
}

// explain words an error of strconv, which would repeat the cell.
func (d *Decoder) explain(err, syntax error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("out of range for %s", d.value.Kind())
	}
	return syntax
}

// likelyPoint returns the decimal mark to expect, and the number of digits after it at
// which it might instead group thousands, or -1.
func (s *Style) likelyPoint() (point byte, unsure int) {
	switch {
	case s.Decimal != 0:
		return s.Decimal, -1
	case s.CommaSeen:
		return ',', 3
	}
	return '.', -1
}

// HasDecimalComma reports whether the number in cell has a comma for its decimal mark.
func HasDecimalComma(cell string) bool {
	point, err := new(Style).pointOf(strings.Trim(cell, "\" \t\r"), false)
	return err == nil && point == "," && strings.Contains(cell, ",")
}

// plain respells a number for strconv: an ASCII minus, a decimal point and no grouping.
func (s *Style) plain(cell string, whole bool) (string, error) {
	if allDigits(strings.TrimPrefix(cell, "-")) {
		return cell, nil
	}
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	point, err := s.pointOf(cell, whole)
	if err != nil {
		return "", err
	}
	before, after, found := strings.Cut(cell, point)
	for _, mark := range [...]string{",", ".", " ", "\u00a0", "\u202f", "'", "’"} {
		if strings.Contains(before, mark) {
			if !grouped(before, mark) {
				return "", s.misplaced()
			}
			before = strings.ReplaceAll(before, mark, "")
		}
	}
	if found {
		return before + "." + after, nil
	}
	return before, nil
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i]-'0' > 9 {
			return false
		}
	}
	return true
}

func (s *Style) misplaced() error {
	if s.Decimal != 0 {
		return fmt.Errorf("%w with CSVOptions.Decimal set to %q", errNotNumber, s.Decimal)
	}
	return errNotNumber
}

// pointOf decides which mark is the decimal one in cell.
func (s *Style) pointOf(cell string, whole bool) (string, error) {
	commas, points := strings.Count(cell, ","), strings.Count(cell, ".")
	switch {
	case s.Decimal == ',':
		return ",", nil
	case s.Decimal == '.':
	case commas > 0 && points > 0:
		at := strings.LastIndexAny(cell, ",.")
		return cell[at : at+1], nil
	case points > 1:
		return ",", nil
	case commas == 1 && grouped(cell, ","), points == 1 && (whole || s.CommaSeen) && grouped(cell, "."):
		return "", errAmbiguous
	case commas == 1 && s.CommaSeparates:
		return "", errComma
	case commas == 1:
		return ",", nil
	}
	return ".", nil
}

// grouped reports whether number is a sign and digits, with mark between the thousands.
func grouped(number, mark string) bool {
	first := true
	for group := range strings.SplitSeq(strings.TrimLeft(number, "+-"), mark) {
		fits := len(group) == 3
		if first {
			fits = len(group) >= 1 && len(group) <= 3 && group[0] != '0'
		}
		if !fits || !allDigits(group) {
			return false
		}
		first = false
	}
	return true
}
