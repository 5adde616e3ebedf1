package main

import (
	"fmt"
	"runtime"

	h "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
	"github.com/brasa-engine/brasa/internal/ship"
)

var litter [][]any

// dirty frees heap blocks of every small size that are full of pointers, to the heap and to the binary.
func dirty() {
	for i := range 4000 {
		block := make([]any, 2+i%10)
		for j := range block {
			block[j] = &block
		}
		litter = append(litter, block)
	}
	for i := range litter {
		if i%7 != 0 { // the rest keep their spans in use
			litter[i] = nil
		}
	}
	runtime.GC()
}

// padding checks closures of 5, 7, 9, 13 and 17 words, which do not fill their heap blocks.
func padding() {
	for _, closure := range []func() func() any{
		func() func() any {
			var v0, v1, v2, v3 int
			v0 = 1
			return func() any { return v0 + v1 + v2 + v3 }
		},
		func() func() any {
			var v0, v1, v2, v3, v4, v5 int
			v0 = 1
			return func() any { return v0 + v1 + v2 + v3 + v4 + v5 }
		},
		func() func() any {
			var v0, v1, v2, v3, v4, v5, v6, v7 int
			v0 = 1
			return func() any { return v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7 }
		},
		func() func() any {
			var v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11 int
			v0 = 1
			return func() any { return v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7 + v8 + v9 + v10 + v11 }
		},
		func() func() any {
			var v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, v12, v13, v14, v15 int
			v0 = 1
			return func() any { return v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7 + v8 + v9 + v10 + v11 + v12 + v13 + v14 + v15 }
		},
	} {
		h.Same(1, closure())
		if !ship.Lifted() {
			continue
		}
		hashes := map[ship.Hash]bool{}
		dirty()
		for range 500 {
			code, _, err := ship.Encode(closure())
			must(err)
			hashes[code.Hash] = true
		}
		if len(hashes) != 1 {
			fmt.Println("FAIL: equal closures have", len(hashes), "hashes")
		}
	}
}
