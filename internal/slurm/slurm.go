// Package slurm runs a private cluster in a Slurm allocation: one job step, with a node on each host.
//
// srun sends its standard input to every task and gathers their output, so that is all the
// channel there is. The token goes out first, the first host answers with its address, that goes
// out too, and the others answer when they have joined. When the input ends, however the
// launcher has ended, the nodes stop and remove their files.
package slurm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
)

const (
	startBound = 2 * time.Minute
	stopBound  = 30 * time.Second

	// These begin a task's answers. A site's prolog may print other lines.
	ready  = "brasa-ready "
	failed = "brasa-failed "
)

// taskShape are the variables by which srun would shape the step as the allocation's own tasks.
var taskShape = []string{
	"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK",
	"SLURM_EXACT", "SLURM_LABELIO", rpc.TokenVariable, rpc.TokenFileVariable,
}

// A Cluster is a running job step.
type Cluster struct {
	Address, Token string

	srun  *exec.Cmd
	input io.WriteCloser
	ended chan struct{}
}

// Hosts returns the number of hosts in the allocation that this process is in.
func Hosts() (int, error) {
	hosts, _ := strconv.Atoi(os.Getenv("SLURM_JOB_NUM_NODES"))
	if hosts < 1 || os.Getenv("SLURM_JOB_ID") == "" {
		return 0, errors.New("--slurm works inside an allocation: run it from sbatch or salloc")
	}
	return hosts, nil
}

// Start runs task, a command that calls [Serve], on each host, and returns when all have joined.
func Start(ctx context.Context, task ...string) (_ *Cluster, err error) {
	hosts, err := Hosts()
	if err != nil {
		return nil, err
	}
	n := strconv.Itoa(hosts)
	c := &Cluster{Token: rpc.NewToken(), ended: make(chan struct{})}
	// The job goes on when a node is lost.
	c.srun = exec.Command("srun", append([]string{"--job-name=brasa", "--nodes=" + n, "--ntasks=" + n, "--ntasks-per-node=1",
		"--overlap", "--cpu-bind=none", "--mpi=none", "--input=all", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"}, task...)...)
	c.srun.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(taskShape, name)
	})
	c.srun.Stderr, c.srun.SysProcAttr = os.Stderr, node.OwnGroup() // Ctrl-C is for the program
	if c.input, err = c.srun.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := c.srun.StdoutPipe()
	if err == nil {
		err = c.srun.Start()
	}
	if err != nil {
		return nil, err
	}
	answers := make(chan string, hosts)
	go c.listen(output, answers)
	ctx, cancel := context.WithTimeoutCause(ctx, startBound, fmt.Errorf("the others did not in %v", startBound))
	defer cancel()
	fmt.Fprintln(c.input, c.Token)
	for started := 0; started < hosts; started++ {
		select {
		case answer := <-answers:
			if cause, ok := strings.CutPrefix(answer, failed); ok {
				err = errors.New(cause)
			} else if started == 0 {
				c.Address = strings.TrimPrefix(answer, ready)
				fmt.Fprintln(c.input, c.Address)
			}
		case <-c.ended:
			err = fmt.Errorf("srun ended with %v", c.srun.ProcessState)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			c.Close()
			return nil, fmt.Errorf("%d of %d Slurm hosts started a node: %w", started, hosts, err)
		}
	}
	return c, nil
}

func (c *Cluster) listen(output io.Reader, answers chan<- string) {
	defer close(c.ended)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if line := lines.Text(); strings.HasPrefix(line, ready) || strings.HasPrefix(line, failed) {
			answers <- line // each task gives one
		} else {
			fmt.Fprintln(os.Stderr, line)
		}
	}
	_ = c.srun.Wait() // it has said on standard error what went wrong
}

// Close returns when the step has ended.
func (c *Cluster) Close() {
	_ = c.input.Close()
	defer time.AfterFunc(stopBound, func() { _ = c.srun.Process.Kill() }).Stop()
	<-c.ended
}
