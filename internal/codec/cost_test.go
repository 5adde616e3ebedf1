package codec_test

import (
	"bytes"
	"net/netip"
	"os/exec"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/codec"
)

// noAllocations allows for a new slab now and then: AllocsPerRun rounds its average down.
func noAllocations[T any](t *testing.T, v T) {
	t.Helper()
	c := codec.New[T]()
	var block []byte
	if n := testing.AllocsPerRun(1000, func() {
		block = c.Append(block[:0], v)
		c.Next(block)
		c.Decode(c.Bytes(v))
		c.Key(v)
		local := v
		c.HeapSize(&local)
	}); n != 0 {
		t.Errorf("%T: %v allocations for each row", v, n)
	}
}

func TestNoAllocationPerRow(t *testing.T) {
	noAllocations(t, "word")
	noAllocations(t, 1<<30)
	noAllocations(t, edge{1, 2})
	noAllocations(t, adjacency{1, []int32{2, 3}})
	noAllocations(t, score{"word", 1})
	noAllocations(t, new(1.5))
	noAllocations(t, netip.MustParseAddrPort("[::1]:80"))
	noAllocations(t, time.Now())
	noAllocations(t, time.Now().In(berlin(t)))
	noAllocations(t, time.Now().In(time.FixedZone("x", 1)))
}

func TestCloneAllocations(t *testing.T) {
	c, v := codec.New[[]score](), []score{{Name: "word"}, {Name: "x"}, {}}
	if n := testing.AllocsPerRun(100, func() { c.Clone(v) }); n != 2 {
		t.Errorf("%v allocations, want one for the slice and one for the long string", n)
	}
}

func TestFirstSlabIsSmall(t *testing.T) {
	const coders = 100
	fresh := make([]*codec.Coder[string], coders)
	for i := range fresh {
		fresh[i] = codec.New[string]()
	}
	if n := allocated(func() {
		for _, c := range fresh {
			c.Decode([]byte("word"))
		}
	}); n > coders*256 {
		t.Errorf("%d bytes for one short string", n/coders)
	}
}

func TestRowMethodsInline(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", "./testdata/inline").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, method := range []string{"Append", "Next", "Bytes", "Decode", "Key", "Clone"} {
		if !bytes.Contains(out, []byte("inlining call to codec.(*Coder[go.shape.string])."+method+"\n")) {
			t.Errorf("%s is not inlined", method)
		}
	}
}
