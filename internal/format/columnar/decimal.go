package columnar

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/format"
)

// A decimal column holds integers that are the values times ten to the scale.
type decimal struct {
	whole bool // they are stored as numbers, not as big-endian bytes
	scale int
}

func (d decimal) to(t reflect.Type, o options) conversion {
	switch integer := fromNumber[int64](t); {
	case format.IsText(t) || t.Kind() == reflect.String:
		return fromText(t, d.text)
	case t.Kind() == reflect.Float64:
		return shared[float64](each(d.float))
	case t.Kind() == reflect.Float32:
		return shared[float32](each(func(v *vector, i int) (float32, error) {
			x, err := strconv.ParseFloat(d.text(v, i), 32)
			return float32(x), err
		}))
	case integer.convert != nil:
		return conversion{d.integers(t, o.scale), integer.gather}
	}
	return conversion{}
}

// small returns the stored integer, if it is an int64.
func (d decimal) small(v *vector, i int) (x int64, ok bool) {
	if d.whole {
		return v.integer(i), true
	}
	for at, b := range v.bytes(i) {
		if at == 0 {
			x = int64(int8(b))
		} else if x<<8>>8 != x {
			return 0, false
		} else {
			x = x<<8 | int64(b)
		}
	}
	return x, true
}

func (d decimal) text(v *vector, i int) string {
	var digits string
	if x, ok := d.small(v, i); ok {
		digits = strconv.FormatInt(x, 10)
	} else {
		b := v.bytes(i)
		x := new(big.Int).SetBytes(b)
		if b[0] >= 0x80 {
			x.Sub(x, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(b))))
		}
		digits = x.String()
	}
	if d.scale == 0 {
		return digits
	}
	sign := ""
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	digits = strings.Repeat("0", max(d.scale+1-len(digits), 0)) + digits
	return sign + digits[:len(digits)-d.scale] + "." + digits[len(digits)-d.scale:]
}

func (d decimal) float(v *vector, i int) (float64, error) {
	// One division rounds correctly if both of its operands are exact.
	if x, ok := d.small(v, i); ok && -1<<53 <= x && x <= 1<<53 && d.scale <= 22 {
		return float64(x) / math.Pow10(d.scale), nil
	}
	return strconv.ParseFloat(d.text(v, i), 64)
}

// integers stores the values times ten to the field's scale, which must be whole.
func (d decimal) integers(t reflect.Type, scale int) convertFunc {
	store := fromNumber[int64](t).convert
	one := &vector{data: make([]byte, 8), width: 8}
	return func(v *vector, first, n int, out target) (int, error) {
		for i := range n {
			x, ok := d.small(v, first+i)
			for s := d.scale; ok && s > scale; s-- {
				x, ok = x/10, x%10 == 0
			}
			for s := d.scale; ok && s < scale; s++ {
				x, ok = x*10, x*10/10 == x
			}
			if !ok {
				return i, fmt.Errorf("%s does not fit in %v: use a float or a string, or count in fractions with a tag such as `parquet:\",decimal(%d:18)\"`",
					d.text(v, first+i), t, d.scale)
			}
			binary.LittleEndian.PutUint64(one.data, uint64(x))
			if _, err := store(one, 0, 1, out.from(i)); err != nil {
				return i, err
			}
		}
		return n, nil
	}
}
