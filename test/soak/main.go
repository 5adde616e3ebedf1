// Soak runs jobs on a cluster of real processes while it kills, freezes and cuts off nodes and
// damages their shuffle files. It needs Linux and, for partitions, root and iproute2.
//
//	go run ./test/soak [-jobs 200] [-seed N] [-partitions=false]
//
// It exits with status 1 after a wrong answer, a hang, or a leftover process, file or namespace,
// and if a kind of fault never fired or nothing was recomputed. A job may end in an error, since
// tries are bounded, but no more than one in twenty.
//
// The seed fixes the jobs, and the order and lengths of the faults. What they hit depends on timing.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa"
)

type config struct {
	jobs, nodes     int
	seed            uint64
	partitions      bool
	heartbeat, hang time.Duration
}

var defaults = config{jobs: 200, nodes: 4, partitions: true, heartbeat: time.Second, hang: time.Minute}

func main() {
	c := defaults
	flag.IntVar(&c.jobs, "jobs", c.jobs, "the least number of jobs, each of several actions")
	flag.IntVar(&c.nodes, "nodes", c.nodes, "the number of nodes")
	flag.Uint64Var(&c.seed, "seed", 0, "the seed of the jobs and the faults (default a random one)")
	flag.BoolVar(&c.partitions, "partitions", c.partitions, "use network namespaces, and partition them; if false, use loopback")
	flag.DurationVar(&c.heartbeat, "heartbeat", c.heartbeat, "how long a peer may be silent")
	flag.DurationVar(&c.hang, "hang", c.hang, "the time after which a job counts as hung")
	driver := flag.Bool("driver", false, "run the jobs whose seeds come on standard input, as the soak has its drivers do")
	flag.Parse()
	if *driver {
		brasa.Main(serve)
	} else if err := run(c); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(c config) error {
	if flag.NArg() > 0 || c.jobs < 1 || c.nodes < 3 || c.nodes > 100 || c.hang <= 0 {
		return errors.New("it takes flags alone, positive -jobs and -hang, and 3 to 100 nodes")
	}
	if c.seed == 0 {
		c.seed = 1 + rand.Uint64N(1e6)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return soak(ctx, c, os.Stdout)
}
