package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	mapsProperty        = "mapreduce.job.maps"
	reducesProperty     = "mapreduce.job.reduces"
	partitionerProperty = "mapreduce.job.partitioner.class"
	comparatorProperty  = "mapreduce.job.output.key.comparator.class"
	orderProperty       = "mapreduce.partition.keycomparator.options"
	placementProperty   = "mapreduce.partition.keypartitioner.options"
	compressProperty    = "mapreduce.output.fileoutputformat.compress"
)

// renamed has the present name of each older one.
var renamed = map[string]string{
	"map.input.file":                            "mapreduce.map.input.file",
	"map.input.length":                          "mapreduce.map.input.length",
	"map.input.start":                           "mapreduce.map.input.start",
	"map.output.key.field.separator":            "mapreduce.map.output.key.field.separator",
	"mapred.input.dir":                          "mapreduce.input.fileinputformat.inputdir",
	"mapred.job.id":                             "mapreduce.job.id",
	"mapred.job.name":                           "mapreduce.job.name",
	"mapred.map.tasks":                          mapsProperty,
	"mapred.map.tasks.speculative.execution":    "mapreduce.map.speculative",
	"mapred.max.split.size":                     "mapreduce.input.fileinputformat.split.maxsize",
	"mapred.min.split.size":                     "mapreduce.input.fileinputformat.split.minsize",
	"mapred.output.compress":                    compressProperty,
	"mapred.output.compression.codec":           compressProperty + ".codec",
	"mapred.output.dir":                         "mapreduce.output.fileoutputformat.outputdir",
	"mapred.output.key.comparator.class":        comparatorProperty,
	"mapred.partitioner.class":                  partitionerProperty,
	"mapred.reduce.tasks":                       reducesProperty,
	"mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
	"mapred.task.id":                            "mapreduce.task.attempt.id",
	"mapred.task.is.map":                        "mapreduce.task.ismap",
	"mapred.task.partition":                     "mapreduce.task.partition",
	"mapred.task.timeout":                       "mapreduce.task.timeout",
	"mapred.text.key.comparator.options":        orderProperty,
	"mapred.text.key.partitioner.options":       placementProperty,
	"mapred.textoutputformat.separator":         "mapreduce.output.textoutputformat.separator",
	"mapred.tip.id":                             "mapreduce.task.id",
	"stream.num.reduce.output.fields":           "stream.num.reduce.output.key.fields",
}

var (
	// hadoops matches the names that Hadoop gives a meaning to. Others are the user's own.
	hadoops = regexp.MustCompile(`^(mapreduce|mapred|stream|textinputformat|fs|key\.value|map\.output|num\.key|io\.compression)\.`)
	// harmless matches those of them that only label a job, or tune how Hadoop runs it.
	harmless = regexp.MustCompile(`^map(red|reduce)\.(` +
		`job\.(name|tags|priority|queue\.?name|acl-.*|ubertask\..*|running\..*|jvm\..*|reuse\.jvm\..*|counters\..*|reduce\.slowstart\..*)|` +
		`framework\.name|fileoutputcommitter\.algorithm\.version|(local|system|temp)\.dir|cluster\.(local|temp)\.dir|` +
		`(job\.)?(map|reduce|child)\.(memory\.mb|java\.opts|cpu\.vcores|max\.?attempts|log\.level)|` +
		`task\.io\.sort\..*|reduce\.(shuffle|merge|slowstart|input\.buffer)\..*|map\.sort\.spill\.percent|` +
		`map\.output\.compress.*|compress\.map\.output|output\.(compression|fileoutputformat\.compress)\.type|` +
		`input\.fileinputformat\.(inputdir|input\.dir\.recursive)|output\.fileoutputformat\.outputdir` +
		`)$|^stream\.tmpdir$`)
)

// properties are the values of -D. Reading one marks it as understood, and keeps the first error.
type properties struct {
	values map[string]string // by present name
	typed  map[string]string // the names that were given for those, until they are read
	err    error
}

func newProperties(entries []string) (*properties, error) {
	p := &properties{values: map[string]string{}, typed: map[string]string{}}
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, fmt.Errorf("-D %q: want NAME=VALUE", entry)
		}
		p.set(name, value)
	}
	return p, nil
}

func (p *properties) set(name, value string) {
	present := cmp.Or(renamed[name], name)
	p.values[present], p.typed[present] = value, name
}

func (p *properties) refuse(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
}

// get returns a property as parse reads it, or the default.
func get[T any](p *properties, name string, value T, parse func(string) (T, error)) T {
	if text, ok := p.values[name]; ok {
		parsed, err := parse(text)
		if err != nil {
			p.refuse("-D %s=%s: %w", p.typed[name], text, err)
		} else {
			value = parsed
		}
	}
	delete(p.typed, name)
	return value
}

func (p *properties) text(name string) string {
	return get(p, name, "", func(text string) (string, error) { return text, nil })
}

func (p *properties) number(name string, value, least, most int64) int64 {
	return get(p, name, value, func(text string) (int64, error) {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return n, nil
	})
}

func (p *properties) flag(name string, value bool) bool {
	return get(p, name, value, func(text string) (bool, error) {
		on, err := strconv.ParseBool(strings.TrimSpace(text))
		if err != nil {
			err = errors.New("want true or false")
		}
		return on, err
	})
}

func (p *properties) separator(name string, mayBeEmpty bool) string {
	return get(p, name, "\t", func(text string) (string, error) {
		if text == "" && !mayBeEmpty || strings.Contains(text, "\n") {
			return "", errors.New("want a separator that is not empty and has no line end")
		}
		return strings.ReplaceAll(text, `\t`, "\t"), nil
	})
}

func (p *properties) layout(phase string) layout {
	return layout{p.separator("stream."+phase+".output.field.separator", false),
		int(p.number("stream.num."+phase+".output.key.fields", 1, 1, math.MaxInt32))}
}

// class returns the last element of the name of one of Hadoop's classes, which must be a known one.
func (p *properties) class(option, name string, known ...string) string {
	base := name[strings.LastIndexByte(name, '.')+1:]
	if name != "" && (!slices.Contains(known, base) || name != base && !strings.HasPrefix(name, "org.apache.hadoop.")) {
		p.refuse("%s %s: Java classes cannot run here, and the built-in ones are Hadoop's %s", option, name, strings.Join(known, " and "))
	}
	return base
}

func (j *Job) configure(p *properties) {
	const split = "mapreduce.input.fileinputformat.split."
	j.Reducers = int(p.number(reducesProperty, 1, 0, maxTasks))
	j.maps = p.number(mapsProperty, 0, 0, maxTasks)
	j.minSplit, j.maxSplit = p.number(split+"minsize", 0, 0, math.MaxInt64), p.number(split+"maxsize", math.MaxInt64, 1, math.MaxInt64)
	j.timeout = time.Duration(p.number("mapreduce.task.timeout", 600_000, 0, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	j.anyStatus = !p.flag("stream.non.zero.exit.is.failure", true)
	mapTwins, reduceTwins := p.flag("mapreduce.map.speculative", true), p.flag("mapreduce.reduce.speculative", true)
	j.NoBackups = !mapTwins || !reduceTwins

	j.mapOutput, j.reduceOutput = p.layout("map"), p.layout("reduce")
	j.reduceInput = p.separator("stream.reduce.input.field.separator", false)
	j.lineSeparator = p.separator("mapreduce.output.textoutputformat.separator", true)
	codec := p.class("-D "+compressProperty+".codec", p.text(compressProperty+".codec"), "GzipCodec", "ZStandardCodec")
	if p.flag(compressProperty, false) {
		if j.Compression = map[string]string{"GzipCodec": "gzip", "ZStandardCodec": "zstd"}[codec]; codec == "" {
			p.refuse("-D %s=true needs -D %[1]s.codec=org.apache.hadoop.io.compress.GzipCodec, or ZStandardCodec", compressProperty)
		}
	}

	fields := p.separator("mapreduce.map.output.key.field.separator", false)
	keys := func(text string) (keySpec, error) { return parseKeySpec(text, fields) }
	j.order, j.placement = get(p, orderProperty, keySpec{}, keys), get(p, placementProperty, keySpec{}, keys)
	if n := p.number("num.key.fields.for.partition", 0, 1, math.MaxInt32); n > 0 {
		j.placement = keySpec{fields, []keyRange{{field: 1, char: 1, endField: int(n)}}}
	}
	const comparator = "KeyFieldBasedComparator"
	if p.class("-D "+comparatorProperty, p.text(comparatorProperty), comparator) == "" && j.order.ranges != nil {
		p.refuse("-D %s needs -D %s=org.apache.hadoop.mapreduce.lib.partition.%s: without that, Hadoop would ignore it",
			orderProperty, comparatorProperty, comparator)
	}
	if p.class("-partitioner", p.text(partitionerProperty), "KeyFieldBasedPartitioner", "HashPartitioner") == "HashPartitioner" &&
		j.placement.ranges != nil {
		p.refuse("the HashPartitioner takes no key fields: use -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner")
	}
}

// unknown refuses a property of Hadoop's that nothing has read.
func (p *properties) unknown() error {
	for _, name := range slices.Sorted(maps.Keys(p.typed)) {
		if hadoops.MatchString(name) && !harmless.MatchString(name) {
			return fmt.Errorf("-D %s: this property is not supported, and ignoring it could change the result", p.typed[name])
		}
	}
	return nil
}

// environment has the properties as commands see them.
func (p *properties) environment() []string {
	env := variables(reducesProperty, "1")
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if name != mapsProperty { // which was only a hint
			env = append(env, variables(name, p.values[name])...)
		}
	}
	return env
}

var notInVariable = regexp.MustCompile(`[^A-Za-z0-9]`)

// variables returns the environment's entries for a property, under its present name and its older one.
func variables(name, value string) []string {
	env := []string{notInVariable.ReplaceAllString(name, "_") + "=" + value}
	for older, present := range renamed {
		if present == name {
			env = append(env, strings.ReplaceAll(older, ".", "_")+"="+value)
		}
	}
	return env
}
