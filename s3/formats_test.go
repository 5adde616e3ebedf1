//go:build unix

package s3_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

type sale struct {
	ID      int
	Country string
	Note    string
}

func saleOf(i int) sale {
	return sale{i, []string{"BR", "São Tomé", "a/b c+d%"}[i%3], fmt.Sprintf("line %d,\n\"quoted\"", i*i)}
}

func TestFormats(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	e, out := s.engine(brasa.Workers(2)), s.path("out")
	sales := e.Range(20_000, 2).Map(saleOf)
	want, err := sales.Collect(s.ctx)
	s.must(err)
	check := func(written error, rows brasa.Dataset[sale], suffix string, parts int) {
		t.Helper()
		s.must(written)
		got, err := rows.Collect(s.ctx)
		s.must(err)
		if slices.SortFunc(got, func(a, b sale) int { return a.ID - b.ID }); !slices.Equal(got, want) {
			t.Fatalf("%s: the %d rows are not those written", suffix, len(got))
		}
		others := slices.DeleteFunc(s.names("out/"), func(name string) bool { return strings.HasSuffix(name, suffix) })
		s.same("other objects", others, words("_SUCCESS"))
		s.same("objects", len(s.names("out/")), parts+1)
	}
	over, split := brasa.Overwrite(), brasa.SplitBy("Country")
	check(sales.WriteCSV(s.ctx, out), e.CSV[sale](out), ".csv", 2)
	check(sales.WriteCSV(s.ctx, out, over, split, brasa.Gzip()), e.CSV[sale](out), ".csv.gz", 6)
	check(sales.WriteJSONLines(s.ctx, out, over, split, brasa.Zstd()), e.JSONLines[sale](out), ".jsonl.zst", 6)
	check(parquet.Write(s.ctx, sales, out, over), parquet.Read[sale](e, out), ".parquet", 2)
	check(parquet.Write(s.ctx, sales, out, over, split), parquet.Read[sale](e, out+"/*/*.parquet"), ".parquet", 6)

	// Another program lists the prefix, and knows nothing of the manifest.
	python := filepath.Join(os.Getenv("PEERS_ENV"), "bin", "python")
	if _, err := os.Stat(python); err != nil || os.Getenv("PEERS_ENV") == "" {
		return
	}
	const script = `
import os, sys, duckdb, pyarrow.dataset, pyarrow.fs
store = pyarrow.fs.S3FileSystem(endpoint_override=sys.argv[1], region="us-east-1",
    access_key=os.environ["AWS_ACCESS_KEY_ID"], secret_key=os.environ["AWS_SECRET_ACCESS_KEY"])
sales = pyarrow.dataset.dataset(sys.argv[2], filesystem=store, partitioning="hive").to_table()
print(*duckdb.sql("select count(*), count(distinct ID), max(Country) from sales").fetchone())`
	said, err := exec.CommandContext(s.ctx, python, "-c", script, s.endpoint, bucket+"/"+s.key("out")).CombinedOutput()
	s.same("what Arrow and DuckDB see", fmt.Sprint(string(said), err), "20000 20000 a/b c+d%\n<nil>")
}
