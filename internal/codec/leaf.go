package codec

import (
	"encoding/binary"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// leaf codes a standard-library type whose fields, taken one by one, would give the wrong value or the wrong key.
// Each encoding takes at least one byte.
type leaf struct {
	encodeKey func(s *state, dst []byte, p unsafe.Pointer) []byte
	decodeKey func(s *state, src []byte, p unsafe.Pointer) []byte

	// A leaf that has the following is immutable. One that does not is special only as a key.
	encode   func(s *state, dst []byte, p unsafe.Pointer) []byte
	decode   func(s *state, src []byte, p unsafe.Pointer) []byte
	clone    func(dst, src unsafe.Pointer)
	exactKey bool
}

func (l *leaf) keyOnly() bool { return l.encode == nil }

// leafFor returns the leaf for rt, or nil if rt is coded by its structure.
func leafFor(rt reflect.Type) *leaf {
	switch {
	case sameLayout(rt, reflect.TypeFor[time.Time]()):
		return &leaf{
			encodeKey: encodeInstant, decodeKey: decodeInstant,
			encode: encodeTime, decode: decodeTime, clone: cloneTime,
		}
	case sameLayout(rt, reflect.TypeFor[*time.Location]()):
		return sharedLeaf[*time.Location](encodeLocation, decodeLocation)
	case sameLayout(rt, reflect.TypeFor[netip.Addr]()):
		return sharedLeaf[netip.Addr](encodeAddr, decodeAddr)
	case sameLayout(rt, reflect.TypeFor[big.Int]()):
		return &leaf{encodeKey: encodeBigInt, decodeKey: decodeBigInt}
	}
	return nil
}

// sharedLeaf is for a type whose key is its value encoding, and whose copies must keep the pointers inside it.
func sharedLeaf[T any](encode, decode func(*state, []byte, unsafe.Pointer) []byte) *leaf {
	return &leaf{
		encodeKey: encode, decodeKey: decode, encode: encode, decode: decode,
		clone:    func(dst, src unsafe.Pointer) { *(*T)(dst) = *(*T)(src) },
		exactKey: true,
	}
}

// encodeAddr appends the length, the address and the zone, which orders as netip.Addr.Compare does.
func encodeAddr(_ *state, dst []byte, p unsafe.Pointer) []byte {
	addr := *(*netip.Addr)(p)
	b, n := addr.As16(), addr.BitLen()/8
	dst = append(append(dst, byte(n)), b[len(b)-n:]...)
	if addr.Is6() {
		dst = appendEscaped(dst, addr.Zone())
	}
	return dst
}

func decodeAddr(s *state, src []byte, p unsafe.Pointer) []byte {
	n, src := s.take(src, 1)
	b, src := s.take(src, int(n[0]))
	addr, ok := netip.AddrFromSlice(b)
	if !ok && len(b) != 0 {
		panic(s.typ.corrupt("an IP address has the wrong length"))
	}
	if addr.Is6() {
		b, src = s.takeEscaped(src)
		addr = addr.WithZone(string(b))
	}
	*(*netip.Addr)(p) = addr
	return src
}

// encodeBigInt appends a key in numeric order: 1, the length and the magnitude, or for a negative number 0 and
// the complement of both. By its fields, zero would have two keys.
func encodeBigInt(_ *state, dst []byte, p unsafe.Pointer) []byte {
	x, start := (*big.Int)(p), len(dst)
	n := (x.BitLen() + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, 1), uint64(n))
	dst = slices.Grow(dst, n)[:len(dst)+n]
	x.FillBytes(dst[len(dst)-n:])
	if x.Sign() < 0 {
		dst[start] = 0
		complement(dst[start+1:])
	}
	return dst
}

func decodeBigInt(s *state, src []byte, p unsafe.Pointer) []byte {
	positive, src := s.flag(src)
	head, src := s.take(src, 8)
	n := bigEndian(head)
	if !positive {
		n = ^n
	}
	if n > uint64(len(src)) {
		panic(s.typ.truncated())
	}
	x := (*big.Int)(p)
	*x = big.Int{} // SetBytes would reuse the digits of the value decoded before
	if positive {
		x.SetBytes(src[:n])
	} else {
		s.scratch = append(s.scratch[:0], src[:n]...)
		complement(s.scratch)
		x.Neg(x.SetBytes(s.scratch))
	}
	return src[n:]
}

func complement(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
