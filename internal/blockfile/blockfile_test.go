package blockfile

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write appends blocks of the given sizes to random partitions, and returns the model.
func write(t testing.TB, parts int, sizes ...int) (path string, model [][][]byte) {
	path = filepath.Join(t.TempDir(), "blocks")
	w, err := Create(path, parts)
	must(t, err)
	defer w.Discard()
	source := rand.NewChaCha8([32]byte{})
	model = make([][][]byte, parts)
	for _, size := range sizes {
		part, block := rand.New(source).IntN(parts), make([]byte, size)
		_, _ = source.Read(block)
		model[part] = append(model[part], block)
		must(t, w.Append(part, block))
	}
	must(t, w.Finish(true))
	return path, model
}

func readAll(path string, first, end int) (blocks [][]byte, _ error) {
	err := Read(path, first, end, func(block []byte) error {
		if uintptr(unsafe.Pointer(unsafe.SliceData(block)))%8 != 0 {
			return errors.New("block is not aligned")
		}
		blocks = append(blocks, bytes.Clone(block))
		return nil
	})
	return blocks, err
}

func TestEveryRangeMatchesTheModel(t *testing.T) {
	sizes := []int{0, 1, 7, 32 << 10, 128<<10 + 1, 1 << 20, 3}
	for _, sizes := range [][]int{nil, sizes, slices.Repeat([]int{5, 0, 100}, 200)} {
		path, model := write(t, 6, sizes...)
		for first := range 7 {
			for end := first; end <= 6; end++ {
				got, err := readAll(path, first, end)
				if err != nil || !slices.EqualFunc(got, slices.Concat(model[first:end]...), bytes.Equal) {
					t.Fatalf("[%d, %d) of %d blocks: got %d, %v", first, end, len(sizes), len(got), err)
				}
			}
		}
	}
}

func TestAnyDamageIsReported(t *testing.T) {
	path, model := write(t, 4, 10, 0, 33, 8, 21)
	good, err := os.ReadFile(path)
	must(t, err)
	check := func(what string, at int) {
		t.Helper()
		got, err := readAll(path, 0, 4)
		if !errors.Is(err, ErrDamaged) || errors.Is(err, io.EOF) {
			t.Fatalf("%s at %d: %v", what, at, err)
		}
		if !slices.EqualFunc(got, slices.Concat(model...)[:len(got)], bytes.Equal) {
			t.Fatalf("%s at %d: a wrong block was visited", what, at)
		}
	}
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		for what, data := range map[string][]byte{
			"flipped": flipped, "cut": good[:i], "beheaded": good[i+1:],
			"extended": append(bytes.Clone(good), good[i:]...), "zeroed": make([]byte, i),
		} {
			must(t, os.WriteFile(path, data, 0o600))
			check(what, i)
		}
	}
	must(t, os.Remove(path))
	check("missing", 0)
}

func TestOnlyTheNeededIndexIsRead(t *testing.T) {
	path, model := write(t, 1000, slices.Repeat([]int{1}, 3000)...)
	data, err := os.ReadFile(path)
	must(t, err)
	clear(data[3000:][:100*entrySize])
	clear(data[3000+3000*entrySize:][:100*rowSize])
	must(t, os.WriteFile(path, data, 0o600))
	if got, err := readAll(path, 500, 510); err != nil || len(got) != len(slices.Concat(model[500:510]...)) {
		t.Fatal(len(got), err)
	}
}

func TestOffsetsBeyond4GiB(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse")
	w, err := Create(path, 1)
	must(t, err)
	w.offset, err = w.file.(diskFile).Seek(5<<30, io.SeekStart)
	must(t, errors.Join(err, w.Append(0, []byte("far")), w.Finish(false)))
	if got, err := readAll(path, 0, 1); err != nil || string(got[0]) != "far" {
		t.Fatal(got, err)
	}
}

func TestStreamCutShortIsNotTheEnd(t *testing.T) {
	path, _ := write(t, 1, 5, 9)
	section, err := Open(path, 0, 1)
	must(t, err)
	defer section.Close()
	stream, err := io.ReadAll(section)
	must(t, err)
	for n := range len(stream) + 1 {
		var d Decoder
		r := bytes.NewReader(stream[:n])
		for err = nil; err == nil; {
			_, err = d.Next(r, path)
		}
		if errors.Is(err, io.EOF) != (n == len(stream)) {
			t.Fatalf("%d of %d bytes: %v", n, len(stream), err)
		}
	}
}

func TestMisuse(t *testing.T) {
	path, _ := write(t, 2, 1, 1)
	for _, r := range [][2]int{{-1, 1}, {2, 1}, {0, 3}} {
		if _, err := readAll(path, r[0], r[1]); err == nil || errors.Is(err, ErrDamaged) {
			t.Errorf("range %v: %v", r, err)
		}
	}
	if err := Read(path, 0, 2, func([]byte) error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("the visitor's error became %v", err)
	}
	w, err := Create(path, 1)
	must(t, err)
	if w.Append(1, nil) == nil {
		t.Error("appended to a partition that does not exist")
	}
	w.Discard()
	if _, err := os.Stat(path); err == nil || w.Finish(false) == nil {
		t.Error("a discarded file lives on")
	}
}

func BenchmarkRead(b *testing.B) {
	path, _ := write(b, 16, slices.Repeat([]int{32 << 10}, 1024)...)
	b.SetBytes(32 << 20)
	for b.Loop() {
		must(b, Read(path, 0, 16, func([]byte) error { return nil }))
	}
}
