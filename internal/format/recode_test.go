package format

import (
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestRecodedFilesGiveTheRowsOfACleanOne(t *testing.T) {
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	for name, c := range map[string]struct {
		saved, option encoding.Encoding
		lineEnd       string
	}{
		"UTF-16":                 {little, nil, "\r\n"},
		"big-endian with CR":     {big, nil, "\r"},
		"CR":                     {unicode.UTF8, nil, "\r"},
		"marked with CR":         {unicode.UTF8BOM, nil, "\r"},
		"Windows":                {charmap.Windows1252, charmap.Windows1252, "\r\n"},
		"Macintosh":              {charmap.Macintosh, charmap.Macintosh, "\r"},
		"a mark beats an option": {unicode.UTF8BOM, charmap.Windows1252, "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			each := func(clean string, check func(*Input)) {
				text, err := c.saved.NewEncoder().String(strings.ReplaceAll(clean, "\n", c.lineEnd))
				must(t, err)
				paths := []string{file(t, text), write(t, t.TempDir(), "in.csv.gz", compress(t, gzip.NewWriter, text))}
				for _, block := range []int{1, 3, maxBlock} {
					set(t, &blockBytes, block)
					for _, split := range []int64{1, 2, 5, 0} {
						in, err := PlanWith(t.Context(), paths, split, func(f *File) { f.Encoding = c.option })
						must(t, err)
						check(in)
					}
				}
			}
			each("é\n\n€\n", func(in *Input) { wantRecords(t, in, Lines, "é", "", "€", "é", "", "€") })
			each("\"é\"\n\"€\"", func(in *Input) { wantRecords(t, in, JSONLines[string], "é", "€", "é", "€") })
			read := csvWith[idText](CSVOptions{})
			each("\"id\",\"t\"\n1,é\n\n2,\"€,\"", func(in *Input) {
				wantRecords(t, in, read, idText{1, "é"}, idText{2, "€,"}, idText{1, "é"}, idText{2, "€,"})
			})
			each("id,t\n1,ééé\nx,é\n", func(in *Input) {
				_, err := collect(t, in, read)
				wantError(t, err, `:3: column "id"`)
			})
		})
	}
}

func TestACellKeepsItsLineBreaksAmongCRs(t *testing.T) {
	everyCut(t, func(in *Input) {
		wantRecords(t, in, csvWith[idText](CSVOptions{}), idText{1, "a\nb"}, idText{2, "c\r\nd"}, idText{3, "e\nf"})
	}, file(t, "id,t\r1,\"a\nb\"\r2,\"c\r\nd\"\r3,\"e\rf\"\r"))
}

func TestAnotherEncodingIsNamedAsTheCause(t *testing.T) {
	_, err := collect(t, plan(t, 0, file(t, "gr\xf6\xdfe\n1\n")), csvWith[struct{ Größe int }](CSVOptions{}))
	wantError(t, err, "in.csv:1:", "CSVOptions.Encoding")
	_, err = collect(t, plan(t, 0, file(t, utf32Mark+"a\x00\x00\x00")), Lines)
	wantError(t, err, "in.csv", "UTF-32")
}

func wantRecords[T comparable](t *testing.T, in *Input, read reader[T], want ...T) {
	t.Helper()
	if got, err := collect(t, in, read); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %#v, %v; want %#v", got, err, want)
	}
}
