package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/streaming"
)

func mapreduceCommand() *cobra.Command {
	var o streaming.Options
	var job *streaming.Job
	var overwrite bool
	cmd := &cobra.Command{
		Use: "mapreduce --input PATH --output DIR --mapper CMD [--combiner CMD] [--reducer CMD] [--reducers R] " +
			"[--file F] [--workers N | --cluster ADDR]",
		Short: "Run a Hadoop Streaming job, in any language",
		Long: `Mapreduce runs a mapper on the lines of the input, sorts the lines that it prints by
their key, which ends at the first tab, and gives them to a reducer. Each CMD runs in sh.
The totals of reporter:counter: lines go to standard output.

Hadoop Streaming's spellings work too: -input, -output, -mapper, -reducer, -combiner,
-file, -files, -numReduceTasks, -cmdenv, -partitioner, -inputformat, -D and -jobconf.`,
		Example: `  brasa mapreduce --input books --output counts --mapper map.py --reducer 'python3 sum.py' --file map.py --file sum.py
  brasa mapreduce -D mapreduce.job.reduces=4 -input logs -output hosts -mapper 'cut -f1' -reducer 'uniq -c'`,
		DisableFlagsInUseLine: true,
		DisableFlagParsing:    true, // until Hadoop's spellings have been translated
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if args, err = respell(args); err == nil {
				err = cmd.Flags().Parse(args)
			}
			switch {
			case err != nil || cmd.Flags().Changed("help"):
				return err
			case len(o.Inputs) == 0 || slices.Contains(o.Inputs, "") || o.Output == "" || o.Mapper == "" && o.Reducer == "":
				return errors.New("usage: " + cmd.UseLine())
			}
			if err = chooseMode(cmd, false); err == nil {
				job, err = streaming.New(o)
			}
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if job == nil {
				return cmd.Help()
			}
			runStreaming(job, o.Inputs, o.Output, overwrite)
			return nil
		},
	}
	flags := cmd.Flags()
	once := func(value *string, name, help string) {
		flags.Func(name, help, func(text string) error {
			if *value != "" {
				return errors.New("it is given twice")
			}
			*value = text
			return notEmpty(strings.TrimSpace(text))
		})
	}
	flags.StringArrayVar(&o.Inputs, "input", nil, "read the file, directory or glob `PATH`; may be repeated")
	once(&o.Output, "output", "write part-00000, part-00001, ... to `DIR`")
	once(&o.Mapper, "mapper", "run `CMD` on each file, or on each piece of a large one")
	once(&o.Combiner, "combiner", "run `CMD` on each mapper's sorted lines")
	once(&o.Reducer, "reducer", "run `CMD` on each partition's sorted lines; without it, those are the output")
	once(&o.Reducers, "reducers", "use `R` reducers and output files, or with 0 write what the mappers print (default 1)")
	flags.StringArrayVar(&o.Files, "file", nil, "put the file or directory `F`, or F#NAME, in each task's working directory; may be repeated")
	flags.StringArrayVar(&o.Env, "cmdenv", nil, "add `NAME=VALUE` to the commands' environment")
	flags.StringArrayVarP(&o.Properties, "property", "D", nil, "set one of Hadoop's properties, or your own, as `NAME=VALUE`")
	once(&o.Partitioner, "partitioner", "place keys as Hadoop's `CLASS` does: KeyFieldBasedPartitioner or HashPartitioner")
	once(&o.InputFormat, "inputformat", "read as Hadoop's `CLASS` does: TextInputFormat or KeyValueTextInputFormat")
	once(&o.OutputFormat, "outputformat", "write as Hadoop's `CLASS` does: TextOutputFormat")
	flags.BoolVar(&overwrite, "overwrite", false, "replace earlier output in DIR")
	placeFlags(cmd)
	return cmd
}

// hadoopFlags has our names for the options that Hadoop calls otherwise.
var hadoopFlags = map[string]string{
	"numReduceTasks": "reducers", "D": "property", "jobconf": "property", "files": "file", "cacheFile": "file",
}

// refusedFlags are the options of Hadoop's that have no counterpart, with what to do instead.
var refusedFlags = map[string]string{
	"archives": unpackAdvice, "cacheArchive": unpackAdvice,
	"conf":    "give its properties with -D",
	"libjars": "Java classes cannot run here", "inputreader": "input is read as lines", "io": "commands read and print lines",
	"fs": "give paths in full", "jt": "name a cluster with --cluster",
	"mapdebug": debugAdvice, "reducedebug": debugAdvice,
	"lazyOutput": "every partition gets a file",
}

const (
	unpackAdvice = "unpack the archive, and give its directory as -files DIR#NAME"
	debugAdvice  = "a failed command's status and standard error are printed"
)

// respell turns a command line that may be Hadoop's into flags of the form --name=value. There, options
// have one dash, -input and -file take several words, and -input and -files take lists with commas.
func respell(args []string) (flags []string, err error) {
	for len(args) > 0 {
		word := args[0]
		if args = args[1:]; !strings.HasPrefix(word, "-") {
			return nil, fmt.Errorf("%q is not an option: a command with arguments needs quotes", word)
		}
		given := strings.TrimLeft(word, "-")
		name, value, joined := strings.Cut(given, "=")
		if strings.HasPrefix(word, "-D") && name != "D" {
			name, value, joined = "D", word[len("-D"):], true
		}
		switch {
		case refusedFlags[name] != "":
			return nil, fmt.Errorf("-%s is not supported: %s", name, refusedFlags[name])
		case name == "verbose":
			continue
		case name == "h" || name == "help" || name == "info":
			return []string{"--help"}, nil
		case name == "overwrite" || !joined && len(args) == 0:
			flags = append(flags, "--"+cmp.Or(hadoopFlags[given], given))
			continue
		case !joined:
			value, args = args[0], args[1:]
		}
		values := []string{value}
		for (name == "input" || name == "file") && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			values, args = append(values, args[0]), args[1:]
		}
		if name == "files" || word == "-input" {
			values = listedPaths(strings.Join(values, ","))
		}
		for _, value := range values {
			if name == "input" || name == "output" {
				if strings.HasPrefix(value, "hdfs:/") {
					return nil, fmt.Errorf("-%s %s: HDFS is not supported: give a local path, or an s3:// one", name, value)
				}
				value = hadoopS3.ReplaceAllString(strings.TrimPrefix(value, "file://"), "s3://")
			}
			flags = append(flags, "--"+cmp.Or(hadoopFlags[name], name)+"="+value)
		}
	}
	return flags, nil
}

var (
	hadoopS3     = regexp.MustCompile(`^s3[an]://`)
	listedPath   = regexp.MustCompile(`(\{[^{}]*\}|[^,])+`)
	alternatives = regexp.MustCompile(`\{[^{}]*,[^{}]*\}`)
)

// listedPaths splits a list at its commas, and spells out the alternatives of {a,b} in its paths.
func listedPaths(list string) (paths []string) {
	for _, path := range listedPath.FindAllString(list, -1) {
		at := alternatives.FindStringIndex(path)
		if at == nil {
			paths = append(paths, path)
			continue
		}
		for choice := range strings.SplitSeq(path[at[0]+1:at[1]-1], ",") {
			paths = append(paths, listedPaths(path[:at[0]]+choice+path[at[1]:])...)
		}
	}
	return paths
}
