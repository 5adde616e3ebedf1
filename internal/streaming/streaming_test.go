package streaming

import (
	"bytes"
	"cmp"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var leadingNumber = regexp.MustCompile(`^ *(-?)(\d*)(?:\.(\d*))?`)

// compareField is the plain model of one whole field's order.
func compareField(a, b string, field int, flags string) (order int) {
	pick := func(key string) (text string, present bool) {
		fields := strings.Split(key, ":")
		if field > len(fields) || field == len(fields) && fields[field-1] == "" {
			return "", false
		}
		return fields[field-1], true
	}
	number := func(text string) *big.Rat {
		m := leadingNumber.FindStringSubmatch(text)
		x, _ := new(big.Rat).SetString(m[1] + "0" + m[2] + "." + m[3] + "0")
		return x
	}
	x, hasX := pick(a)
	y, hasY := pick(b)
	switch {
	case !strings.Contains(flags, "n"):
		order = strings.Compare(x, y)
	case hasX && hasY:
		order = number(x).Cmp(number(y))
	case hasX:
		order = 1
	case hasY:
		order = -1
	}
	if strings.Contains(flags, "r") {
		return -order
	}
	return order
}

func TestSortKeysOrderAsTheModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	bits := []string{":", ":", "0", "0", "1", "9", "-", ".", " ", "a", "\x00", "\xff", strings.Repeat("7", 127)}
	key := func() (text string) {
		for range random.IntN(8) {
			text += bits[random.IntN(len(bits))]
		}
		return text
	}
	flags := []string{"", "n", "r", "nr"}
	for round := range 16 {
		first, second := flags[round%4], flags[round/4]
		spec, err := parseKeySpec("-k2,2"+first+" -k 1"+second+",1", ":")
		if err != nil {
			t.Fatal(err)
		}
		for range 2000 {
			a, b := key(), key()
			x, y := spec.appendSortKey(nil, a), spec.appendSortKey(nil, b)
			want := cmp.Or(compareField(a, b, 2, first), compareField(a, b, 1, second))
			if got := bytes.Compare(x, y); want != 0 && got != want || (got == 0) != (a == b) || spec.keyOf(string(x)) != a {
				t.Fatalf("%q and %q by %q, %q: got %d, want %d", a, b, first, second, got, want)
			}
		}
	}
}

func TestKeyRanges(t *testing.T) {
	for options, want := range map[string]string{
		"-k2": "def::ghi", "-k1,2": "abc::def", "-k2.2,2": "ef", "-k1.2,3.1": "bc::def::g", "-k3,9": "ghi", "-k4": "", "-k1.3,1.1": "", "-r": "abc::def::ghi",
	} {
		spec, err := parseKeySpec(options, "::")
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := spec.ranges[0].of("abc::def::ghi", "::"); got != want {
			t.Errorf("%s: got %q, want %q", options, got, want)
		}
	}
}

func TestPartitionsAreHadoops(t *testing.T) {
	// Java's "hello".hashCode() is 99162322. A Text starts from 1, which adds 31 to the fifth.
	for properties, want := range map[string]int{
		"x=y":                              99162322 + 28629151,
		"num.key.fields.for.partition=1":   99162322,
		placementProperty + "=-k1,1 -k3,3": 99162322,
	} {
		j, err := New(Options{Reducers: "1000", Properties: []string{properties}})
		if err != nil {
			t.Fatal(err)
		}
		if got := j.Partition("hello"); got != want%1000 {
			t.Errorf("%s: got %d, want %d", properties, got, want%1000)
		}
	}
}

func TestOptionsAreRefused(t *testing.T) {
	d := func(properties ...string) Options { return Options{Properties: properties} }
	for want, o := range map[string]Options{
		"want NAME=VALUE":                         d("x"),
		"-D mapred.reduce.tasks=x: want a whole":  d("mapred.reduce.tasks=x"),
		"-D textinputformat.record.delimiter: ":   d("textinputformat.record.delimiter=;"),
		"-D stream.num.map.output.key.field: ":    d("stream.num.map.output.key.field=2"),
		"want a separator":                        d("stream.map.output.field.separator="),
		`"-k0" is not`:                            d(placementProperty + "=-k0"),
		`"-k2,2g" is not`:                         d(orderProperty + "=-k2,2g"),
		"without that, Hadoop would ignore it":    d(orderProperty + "=-n"),
		"GzipCodec, or ZStandardCodec":            d("mapred.output.compress=true"),
		"-mapper com.example.Mine: Java classes":  {Mapper: "com.example.Mine"},
		"-inputformat SequenceFileInputFormat: J": {InputFormat: "SequenceFileInputFormat"},
		`"-1" reducers`:                           {Reducers: "-1"},
		"-file absent: ":                          {Files: []string{"absent"}},
		"cannot be a name":                        {Files: []string{"job.go#../x"}},
		"has the name x too":                      {Files: []string{"job.go#x", "keys.go#x"}},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := New(d("mapreduce.job.name=n", "mapred.job.queue.name=q", "mapreduce.map.memory.mb=9", "yarn.x=1", "mine=2")); err != nil {
		t.Error(err)
	}
}

func TestGatheringKeepsEachKeysLinesInOrder(t *testing.T) {
	random, got, want, pairs := rand.New(rand.NewPCG(5, 6)), map[string][]string{}, map[string][]string{}, 0
	g := &gatherer{index: map[string]uint32{}, emit: func(key, rests string) {
		got[key], pairs = append(got[key], strings.Split(rests, "\n")...), pairs+1
	}}
	add := func(lines, keys, padding int) {
		for i := range lines {
			key, rest := strconv.Itoa(random.IntN(keys)), ""
			if i%5 > 0 {
				rest = "\t" + strconv.Itoa(i) + strings.Repeat(" ", padding)
			}
			g.add(key, rest)
			want[key] = append(want[key], rest)
		}
	}
	if add(20_000, 10, 200); pairs == 0 || pairs > 50 {
		t.Errorf("lines of 10 keys made %d pairs", pairs)
	}
	add(1000, 1<<30, 10_000) // which pauses the gathering
	add(5000, 10, 0)
	if g.flush(); !maps.EqualFunc(got, want, slices.Equal) {
		t.Error("the lines differ")
	}
}
