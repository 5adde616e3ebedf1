// Cluster measures four single-slot nodes on this machine: what the loss of one costs, what backup
// tasks gain against a slow one, and the latency of an empty job. It exits with status 1 if a
// process fails or an answer is wrong; a goal that is missed is only marked. It needs Linux.
//
//	go run ./bench/cluster [-runs 3] DATA [loss | straggler | latency]...
//
// DATA is the output of bench/gen.py. bench/README.md describes the cases.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const nodes = 4

// A benchmark is a cluster, and this program built to be a driver on it.
type benchmark struct {
	bed          *testbed.Bed
	binary, data string
	runs         int
	limit        time.Duration
}

type benchCase struct {
	name string
	run  func(*benchmark, context.Context) error
}

// Latency is first because it times the first sending of the binary.
var cases = []benchCase{{"latency", (*benchmark).latency}, {"loss", (*benchmark).loss}, {"straggler", (*benchmark).straggler}}

func main() {
	var b benchmark
	flag.IntVar(&b.runs, "runs", 3, "the number of runs of which the median is taken")
	flag.DurationVar(&b.limit, "limit", time.Minute, "the time limit of one run")
	program := flag.String("driver", "", "be the driver of that name, as the benchmark has its children do")
	flag.Parse()
	if *program != "" {
		drive(*program, flag.Args())
	} else if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func (b *benchmark) run(args []string) (err error) {
	if len(args) == 0 || b.runs < 1 {
		return errors.New("usage: cluster [-runs N] [-limit DURATION] DATA [loss | straggler | latency]")
	}
	names := args[1:]
	for _, name := range names {
		if !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			return fmt.Errorf("there is no case %q", name)
		}
	}
	if b.data, err = filepath.Abs(args[0]); err == nil {
		_, err = os.Stat(b.data)
	}
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	config := testbed.Config{Nodes: nodes, Flags: []string{"--slots", "1", "--memory", "1GiB"}}
	return testbed.With(ctx, config, func(bed *testbed.Bed) (err error) {
		b.bed = bed
		if b.binary, err = bed.Build(ctx, "./bench/cluster"); err != nil {
			return err
		}
		fmt.Printf("%d single-slot nodes on loopback. Medians of %d runs.\n\n", nodes, b.runs)
		fmt.Println("| case | measure | result | goal |\n| --- | --- | --: | --- |")
		for _, c := range cases {
			if len(names) == 0 || slices.Contains(names, c.name) {
				if err := c.run(b, ctx); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
		return nil
	})
}

// victim is the node that is killed or slowed. It is not the coordinator.
func (b *benchmark) victim() *testbed.Node { return b.bed.Nodes[nodes-1] }

func row(name, measure, result, goal string) {
	fmt.Printf("| %s | %s | %s | %s |\n", name, measure, result, goal)
}

func goal(words string, met bool) string {
	if met {
		return words + ": met"
	}
	return words + ": MISSED"
}

// quantile is the least value that is above a share q of the values.
func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func milliseconds(seconds float64) string { return fmt.Sprintf("%.2f ms", 1000*seconds) }
