//go:build unix

// Web measures how soon the page of a large job opens, and what watching costs a job. It needs
// Chromium, and is a module of its own:
//
//	go -C bench/web run .
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/brasa-engine/brasa/test/browser"
)

var (
	tasks  = flag.Int("tasks", 200_000, "the tasks of the job that is opened; 0 leaves that out")
	work   = flag.Int("work", 8000, "the tasks, of about a millisecond each, of the job that is watched")
	rounds = flag.Int("rounds", 7, "how often to run that job each way; 0 leaves that out")
	limit  = flag.Duration("limit", 5*time.Minute, "give up after this long")
	built  = flag.String("tools", "", "keep the binaries in this `directory`, for the next run")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	ctx, tab context.Context
	tools    browser.Tools
	cluster  browser.Cluster
}

func run() (err error) {
	if browser.Find() == "" {
		return errors.New("there is no Chromium: install it, or set BRASA_CHROMIUM")
	}
	dir, err := os.MkdirTemp("", "brasa-bench-web-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *built == "" {
		*built = dir
	}
	ctx, cancel := context.WithTimeout(context.Background(), *limit)
	defer cancel()
	b := bench{ctx: ctx}
	if b.tools, err = browser.Build(filepath.Join("..", ".."), *built); err != nil {
		return err
	}
	b.cluster, err = b.tools.Up(ctx, dir, "--nodes", "2")
	defer func() {
		cancel()
		_ = b.cluster.Wait() // it ends by a signal
	}()
	if err != nil {
		return err
	}
	tab, stop, err := browser.Open(ctx)
	defer stop()
	if b.tab = tab; err == nil && *rounds > 0 {
		err = b.watching()
	}
	if err == nil && *tasks > 0 {
		err = b.opening()
	}
	return err
}

// start starts a job, and returns what waits for its seconds.
func (b bench) start(kind string, tasks int) func() (float64, error) {
	var out strings.Builder
	cmd := exec.CommandContext(b.ctx, b.tools.Tour, kind, strconv.Itoa(tasks))
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), b.cluster.Env()...), &out, os.Stderr
	err := cmd.Start()
	return func() (float64, error) {
		if err := errors.Join(err, cmd.Wait()); err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.TrimSpace(out.String()), 64)
	}
}

// follow goes from the list of programs to the first, once that is in the given state.
func (b bench) follow(state string) error {
	return browser.Await(b.tab, fmt.Sprintf(`(row => row?.textContent.includes(%q) && (row.querySelector('a').click(), true))(document.querySelector('#programs tbody tr'))`, state))
}

func (b bench) opening() error {
	if _, err := b.start("tasks", *tasks)(); err != nil {
		return err
	}
	if err := errors.Join(chromedp.Do(b.tab, chromedp.Navigate(b.cluster.UI)), b.follow("done")); err != nil {
		return err
	}
	link, err := chromedp.Run(b.tab, chromedp.Location())
	var times []float64
	for i := 0; i < 5 && err == nil; i++ {
		err = chromedp.Do(b.tab, chromedp.Navigate("about:blank"))
		start := time.Now()
		err = errors.Join(err, chromedp.Do(b.tab, chromedp.Navigate(link)),
			browser.Await(b.tab, fmt.Sprintf("document.querySelector('canvas')?.dataset.tasks >= %d", *tasks)))
		times = append(times, time.Since(start).Seconds())
	}
	if err == nil {
		fmt.Printf("open a job of %d tasks: median %.2f s, slowest %.2f s\n", *tasks, median(times), slices.Max(times))
	}
	return err
}

// watching has the browser on the job's own machine, where it takes processors from the job.
func (b bench) watching() error {
	times := map[bool][]float64{}
	for i := range 2 * *rounds {
		watched, link := i%4 == 1 || i%4 == 2, "about:blank"
		if watched {
			link = b.cluster.UI
		}
		err := chromedp.Do(b.tab, chromedp.Navigate(link))
		time.Sleep(300 * time.Millisecond) // for the browser to settle
		wait := b.start("work", *work)
		if watched && err == nil {
			_, err = chromedp.Run(b.tab, chromedp.Evaluate[int](`setInterval(() =>
				document.querySelector('#programs tr:has(.badge.busy) a')?.click(), 250)`))
		}
		seconds, jobErr := wait()
		if watched && err == nil {
			err = browser.Await(b.tab, "document.querySelector('canvas')")
		}
		if err := errors.Join(err, jobErr); err != nil {
			return err
		}
		times[watched] = append(times[watched], seconds)
	}
	alone, watched := median(times[false]), median(times[true])
	fmt.Printf("a job of %d tasks: %.3f s alone, %.3f s watched, %+.1f%%\n", *work, alone, watched, 100*(watched/alone-1))
	fmt.Printf("  alone   %.3f\n  watched %.3f\n", times[false], times[true])
	return nil
}

func median(all []float64) float64 {
	sorted := slices.Sorted(slices.Values(all))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
