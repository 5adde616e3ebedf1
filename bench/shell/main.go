// Command shell times brasa shell and spark-shell from Enter to the answer, for a new filter and count
// of cached log lines on each line. It checks every answer.
//
//	go run ./bench/shell
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	size   = flag.Int64("bytes", 1e9, "size of the log")
	lines  = flag.Int("lines", 100, "lines to type, at least 5")
	shells = flag.String("shells", "brasa,brasa-2x,spark", "which to run; spark needs PEERS_ENV")
	brasa  = flag.String("brasa", "", "the brasa command (default: build it)")
	limit  = flag.Duration("limit", 10*time.Minute, "time allowed for each shell")
)

const (
	users = 1000
	parts = 8
)

// A shell is a command, and the lines that load the log and ask about it. Both print "answer N".
type shell struct {
	command   []string
	load, ask string
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *lines < 5 {
		return errors.New("-lines must be at least 5")
	}
	dir, err := os.MkdirTemp("", "brasa-bench-shell-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *brasa == "" {
		*brasa = filepath.Join(dir, "brasa")
		if out, err := exec.Command("go", "build", "-o", *brasa, "./cmd/brasa").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	logs := filepath.Join(dir, "logs")
	counts, err := writeLogs(logs)
	if err != nil {
		return err
	}
	const (
		load = `logs := e.Text(%q).Cache(); n, err := logs.Count(ctx); fmt.Println("answer", n)`
		ask  = `n, err := logs.Filter(func(l string) bool { return strings.Contains(l, "user=%d ") }).Count(ctx); fmt.Println("answer", n)`
	)
	all := map[string]shell{
		"brasa":    {[]string{*brasa, "shell"}, load, ask},
		"brasa-2x": {[]string{*brasa, "shell", "--workers", "2"}, load, ask},
		"spark": {
			[]string{filepath.Join(os.Getenv("PEERS_ENV"), "bin", "spark-shell"), "--master", fmt.Sprintf("local[%d]", runtime.NumCPU()),
				"--driver-memory", "8g", "--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1",
				"--conf", "spark.driver.bindAddress=127.0.0.1", "--conf", "spark.ui.showConsoleProgress=false", "--conf", "spark.locality.wait=0"},
			`val logs = sc.textFile(%q).cache(); println("answer " + logs.count())`,
			`println("answer " + logs.filter(_.contains("user=%d ")).count())`,
		},
	}
	fmt.Printf("| Shell | Start and load | Line 5 | Line %d | Median of lines 2-11 | Median of the last 10 | Slowest |\n|---|---|---|---|---|---|---|\n", *lines)
	for name := range strings.SplitSeq(*shells, ",") {
		s, ok := all[name]
		if !ok {
			return fmt.Errorf("there is no shell %q", name)
		}
		t, err := s.measure(logs, counts)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		n := len(t)
		fmt.Printf("| %s | %.2f s | %.2f s | %.2f s | %.2f s | %.2f s | %.2f s |\n",
			name, t[0], t[4], t[n-1], median(t[1:min(11, n)]), median(t[max(n-10, 1):]), slices.Max(t[1:]))
	}
	return nil
}

func median(times []float64) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// writeLogs returns how many lines each user has.
func writeLogs(dir string) ([]int, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	r, counts := rand.New(rand.NewPCG(1, 1)), make([]int, users)
	levels := []string{"INFO", "INFO", "INFO", "INFO", "DEBUG", "DEBUG", "WARN", "ERROR"}
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var text []byte
	for part := range parts {
		for text = text[:0]; int64(len(text)) < *size/parts; {
			user := r.IntN(users)
			counts[user]++
			at = at.Add(time.Duration(r.IntN(20)) * time.Millisecond)
			text = fmt.Appendf(at.AppendFormat(text, time.RFC3339), " %s web-%d GET /api/v1/items/%d status=%d user=%d ms=%d trace=%016x\n",
				levels[r.IntN(len(levels))], r.IntN(40), r.IntN(1e6), 200+100*r.IntN(4), user, r.IntN(900), r.Uint64())
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("part-%d.log", part)), text, 0o600); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

var answer = regexp.MustCompile(`answer (\d+)`)

// measure returns the seconds of each line. The first counts from the start of the process.
func (s shell) measure(logs string, counts []int) (times []float64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), *limit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, s.command[0], s.command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, 5*time.Second
	cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1",
		"PATH="+filepath.Join(os.Getenv("PEERS_ENV"), "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	start := time.Now()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	defer func() {
		if err = errors.Join(err, in.Close(), cmd.Wait()); err != nil {
			err = fmt.Errorf("%w\n%s", err, &stderr)
		}
	}()
	defer context.AfterFunc(ctx, func() { _, _ = in.Close(), out.Close() })()
	replies := bufio.NewReader(out)
	line, want := fmt.Sprintf(s.load, logs), 0
	for _, n := range counts {
		want += n
	}
	for i := range *lines {
		if _, err := io.WriteString(in, line+"\n"); err != nil {
			return nil, err
		}
		var match []string
		for match == nil {
			reply, err := replies.ReadString('\n')
			if err != nil {
				return nil, fmt.Errorf("line %d has no answer: %w", i+1, err)
			}
			match = answer.FindStringSubmatch(reply)
		}
		if times = append(times, time.Since(start).Seconds()); match[1] != strconv.Itoa(want) {
			return nil, fmt.Errorf("line %d gave %s, want %d", i+1, match[1], want)
		}
		line, want, start = fmt.Sprintf(s.ask, i%users), counts[i%users], time.Now()
	}
	return times, nil
}
