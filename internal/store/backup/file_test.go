package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Tests that need a cluster are in cmd/brasa/testdata/kv_backup.txtar.

type collection struct {
	Spec proto.Spec
	Rows []proto.Row
}

func row(key, value string, expires int64) proto.Row {
	return proto.Row{Key: []byte(key), Value: []byte(value), Expires: expires}
}

// version1 is what testdata/v1.backup holds. Neither may ever change.
var version1 = []collection{
	{proto.Spec{Name: "hashed", Shards: 4, Replicas: 3}, []proto.Row{row("b", "2", 0), row("c", "expired", 1000), row("a", "1", 0)}},
	{proto.Spec{Name: "empty", Ranged: true, Salt: 4, Shards: 4}, nil},
	{proto.Spec{Name: "ranged", Ranged: true, Splits: [][]byte{[]byte("m")}}, []proto.Row{row("", "", 0), row("z\xff", "\x00", 32503680000000)}},
}

func encode(t *testing.T, collections []collection) []byte {
	var out bytes.Buffer
	w, err := newWriter(&out)
	for _, c := range collections {
		err = errors.Join(err, w.begin(c.Spec))
		for _, row := range c.Rows {
			err = errors.Join(err, w.add(row))
		}
	}
	if err = errors.Join(err, w.end()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func decode(data []byte) (all []collection, _ error) {
	r, err := newReader("f", bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	err = r.collections(func(spec proto.Spec) error {
		all = append(all, collection{Spec: spec})
		return r.rows(func(got proto.Row) error {
			c := &all[len(all)-1]
			c.Rows = append(c.Rows, row(string(got.Key), string(got.Value), got.Expires))
			return nil
		})
	})
	return all, err
}

func TestVersion1(t *testing.T) {
	data, err := os.ReadFile(filepath.Join("testdata", "v1.backup"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := decode(data); err != nil || !reflect.DeepEqual(got, version1) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEveryCutAndChangedByteIsRefused(t *testing.T) {
	whole := encode(t, version1)
	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 1 << (i % 8)
		for _, data := range [][]byte{whole[:i], changed} {
			if _, err := decode(data); err == nil || i >= len(magic+version) && !strings.Contains(err.Error(), "damaged in the block at byte") {
				t.Fatalf("%d of %d bytes, at byte %d: %v", len(data), len(whole), i, err)
			}
		}
	}
	// Without its end, a shorter file is the start of the longer.
	const end = 9
	first, second := len(encode(t, version1[:1]))-end, len(encode(t, version1[:2]))-end
	for want, data := range map[string][]byte{
		"in or after the collection hashed": slices.Concat(whole[:first], whole[second:]),
		"goes on after its end":             slices.Concat(whole, whole),
		"of version 2":                      []byte(magic + "2\n"),
		"is not a backup":                   []byte("key,value\n"),
	} {
		if _, err := decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheLargestRowsFitAFrame(t *testing.T) {
	large := row(strings.Repeat("k", proto.MaxKey), strings.Repeat("v", proto.MaxValue), 0)
	want := []collection{{proto.Spec{Name: "c"}, []proto.Row{row("a", strings.Repeat("v", frameBytes-10), 0), large, large}}}
	if got, err := decode(encode(t, want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the rows differ: %v", err)
	}
}
