package streaming

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/pipe"
)

// A Task is the engine's task that a command runs in.
type Task interface {
	Context() context.Context
	Partition() int
	Attempt() int
	Count(name string, n int64)
}

// Between a mapper and a reducer, one or more lines of a key are a pair. Pairs are to be sorted,
// stably, by the bytes of their sort key, and placed by [Job.Partition] of it. Each line's rest is
// empty, or starts with the mapper's separator.
type (
	pairSeq  = iter.Seq2[string, string]
	pairFunc = func(sortKey, rests string)
)

// Map runs the mapper on a split, and emits its lines as pairs.
func (j *Job) Map(t Task, split Split, emit pairFunc) error {
	return j.toPairs(j.mapOutput, emit, func(line func(string)) error { return j.mapLines(t, split, line) })
}

// MapOnly runs the mapper on a split, and emits lines of output.
func (j *Job) MapOnly(t Task, split Split, emit func(string)) error {
	return j.mapLines(t, split, j.output(j.mapOutput, emit))
}

func (j *Job) mapLines(t Task, split Split, emit func(string)) error {
	var cursor format.Cursor
	defer context.AfterFunc(t.Context(), func() { cursor.Stop.Store(true) })()
	read := func(each func(string)) error {
		if split.End == 0 {
			return nil
		}
		return format.Lines(split, &cursor, each)
	}
	if j.Mapper == "" {
		return read(emit)
	}
	env := slices.Concat(variables("mapreduce.map.input.file", split.File.Path),
		variables("mapreduce.map.input.start", strconv.FormatInt(split.Start, 10)),
		variables("mapreduce.map.input.length", strconv.FormatInt(split.End-split.Start, 10)))
	return blame("mapper of "+split.File.Path, j.run(t, j.Mapper, true, env, emit, func(p *pipe.Process) (failed error) {
		err := read(func(line string) {
			if p.Input = append(p.Input, line...); j.keyValueInput && !strings.Contains(line, "\t") {
				p.Input = append(p.Input, '\t')
			}
			if err := p.EndLine(); err != nil {
				failed = err
				cursor.Stop.Store(true)
			}
		})
		return cmp.Or(failed, err)
	}))
}

// Combine runs the combiner on the sorted pairs of one mapper.
func (j *Job) Combine(t Task, pairs pairSeq, emit pairFunc) error {
	// It gets what a reducer gets, so it prints the separator that a reducer would.
	printed := j.reduceOutput
	if j.mapOutput.separator == j.reduceInput {
		printed = j.mapOutput
	}
	return j.toPairs(printed, emit, func(line func(string)) error {
		return blame("combiner", j.run(t, j.Combiner, true, nil, line, j.feed(pairs)))
	})
}

// Reduce runs the reducer on a partition's sorted pairs, and emits lines of output.
func (j *Job) Reduce(t Task, pairs pairSeq, emit func(string)) (err error) {
	switch j.Reducer {
	case "":
		for key, rest := range j.lines(pairs) {
			if rest == "" {
				emit(key)
			} else {
				emit(key + j.lineSeparator + j.value(rest))
			}
		}
	case aggregate:
		err = j.aggregate(pairs, emit)
	default:
		err = j.run(t, j.Reducer, false, nil, j.output(j.reduceOutput, emit), j.feed(pairs))
	}
	return blame("reducer "+strconv.Itoa(t.Partition()), err)
}

func blame(who string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", who, err)
}

// toPairs emits the lines that produce gives as pairs.
func (j *Job) toPairs(l layout, emit pairFunc, produce func(line func(string)) error) error {
	g := &gatherer{emit: emit, index: map[string]uint32{}}
	if j.order.ranges != nil {
		var sortKey []byte
		g.emit = func(key, rests string) {
			sortKey = j.order.appendSortKey(sortKey[:0], key)
			emit(string(sortKey), rests)
		}
	}
	foreign := l.separator != j.mapOutput.separator
	err := produce(func(line string) {
		key, rest := l.cut(strings.TrimSuffix(line, "\r"))
		if foreign && rest != "" {
			rest = j.mapOutput.separator + rest[len(l.separator):]
		}
		g.add(key, rest)
	})
	if err == nil {
		g.flush()
	}
	return err
}

// lines returns the key and the rest of each line of the pairs.
func (j *Job) lines(pairs pairSeq) iter.Seq2[string, string] {
	return func(yield func(key, rest string) bool) {
		for sortKey, rests := range pairs {
			key := j.order.keyOf(sortKey)
			for rest := range strings.SplitSeq(rests, "\n") {
				if !yield(key, rest) {
					return
				}
			}
		}
	}
}

// value returns a line's rest without the separator.
func (j *Job) value(rest string) string { return rest[min(len(j.mapOutput.separator), len(rest)):] }

// output returns a function that gives lines the separator of output files.
func (j *Job) output(l layout, emit func(string)) func(string) {
	return func(line string) {
		if line = strings.TrimSuffix(line, "\r"); l.separator != j.lineSeparator {
			if key, rest := l.cut(line); rest != "" {
				line = key + j.lineSeparator + rest[len(l.separator):]
			}
		}
		emit(line)
	}
}

func (j *Job) feed(pairs pairSeq) func(*pipe.Process) error {
	return func(p *pipe.Process) error {
		for key, rest := range j.lines(pairs) {
			p.Input = append(append(append(p.Input, key...), j.reduceInput...), j.value(rest)...)
			if err := p.EndLine(); err != nil {
				return err
			}
		}
		return nil
	}
}

// run runs a command in a directory of its own.
func (j *Job) run(t Task, line string, isMap bool, env []string, emit func(string), feed func(*pipe.Process) error) error {
	dir, err := j.newDir()
	defer os.RemoveAll(dir)
	if err != nil {
		return fmt.Errorf("making its working directory: %w", err)
	}
	kind := 'r'
	if isMap {
		kind = 'm'
	}
	id := fmt.Sprintf("%s_%c_%06d", j.id, kind, t.Partition())
	env = slices.Concat(env, variables("mapreduce.job.id", "job_"+j.id), variables("mapreduce.task.id", "task_"+id),
		variables("mapreduce.task.attempt.id", fmt.Sprintf("attempt_%s_%d", id, t.Attempt())),
		variables("mapreduce.task.ismap", strconv.FormatBool(isMap)),
		variables("mapreduce.task.partition", strconv.Itoa(t.Partition())), j.env)
	p, err := pipe.Start(t.Context(), pipe.Command{Line: line, Dir: dir, Env: env, Timeout: j.timeout, AnyStatus: j.anyStatus}, emit)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := feed(p); err != nil {
		return err
	}
	return p.Wait(t.Count)
}
