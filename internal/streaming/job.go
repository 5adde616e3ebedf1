// Package streaming is the protocol of Hadoop Streaming: what its options mean, how lines become
// keys, how keys are ordered and placed, and what a task's command finds around it. The shuffle
// between the tasks is the caller's.
//
// A [Job] is plain data, so it travels to executors. An option is obeyed, or cannot change the
// result, or is refused.
package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/format"
)

// Options is a command line. Properties and Env have NAME=VALUE entries.
type Options struct {
	Inputs, Files, Properties, Env         []string
	Output, Mapper, Combiner, Reducer      string
	Reducers                               string
	Partitioner, InputFormat, OutputFormat string
}

// A Job is what tasks need to know. An empty command passes its lines on.
type Job struct {
	Mapper, Combiner, Reducer string
	// Reducers is 0 if the mappers' lines are the output.
	Reducers int
	// Compression is "", "gzip" or "zstd".
	Compression string
	NoBackups   bool

	id                         string
	env                        []string
	files                      []file
	timeout                    time.Duration
	anyStatus                  bool
	keyValueInput              bool
	mapOutput, reduceOutput    layout
	reduceInput, lineSeparator string
	order, placement           keySpec
	maps, minSplit, maxSplit   int64
}

// aggregate names Hadoop's built-in reducer.
const aggregate = "aggregate"

// New checks the options, and reads the files that they name for tasks.
func New(o Options) (*Job, error) {
	j := &Job{id: fmt.Sprintf("%d_%04d", time.Now().UnixMilli(), os.Getpid())}
	p, err := newProperties(o.Properties)
	if err != nil {
		return nil, err
	}
	if o.Reducers != "" {
		if n, err := strconv.Atoi(o.Reducers); err != nil || n < 0 || n > maxTasks {
			return nil, fmt.Errorf("%q reducers: want a whole number from 0 to %d", o.Reducers, maxTasks)
		}
		p.set(reducesProperty, o.Reducers)
	}
	if o.Reducer == "NONE" {
		o.Reducer = ""
		p.set(reducesProperty, "0")
	}
	if o.Partitioner != "" {
		p.set(partitionerProperty, o.Partitioner)
	}
	p.set("mapreduce.input.fileinputformat.inputdir", strings.Join(o.Inputs[:min(len(o.Inputs), 100)], ","))
	p.set("mapreduce.output.fileoutputformat.outputdir", o.Output)
	j.configure(p)
	j.Mapper, j.Combiner, j.Reducer = p.command("mapper", o.Mapper), p.command("combiner", o.Combiner), p.command("reducer", o.Reducer)
	j.keyValueInput = p.class("-inputformat", o.InputFormat, "TextInputFormat", "KeyValueTextInputFormat") == "KeyValueTextInputFormat"
	p.class("-outputformat", o.OutputFormat, "TextOutputFormat")
	if j.Combiner == aggregate {
		j.Combiner = "" // the reducer gives the same result without it
	}
	if err := cmp.Or(p.err, p.unknown()); err != nil {
		return nil, err
	}
	for _, entry := range o.Env {
		if strings.Index(entry, "=") < 1 {
			return nil, fmt.Errorf("-cmdenv %q: want NAME=VALUE", entry)
		}
	}
	j.env = append(p.environment(), o.Env...)
	if j.files, err = pack(o.Files, &j.Mapper, &j.Combiner, &j.Reducer); err != nil {
		return nil, err
	}
	return j, nil
}

var javaClass = regexp.MustCompile(`^(org|com)(\.[a-z]\w*)+\.[A-Z]\w*$`)

// command returns "" for Hadoop's identity classes, and refuses others.
func (p *properties) command(role, line string) string {
	if line = strings.TrimSpace(line); javaClass.MatchString(line) {
		p.class("-"+role, line, "IdentityMapper", "IdentityReducer")
		return ""
	}
	return line
}

const maxTasks = 1 << 20

// A Split is the input of one mapper.
type Split = format.Piece

// Splits lists the input. As in Hadoop, a mapper never sees two files, and sees a small one whole.
func (j *Job) Splits(ctx context.Context, paths []string) (splits []Split, err error) {
	const small, large = 32 << 20, 128 << 20
	in, err := format.Plan(ctx, paths, 0)
	if err != nil {
		return nil, err
	}
	size := max(in.Bytes/256, small)
	if j.maps > 0 {
		size = in.Bytes / j.maps
	}
	size = max(min(size, large, j.maxSplit), j.minSplit, 1)
	if in.Bytes/size > maxTasks {
		return nil, errors.New("the split size would make over a million mappers")
	}
	for _, f := range in.Files {
		splits = append(splits, f.Divide(size)...)
	}
	j.env = append(variables(mapsProperty, strconv.Itoa(len(splits))), j.env...)
	return splits, nil
}
