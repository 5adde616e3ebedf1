package format

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"
)

// modelRows reads text with encoding/csv, skipping empty rows as we do.
func modelRows(text string, separator rune) (rows [][2]string, err error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	for {
		start := r.InputOffset()
		row, err := r.Read()
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil
		case err != nil:
			return nil, err
		case strings.Trim(text[start:r.InputOffset()], " \t\r\n"+string(separator)) == "":
		case len(row) != 2:
			line, _ := r.FieldPos(0)
			return nil, &csv.ParseError{StartLine: line, Line: line, Err: csv.ErrFieldCount}
		default:
			rows = append(rows, [2]string(row))
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("1,\"x\n2,y\"\r\n\n\"\"\"\",\n", uint8(3), uint8(5), false)
	f.Add(strings.Repeat("\"a\"\"b\r\n\";c\r\n", 20), uint8(50), uint8(130), true)
	f.Add("a,b\"\n\"c\n\",d", uint8(2), uint8(200), false)
	f.Fuzz(func(t *testing.T, body string, split, block uint8, semicolon bool) {
		separator := map[bool]rune{false: ',', true: ';'}[semicolon]
		text := fmt.Sprintf("a%cb\n%s", separator, body)
		set(t, &blockBytes, int(block)+1)
		rows, err := collect(t, plan(t, int(split), file(t, text)), csvWith[struct{ A, B string }](CSVOptions{}))
		want, modelErr := modelRows(text, separator)
		if pe, ok := errors.AsType[*csv.ParseError](modelErr); ok {
			line := pe.Line
			if errors.Is(err, errUnclosed) {
				line = pe.StartLine
			}
			wantError(t, err, fmt.Sprintf("in.csv:%d:", line))
			return
		}
		must(t, err)
		got := [][2]string{{"a", "b"}}
		for _, r := range rows { // encoding/csv rewrites a CRLF inside quotes
			got = append(got, [2]string{strings.ReplaceAll(r.A, "\r\n", "\n"), strings.ReplaceAll(r.B, "\r\n", "\n")})
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/testdata/csv-spectrum/*.csv")
	if len(paths) == 0 {
		t.Skip("csv-spectrum is absent")
	}
	for _, path := range paths {
		data, err := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
		must(t, err)
		var want []map[string]string
		must(t, json.Unmarshal(data, &want))
		if strings.HasSuffix(path, "_crlf.csv") { // git may have rewritten the line ends
			data, err = os.ReadFile(path)
			must(t, err)
			path = file(t, strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(data)))
		}
		var fields []reflect.StructField
		for name := range want[0] {
			fields = append(fields, reflect.StructField{Name: strings.ToUpper(name), Type: reflect.TypeFor[string]()})
		}
		read := func(p Piece, c *Cursor, emit func(map[string]string)) error {
			return readCSV(p, CSVOptions{}, c, reflect.StructOf(fields), nil, func(values unsafe.Pointer, offsets []int64) error {
				for cells := range slices.Chunk(unsafe.Slice((*string)(values), len(offsets)*len(fields)), len(fields)) {
					row := map[string]string{}
					for i, f := range fields {
						row[strings.ToLower(f.Name)] = cells[i]
					}
					emit(row)
				}
				return nil
			})
		}
		for split := range 12 {
			got, err := collect(t, plan(t, split, path), read)
			must(t, err)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("%s at split %d: %s", path, split, diff)
			}
		}
	}
}

// FuzzCSVCuts checks that no file, however odd its start, depends on how it is cut.
func FuzzCSVCuts(f *testing.F) {
	f.Add(bom+"title\"\n\nb; a\r\n1,5; x\n;\n2;\"y\n\"", uint8(3), uint8(5), uint8(0))
	f.Add("x|1\n\"|2\n", uint8(2), uint8(1), uint8(3))
	f.Fuzz(func(t *testing.T, text string, split, block, flags uint8) {
		o := CSVOptions{NoHeader: flags&1 != 0, NoQuotes: flags&2 != 0, TrimSpace: flags&4 != 0}
		if flags&8 != 0 {
			o.Separator = ' '
		}
		read := csvWith[struct {
			A string
			B float32
		}](o)
		path := file(t, text)
		want, wantErr := collect(t, plan(t, 1<<30, path), read)
		set(t, &blockBytes, int(block)+1)
		got, err := collect(t, plan(t, int(split), path), read)
		if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
			t.Errorf("got %v, %v; uncut %v, %v", got, err, want, wantErr)
		}
	})
}
