package slurm

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/node"
)

// Serve is a task of the step. It runs a node until in or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan string, 2)
	go func() { // nothing can interrupt the read, so this ends with the process
		defer cancel()
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	next := func() string {
		select {
		case line := <-lines:
			return line
		case <-ctx.Done():
			return ""
		}
	}
	name := os.Getenv("SLURMD_NODENAME")
	c := node.Config{Listen: ":0", Token: next(), Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))}
	c.Slots, c.Memory = granted(os.Getenv, host.Memory())
	switch {
	case os.Getenv("SLURM_JOB_NUM_NODES") == "1" && net.ParseIP(os.Getenv("SLURM_LAUNCH_NODE_IPADDR")).IsLoopback():
		c.Listen = "127.0.0.1:0"
	case os.Getenv("SLURM_PROCID") != "0":
		c.Join = next()
	}
	// Slurm's name for a host is on the network that the site means jobs to use.
	if ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", name); c.Listen == ":0" {
		if i := slices.IndexFunc(ips, net.IP.IsGlobalUnicast); i >= 0 {
			c.Advertise = ips[i].String()
		}
	}
	n, err := node.StartContext(ctx, c)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		_, err = fmt.Fprintf(out, "%s%s: %v\n", failed, name, err)
		return err
	}
	fmt.Fprintln(out, ready+n.Address())
	<-ctx.Done()
	return n.Close()
}

// granted returns a slot for each CPU that the step has on this host, and half its memory. The
// rest is for the node, the page cache and, on one host, the driver.
func granted(getenv func(string) string, machine int64) (slots int, memory int64) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(getenv(name), 10, 32) // one that is not set is no limit
		return max(n, 0)
	}
	cpus := cmp.Or(number("SLURM_CPUS_ON_NODE"), int64(runtime.GOMAXPROCS(0)))
	limit := cmp.Or(number("SLURM_MEM_PER_NODE")<<20, number("SLURM_MEM_PER_CPU")*cpus<<20, machine)
	return int(cpus), min(limit, machine) / 2
}
