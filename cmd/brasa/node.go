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
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
)

// defaultAddress is where a coordinator listens unless told otherwise.
const defaultAddress = "127.0.0.1:7411"

func nodeCommand() *cobra.Command {
	var (
		config     node.Config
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
	flags.Func("join", "join the cluster of the node at `ADDR`", setAddress(&config.Join))
	flags.Func("listen", "listen on `ADDR` (default "+defaultAddress+", or a free loopback port with --join)", setAddress(&config.Listen))
	flags.StringVar(&config.Advertise, "advertise", "", "tell others to reach this node at `HOST[:PORT]`")
	flags.StringVar(&config.Dir, "dir", "", "keep files in `DIR` (default brasa/node in the user's cache directory)")
	flags.Func("slots", "run `N` tasks at once (default one for each processor)", setCount(&config.Slots))
	flags.Func("memory", "give each executor a budget of `SIZE` (default half the machine's memory)", setSize(&config.Memory))
	flags.Func("timeout", "give up on a peer that is silent for `DURATION` (default "+rpc.DefaultTimeout.String()+")", setDuration(&config.Timeout))
	flags.Func("drain-timeout", "drain for at most `DURATION` (default "+drainBound.String()+")", setDuration(&drainBound))
	flags.BoolVar(&tied, "until-stdin-ends", false, "stop when standard input ends")
	cobra.CheckErr(flags.MarkHidden("until-stdin-ends"))
	return cmd
}

func runNode(config node.Config, drainBound time.Duration, tied bool) (err error) {
	if config.Token, err = rpc.EnvToken(); err != nil {
		return err
	}
	if config.Join == "" {
		config.Listen = cmp.Or(config.Listen, defaultAddress)
	}
	if cache, err := os.UserCacheDir(); err == nil {
		config.Dir = cmp.Or(config.Dir, filepath.Join(cache, "brasa", "node"))
	}
	config.Publish = true
	config.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))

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

	n, err := node.StartContext(soon, config)
	if err != nil {
		if soon.Err() != nil {
			return nil
		}
		return err
	}
	fmt.Println(n.Address())
	<-soon.Done()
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
