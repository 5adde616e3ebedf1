package advice

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func generate(n int, key func(rng *rand.Rand, i int) string) Source {
	return func(emit func(string)) error {
		rng := rand.New(rand.NewPCG(1, 1))
		for i := range n {
			emit(key(rng, i))
		}
		return nil
	}
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if math.Abs(got-want) > within {
		t.Errorf("%s is %.3f, want %.3f", what, got, want)
	}
}

func TestKeysThatRiseWithTime(t *testing.T) {
	const n = sampleKeys + 20000
	r, err := Compare(generate(n, func(_ *rand.Rand, i int) string { return fmt.Sprintf("%09d", i) }), Options{4, 5, 64})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the estimate of keys", float64(r.Keys), n, 0.02*n)
	for i, want := range []float64{0.8, 0.2, 0.2, 0.2} {
		near(t, "what moves by "+r.Schemes[i].Name, r.Schemes[i].Moved, want, 0.04)
		near(t, "the balance of "+r.Schemes[i].Name, r.Schemes[i].Requests.Times, 1, 0.15)
	}
	near(t, "the hash at once", r.Schemes[2].AtOnce, 1, 0.3)
	near(t, "ranges at once", r.Schemes[3].AtOnce, 4, 0.2)
	if !r.Sampled || r.Requests != n || len(r.Hot) > 0 || !strings.Contains(r.Advice[0], "salt the ranges") {
		t.Errorf("%+v", r)
	}
}

func TestOneHotKey(t *testing.T) {
	r, err := Compare(generate(30000, func(rng *rand.Rand, i int) string {
		if i%3 == 0 {
			return "star"
		}
		return fmt.Sprint(rng.IntN(5000))
	}), Options{4, 3, 64})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the balance of keys", r.Schemes[2].Keys.Times, 1, 0.06)
	near(t, "the balance of requests", r.Schemes[2].Requests.Times, 2, 0.06)
	near(t, "what moves", r.Schemes[2].Moved, 0.25, 0.02)
	if r.Sampled || len(r.Hot) != 1 || string(r.Hot[0].Key) != "star" || r.Hot[0].Requests != 10000 || !strings.Contains(r.Advice[1], "33%") {
		t.Errorf("%+v", r)
	}
}

func TestLongKeysStayWithinTheBound(t *testing.T) {
	s, rng, long := sample{keys: map[string]uint64{}}, rand.New(rand.NewPCG(1, 1)), strings.Repeat("k", 8000)
	for i := range 5000 {
		s.add(long+fmt.Sprint(i), rng.Uint64())
	}
	if near(t, "the estimate", float64(len(s.keys)<<s.halvings), 5000, 400); 8000*len(s.keys) > sampleBytes {
		t.Errorf("the sample has %d keys", len(s.keys))
	}
}

func TestFiles(t *testing.T) {
	const request = `192.0.2.1 - - [02/Jan/2027:12:00:00 +0000] `
	for _, c := range []struct {
		name, text string
		files      Files
		want       string // the keys, or part of an error
	}{
		{"keys.txt", "\ufeffa b\r\n\r\n c \r\n", Files{}, "a b|c"},
		{"access.log", request + `"GET /a?b HTTP/1.1" 200 5` + "\n" + request + `"-" 400 0`, Files{}, "/a?b"},
		{"ops.log", "1 get a\n\n2\tput  b 7\n", Files{Field: 3}, "a|b"},
		{"ops.log", "1 get a\n2 ping\n", Files{Field: 3}, "ops.log:2: there is no field 3"},
		{"a.CSV", "Export\n\nAt;Key\n1;\"a;b\"\n2;c\n", Files{}, "a;b|c"},
		{"a.txt", "at\tuser id\n1\ta\n", Files{Column: "user id"}, "a"},
		{"a.csv", "at,user\n1,a\n", Files{}, `no column "key" among "at", "user": name that of the keys with --column`},
		{"a.jsonl", `{"key":"\u00e9"}` + "\n" + `{"key":12345678901234567890}`, Files{}, "é|12345678901234567890"},
		{"a.jsonl", "{\"key\":1}\n{}\n", Files{}, `a.jsonl:2: there is no member "key"`},
		{"long.txt", strings.Repeat("k", 9000), Files{}, "long.txt:1: a key of 9000 bytes"},
	} {
		c.files.Paths = []string{filepath.Join(t.TempDir(), c.name)}
		if err := os.WriteFile(c.files.Paths[0], []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		source, err := c.files.Open(t.Context())
		var keys []string
		if err == nil {
			err = source(func(key string) { keys = append(keys, key) })
		}
		if err == nil && !slices.Equal(keys, strings.Split(c.want, "|")) || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want %s", c.name, keys, err, c.want)
		}
	}
}
