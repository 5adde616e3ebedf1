// Memory runs each workload in a process of its own, on data ten times the memory budget,
// and checks its answer and its peak resident memory. It exits with status 1 if an answer is
// wrong or a peak is over 1.25 x budget + 32 MiB. It needs Linux, for VmHWM.
//
//	go run ./bench/memory [-budget 64MiB] [-timeout 5m] [WORKLOAD...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/brasa-engine/brasa"
)

const mib = 1 << 20

var (
	budgetFlag = flag.String("budget", "64MiB", "the memory budget")
	timeout    = flag.Duration("timeout", 5*time.Minute, "the time limit of one workload")
	child      = flag.Bool("child", false, "run the one named workload in this process")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "memory:", err)
		os.Exit(1)
	}
}

func run() error {
	budget, err := humanize.ParseBytes(*budgetFlag)
	if err != nil {
		return fmt.Errorf("-budget: %w", err)
	}
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	if !*child {
		return compare(chosen, int(budget))
	}
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		if err := chosen[0].run(ctx, data{e, 10 * int(budget)}); err != nil {
			return err
		}
		peak, err := peakMemory()
		fmt.Println(peak, e.Usage().Spilled)
		return err
	})
	return nil
}

func choose(names []string) (chosen []workload, err error) {
	if len(names) == 0 {
		return workloads, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q", name)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

// compare prints a line for each workload as it ends.
func compare(chosen []workload, budget int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	limit, failed := budget+budget/4+32*mib, 0
	fmt.Printf("budget %d MiB, data %d MiB, limit %d MiB\n\n", budget/mib, 10*budget/mib, limit/mib)
	fmt.Printf("%-18s %8s %9s %12s\n", "workload", "seconds", "peak MiB", "spilled MiB")
	for _, w := range chosen {
		start := time.Now()
		peak, spilled, err := measure(ctx, w.name, budget)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failed++
			fmt.Printf("%-18s FAILED: %v\n", w.name, err)
			continue
		}
		verdict := "ok"
		if peak > limit {
			failed++
			verdict = "OVER"
		}
		fmt.Printf("%-18s %8.1f %9.1f %12d  %s\n", w.name, time.Since(start).Seconds(), float64(peak)/mib, spilled/mib, verdict)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d workloads failed or went over the limit", failed, len(chosen))
	}
	return nil
}

// measure runs a workload in a child process, and returns sizes in bytes.
func measure(ctx context.Context, name string, budget int) (peak, spilled int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, 0, err
	}
	dir, err := os.MkdirTemp("", "brasa-memory-")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "-child", "-budget", strconv.Itoa(budget), name)
	cmd.Env = append(os.Environ(), "BRASA_MEMORY="+strconv.Itoa(budget), "TMPDIR="+dir)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, 0, errors.Join(err, ctx.Err())
	}
	_, err = fmt.Sscan(string(out), &peak, &spilled)
	return peak, spilled, err
}

// peakMemory reads VmHWM. The peak that getrusage reports may be the parent's, from before exec.
func peakMemory() (bytes int, err error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &bytes); err != nil {
		return 0, fmt.Errorf("reading VmHWM: %w", err)
	}
	return bytes << 10, nil
}
