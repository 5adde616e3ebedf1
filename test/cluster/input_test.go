//go:build unix

package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"

	"github.com/brasa-engine/brasa"
)

func TestBadRowsOfRecodedFilesSurviveALostNode(t *testing.T) {
	t.Parallel()
	type town struct {
		Name string
		Size int
	}
	r := start(t, 2)
	filler := strings.Repeat("\xe9\xe9,0\r", 50_000) // enough for two partitions
	a := writeFile(t, r.b.path("a"), "name,size\rS\xe8te,1\r\xe9\xe9\xe9,x\r"+filler)
	b := writeFile(t, r.b.path("b"), "name,size\r"+filler+"5\" x,2\rN\xeemes,3\r")
	skipped := r.e.Counter("skipped")
	towns, bad := r.e.CSVOrSkip[town](skipped, brasa.CSVOptions{Encoding: charmap.Windows1252}, a, b)
	rows := towns.Filter(func(t town) bool { return t.Size > 0 }).Repartition(1)
	collect(t, rows)
	r.Kill(1)
	same(t, "rows", collect(t, rows), []town{{"Sète", 1}, {"Nîmes", 3}})
	equal(t, "recomputed tasks", r.e.Tasks().Recomputed, 1)
	equal(t, "skipped rows", skipped.Value(), 2)

	lines := map[string]int64{}
	for _, failure := range skipped.Failures() {
		lines[failure.Input] += failure.InputLine
	}
	equal(t, "lines of the failures", fmt.Sprint(lines), fmt.Sprint(map[string]int64{a: 3, b: 50_002}))
	same(t, "bad rows", collect(t, bad.Map(func(b brasa.BadRow) string { return fmt.Sprint(b.Line, " ", b.Text) })),
		[]string{"3 ééé,x", `50002 5" x,2`})

	c := writeFile(t, r.b.path("c"), "\x93\x8c\x8b\x9e")
	same(t, "Shift JIS", collect(t, r.e.TextWith(brasa.TextOptions{Encoding: japanese.ShiftJIS}, c)), []string{"東京"})
	same(t, "records", collect(t, r.e.Records(2, c).Map(func(b []byte) byte { return b[0] })), []byte{0x93, 0x8b})
	same(t, "whole files", collect(t, r.e.WholeFiles(c).Map(func(path string, b []byte) string { return fmt.Sprint(path, len(b)) })), []string{c + "4"})
}
