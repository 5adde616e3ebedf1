package format

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// withBadRows gives a reader's rows and its bad ones in one list.
func withBadRows[T any](t *testing.T, read func(Piece, *Cursor, Skip, func(T)) error) reader[string] {
	return func(p Piece, c *Cursor, emit func(string)) error {
		lines := LineCounter{Cursor: c}
		defer lines.Close()
		return read(p, c, func(bad BadRow) {
			line, err := lines.Line(bad.Start)
			must(t, err)
			emit(fmt.Sprintf("bad %d %s", line, bad.Text))
		}, func(v T) { emit(fmt.Sprint(v)) })
	}
}

func skippingCSV[T any](t *testing.T, o CSVOptions) reader[string] {
	return withBadRows(t, func(p Piece, c *Cursor, skip Skip, emit func(T)) error { return CSVOrSkip(p, o, c, skip, emit) })
}

func TestBadRowsAtEveryCut(t *testing.T) {
	everyCut(t, func(in *Input) {
		wantRecords(t, in, skippingCSV[idText](t, CSVOptions{}),
			"{1 a}", "bad 3 x,\"\"\"\n\"", "bad 5 2,5\" disk", "bad 6 3", "bad 7 4,\"open", "{5 b}", "{6 c\nd}", "bad 11 7,\"end", "{8 e}")
	}, file(t, bom+"id,t\n1,a\nx,\"\"\"\n\"\r\n2,5\" disk\n3\n4,\"open\n5,b\n6,\"c\nd\"\n7,\"end\n8,e"))
	everyCut(t, func(in *Input) {
		wantRecords(t, in, skippingCSV[idText](t, CSVOptions{NoHeader: true, NoQuotes: true, Separator: ','}), "bad 1 x,a", `{1 "}`, "bad 3 2")
	}, file(t, bom+"x,a\n1,\"\n2\n"))
	everyCut(t, func(in *Input) {
		wantRecords(t, in, withBadRows(t, JSONLinesOrSkip[idText]), `bad 1 {"t":"a","id":"x"}`, "{1 }", `bad 4 {"id":`, "{0 b}")
	}, file(t, `{"t":"a","id":"x"}`+"\n"+`{"id":1}`+"\n\n"+`{"id":`+"\r\n"+`{"t":"b"}`))
}

func TestWhatIsNotSkipped(t *testing.T) {
	set(t, &maxRecord, 100_000)
	read := skippingCSV[idText](t, CSVOptions{})
	for text, want := range map[string]string{
		"id,t\n\"1,234\",a\n": "CSVOptions.Decimal",
		"id,u\n1,a\n":         "no column",
		"id,t\n1," + strings.Repeat("x", maxRecord) + "\n": "longer than",
	} {
		_, err := collect(t, plan(t, 0, file(t, text)), read)
		wantError(t, err, want)
	}
	rows, err := collect(t, plan(t, 0, file(t, "id,t\n1,\"open\n"+strings.Repeat("2,a\n", maxRecord/2))), read)
	if err != nil || len(rows) != 1+maxRecord/2 || rows[0] != "bad 2 1,\"open" {
		t.Errorf("after a quote that stays open past the limit: %d rows, %v", len(rows), err)
	}
}

// modelSkipping reads one row at a time with encoding/csv.
func modelSkipping(text string) (rows []string) {
	for line := 1; text != ""; {
		first, _, _ := strings.Cut(text, "\n")
		size := len(first) + 1
		if strings.Trim(first, ",") != "" {
			r := csv.NewReader(strings.NewReader(text))
			r.FieldsPerRecord = 2
			cells, err := r.Read()
			if err == nil || errors.Is(err, csv.ErrFieldCount) {
				size = int(r.InputOffset())
			}
			if err == nil {
				rows = append(rows, fmt.Sprint(cells))
			} else {
				rows = append(rows, fmt.Sprintf("bad %d %s", line, text[:size-1]))
			}
		}
		line, text = line+strings.Count(text[:size], "\n"), text[size:]
	}
	return rows
}

func TestSkippingAgreesWithTheModel(t *testing.T) {
	r, read := rand.New(rand.NewPCG(5, 6)), skippingCSV[[2]string](t, CSVOptions{NoHeader: true, Separator: ','})
	parts, dir := []string{"a,b\n", "a", ",", "\n", "\n", `"`, `""`, `"x",`, "\"y\nz\"\n"}, t.TempDir()
	for range 300 {
		text := ""
		for range r.IntN(60) {
			text += parts[r.IntN(len(parts))]
		}
		text += "\n"
		set(t, &blockBytes, 1+r.IntN(100))
		wantRecords(t, plan(t, r.IntN(40), write(t, dir, "in.csv", text)), read, modelSkipping(text)...)
	}
}

func TestLinesOfBadRowsFarIntoAFile(t *testing.T) {
	const run = 3000
	in := plan(t, 700_000, file(t, "n\n"+strings.Repeat(strings.Repeat(strings.Repeat(" ", 400)+"1\n", run-1)+"x\n", 3)))
	wantRecords(t, in, withBadRows(t, func(p Piece, c *Cursor, skip Skip, _ func(int)) error {
		return CSVOrSkip(p, CSVOptions{}, c, skip, func(struct{ N int }) {})
	}), "bad 3001 x", "bad 6001 x", "bad 9001 x")
}
