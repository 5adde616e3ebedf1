package format

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func numbersWith(o NumberOptions) reader[[]float64] {
	return func(p Piece, c *Cursor, emit func([]float64)) error { return Numbers(p, o, c, emit) }
}

func TestNumbersAtEveryCut(t *testing.T) {
	want := [][]float64{{1, -2.5, 300}, {4}, {0.5, 6}}
	for text, o := range map[string]NumberOptions{
		"\xef\xbb\xbf 1\t-2.5  3e2 \r\n\r\n+4\n \t\n.5 6.": {},
		"1 -2.5 300\r4\r.5 6\r":                            {},
		"\xef\xbb\xbfa,b\r\n1, -2.5,3e2\r\n \n4\n\n.5,6\n": {Separator: ',', Header: true},
		"a b\r1 -2.5 300\r4\r.5 6":                         {Header: true},
	} {
		everyCut(t, func(in *Input) {
			if got, err := collect(t, in, numbersWith(o)); err != nil || !reflect.DeepEqual(got, slices.Concat(want, want)) {
				t.Errorf("%q: got %v, %v", text, got, err)
			}
		}, file(t, text), file(t, text))
	}
}

func TestNumbersAreRoundedAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var text strings.Builder
	var want [][]float64
	for _, length := range []int{3, 40000, 1, 500} { // the second is longer than a block
		row := make([]float64, length)
		for i := range row {
			word := strconv.FormatFloat(r.NormFloat64()*math.Pow(10, float64(r.IntN(20)-8)), "ffeg"[r.IntN(4)], r.IntN(19)-1, 64)
			row[i], _ = strconv.ParseFloat(word, 64)
			text.WriteString(word + " ")
		}
		text.WriteByte('\n')
		want = append(want, row)
	}
	got, err := collect(t, plan(t, 100000, file(t, text.String())), numbersWith(NumberOptions{}))
	if must(t, err); !reflect.DeepEqual(got, want) {
		t.Error("the numbers differ")
	}
}

func TestBadNumbers(t *testing.T) {
	for _, c := range []struct {
		text      string
		separator rune
		want      string
	}{
		{"1 2\n\n3 x\n", 0, `:3: column 2: cannot read "x": not a number`},
		{"1,234,567\n", 0, "is NumberOptions.Separator right?"},
		{"1.234.567\n", 0, "not a number"},
		{"1 234,5\n", ',', `cannot read "1 234"`},
		{"1,2\n3,,4\n", ',', `:2: column 2: cannot read "": the cell is empty`},
		{"1,2,\n", ',', "column 3"},
		{"1e999\n", 0, "out of range"},
	} {
		_, err := collect(t, plan(t, 0, file(t, c.text)), numbersWith(NumberOptions{Separator: c.separator}))
		wantError(t, err, c.want)
	}
	wantError(t, CheckNumbers(NumberOptions{Separator: '.'}), "part of a number")
}
