package brasa_test

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
)

var awkwardTexts = []string{
	"", " ", "a", "a,b", "a;b", "a\tb", "a|b", `"`, `""`, `a"b`, "\n", "a\r\nb", "\r", " x ", "é", "\ufeffx", "NULL",
	"=1+1", "+1", "-", "@x", "\t=1", " =1", "'", "''", "'=1", "''=1", "' =a,b", "'tis", "＝1", `=HYPERLINK("x")`,
	"-1,234.5", "+49 30 123", "'-5", "-2+3", "+1-555-0100", "-A1", "'\u2060", "'\u2060=1",
}

type everyCell struct {
	Text    string
	Maybe   *string `csv:"maybe, text "`
	Small   int8
	Large   uint64
	Count   *int
	Ratio   float64
	Single  float32
	Yes     bool
	At      time.Time
	When    *time.Time
	Span    time.Duration
	Address netip.Addr
	Skipped func() `csv:"-" json:"-"`
}

func orNil[T any](r *rand.Rand, v T) *T {
	if r.IntN(3) == 0 {
		return nil
	}
	return &v
}

func randomCells(n int) []everyCell {
	r := rand.New(rand.NewPCG(1, 2))
	text := func() string { return awkwardTexts[r.IntN(len(awkwardTexts))] }
	rows := make([]everyCell, n)
	for i := range rows {
		at := time.Unix(r.Int64N(1e10)-5e9, r.Int64N(1e9)).UTC()
		ratios := []float64{0, 1.234, 1234, 1e21, 5e-324, math.MaxFloat64, -r.Float64(), r.NormFloat64() * 1e15}
		rows[i] = everyCell{
			Text: text(), Maybe: orNil(r, text()), Small: int8(r.Int()), Large: r.Uint64(), Count: orNil(r, -r.Int()),
			Ratio: ratios[r.IntN(len(ratios))], Single: r.Float32(), Yes: i%2 == 0, At: at, When: orNil(r, time.Time{}),
			Span: time.Duration(r.Uint64()), Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}),
		}
	}
	return rows
}

// generated is Slice for rows that cannot be encoded.
func generated[T any](e *brasa.Engine, rows []T, partitions int) brasa.Dataset[T] {
	return e.Range(len(rows), partitions).Map(func(i int) T { return rows[i] })
}

func sameRows[T any](ctx context.Context, t *testing.T, d brasa.Dataset[T], want []T) {
	t.Helper()
	var got []T
	succeed(t, d.Coalesce(1).ForEach(ctx, func(row T) error { got = append(got, row); return nil }))
	expect(t, "rows", len(got), len(want))
	for i := range want {
		expect(t, fmt.Sprint("row ", i), got[i], want[i])
	}
}

func outputDir(t *testing.T) string { return filepath.Join(t.TempDir(), "out") }

func namesIn(t *testing.T, dir string) []string { return slices.Sorted(maps.Keys(filesIn(t, dir))) }

func TestWrittenRowsReadBackEqual(t *testing.T) {
	ctx, e := openEngine(t)
	rows := randomCells(3000)
	d := generated(e, rows, 2)
	for suffix, opts := range map[string][]brasa.WriteOption{"": nil, ".gz": {brasa.Gzip()}, ".zst": {brasa.Zstd()}} {
		for separator, name := range map[rune]string{0: ".csv", '\t': ".tsv", ';': ".csv"} {
			dir := outputDir(t)
			succeed(t, d.WriteCSVWith(ctx, brasa.CSVWriteOptions{Separator: separator}, dir, opts...))
			expect(t, "files", namesIn(t, dir), []string{"_SUCCESS", "part-00000" + name + suffix, "part-00001" + name + suffix})
			sameRows(ctx, t, e.CSV[everyCell](dir), rows)
		}
		dir := outputDir(t)
		succeed(t, d.WriteJSONLines(ctx, dir, opts...))
		sameRows(ctx, t, e.JSONLines[everyCell](dir), rows)

		succeed(t, e.Slice([]string{"a"}, 2).WriteText(ctx, dir, append(opts, brasa.Overwrite())...))
		expect(t, "files", namesIn(t, dir), []string{"_SUCCESS", "part-00000" + suffix, "part-00001" + suffix})
		sameRows(ctx, t, e.Text(dir), []string{"a"})

		succeed(t, e.Slice([][2]byte{{1, '\n'}, {3, 4}}, 2).WriteRecords(ctx, 2, dir, append(opts, brasa.Overwrite())...))
		sameRows(ctx, t, e.Records(2, dir), [][]byte{{1, '\n'}, {3, 4}})
	}
}

func writtenCSV[T any](ctx context.Context, t *testing.T, e *brasa.Engine, o brasa.CSVWriteOptions, rows ...T) string {
	t.Helper()
	dir := outputDir(t)
	succeed(t, e.Slice(rows, 1).WriteCSVWith(ctx, o, dir))
	sameRows(ctx, t, e.CSVWith[T](brasa.CSVOptions{NoHeader: o.NoHeader}, dir), rows)
	return filesIn(t, dir)["part-00000.csv"]
}

func TestCSVKeepsRowsThatLookBlank(t *testing.T) {
	ctx, e := openEngine(t)
	type two struct{ A, B *string }
	type one struct{ A *string }
	type plain struct{ A string }
	var o brasa.CSVWriteOptions
	expect(t, "text", writtenCSV(ctx, t, e, o, two{}, two{A: new("")}, two{B: new("")}, two{}), "\"A\",B\n,\n\"\",\n,\"\"\n,\n")
	writtenCSV(ctx, t, e, o, one{}, one{new("=1")}, one{})
	for _, o := range []brasa.CSVWriteOptions{{}, {Verbatim: true}, {Verbatim: true, NoHeader: true}} {
		var rows []plain
		for _, text := range awkwardTexts {
			rows = append(rows, plain{text})
		}
		writtenCSV(ctx, t, e, o, rows...)
		writtenCSV(ctx, t, e, o, struct{ A, B *int }{})
	}
	failWith(t, e.Slice([]one{{new("")}}, 1).WriteCSV(ctx, outputDir(t)), "field A: an empty text would be read back as nil")
}

func TestCSVSpellsNumbersAndTimes(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct {
		X  float64
		At time.Time
	}
	dir, noon := outputDir(t), func(offset int) time.Time { return time.Date(2026, 4, 25, 12, 0, 0, 0, time.FixedZone("", offset)) }
	rows := []row{{math.NaN(), noon(3600)}, {math.Inf(1), noon(61)}, {math.Inf(-1), noon(0)}, {math.Copysign(0, -1), noon(0)}}
	succeed(t, e.Slice(rows, 1).WriteCSV(ctx, dir))
	expect(t, "text", filesIn(t, dir)["part-00000.csv"],
		"\"X\",At\nNaN,2026-04-25T12:00:00+01:00\nInf,2026-04-25T11:58:59Z\n-Inf,2026-04-25T12:00:00Z\n-0.0,2026-04-25T12:00:00Z\n")
	for i, got := range resultOf(ctx, t, e.CSV[row](dir).Collect) {
		expect(t, "row", fmt.Sprint(got.X, got.At.UTC()), fmt.Sprint(rows[i].X, rows[i].At.UTC()))
	}
}

func TestCSVGuardsFormulas(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct {
		N    int
		Text string
	}
	harmless := []string{"+1", "-", "-1,234.5", "+49 30 123", "'-5"}
	var rows []row
	for _, text := range awkwardTexts {
		rows = append(rows, row{-1, text})
	}
	for _, verbatim := range []bool{false, true} {
		cells, err := csv.NewReader(strings.NewReader(writtenCSV(ctx, t, e, brasa.CSVWriteOptions{Verbatim: verbatim}, rows...))).ReadAll()
		succeed(t, err)
		for i, line := range cells[1:] {
			want := strings.ReplaceAll(rows[i].Text, "\r\n", "\n") // as encoding/csv does
			if rest := strings.TrimLeft(want, "' "); !verbatim && !slices.Contains(harmless, want) && strings.IndexAny(rest, "=+-@\t\r\n＝") == 0 {
				want = "'" + want
			}
			expect(t, "cells", line, []string{"-1", want})
		}
	}
}

func TestCSVOfOthersIsReadAsItIs(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct {
		FirstName string
		Note      *string
	}
	for _, header := range []string{`first_name,note`, `"first_name","note"`, `"first name",note`, `first_name,"note"`} {
		dir := makeFiles(t, map[string]string{"a.csv": header + "\n\"'=1\",\"\"\n,\n"})
		sameRows(ctx, t, e.CSV[row](dir), []row{{"'=1", nil}})
	}
	for _, text := range []string{`"note"` + "\n\"'=1\"\n", `"note","a,b"` + "\n\"'=1\",\"\"\n", `"note",b` + "\n'=1,\"x\"\n"} {
		dir := makeFiles(t, map[string]string{"a.csv": text})
		sameRows(ctx, t, e.CSV[struct{ Note string }](dir), []struct{ Note string }{{"'=1"}})
	}
	expect(t, "text", writtenCSV(ctx, t, e, brasa.CSVWriteOptions{}, struct{ Note string }{"=1"}), "\"Note\"\n\"'\u2060=1\"\n")
}

func TestColumnComesBeforeDirectoryWithAnySeparator(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct{ Year int }
	dir := makeFiles(t, map[string]string{"year=2026/a.csv": "Year;X\n2025;1\n", "year=2026/b.csv": "X;Y\n1,5;2\n"})
	sameRows(ctx, t, e.CSV[row](dir), []row{{2025}, {2026}})
}

func TestWritesThatAreRefused(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct {
		Key  string
		List []int `csv:"-"`
		X    float64
	}
	dir := outputDir(t)
	one := func(r row) brasa.Dataset[row] { return e.Slice([]row{r}, 1) }
	for want, err := range map[string]error{
		"cannot write int as CSV: it is not a struct":  e.Range(1, 1).WriteCSV(ctx, dir),
		"the separator '.'":                            one(row{}).WriteCSVWith(ctx, brasa.CSVWriteOptions{Separator: '.'}, dir),
		"set CSVWriteOptions.Verbatim":                 one(row{}).WriteCSVWith(ctx, brasa.CSVWriteOptions{NoHeader: true}, dir),
		"field At: 10000-01-01":                        e.Slice([]struct{ At time.Time }{{time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}}, 1).WriteCSV(ctx, dir),
		"NaN":                                          one(row{X: math.NaN()}).WriteJSONLines(ctx, dir),
		"invalid UTF-8":                                one(row{Key: "\xff"}).WriteJSONLines(ctx, dir),
		"a row has 3 bytes, but a record has 2":        e.Slice([]string{"ab", "abc"}, 1).WriteRecords(ctx, 2, dir),
		"not a int":                                    e.Range(1, 1).WriteRecords(ctx, 8, dir),
		`has no field or column "Lock"`:                one(row{}).WriteCSV(ctx, dir, brasa.SplitBy("Lock")),
		"is left for the files":                        one(row{}).WriteCSV(ctx, dir, brasa.SplitBy("Key", "x")),
		"field Key: it is named twice":                 one(row{}).WriteCSV(ctx, dir, brasa.SplitBy("Key", "key")),
		"a directory's name cannot hold a []int":       one(row{}).WriteJSONLines(ctx, dir, brasa.SplitBy("List")),
		"has a name of over 255 bytes":                 one(row{Key: strings.Repeat("/", 90)}).WriteCSV(ctx, dir, brasa.SplitBy("Key")),
		"SplitBy: int is not a struct, so it has no f": e.Range(1, 1).WriteText(ctx, dir, brasa.SplitBy("Key")),
	} {
		failWith(t, err, want)
	}
	expect(t, "files", namesIn(t, filepath.Dir(dir)), nil)
}

func TestSplitNamesDirectoriesAsHiveDoes(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct {
		ID  int
		Key *string `csv:"_key" json:"_key"`
		Day time.Time
		Tag string
	}
	day := time.Date(2026, 4, 25, 0, 0, 0, 0, time.UTC)
	rows := []row{{0, nil, day.Add(90 * time.Minute), ""}, {1, new("../a b=%é."), day, "NULL"}, {2, new(""), day, "__HIVE_DEFAULT_PARTITION__"}}
	d, dir, split := e.Slice(rows, 1), outputDir(t), brasa.SplitBy("Key", "day", "Tag")
	succeed(t, d.WriteCSV(ctx, dir, split))
	expect(t, "files", filesIn(t, dir), map[string]string{
		"_SUCCESS": "",
		"%5Fkey=__HIVE_DEFAULT_PARTITION__/Day=2026-04-25%2001%3A30%3A00/Tag=__HIVE_DEFAULT_PARTITION__/part-00000.csv": "\"ID\"\n0\n",
		"%5Fkey=..%2Fa%20b%3D%25é%2E/Day=2026-04-25/Tag=%4EULL/part-00000.csv":                                          "\"ID\"\n1\n",
		"%5Fkey=/Day=2026-04-25/Tag=%5F_HIVE_DEFAULT_PARTITION__/part-00000.csv":                                        "\"ID\"\n2\n",
	})
	id := func(r row) int { return r.ID }
	sameRows(ctx, t, e.CSV[row](dir).SortBy(id), rows)
	succeed(t, d.WriteJSONLines(ctx, dir, split, brasa.Overwrite()))
	sameRows(ctx, t, e.JSONLines[row](dir).SortBy(id), rows)
}

func TestSplitWithMoreValuesThanOpenFiles(t *testing.T) {
	type row struct {
		Key, N int
		Text   string
	}
	rows := make([]row, 30000)
	for i := range rows {
		rows[i] = row{100 + i*7%60, i, strings.Repeat("x", i%90)}
	}
	var first map[string]string
	for _, memory := range []int64{1 << 20, 1 << 30} {
		ctx, e := openEngine(t, brasa.Memory(memory))
		dir := outputDir(t)
		succeed(t, generated(e, rows, 2).WriteCSV(ctx, dir, brasa.SplitBy("Key")))
		if first == nil {
			first = filesIn(t, dir)
			expect(t, "files", len(first), 2*60+1)
			sameRows(ctx, t, e.CSV[row](dir), slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return cmp.Compare(a.Key, b.Key) }))
		}
		expect(t, "files under another budget", filesIn(t, dir), first)
	}
}

func TestFieldsFromThePath(t *testing.T) {
	ctx, e := openEngine(t)
	type row struct {
		Year *int
		N    int
		City string
	}
	dir := makeFiles(t, map[string]string{
		"csv/year=1/year=2026/city=S%C3%A3o%20Paulo/a.csv": "Report\nn\n1\n2\n",
		"csv/year=NULL/city=100%/a.csv":                    "n\n3\n",
		"csv/year=x/city=b/a.csv":                          "year;n;city\n7;4;own\n",
		"bare/year=2026/city=a/a.csv":                      "1\n",
		"bare/year=2026/city=b/a.csv":                      "7,2,own\n",
		"json/year=2026/city=a/a.jsonl":                    `{"n":1}` + "\n" + `{"n":2,"year":0,"city":"own"}` + "\n" + `{"n":3,"year":null}`,
		"json/year=x/city=a/a.jsonl":                       `{"n":4,"year":7}`,
		"bad/n=x/a.csv":                                    "year,city\n1,a\n",
		"null/n=__HIVE_DEFAULT_PARTITION__/a.jsonl":        "{}",
	})
	sameRows(ctx, t, e.CSV[row](dir+"/csv"), []row{{new(2026), 1, "São Paulo"}, {new(2026), 2, "São Paulo"}, {nil, 3, "100%"}, {new(7), 4, "own"}})
	sameRows(ctx, t, e.CSVWith[row](brasa.CSVOptions{NoHeader: true}, dir+"/bare"), []row{{new(2026), 1, "a"}, {new(7), 2, "own"}})
	sameRows(ctx, t, e.JSONLines[row](dir+"/json"), []row{{new(2026), 1, "a"}, {new(0), 2, "own"}, {nil, 3, "a"}, {new(7), 4, "a"}})
	failWith(t, apiErr(e.CSV[row](dir+"/bad").Count(ctx)), "directory n=x: cannot read the value into int")
	failWith(t, apiErr(e.JSONLines[row](dir+"/null").Count(ctx)), "it is null: make the field a pointer")

	// A function may change what it receives.
	next := e.CSV[row](dir + "/csv/year=1").Map(func(r row) int { *r.Year++; return *r.Year })
	sameRows(ctx, t, next, []int{2027, 2027})
}

func namedFiles(e *brasa.Engine, names ...string) brasa.Pairs[string, string] {
	return e.Slice(names, 2).MapPairs(func(name string) (string, string) { return name, "in " + name })
}

func TestWriteFiles(t *testing.T) {
	ctx, e := openEngine(t)
	dir := outputDir(t)
	succeed(t, brasa.WriteFiles(ctx, namedFiles(e, "a.txt", "b/c/d", "b/é f.gz"), dir))
	expect(t, "files", namesIn(t, dir), []string{"_SUCCESS", "a.txt", "b/c/d", "b/é f.gz"})
	contents := e.WholeFiles(dir).Map(func(_ string, data []byte) string { return string(data) })
	sameRows(ctx, t, contents, []string{"in a.txt", "in b/c/d", "in b/é f.gz"})

	failWith(t, brasa.WriteFiles(ctx, namedFiles(e, "x"), dir), "already holds output")
	succeed(t, brasa.WriteFiles(ctx, namedFiles(e, "b/x"), dir, brasa.Overwrite(), brasa.Zstd()))
	expect(t, "files", namesIn(t, filepath.Dir(dir)), []string{"out/_SUCCESS", "out/b/x.zst"})

	succeed(t, os.WriteFile(filepath.Join(dir, "b", "mine"), nil, 0o600))
	failWith(t, brasa.WriteFiles(ctx, namedFiles(e, "x"), dir, brasa.Overwrite()), `the directory holds "b/mine"`)
}

func TestWriteFilesStaysInside(t *testing.T) {
	ctx, e := openEngine(t)
	dir := outputDir(t)
	for _, name := range []string{"", ".", "..", "../x", "a/../../x", filepath.Join(filepath.Dir(dir), "x"), `..\x`, "a//b", "a/", "a\x00", "_SUCCESS"} {
		failWith(t, brasa.WriteFiles(ctx, namedFiles(e, "fine", name), dir), "cannot be the name of a file")
	}
	failWith(t, brasa.WriteFiles(ctx, namedFiles(e, "a", "b", "a"), dir), `two files are named "a"`)
	failWith(t, brasa.WriteFiles(ctx, namedFiles(e, "a/b", "a"), dir), `two files are named "a"`)
	failWith(t, brasa.WriteFiles(ctx, namedFiles(e, "a", "a/b"), dir), "cannot make a")
	expect(t, "files", namesIn(t, filepath.Dir(dir)), nil)
}
