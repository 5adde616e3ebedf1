package codec_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/brasa-engine/brasa/internal/codec"
)

func berlin(t *testing.T) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

// customZone has one transition, from AAA to BBB at Unix time 256, whatever its name suggests.
func customZone(t *testing.T, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocationFromTZData(name, slices.Concat(
		[]byte("TZif"), make([]byte, 16+12), []byte{0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 8},
		[]byte{0, 0, 1, 0, 1}, []byte{0, 0, 0, 60, 0, 0}, []byte{0, 0, 0, 120, 1, 4}, []byte("AAA\x00BBB\x00")))
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func TestZonesSurvive(t *testing.T) {
	type stamp time.Time
	survives(t, time.Time{})
	survives(t, (*time.Location)(nil))
	for _, loc := range []*time.Location{
		time.UTC, time.Local, time.FixedZone("", 3600), time.FixedZone("UTC", -1), berlin(t),
		customZone(t, "Nowhere/Known"), customZone(t, "Europe/Berlin"),
	} {
		v := time.Unix(0, 5).In(loc)
		for _, got := range copies(stamp(v)) {
			for _, months := range []int{0, 6, 12*55 + 6} {
				got, want := time.Time(got).AddDate(0, months, 0), v.AddDate(0, months, 0)
				if got.String() != want.String() || got.Location().String() != loc.String() {
					t.Errorf("%v: got %v in %v, want %v", loc, got, got.Location(), want)
				}
			}
		}
		for _, got := range copies(loc) {
			if v.In(got).String() != v.String() {
				t.Errorf("location %v came back as %v", loc, got)
			}
		}
	}
}

func TestMonotonicReadingIsDropped(t *testing.T) {
	now := time.Now()
	for _, got := range copies(now) {
		if got.String() != now.Round(0).String() || got.Location() != time.Local {
			t.Errorf("got %v, want %v", got, now.Round(0))
		}
	}
}

func TestZoneUnknownToTheReader(t *testing.T) {
	c := codec.New[time.Time]()
	b := bytes.Replace(c.Bytes(time.Unix(0, 0).In(berlin(t))), []byte("Berlin"), []byte("Ruritn"), 1)
	if err := failure(t, func() { c.Decode(b) }); err == nil || !strings.Contains(err.Error(), "Europe/Ruritn") {
		t.Errorf("got %v, want an error that names the zone", err)
	}
}
