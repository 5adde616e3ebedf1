package parquet_test

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

// published returns a file of apache/parquet-testing.
func published(t *testing.T, name string) string {
	path := filepath.Join("..", "..", "shared", "testdata", "parquet", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	return path
}

func TestPublishedFiles(t *testing.T) {
	e := open(t)
	type all struct {
		ID           int
		BoolCol      bool
		TinyintCol   int8
		BigintCol    int64
		FloatCol     float32
		DoubleCol    float64
		StringCol    string
		TimestampCol time.Time
	}
	april := time.Date(2009, 4, 1, 0, 0, 0, 0, time.UTC)
	want := []all{{6, true, 0, 0, 0, 0, "0", april}, {7, false, 1, 10, 1.1, 10.1, "1", april.Add(time.Minute)}}
	expect(t, parquet.Read[all](e, published(t, "alltypes_plain.snappy.parquet")), want...)
	expect(t, parquet.Read[all](e, published(t, "alltypes_plain.parquet")).Filter(func(r all) bool { return r.ID >= 6 }), want...)

	type instant struct{ A *time.Time }
	var instants []instant
	for _, micros := range []int64{1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, 0, 9089380393200000000} {
		if instants = append(instants, instant{}); micros != 0 {
			instants[len(instants)-1].A = new(time.UnixMicro(micros).UTC())
		}
	}
	expect(t, parquet.Read[instant](e, published(t, "int96_from_spark.parquet")), instants...)

	type lists struct{ A [][][]string }
	expect(t, parquet.Read[lists](e, published(t, "nested_lists.snappy.parquet")),
		lists{[][][]string{{{"a", "b"}, {"c"}}, {nil, {"d"}}}},
		lists{[][][]string{{{"a", "b"}, {"c", "d"}}, {nil, {"e"}}}},
		lists{[][][]string{{{"a", "b"}, {"c", "d"}, {"e"}}, {nil, {"f"}}}})

	type nulls struct{ BStruct struct{ BCInt *int } }
	expect(t, parquet.Read[nulls](e, published(t, "nulls.snappy.parquet")), make([]nulls, 8)...)

	type customer struct {
		CCustomerSK, CCurrentCdemoSK, CBirthYear              *int64
		CCustomerID, CFirstName, CBirthCountry, CEmailAddress *string
	}
	customers, err := e.CSV[customer](published(t, "delta_encoding_optional_column_expect.csv")).Collect(t.Context())
	succeed(t, err)
	expect(t, parquet.Read[customer](e, published(t, "delta_encoding_optional_column.parquet")), customers...)
}

const othersWrite = `
import duckdb, polars, pyarrow.parquet as pq
duckdb.sql("""create table t as select i as id, i % 3 = 0 as yes, (i % 200)::utinyint as byte, i / 4 as ratio,
  case when i % 5 > 0 then 'text ' || i % 3000 end as text, date '1969-12-01' + i::int as day,
  timestamp '1969-12-31 23:59:59' + to_microseconds(i * 1001) as stamp, time '01:00:00' + to_seconds(i) as clock,
  ((i - 500) / 100)::decimal(9, 2) as price, (i - 500)::decimal(38, 10) * 1000000000000 as huge,
  case when i % 7 > 0 then range(i % 4) end as list, {'a': i, 'b': [{'c': 'x'}, null]} as inner,
  case when i % 2 = 0 then 'a/b c' when i % 4 = 1 then '' end as kind from range(9000) r(i)""")
duckdb.sql("copy t to 'duckdb.parquet' (row_group_size 4096)")
duckdb.sql("copy t to 'duckdb-v2.parquet' (parquet_version v2, compression zstd)")
duckdb.sql("copy t to 'duckdb-split' (format parquet, partition_by (kind, yes))")
duckdb.sql("copy (select id, kind, yes from t) to 'split.csv' (format csv, partition_by (kind, yes))")
polars.read_parquet('duckdb.parquet').write_parquet('polars.parquet', data_page_size=2000)
polars.read_parquet('duckdb.parquet').write_parquet('polars-lz4.parquet', compression='lz4')
table = pq.read_table('duckdb.parquet')
pq.write_table(table, 'arrow-old.parquet', use_deprecated_int96_timestamps=True, dictionary_pagesize_limit=500, data_page_size=700, compression='brotli')
pq.write_table(table, 'arrow-v2.parquet', data_page_version='2.0', use_dictionary=False, write_page_checksum=True, compression='gzip',
  column_encoding={'id': 'DELTA_BINARY_PACKED', 'text': 'DELTA_BYTE_ARRAY', 'ratio': 'BYTE_STREAM_SPLIT', 'huge': 'DELTA_BYTE_ARRAY'})
`

func TestFilesOfDuckDBPolarsAndArrow(t *testing.T) {
	e, dir := open(t), t.TempDir()
	python(t, dir, othersWrite)
	type item struct{ C string }
	type inner struct {
		A int
		B []*item
	}
	type key struct {
		ID   int
		Yes  bool
		Kind *string
	}
	type row struct {
		key
		Byte       uint8
		Ratio      float64
		Text       *string
		Day, Stamp time.Time
		Clock      time.Duration
		Price      float64
		Huge       string
		List       []int
		Inner      inner
	}
	rows, keys := make([]row, 9000), make([]key, 9000)
	for i := range rows {
		keys[i] = key{i, i%3 == 0, []*string{new("a/b c"), new(""), new("a/b c"), nil}[i%4]}
		rows[i] = row{
			key: keys[i], Byte: uint8(i % 200), Ratio: float64(i) / 4, Day: time.Date(1969, 12, 1+i, 0, 0, 0, 0, time.UTC),
			Stamp: time.UnixMicro(int64(i)*1001 - 1e6).UTC(), Clock: time.Hour + time.Duration(i)*time.Second,
			Price: float64(i-500) / 100, Huge: big.NewRat(int64(i-500)*1e12, 1).FloatString(10), Inner: inner{i, []*item{{"x"}, nil}},
		}
		if i%5 > 0 {
			rows[i].Text = new(fmt.Sprint("text ", i%3000))
		}
		if i%7 > 0 {
			rows[i].List = []int{0, 1, 2}[:i%4]
		}
	}
	for _, name := range []string{"duckdb", "duckdb-v2", "polars", "polars-lz4", "arrow-old", "arrow-v2"} {
		t.Run(name, func(t *testing.T) { expect(t, parquet.Read[row](e, filepath.Join(dir, name+".parquet")), rows...) })
	}
	expect(t, parquet.Read[row](e, filepath.Join(dir, "duckdb-split")).SortBy(func(r row) int { return r.ID }), rows...)
	expect(t, e.CSV[key](filepath.Join(dir, "split.csv")).SortBy(func(k key) int { return k.ID }), keys...)
}

// Each of them copies our file, so what they understood can be compared with what we meant.
const othersRead = `
import duckdb, polars, pyarrow.parquet as pq
duckdb.sql("copy (from 'ours/*.parquet') to 'duckdb.parquet'")
polars.read_parquet('ours/*.parquet').write_parquet('polars.parquet')
pq.write_table(pq.read_table('ours/part-00000.parquet'), 'arrow.parquet')
duckdb.sql("copy (from read_csv('csv/*.gz', allow_quoted_nulls=false)) to 'csv.parquet'")
duckdb.sql("copy (from 'split/**/*.parquet') to 'split.parquet'")
duckdb.sql("copy (from 'json/**/*.jsonl.zst') to 'json.parquet'")
n = duckdb.sql("select count(*) from 'ours/*.parquet' where Word > 3000000000 and Small < 0 and Cents < 0").fetchall()
assert n == duckdb.sql("select count(*) from 'duckdb.parquet' where Word > 3000000000 and Small < 0 and Cents < 0").fetchall() != [(0,)]
`

func TestDuckDBPolarsAndArrowReadOurs(t *testing.T) {
	e, dir, ctx := open(t), t.TempDir(), t.Context()
	in := func(name string) string { return filepath.Join(dir, name) }
	type flat struct {
		ID    int
		Text  *string
		Ratio float64
		Day   time.Time
	}
	rows, flats := randomRows(2000), make([]flat, 12)
	for i := range rows {
		rows[i].At = rows[i].At.Truncate(time.Microsecond) // all that DuckDB keeps
	}
	for i := range flats {
		text := []*string{nil, new(""), new("NULL"), new("a, \"b\"\n/é=%"), new("x"), new(" y")}[i%6]
		flats[i] = flat{i, text, float64(i) / 2, time.Date(2026, 4, 1+i%2, 0, 0, 0, 0, time.UTC)}
	}
	succeed(t, parquet.Write(ctx, e.Slice(rows, 1), in("ours")))
	succeed(t, e.Slice(flats, 2).WriteCSV(ctx, in("csv"), brasa.Gzip()))
	succeed(t, parquet.Write(ctx, e.Slice(flats, 2), in("split"), brasa.SplitBy("Text", "Day"), brasa.Zstd()))
	succeed(t, e.Slice(flats, 2).WriteJSONLines(ctx, in("json"), brasa.SplitBy("Day"), brasa.Zstd()))
	python(t, dir, othersRead)
	for _, name := range []string{"duckdb", "polars", "arrow"} {
		t.Run(name, func(t *testing.T) { expect(t, parquet.Read[everything](e, in(name+".parquet")), rows...) })
	}
	for _, name := range []string{"csv", "split", "json"} {
		t.Run(name, func(t *testing.T) {
			expect(t, parquet.Read[flat](e, in(name+".parquet")).SortBy(func(r flat) int { return r.ID }), flats...)
		})
	}
}
