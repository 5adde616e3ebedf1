//go:build unix

package node

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/blockfile"
	"github.com/brasa-engine/brasa/internal/rpc"
)

// writeBlocks puts block i, made of the byte i, in partition i%2.
func writeBlocks(t testing.TB, path string, sizes ...int) {
	w, err := blockfile.Create(path, 2)
	must(t, err)
	for i, size := range sizes {
		must(t, w.Append(i%2, bytes.Repeat([]byte{byte(i)}, size)))
	}
	must(t, w.Finish(false))
}

func fetch(t testing.TB, c *rpc.Client, address string, first int, files ...string) *rpc.Fetch {
	f, err := c.Fetch(t.Context(), address, "p", files, first, 2)
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

// skim reads one file to its end.
func skim(f *rpc.Fetch) (blocks int, _ error) {
	for ; ; blocks++ {
		if _, err := f.Next(); errors.Is(err, io.EOF) {
			return blocks, nil
		} else if err != nil {
			return blocks, err
		}
	}
}

func TestFetch(t *testing.T) {
	t.Parallel()
	n, c := startNode(t, Config{}), newClient(t)
	dir := attach(t, n.Address(), "p").facts().Hello.Dir
	sizes := []int{5, 0, 9, 32 << 10, 1, 6 << 20, 2, 3}
	writeBlocks(t, filepath.Join(dir, "a"), sizes...)
	writeBlocks(t, filepath.Join(dir, "empty"))
	f := fetch(t, c, n.Address(), 1, "a", "empty", "a")
	for _, count := range []int{len(sizes), 0, len(sizes)} {
		for i := 1; i < count; i += 2 {
			if block, err := f.Next(); err != nil || !bytes.Equal(block, bytes.Repeat([]byte{byte(i)}, sizes[i])) {
				t.Fatalf("block %d: %d bytes, %v", i, len(block), err)
			}
		}
		if _, err := f.Next(); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}

	good, err := os.ReadFile(filepath.Join(dir, "a"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "cut"), good[:len(good)-1], 0o600))
	good[1<<20]++
	must(t, os.WriteFile(filepath.Join(dir, "changed"), good, 0o600))
	for _, name := range []string{"cut", "changed", "missing"} {
		f := fetch(t, c, n.Address(), 0, "a", name, "a")
		if blocks, err := skim(f); blocks != len(sizes) || err != nil {
			t.Errorf("the file before %s: %d blocks, %v", name, blocks, err)
		}
		for range 2 {
			if _, err := skim(f); !errors.Is(err, blockfile.ErrDamaged) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, name := range []string{"../p/a", "..", "", filepath.Join(dir, "a")} {
		if _, err := skim(fetch(t, c, n.Address(), 0, name)); !errors.Is(err, rpc.ErrRefused) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestFetchBlamesOnlyASilentNode(t *testing.T) {
	t.Parallel()
	node, address := spawnNode(t, Config{Timeout: short})
	p, c := attach(t, address, "p"), newClient(t)
	c.SetTimeout(short)
	writeBlocks(t, filepath.Join(p.facts().Hello.Dir, "a"), slices.Repeat([]int{1 << 20}, 8)...)
	slow, stalled := fetch(t, c, address, 0, "a"), fetch(t, c, address, 0, "a")
	time.Sleep(2 * short)
	if blocks, err := skim(slow); blocks != 8 || err != nil {
		t.Errorf("a slow reader got %d blocks, %v", blocks, err)
	}
	must(t, node.Process.Signal(syscall.SIGSTOP))
	if _, err := skim(stalled); !errors.Is(err, rpc.ErrUnreachable) {
		t.Errorf("from a frozen node: %v", err)
	}
}

// Both ends run in this process, so -cpu 1 gives the rate of one core for both.
func BenchmarkFetch(b *testing.B) {
	n, c := startNode(b, Config{}), newClient(b)
	dir := attach(b, n.Address(), "p").facts().Hello.Dir
	for name, blocks := range map[string]int{"32KiB": 1, "64MiB": 2048} {
		writeBlocks(b, filepath.Join(dir, name), slices.Repeat([]int{32 << 10}, blocks)...)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(blocks) * 32 << 10)
			for b.Loop() {
				f := fetch(b, c, n.Address(), 0, name)
				_, err := skim(f)
				must(b, err)
				f.Close()
			}
		})
	}
}
