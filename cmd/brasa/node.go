package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/scale"
	"github.com/brasa-engine/brasa/internal/store"
	"github.com/brasa-engine/brasa/internal/store/directory"
)

// defaultAddress is where a coordinator listens unless told otherwise.
const defaultAddress = rpc.DefaultAddress

func nodeCommand() *cobra.Command {
	var (
		config     daemon.Config
		drainBound = 30 * time.Second
		tied       bool
	)
	cmd := &cobra.Command{
		Use:   "node [--join ADDR] [--listen ADDR] [--dir DIR] [--slots N] [--memory SIZE]",
		Short: "Run a node of a cluster",
		Long: `Node runs the daemon in the foreground, and prints its address once it is ready.
Without --join it starts a cluster. SIGTERM or Ctrl-C drains it, and a second
signal ends it at once. The token comes from BRASA_TOKEN or BRASA_TOKEN_FILE, or
is made by the first node and found by the same user on the same machine.`,
		Example: `  brasa node
  brasa node --join ` + defaultAddress + `
  BRASA_TOKEN_FILE=token brasa node --listen :7411 --join first.example.com:7411`,
		Args:                  usage(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE: func(*cobra.Command, []string) error {
			return runNode(config, drainBound, tied)
		},
	}
	flags := cmd.Flags()
	flags.Func("join", "join the cluster of the node at `ADDR`; give several with commas, or a name that has several", addAddresses(&config.Node.Join))
	flags.Func("expect", "found a cluster if all `N` nodes at --join answer and none has data", setCount(&config.Expect))
	flags.Func("listen", "listen on `ADDR` (default "+defaultAddress+", or a free loopback port with --join)", setAddress(&config.Node.Listen))
	flags.StringVar(&config.Node.Advertise, "advertise", "", "tell others to reach this node at `HOST[:PORT]`")
	flags.StringVar(&config.Node.Dir, "dir", "", "keep files in `DIR` (default brasa/node in the user's cache and data directories)")
	flags.Func("slots", "run `N` tasks at once (default one for each processor)", setCount(&config.Node.Slots))
	flags.Func("memory", "give each executor a budget of `SIZE` (default half the machine's memory)", setSize(&config.Node.Memory))
	flags.Func("total-memory", "take default budgets from `SIZE` (default the machine's or the container's memory)", setSize(&config.TotalMemory))
	flags.Func("timeout", "give up on a peer that is silent for `DURATION` (default "+rpc.DefaultTimeout.String()+")", setDuration(&config.Node.Timeout))
	flags.Func("drain-timeout", "drain for at most `DURATION` (default "+drainBound.String()+")", setDuration(&drainBound))
	flags.Func("role", "`ROLE` is compute to hold no replicas, or store to run no programs (default both)", func(role string) error {
		if config.NoStore, config.Node.NoTasks = role == "compute", role == "store"; !config.NoStore && !config.Node.NoTasks && role != "both" {
			return errors.New("want compute, store or both")
		}
		return nil
	})
	flags.BoolVar(&config.Node.Drivers, "drivers", false, "run remote drivers even with --role store")
	flags.StringVar(&config.Store.Contact.Zone, "zone", "", "keep replicas of a shard apart from others in `ZONE`")
	flags.Func("weight", "hold `W` times the usual share of replicas (default 1)", setNumber(&config.Store.Contact.Weight, 0.01, 100))
	flags.Func("resp", "take Redis clients at `ADDR`, and forward (default the node's port + 100)", setAddress(&config.RESP))
	flags.Func("resp-cluster", "take Redis Cluster clients at `ADDR` (default the node's port + 200)", setAddress(&config.RESPCluster))
	flags.BoolVar(&config.RESPClear, "resp-clear", false, "let Redis clients on other machines use the data token without TLS")
	flags.Func("ui", "serve the web page, metrics and probes at `ADDR` (default the node's port + 300)", setAddress(&config.UI))
	flags.Func("log-format", "log as `FORMAT`, text or json (default text)", func(format string) error {
		if config.Node.Log = nil; format == "json" {
			config.Node.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
		} else if format != "text" {
			return errors.New("want text or json")
		}
		return nil
	})
	storeFlags(flags, &config.Store)
	scaleFlags(flags, &config.Scale)
	flags.BoolVar(&tied, "until-stdin-ends", false, "for up: stop when standard input ends, and print all addresses")
	cobra.CheckErr(flags.MarkHidden("until-stdin-ends"))
	return cmd
}

func scaleFlags(flags *pflag.FlagSet, c *scale.Config) {
	c.Idle = scale.DefaultIdle
	flags.StringVar(&c.Deployment, "scale", "", "in a Kubernetes pod, scale the Deployment `NAME` with the waiting tasks")
	flags.IntVar(&c.Min, "scale-min", 0, "keep at least `N` of its pods")
	flags.Func("scale-max", "ask for at most `N` pods", setCount(&c.Max))
	flags.Func("scale-slots", "count on `N` slots in each pod", setCount(&c.Slots))
	flags.Func("scale-idle", "remove a pod that has been spare for `DURATION` (default "+c.Idle.String()+")", setDuration(&c.Idle))
}

// storeFlags adds the flags that up passes on to its nodes.
func storeFlags(flags *pflag.FlagSet, c *store.Config) {
	size := func(bytes int64) string { return strings.ReplaceAll(host.FormatSize(bytes), " ", "") }
	flags.Func("store-memory", "give the store's cache `SIZE` (default a quarter of the memory, and beside programs at most "+size(store.DefaultMemory)+")", setSize(&c.Memory))
	flags.Func("move-rate", "send at most `SIZE` a second to move replicas (default "+size(store.DefaultMoveRate)+")", setSize(&c.MoveRate))
	flags.Func("split-size", "split a shard that has grown to `SIZE` (default "+size(directory.DefaultSplitSize)+")", setSize(&c.Policy.SplitSize))
	flags.Func("split-rate", fmt.Sprintf("split a hot shard that serves `N` keys a second (default %d)", directory.DefaultSplitRate),
		setNumber(&c.Policy.SplitRate, 1, 1e12))
	flags.Func("replace-after", "replace the replicas of a node that is silent for `DURATION` (default "+directory.DefaultReplaceAfter.String()+")",
		setDuration(&c.Policy.ReplaceAfter))
}

// storeArgs returns the flags that give c. One that is 0 is left out.
func storeArgs(c store.Config) (args []string) {
	add := func(flag string, given bool, value any) {
		if given {
			args = append(args, flag, fmt.Sprint(value))
		}
	}
	add("--store-memory", c.Memory != 0, c.Memory)
	add("--move-rate", c.MoveRate != 0, c.MoveRate)
	add("--split-size", c.Policy.SplitSize != 0, c.Policy.SplitSize)
	add("--split-rate", c.Policy.SplitRate != 0, c.Policy.SplitRate)
	add("--replace-after", c.Policy.ReplaceAfter != 0, c.Policy.ReplaceAfter)
	return args
}

func runNode(all daemon.Config, drainBound time.Duration, tied bool) (err error) {
	config := &all.Node
	if config.Token, err = rpc.EnvToken(); err != nil {
		return err
	}
	if config.Join == "" {
		config.Listen = cmp.Or(config.Listen, defaultAddress)
	}
	if cache, err := os.UserCacheDir(); err == nil && config.Dir == "" {
		config.Dir = filepath.Join(cache, "brasa", "node")
		data, err := host.DataDir()
		if err != nil && !all.NoStore {
			return fmt.Errorf("the store needs a directory: give --dir (%w)", err)
		}
		all.DefaultStoreDir = filepath.Join(data, "node")
	}
	config.Publish, all.OwnsProcess = true, true
	config.Log = cmp.Or(config.Log, slog.New(slog.NewTextHandler(os.Stderr, nil)))

	// A node must clean up even if nobody reads its log any more.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	now, stopNow := context.WithCancel(context.Background())
	defer stopNow()
	soon, stopSoon := context.WithCancel(now)
	defer stopSoon()
	defer onSignal(func(syscall.Signal) {
		if soon.Err() != nil {
			stopNow()
		}
		stopSoon()
	})()
	if tied {
		go func() { // nothing can interrupt the read, so this ends with the process
			_, _ = io.Copy(io.Discard, os.Stdin)
			stopNow()
		}()
	}

	n, err := daemon.Start(soon, all)
	if err != nil {
		if soon.Err() != nil {
			return nil
		}
		return err
	}
	if proxy, cluster := n.RESP(); tied {
		fmt.Println(n.Address(), proxy, cluster, n.UI())
	} else {
		fmt.Println(n.Address())
	}
	select {
	case <-soon.Done():
	case <-n.Failed():
		return n.Close()
	}
	ctx, cancel := context.WithTimeout(now, drainBound)
	defer cancel()
	if errors.Is(n.Drain(ctx), context.DeadlineExceeded) {
		config.Log.Warn("left with work unfinished", "after", drainBound)
	}
	return n.Close()
}

// onSignal calls handle, until stop, for each signal that asks the process to end.
func onSignal(handle func(syscall.Signal)) (stop func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for sig := range signals {
			handle(sig.(syscall.Signal))
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-done
	}
}
