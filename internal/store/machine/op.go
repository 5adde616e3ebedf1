package machine

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// blind reports whether op needs no look at its key.
func blind(op *proto.Op) bool {
	return op.Verb == proto.Put && op.When == proto.Always && op.Flags&(proto.ReturnOld|proto.KeepExpiry) == 0
}

// deadline returns when the key of op expires, or 0 for never.
func deadline(op *proto.Op, now int64) int64 {
	switch {
	case op.Expiry == 0:
		return 0
	case op.Flags&proto.Absolute != 0:
		return max(op.Expiry, 1)
	}
	return max(now+min(op.Expiry, math.MaxInt64-now), 1)
}

func holds(op *proto.Op, old cell, expires int64) bool {
	switch op.When {
	case proto.IfAbsent:
		return !old.found
	case proto.IfPresent:
		return old.found
	case proto.IfEqual:
		return old.found && bytes.Equal(old.value, op.Old)
	case proto.IfExpiring:
		return old.expires != 0
	case proto.IfLasting:
		return old.found && old.expires == 0
	case proto.IfExpiresSooner:
		return old.expires != 0 && (expires == 0 || old.expires < expires)
	case proto.IfExpiresLater:
		return old.found && expires != 0 && (old.expires == 0 || old.expires > expires)
	}
	return true
}

// operate returns the result of op on what its key holds, and what the key holds next if op writes.
func operate(op *proto.Op, stored cell, now int64) (res proto.Result, next cell, writes bool) {
	old, expires := stored.at(now), deadline(op, now)
	res.Found, res.Expires = old.found, old.expires
	if op.Verb == proto.Get || op.Flags&proto.ReturnOld != 0 {
		res.Value = old.value
	}
	if !holds(op, old, expires) || op.Verb == proto.Expire && !old.found {
		res.Code = proto.Unmet
		return res, cell{}, false
	}
	next = cell{true, op.Value, expires}
	if old.found && (op.Flags&proto.KeepExpiry != 0 || op.Verb != proto.Put && op.Verb != proto.Expire) {
		next.expires = old.expires
	}
	switch op.Verb {
	case proto.Get:
		return res, cell{}, false
	case proto.Stat:
		res.N = int64(len(old.value))
		return res, cell{}, false
	case proto.Delete:
		return res, cell{}, stored.found
	case proto.Reap:
		return res, cell{}, stored.expired(now)
	case proto.Expire:
		next.value = old.value
	case proto.Add:
		res.N, res.Code = add(old, op.N)
		next.value = strconv.AppendInt(nil, res.N, 10)
	case proto.AddFloat:
		next.value, res.Code = addFloat(old, op.Value)
		res.Value = next.value
	case proto.Append:
		next.value, res.Code = patch(old.value, int64(len(old.value)), op.Value)
		res.N = int64(len(next.value))
	case proto.Patch:
		if res.N = int64(len(old.value)); len(op.Value) == 0 {
			return res, cell{}, false
		}
		next.value, res.Code = patch(old.value, op.N, op.Value)
		res.N = int64(len(next.value))
	}
	return res, next.at(now), res.Code == proto.OK
}

func add(old cell, delta int64) (int64, proto.Code) {
	if !old.found {
		return delta, proto.OK
	}
	if len(old.value) > len("-9223372036854775808") {
		return 0, proto.NotInteger
	}
	// As in Redis, only the plain spelling is an integer.
	n, err := strconv.ParseInt(string(old.value), 10, 64)
	if err != nil || strconv.FormatInt(n, 10) != string(old.value) {
		return 0, proto.NotInteger
	}
	if sum := n + delta; sum > n == (delta > 0) {
		return sum, proto.OK
	}
	return 0, proto.Overflow
}

// addFloat computes as Redis does on x86, with the range and the 64 bits of a long double, and
// keeps 17 decimals. So 0.1 and 0.2 make 0.3.
func addFloat(old cell, delta []byte) ([]byte, proto.Code) {
	const precision, maxExponent, maxText = 64, 16384, 5 << 10
	if !old.found {
		old.value = []byte("0")
	}
	var terms [2]*big.Float
	for i, text := range [][]byte{old.value, delta} {
		if len(text) >= maxText {
			return nil, proto.NotFloat
		}
		x, _, err := big.ParseFloat(string(text), 10, precision, big.ToNearestEven)
		if err != nil || x.MantExp(nil) > maxExponent || x.MantExp(nil) < -maxExponent-precision {
			return nil, proto.NotFloat
		}
		terms[i] = x
	}
	sum := terms[0]
	if sum.IsInf() || terms[1].IsInf() || sum.Add(sum, terms[1]).MantExp(nil) > maxExponent {
		return nil, proto.Overflow
	}
	text := bytes.TrimSuffix(bytes.TrimRight(sum.Append(nil, 'f', 17), "0"), []byte("."))
	if string(text) == "-0" {
		text = text[1:]
	}
	return text, proto.OK
}

func patch(old []byte, offset int64, part []byte) ([]byte, proto.Code) {
	if offset > int64(proto.MaxValue-len(part)) {
		return nil, proto.TooLarge
	}
	value := slices.Concat(old, make([]byte, max(int(offset)+len(part)-len(old), 0)))
	copy(value[offset:], part)
	return value, proto.OK
}
