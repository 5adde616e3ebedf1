package cell

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"
)

// decode reads one cell that has digits on both sides.
func decode[T any](d *Decoder, cell string) (v T, err error) {
	text := []byte(strings.Repeat("7", Lead) + cell + strings.Repeat("7", Tail) + "\n       ")[Lead:]
	_, err = d.Decode(text, []Span{{0, int32(len(cell))}}, unsafe.Pointer(&v), 0)
	return v, err
}

func decoder[T any](s Style) *Decoder {
	d, _ := NewDecoder(reflect.TypeFor[T]())
	d.Style = s
	return &d
}

// agree checks that the kernel changes no result, and that whatever strconv accepts has
// strconv's value. %v tells apart any two numbers, even zeros of different sign.
func agree[T, W any](t *testing.T, cell string, want W, wantErr error) {
	for i, style := range []Style{{CommaSeparates: true}, {}, {CommaSeen: true}, {Decimal: ','}, {Decimal: '.'}} {
		d := decoder[T](style)
		got, err := decode[T](d, cell)
		if i == 0 && wantErr == nil && (err != nil || fmt.Sprint(got) != fmt.Sprint(want)) {
			t.Fatalf("%T %q: got %v, %v; want %v", got, cell, got, err, want)
		}
		if i == 0 && wantErr != nil && err == nil && strings.Trim(cell, "0123456789") == "" {
			t.Fatalf("%T %q: got %v; want %v", got, cell, got, wantErr)
		}
		portable := map[reflect.Kind]kernel{reflect.Float64: floatKernel[float64], reflect.Int64: integerKernel[int64]}
		for _, d.kernel = range []kernel{portable[d.value.Kind()], nil} {
			d.second = nil
			if other, otherErr := decode[T](d, cell); (err == nil) != (otherErr == nil) || err == nil && fmt.Sprint(got) != fmt.Sprint(other) {
				t.Fatalf("%T %q in %+v: got %v, %v; without the kernel %v, %v", got, cell, style, got, err, other, otherErr)
			}
		}
	}
}

func checkNumber(t *testing.T, cell string) {
	f, err := strconv.ParseFloat(cell, 64)
	agree[float64](t, cell, f, err)
	f, err = strconv.ParseFloat(cell, 32)
	agree[float32](t, cell, float32(f), err)
	i, err := strconv.ParseInt(cell, 10, 64)
	agree[int64](t, cell, i, err)
	i, err = strconv.ParseInt(cell, 10, 16)
	agree[int16](t, cell, i, err)
	u, err := strconv.ParseUint(cell, 10, 64)
	agree[uint64](t, cell, u, err)
	u, err = strconv.ParseUint(cell, 10, 32)
	agree[uint32](t, cell, u, err)
}

func FuzzNumbers(f *testing.F) {
	for _, cell := range strings.Fields(`0 -0 -0.0 . - -. 1. .5 1..2 1.2.3 +1 --1 1e400 NaN -inf 0x1p-2 1,5 1,234 32768 -32768
		4294967296 16777217 9007199254740993 12345678.1234567 1.23456789012345 -9223372036854775808 18446744073709551616
		12345678901234567 9223372036854775807 9223372036854775808 9229999999999999999 9230000000000000000 1x34567890123456789`) {
		f.Add(cell)
	}
	f.Fuzz(checkNumber)
}

func TestRandomNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		cell := make([]byte, 1+r.IntN(22))
		for i := range cell {
			cell[i] = byte('0' + r.IntN(10))
		}
		for range r.IntN(3) {
			const others = "......,,-/:e\xff"
			cell[r.IntN(len(cell))] = others[r.IntN(len(others))]
		}
		checkNumber(t, "-"[r.IntN(2):]+string(cell))
	}
}

func TestQuotientRoundsAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 10_000 {
		digits, places := r.Uint64()>>r.IntN(24), r.IntN(MaxDigits+1)
		if i%2 == 0 { // halfway between two floats, or next to that
			places = r.IntN(4)
			digits = (1<<53|r.Uint64()>>11|1)*powersOfTen[places]>>r.IntN(places+1) + uint64(r.IntN(3)) - 1
		}
		if want, _ := strconv.ParseFloat(fmt.Sprintf("%de-%d", digits, places), 64); Quotient(digits, places) != want {
			t.Fatalf("%d / 1e%d: got %v, want %v", digits, places, Quotient(digits, places), want)
		}
	}
}

func TestNumberSpellings(t *testing.T) {
	refused := math.Inf(1)
	for cell, want := range map[string]float64{
		"1,5": 1.5, "0,125": .125, "1234,567": 1234.567, "1.234": 1.234, "−2,5e1": -25, " +3\t": 3,
		"1,234.5": 1234.5, "1.234,5": 1234.5, "1,234,567": 1234567, "1.234.567": 1234567, "1\u00a0234,5": 1234.5, "1'234": 1234,
		"1,234": refused, "-12,345": refused, "1,2,3": refused, "1.2.3": refused, "1 2": refused, "1,23.4": refused,
		"": refused, "n/a": refused, "$1": refused, "(1)": refused, "1-": refused,
	} {
		if got, err := decode[float64](decoder[float64](Style{}), cell); (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("float %q: got %v, %v", cell, got, err)
		}
	}
	for cell, want := range map[string]uint{"12.0": 12, "12,00": 12, "-0": 0, "+7": 7, "1,234,567": 1234567} {
		if got, err := decode[uint](decoder[uint](Style{}), cell); err != nil || got != want {
			t.Errorf("uint %q: got %v, %v", cell, got, err)
		}
	}
	for _, cell := range []string{"12.5", "12.000", "1,234", "-1", "1e3", ".0"} {
		if got, err := decode[uint](decoder[uint](Style{}), cell); err == nil {
			t.Errorf("uint %q: got %v", cell, got)
		}
	}
}

func TestISOTimesAgreeWithTheLayouts(t *testing.T) {
	r, fast, exact := rand.New(rand.NewPCG(5, 6)), decoder[time.Time](Style{}), decoder[time.Time](Style{})
	exact.second = nil
	for range 1000 {
		layout := []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05"}[r.IntN(3)]
		cell := []byte(time.Unix(r.Int64N(1e10), 0).UTC().Format(layout))
		cell[r.IntN(len(cell))] = "01234569/: T-"[r.IntN(13)]
		got, err := decode[time.Time](fast, string(cell))
		want, wantErr := decode[time.Time](exact, string(cell))
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %v, %v; want %v, %v", cell, got, err, want, wantErr)
		}
	}
}

func TestDateSpellings(t *testing.T) {
	d := decoder[time.Time](Style{}) // shared, so that each cell follows some other layout
	for want, cells := range map[string][]string{
		"2026-04-25T00:00:00Z": {
			"2026-04-25", "2026/4/25", "20260425", "25.04.2026", "25/04/2026", "4/25/2026", "25-04-2026",
			"25 Apr 2026", "25-APR-2026", "April 25, 2026",
		},
		"2026-04-04T00:00:00Z":   {"04/04/2026"},
		"2026-04-03T13:05:00Z":   {"2026-04-03 13:05", "2026-04-03T13:05:00Z", "3.4.2026 1:05 PM", "Fri, 03 Apr 2026 13:05:00 GMT"},
		"2026-04-03T13:05:00.5Z": {"2026-04-03T18:35:00.500+0530", "2026-04-03 14:05:00.5+01", "2026-04-03 13:05:00.5 +0000 UTC"},
	} {
		for _, cell := range cells {
			if got, err := decode[time.Time](d, cell); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %v, %v", cell, got, err)
			}
		}
	}
	for _, cell := range []string{"03/04/2026", "3-4-2026 10:00", "25/04/26", "2026-02-30", "46137", "2026-04-03 10:00 EST"} {
		if got, err := decode[time.Time](d, cell); err == nil || !strings.Contains(err.Error(), "DateLayout") {
			t.Errorf("%q: got %v, %v", cell, got, err)
		}
	}
}
