package format

import (
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type idText struct {
	ID int
	T  string
}

func wantRows[T any](t *testing.T, o CSVOptions, text string, want ...T) {
	t.Helper()
	for _, split := range []int{0, 1, 7} {
		got, err := collect(t, plan(t, split, file(t, text)), csvWith[T](o))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		compare := cmp.Options{cmpopts.EquateComparable(netip.Addr{}), cmp.AllowUnexported(big.Int{}, sale{})}
		if diff := cmp.Diff(want, got, compare); diff != "" {
			t.Fatalf("%q at split %d: %s", text, split, diff)
		}
	}
}

func TestCSVAtEveryCut(t *testing.T) {
	want := []idText{{1, "x\n2,y"}, {3, "z"}, {4, "\"\r\n\""}, {5, ""}}
	everyCut(t, func(in *Input) {
		if got, err := collect(t, in, csvWith[idText](CSVOptions{})); !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}, file(t, bom+"id,t\n1,\"x\n2,y\"\n3,z\n"), file(t, bom+"5\" title\r\nt;id\r\n\"\"\"\r\n\"\"\";\"4\"\r\n;\r\n;5"))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	type row struct {
		SensorID string
		Value    float64
	}
	for _, text := range []string{
		"Sensor ID,VALUE\na,1.5\nb,-2\n",
		"value,unused,sensor_id\n1.5,?,a\n-2,?,b",
		"sensor-id;value\r\na;1,5\r\nb;-2\r\n",
		"sensorid\tvalue\na\t 1,50 \nb\t−2\n",
		" sensor id | value \na|15e-1\nb|-2.\n",
		"Report, May\n\nValue,3\n,\n\"sensor\nid\",\"value\"\n\na,\"1.5\"\n,\n  \n\"b\",-2\n\n\n",
		"value, sensor id\n1.5, a\n-2, b\n",
		"sep=;\nsensor id;value;;\na;1.5;;\n;;;\nb;-2;;\n",
		strings.Repeat("x", 5000) + ",sensor id,value\n,a,1.5\n,b,-2\n",
	} {
		wantRows(t, CSVOptions{}, text, row{"a", 1.5}, row{"b", -2})
	}
	for _, text := range []string{"sensor id,value", "sensor id,value\n\n", "\n \n,,\n", bom} {
		wantRows[row](t, CSVOptions{}, text)
	}
}

type (
	level int8
	stamp struct{ At time.Time }
	sale  struct {
		stamp
		Level   level
		Count   uint16 `csv:"n"`
		Ratio   float32
		Paid    bool
		Wait    time.Duration
		Host    netip.Addr
		Total   big.Int
		Note    *string
		Stock   *int
		Skipped chan int `csv:"-"`
	}
)

func TestFieldTypes(t *testing.T) {
	day, host := time.Date(2026, 4, 3, 0, 0, 0, 0, time.UTC), netip.MustParseAddr("::1")
	wantRows(t, CSVOptions{}, "at,level,n,ratio,paid,wait,host,total,note,stock\n"+
		"2026-04-03,-128,65535,0.1,TRUE,1m,::1,11,a,1\n"+
		"3 Apr 2026,127,0,1,no,0,::1,22,, \n"+
		"2026-04-03T02:00:00+02:00,0,1,2,1,2s,::1,33,c,3\n",
		sale{stamp{day}, -128, 65535, 0.1, true, time.Minute, host, *big.NewInt(11), new("a"), new(1), nil},
		sale{stamp{day}, 127, 0, 1, false, 0, host, *big.NewInt(22), nil, nil, nil},
		sale{stamp{day}, 0, 1, 2, true, 2 * time.Second, host, *big.NewInt(33), new("c"), new(3), nil})
}

func TestOptions(t *testing.T) {
	type point struct {
		Y int
		X [2]float64
	}
	type tagged struct {
		A int `csv:"a_b"`
		B int `csv:"ab,omitempty"`
	}
	wantRows(t, CSVOptions{NoHeader: true, Separator: ' '}, bom+"1 .5 2\n-1 3 4", point{1, [2]float64{.5, 2}}, point{-1, [2]float64{3, 4}})
	wantRows(t, CSVOptions{NoHeader: true}, "\n1;0,5;2\n", point{1, [2]float64{.5, 2}})
	wantRows(t, CSVOptions{NoHeader: true}, "1\n2\n", 1, 2)
	wantRows(t, CSVOptions{NoHeader: true, Decimal: ',', Separator: ';'}, "1.234;1,234;1.234\n", point{1234, [2]float64{1.234, 1234}})
	wantRows(t, CSVOptions{NoHeader: true, DateLayout: "2/1/2006"}, "03/04/2026", time.Date(2026, 4, 3, 0, 0, 0, 0, time.UTC))
	wantRows(t, CSVOptions{NoQuotes: true}, "id\tt\n1\t\"a\n2\t5\"\"\n", idText{1, `"a`}, idText{2, `5""`})
	wantRows(t, CSVOptions{TrimSpace: true}, "id,t\n1, a b \n2,  \n", idText{1, "a b"}, idText{2, ""})
	wantRows(t, CSVOptions{}, "id,t\n1, a b \n", idText{1, " a b "})
	wantRows(t, CSVOptions{}, "ab,a_b\n1,2\n", tagged{2, 1})
}

func TestCSVErrors(t *testing.T) {
	type row struct {
		ID int8
		X  float64
	}
	for text, want := range map[string][]string{
		"id,x\n1,2\n\n3,abc\nz,4\n":           {":4:", `column "x"`, `"abc"`, "not a number"},
		"id,x\n1,\n":                          {":2:", `column "x"`, "empty", "pointer"},
		"id,x\n128,1\n":                       {":2:", `"128"`, "range for int8"},
		"id;x\n1;1,234\n":                     {":2:", `"1,234"`, "CSVOptions.Decimal"},
		"id;x\n1;1.234\n2;0,5\n":              {":2:", `"1.234"`, "CSVOptions.Decimal"},
		"id,x\n1,\"0,5\"\n":                   {":2:", "CSVOptions.Decimal"},
		"id,x\n1,2\n3\n4,5,6\n":               {":3:", `cells in "3": 1`, "header has 2"},
		"id,x\n1,2,3\n4\n":                    {":2:", `cells in "1,2,3": 3`, "CSVOptions.Separator"},
		"title\nid;y\n1;2\n":                  {":2:", "no column for X", `"id", "y"`},
		"1,2\n":                               {":1:", "ID, X", "CSVOptions.NoHeader"},
		"id,x,X\n":                            {":1:", "both match field X"},
		"id,\"x\n":                            {":1:", "never closed"},
		"id,x,n\n1,2,\"\n\"\n1,2,\"a\n1,2,\n": {":4:", "never closed"},
		"id,x,n\n1,2,\"a\"b\n":                {":2:", `column "n"`, "follows a closing quote"},
		"id,x,n\n1,2,5\"\n1,2,\"a\nb,c\"\n1,2,\"d\ne\"\n": {":2:", `column "n"`, "CSVOptions.NoQuotes"},
	} {
		everyCut(t, func(in *Input) {
			_, err := collect(t, in, csvWith[row](CSVOptions{}))
			wantError(t, err, append(want, "in.csv:")...)
		}, file(t, text))
	}
	for text, want := range map[string]string{"1 2\n": "CSVOptions.Separator", "1,5;2\n": "could be", "1,2\n1,x\n": "column 2 (X)"} {
		_, err := collect(t, plan(t, 0, file(t, text)), csvWith[row](CSVOptions{NoHeader: true}))
		wantError(t, err, want)
	}
}

type touchy struct{}

func (*touchy) UnmarshalText(text []byte) error {
	if string(text) == "panic" {
		panic("touched")
	}
	return nil
}

func TestPanicInUnmarshalTextIsPlaced(t *testing.T) {
	var c Cursor
	defer func() {
		if _, line := c.At.Locate(); recover() == nil || line != 3 {
			t.Errorf("placed at line %d", line)
		}
	}()
	p := plan(t, 0, file(t, "x\nfine\npanic\n"+strings.Repeat("fine\n", 20))).Pieces(0)[0]
	must(t, CSV(p, CSVOptions{}, &c, func(struct{ X touchy }) {}))
}

func TestCheckCSV(t *testing.T) {
	var none CSVOptions
	must(t, CheckCSV[sale](none))
	wantError(t, CheckCSV[int](none), "not a struct")
	wantError(t, CheckCSV[struct{ _ int }](none), "no exported fields")
	wantError(t, CheckCSV[struct{ M map[int]int }](none), "field M", "UnmarshalText")
	wantError(t, CheckCSV[struct{ *stamp }](none), "field stamp")
	wantError(t, CheckCSV[struct{ X [2]int }](none), "NoHeader")
	wantError(t, CheckCSV[struct{ ID, Id int }](none), "same column")
	wantError(t, CheckCSV[idText](CSVOptions{Separator: '"'}), "Separator")
	wantError(t, CheckCSV[idText](CSVOptions{Decimal: ';'}), "Decimal")
}

func TestConcurrentPiecesOfLargeFile(t *testing.T) {
	var text strings.Builder
	var want []idText
	text.WriteString("id,t\n")
	for i := range 60_000 {
		row := idText{i, strings.Repeat("7,\"\n", i%23)}
		if i == 30_000 {
			row.T = strings.Repeat("8,long\n", 200_000)
		}
		want = append(want, row)
		fmt.Fprintf(&text, "%d,\"%s\"\n", i, strings.ReplaceAll(row.T, `"`, `""`))
	}
	path := file(t, text.String())
	for _, split := range []int{50_000, 1_500_000} {
		pieces := allPieces(plan(t, split, path))
		got := make([][]idText, len(pieces))
		var wg sync.WaitGroup
		for i, p := range pieces {
			wg.Go(func() {
				if err := CSV(p, CSVOptions{}, new(Cursor), func(r idText) { got[i] = append(got[i], r) }); err != nil {
					t.Error(err)
				}
			})
		}
		if wg.Wait(); !slices.Equal(slices.Concat(got...), want) {
			t.Errorf("wrong rows at split %d", split)
		}
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	type row struct {
		S string
		F float64
		P *int
	}
	const rows = 100_000
	p := plan(t, 1<<30, file(t, "s,f,p\n"+strings.Repeat("\"a\"\"b\",0.12345678901234567,3\n", rows))).Pieces(0)[0]
	if n := testing.AllocsPerRun(1, func() {
		must(t, CSV(p, CSVOptions{}, new(Cursor), func(row) {}))
		must(t, Lines(p, new(Cursor), func(string) {}))
	}); n > rows/50 {
		t.Errorf("%v allocations", n)
	}
}
