package show

import (
	"testing"
	"time"
)

type noisy struct{}

func (noisy) String() string { return "\x1b]0;title\a" }

type loop struct{ Next *loop }

func TestValue(t *testing.T) {
	type inner struct{ Ẋa, B int }
	self := &loop{}
	self.Next = self
	for _, c := range []struct {
		value  any
		limits Limits
		want   string
	}{
		{42, Limits{}, "42\n"},
		{"a\r\x9b\u202e", Limits{}, `"a\r\x9b\u202e"` + "\n"},
		{[]byte("a\n"), Limits{}, `"a\n"` + "\n"},
		{noisy{}, Limits{}, `\x1b]0;title\a` + "\n"},
		{(*time.Time)(nil), Limits{}, "nil\n"},
		{&inner{1, 2}, Limits{}, "&{a:1 B:2}\n"},
		{self, Limits{}, "&{Next:&{Next:&{Next:&…}}}\n"},
		{[]string{}, Limits{}, "(0 rows)\n"},
		{[]string{"a\tb\nc\xff", "abcdefghij", "z"}, Limits{Rows: 2, Cell: 8}, "a\\tb\\nc\\xff\nabcdefg…\n(2 of 3 rows)\n"},
		{map[int]inner{10: {1, 2}, 9: {3, 4}}, Limits{}, "Key  Value.a  Value.B\n9    3        4\n10   1        2\n(2 rows)\n"},
		{[]struct {
			D time.Duration
			N noisy
			L []any
		}{{time.Second, noisy{}, []any{nil, "\b"}}}, Limits{}, "D   N               L\n1s  \\x1b]0;title\\a  [nil \\b]\n(1 row)\n"},
	} {
		if got := Value(c.value, c.limits); got != c.want {
			t.Errorf("%T: got\n%s\nwant\n%s", c.value, got, c.want)
		}
	}
}
