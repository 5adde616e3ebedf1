package codec_test

import (
	"errors"
	"math/big"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unique"
	"unsafe"
	"weak"

	"github.com/brasa-engine/brasa/internal/codec"
)

func TestTypeProperties(t *testing.T) {
	type properties struct{ flat, mutable, exactKey bool }
	for i, tc := range []struct {
		typ  *codec.Type
		want properties
	}{
		{codec.For[padded](), properties{flat: true, exactKey: true}},
		{codec.For[struct{}](), properties{flat: true, exactKey: true}},
		{codec.For[[0]func()](), properties{flat: true, exactKey: true}},
		{codec.For[[2]complex64](), properties{flat: true}},
		{codec.For[string](), properties{exactKey: true}},
		{codec.For[score](), properties{}},
		{codec.For[time.Time](), properties{}},
		{codec.For[netip.AddrPort](), properties{exactKey: true}},
		{codec.For[big.Int](), properties{mutable: true, exactKey: true}},
		{codec.For[tree](), properties{mutable: true, exactKey: true}},
		{codec.For[map[string]*float32](), properties{mutable: true}},
		{codec.For[any](), properties{mutable: true}},
		{codec.For[sync.Mutex](), properties{}},
		{codec.For[struct {
			Lock sync.Mutex
			Rows []int
		}](), properties{mutable: true}},
	} {
		if got := (properties{tc.typ.Flat, tc.typ.Mutable, tc.typ.ExactKey}); got != tc.want {
			t.Errorf("case %d: got %+v, want %+v", i, got, tc.want)
		}
	}
}

func TestRefusedTypes(t *testing.T) {
	type (
		lock  sync.RWMutex
		inner struct{ Cause error }
		outer struct{ Items []map[string]*inner }
	)
	for _, tc := range []struct {
		typ  *codec.Type
		want string
	}{
		{codec.For[outer](), "cannot carry codec_test.outer: field Items[][].Cause has type error, an interface; keep"},
		{codec.For[map[any]int](), "element [key] has type interface {}"},
		{codec.For[func()](), "func() is a function"},
		{codec.For[[]chan int](), "a channel"},
		{codec.For[unsafe.Pointer](), "untyped address"},
		{codec.For[reflect.Value](), "a handle"},
		{codec.For[struct{ sync.Mutex }](), "field Mutex has type sync.Mutex"},
		{codec.For[lock](), "synchronization"},
		{codec.For[*sync.WaitGroup](), "synchronization"},
		{codec.For[atomic.Int64](), "synchronization"},
		{codec.For[*os.File](), "os.File is a resource"},
		{codec.For[unique.Handle[string]](), "a handle"},
		{codec.For[weak.Pointer[int]](), "a handle"},
		{codec.For[*strings.Builder](), "use a string"},
	} {
		if err, ok := errors.AsType[*codec.Error](tc.typ.Err); !ok || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("Err = %v, want it to contain %q", tc.typ.Err, tc.want)
		}
	}
}

func TestUseOfRefusedType(t *testing.T) {
	c := codec.New[any]()
	for method, f := range map[string]func(){
		"Append":    func() { c.Append(nil, 1) },
		"Next":      func() { c.Next(nil) },
		"Bytes":     func() { c.Bytes(1) },
		"Decode":    func() { c.Decode(nil) },
		"Key":       func() { c.Key(1) },
		"DecodeKey": func() { c.DecodeKey(nil) },
		"Clone":     func() { c.Clone(1) },
		"HeapSize":  func() { c.HeapSize(new(any)) },
	} {
		if failure(t, f) == nil {
			t.Errorf("%s succeeded", method)
		}
	}
}
