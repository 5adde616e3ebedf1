package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/work/worktest"
)

func sourceOf(records []record.Record) Source {
	src := Source{Records: int64(len(records)), Each: func(emit func(record.Record)) {
		for _, r := range records {
			emit(r)
		}
	}}
	for _, r := range records {
		src.Bytes += int64(record.Size(r))
	}
	return src
}

// recordsOf gives keys values that are empty, that start with the key, and that do not.
func recordsOf(keys []string) (records []record.Record) {
	for i, key := range keys {
		value := []string{"", key + fmt.Sprint(i), fmt.Sprint(i)}[i%3]
		records = append(records, record.Record{Key: []byte(key), Value: []byte(value)})
	}
	return records
}

func checkIndex(t *testing.T, records []record.Record, sought []string, storeLimit int64) {
	want := map[string][]string{}
	for _, r := range records {
		want[string(r.Key)] = append(want[string(r.Key)], string(r.Value))
	}
	env, store := worktest.NewEnv(t, 64<<10, storeLimit)
	index := BuildIndex(env, store.NewGroup(spool.MemoryOnly), sourceOf(records))
	if onDisk := index.ends != nil; onDisk != (storeLimit == 0) {
		t.Errorf("with %d bytes of memory, on disk: %t", storeLimit, onDisk)
	}
	probe := index.Open(env)
	defer probe.Close()
	if index.Drop(); index.Open(env) != nil {
		t.Error("a dropped index can be opened")
	}
	for end, key := range sought {
		if !probe.Push([]byte(key)) && end < len(sought)-1 {
			continue
		}
		for i, key := range sought[end+1-probe.Resolve() : end+1] {
			var got []string
			probe.Seek(i)
			for value, ok := probe.Next(); ok; value, ok = probe.Next() {
				got = append(got, string(value))
			}
			if !slices.Equal(got, want[key]) {
				t.Fatalf("key %.30q: got %.30q, want %.30q", key, got, want[key])
			}
		}
	}
}

func TestIndexAgainstMap(t *testing.T) {
	withEachHash(t, func(t *testing.T, n int) {
		for _, size := range []int{0, 1, n} {
			for _, storeLimit := range []int64{0, 64 << 20} {
				checkIndex(t, recordsOf(someKeys(1, size)), someKeys(2, n/2), storeLimit)
			}
		}
	})
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	for _, storeLimit := range []int64{0, 64 << 20} {
		env, store := worktest.NewEnv(t, 64<<10, storeLimit)
		src := sourceOf(recordsOf(someKeys(1, 3000)))
		each := src.Each
		src.Each = func(emit func(record.Record)) {
			each(emit)
			env.Fail(io.ErrUnexpectedEOF)
		}
		err := worktest.Run(env, func() { BuildIndex(env, store.NewGroup(spool.MemoryOnly), src) })
		if u := store.Usage(); !errors.Is(err, io.ErrUnexpectedEOF) || u.Memory+u.Disk != 0 {
			t.Errorf("got %v, leaving %+v", err, u)
		}
	}
}

func BenchmarkProbe(b *testing.B) {
	records := make([]record.Record, 1<<18)
	for i := range records {
		records[i] = record.Record{Key: binary.BigEndian.AppendUint64(nil, uint64(i)), Value: []byte("a value")}
	}
	env, store := worktest.NewEnv(b, 1<<30, 1<<30)
	index := BuildIndex(env, store.NewGroup(spool.MemoryOnly), sourceOf(records))
	defer index.Drop()
	probe := index.Open(env)
	defer probe.Close()
	for b.Loop() {
		for _, r := range records {
			if !probe.Push(r.Key) {
				continue
			}
			for i := range probe.Resolve() {
				probe.Seek(i)
				for _, ok := probe.Next(); ok; _, ok = probe.Next() {
				}
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(records)), "ns/key")
}
