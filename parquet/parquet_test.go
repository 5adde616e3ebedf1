package parquet_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"uuid"

	pq "github.com/parquet-go/parquet-go"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

type point struct {
	X    float32
	Tags []string
}

type common struct{ ID int }

type everything struct {
	common
	Yes     bool
	Small   int8
	Word    uint32
	Large   uint64
	Ratio   float64
	Text    string `parquet:"the text"`
	Maybe   *string
	Count   *int16
	Blob    []byte
	Hash    [3]byte
	Key     uuid.UUID
	Address netip.Addr
	At      time.Time
	Ancient *time.Time `parquet:",timestamp(microsecond)"`
	Day     time.Time  `parquet:",date"`
	Span    time.Duration
	Cents   int64 `parquet:",decimal(2:18)"`
	Numbers []int
	Holes   []*float64
	Grid    [][]int32
	Pair    [2]float64
	Place   point
	Other   *point
	Path    []*point
	Scores  map[string][]int
	Skipped int `parquet:"-"`
}

func maybe[T any](r *rand.Rand, v T) *T {
	if r.IntN(3) == 0 {
		return nil
	}
	return &v
}

func some[T any](r *rand.Rand, element func() T) (list []T) {
	if n := r.IntN(5) - 1; n >= 0 {
		for list = []T{}; len(list) < n; {
			list = append(list, element())
		}
	}
	return list
}

func randomRows(n int) []everything {
	r := rand.New(rand.NewPCG(3, 4))
	text := func() string { return strings.Repeat("é", r.IntN(4)) }
	place := func() point { return point{r.Float32(), some(r, text)} }
	rows := make([]everything, n)
	for i := range rows {
		rows[i] = everything{
			common: common{i}, Yes: r.IntN(2) == 0, Small: int8(r.Int()), Word: r.Uint32(), Large: r.Uint64(), Ratio: r.NormFloat64(),
			Text: fmt.Sprint(i, strings.Repeat("x", i%700)), Maybe: maybe(r, text()), Count: maybe(r, int16(r.Int())),
			Blob: some(r, func() byte { return byte(r.Int()) }), Hash: [3]byte{1, byte(i)}, Key: uuid.UUID{15: byte(i)},
			Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}), At: time.Unix(0, int64(r.Uint64())/2).UTC(), Ancient: maybe(r, time.Time{}),
			Day: time.Date(1960, 1, i, 0, 0, 0, 0, time.UTC), Span: time.Duration(r.Int64()), Cents: r.Int64N(1e18) - 5e17,
			Numbers: some(r, r.Int), Holes: some(r, func() *float64 { return maybe(r, r.Float64()) }),
			Grid: some(r, func() []int32 { return some(r, r.Int32) }), Pair: [2]float64{1, r.Float64()},
			Place: place(), Other: maybe(r, place()), Path: some(r, func() *point { return maybe(r, place()) }),
			Scores: []map[string][]int{nil, {}, {"b": some(r, r.Int), "a": nil}}[r.IntN(3)],
		}
	}
	return rows
}

func TestRowsReadBackEqual(t *testing.T) {
	rows := randomRows(4000)
	if testing.Short() {
		rows = rows[:500]
	}
	for name, opts := range map[string][]brasa.WriteOption{".parquet": nil, ".gz.parquet": {brasa.Gzip()}, ".zstd.parquet": {brasa.Zstd()}} {
		e := open(t)
		expect(t, parquet.Read[everything](e, filepath.Join(write(t, e, rows, opts...), "part-00000"+name)), rows...)
	}
	e := open(t)
	expect(t, parquet.Read[everything](e, write(t, e, rows[:0])))
}

func TestRowGroupsArePartitions(t *testing.T) {
	e, rows := open(t), randomRows(1500)
	dir := write(t, open(t, brasa.Memory(2<<20)), rows)
	file, err := os.Open(filepath.Join(dir, "part-00000.parquet"))
	succeed(t, err)
	defer file.Close()
	info, err := file.Stat()
	succeed(t, err)
	f, err := pq.OpenFile(file, info.Size())
	succeed(t, err)
	var plan strings.Builder
	d := parquet.Read[everything](e, dir)
	succeed(t, d.Explain(&plan))
	if groups := len(f.RowGroups()); groups < 2 || !strings.Contains(plan.String(), fmt.Sprintf("in %d partitions", groups)) {
		t.Errorf("%d row groups under a small budget, and the plan is\n%s", groups, &plan)
	}
	expect(t, d, rows...)
}

func TestSomeColumnsInOtherTypes(t *testing.T) {
	e, rows := open(t), randomRows(100)
	type row struct {
		Small  *float64
		I_d    uint16
		Text   []byte `csv:"The_Text"`
		Key    string
		Path   []*struct{ Tags []*string }
		Scores []struct{ Key string }
	}
	got, err := parquet.Read[row](e, write(t, e, rows)).Collect(t.Context())
	succeed(t, err)
	for i, want := range rows {
		if g := got[i]; *g.Small != float64(want.Small) || int(g.I_d) != i || string(g.Text) != want.Text || g.Key != want.Key.String() ||
			len(g.Path) != len(want.Path) || len(g.Scores) != len(want.Scores) {
			t.Fatalf("got %+v from %+v", g, want)
		}
	}
}

func TestOnlyWantedColumnsAreRead(t *testing.T) {
	e := open(t)
	type row struct{ A, B int }
	path := filepath.Join(write(t, e, []row{{1, 2}}), "part-00000.parquet")
	data, err := os.ReadFile(path)
	succeed(t, err)
	copy(data[4:], "\xff\xff\xff\xff") // the first column's first page
	succeed(t, os.WriteFile(path, data, 0o600))
	expect(t, parquet.Read[struct{ B int }](e, path), struct{ B int }{2})
	failWith(t, readError[row](t, e, path), path+`: row 1: column "A": the file is damaged`)
}

func TestWhatDoesNotFitIsAnError(t *testing.T) {
	e := open(t)
	type row struct {
		N     int64
		Maybe *int
		X     float64
		Text  string
		Cents int64 `parquet:",decimal(2:9)"`
		List  []*int
		Inner *point
	}
	rows := make([]row, 3000)
	for i := range rows {
		rows[i] = row{Maybe: new(0), Cents: 100, List: []*int{new(1)}, Inner: &point{}}
	}
	rows[2000] = row{N: -1<<53 - 1, X: 1 << 63, Cents: -5, List: []*int{new(1), nil}}
	rows[2001].X = math.MaxFloat64
	dir := write(t, e, rows)
	for want, err := range map[string]error{
		`row 2001: column "N": -9007199254740993 does not fit in int32`:   readError[struct{ N int32 }](t, e, dir),
		`row 2001: column "N": -9007199254740993 does not fit in uint64`:  readError[struct{ N *uint }](t, e, dir),
		`row 2001: column "N": -9007199254740993 does not fit in float64`: readError[struct{ N float64 }](t, e, dir),
		`row 2001: column "X": 9.223372036854776e+18 does not fit`:        readError[struct{ X int64 }](t, e, dir),
		`row 2002: column "X": 1.7976931348623157e+308 does not fit`:      readError[struct{ X float32 }](t, e, dir),
		`row 2001: column "Maybe": the value is null`:                     readError[struct{ Maybe int }](t, e, dir),
		`row 2001: column "Cents": -0.05 does not fit in int`:             readError[struct{ Cents int }](t, e, dir),
		`row 2001: column "List.list.element": the value is null`:         readError[struct{ List []int }](t, e, dir),
		`row 2001: column "List.list": a list of 2 does not fit`:          readError[struct{ List [1]*int }](t, e, dir),
		`row 2001: column "Inner": the value is null`:                     readError[struct{ Inner point }](t, e, dir),
		`column "Text": STRING cannot be read into int`:                   readError[struct{ Text int }](t, e, dir),
		`column "List": LIST cannot be read into int`:                     readError[struct{ List int }](t, e, dir),
		`cannot be read into time.Time`:                                   readError[struct{ N time.Time }](t, e, dir),
		`no column for Lost among N, Maybe, X`:                            readError[struct{ Lost *int }](t, e, dir),
		`no column for Inner.Y among X, Tags`:                             readError[struct{ Inner *struct{ Y int } }](t, e, dir),
		`int is not a struct`:                                             readError[int](t, e, dir),
	} {
		failWith(t, err, "_test.go:", "part-00000.parquet: ", want)
	}
}

func TestAFailingFunctionNamesTheFile(t *testing.T) {
	e := open(t)
	dir := write(t, e, []common{{1}})
	_, err := parquet.Read[common](e, dir).TryMap(func(common) (int, error) { return 0, errors.New("no") }).Count(t.Context())
	failWith(t, err, "no (input "+filepath.Join(dir, "part-00000.parquet")+")")
}

func writeError[T any](t *testing.T, e *brasa.Engine, row T) error {
	return parquet.Write(t.Context(), e.Range(1, 1).Map(func(int) T { return row }), filepath.Join(t.TempDir(), "out"))
}

func TestWritesThatAreRefused(t *testing.T) {
	e := open(t)
	type tree struct{ Children []tree }
	type price struct {
		Cents int `parquet:",decimal(2:3)"`
	}
	failWith(t, writeError(t, e, struct{ At time.Time }{}), "field At: 0001-01-01", "timestamp(microsecond)")
	failWith(t, writeError(t, e, struct{ Text string }{"\xff"}), `field Text: "\xff" is not UTF-8`)
	failWith(t, writeError(t, e, struct{ Value any }{}), "field Value has type interface {}")
	failWith(t, writeError(t, e, struct{ ID, Id int }{}), "fields ID and Id match the same column")
	failWith(t, writeError(t, e, tree{}), "contains itself")
	failWith(t, writeError(t, e, price{1000}), "1000 has more than 3 digits")
}

func TestReusedRowsAreWrittenAsTheyWere(t *testing.T) {
	e, dir := open(t), filepath.Join(t.TempDir(), "out")
	type row struct{ Blob []byte }
	rows := e.Range(1, 1).FlatMap(func(_ int, emit func(row)) {
		for blob := []byte{0}; blob[0] < 2; blob[0]++ {
			emit(row{blob})
		}
	})
	succeed(t, parquet.Write(t.Context(), rows, dir))
	expect(t, parquet.Read[row](e, dir), row{[]byte{0}}, row{[]byte{1}})
}

func TestSplitReadsBack(t *testing.T) {
	e, rows := open(t), randomRows(300)
	dir := write(t, e, rows, brasa.SplitBy("Maybe", "Yes"))
	expect(t, parquet.Read[everything](e, dir).SortBy(func(r everything) int { return r.ID }), rows...)

	moved := filepath.Join(t.TempDir(), "moved.parquet")
	succeed(t, os.Rename(filepath.Join(dir, "Maybe=é", "Yes=true", "part-00000.parquet"), moved))
	failWith(t, readError[everything](t, e, moved), "no column for Yes")
}

// Pages of other writers have no checksum, so damage may change values. It must not crash.
func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	type row struct {
		A int64 `parquet:"a,delta"`
		B []string
		C *string `parquet:"c,dict"`
		D bool
		E string `parquet:"e,delta"`
	}
	e, path := open(t), filepath.Join(t.TempDir(), "a.parquet")
	rows := []row{{1, []string{"a", "b"}, new("c"), true, "e"}, {2, []string{}, nil, false, "ee"}}
	succeed(t, pq.WriteFile(path, rows))
	expect(t, parquet.Read[row](e, path), rows...)
	data, err := os.ReadFile(path)
	succeed(t, err)
	for at := range data {
		changed := append([]byte{}, data...)
		changed[at] ^= []byte{0x01, 0x80, 0xff}[at%3]
		succeed(t, os.WriteFile(path, changed, 0o600))
		if err := readError[row](t, e, path); err != nil && (!strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "panic")) {
			t.Errorf("byte %d: %v", at, err)
		}
	}
	for _, size := range []int{0, 4, len(data) - 1} {
		succeed(t, os.WriteFile(path, data[:size], 0o600))
		failWith(t, readError[row](t, e, path), path+": not a Parquet file, or one that was cut short")
	}
}

func TestDecimalTagTakesOnlyDecimals(t *testing.T) {
	e := open(t)
	type cents struct {
		ID    int
		Price int64 `parquet:",decimal(2:18)"`
	}
	type units struct {
		ID    int
		Price float64
	}
	rows := []units{{1, 12}}
	failWith(t, readError[cents](t, e, write(t, e, rows)), `column "Price"`, "is not a decimal")
	failWith(t, readError[cents](t, e, write(t, e, rows, brasa.SplitBy("Price"))), "field Price", "tagged as a decimal")
	err := parquet.Write(t.Context(), e.Slice([]cents{{1, 1200}}, 1), filepath.Join(t.TempDir(), "out"), brasa.SplitBy("Price"))
	failWith(t, err, "field Price", "tagged as a decimal")
}

func TestSplitByDateHasTheDateOfTheColumn(t *testing.T) {
	e := open(t)
	type row struct {
		ID  int
		Day time.Time `parquet:",date"`
	}
	east, day := time.FixedZone("", 2*3600), time.Date(2026, 4, 25, 0, 0, 0, 0, time.UTC)
	rows := []row{{1, time.Date(2026, 4, 25, 0, 0, 0, 0, east)}, {2, time.Date(2026, 4, 25, 13, 5, 0, 0, east)}}
	expect(t, parquet.Read[row](e, write(t, e, rows)), row{1, day}, row{2, day})
	expect(t, parquet.Read[row](e, filepath.Join(write(t, e, rows, brasa.SplitBy("Day")), "Day=2026-04-25")), row{1, day}, row{2, day})
}
