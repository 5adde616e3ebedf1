package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store"
	"github.com/brasa-engine/brasa/internal/web"
)

func upCommand() *cobra.Command {
	var c localCluster
	cmd := &cobra.Command{
		Use:   "up --nodes N --dir DIR",
		Short: "Run a cluster on this machine",
		Long: `Up starts N node processes on free loopback ports and stays in the foreground.
Once they are ready it writes DIR/cluster.json and prints the cluster's address.
It does not restart a node that dies. SIGTERM or Ctrl-C drains the nodes, and a
second signal ends them at once.`,
		Example:               "  brasa up --nodes 3 --dir /tmp/cluster",
		Args:                  usage(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE:                  func(*cobra.Command, []string) error { return c.run() },
	}
	flags := cmd.Flags()
	flags.Func("nodes", "start `N` nodes", setCount(&c.size))
	flags.StringVar(&c.dir, "dir", "", "keep the cluster's files in `DIR`")
	flags.Func("slots", "give each node `N` slots (default a share of the processors)", setCount(&c.slots))
	flags.Func("memory", "give each executor a budget of `SIZE` (default a share of half the memory)", setSize(&c.memory))
	flags.Func("timeout", "give up on a peer that is silent for `DURATION` (default "+rpc.DefaultTimeout.String()+")", setDuration(&c.timeout))
	storeFlags(flags, &c.store)
	cobra.CheckErr(cmd.MarkFlagRequired("nodes"))
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}

// clusterFile is cluster.json.
type clusterFile struct {
	Address string      `json:"address"`
	Token   string      `json:"token"`
	UI      string      `json:"ui"`
	Nodes   []nodeEntry `json:"nodes"`
}

type nodeEntry struct {
	PID         int    `json:"pid"`
	Address     string `json:"address"`
	RESP        string `json:"resp"`
	RESPCluster string `json:"resp_cluster"`
	UI          string `json:"ui"`
}

// A localCluster runs nodes as child processes.
type localCluster struct {
	size, slots int
	memory      int64
	timeout     time.Duration
	dir         string
	store       store.Config

	running sync.WaitGroup

	mu       sync.Mutex
	nodes    []*os.Process
	stopping bool
}

func (c *localCluster) run() (err error) {
	if c.dir, err = filepath.Abs(c.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.dir, "lock"))
	if locked, err := lock.TryLock(); err == nil && !locked {
		return fmt.Errorf("a cluster is already running in %s", c.dir)
	}
	defer lock.Close()
	path := filepath.Join(c.dir, "cluster.json")
	_ = os.Remove(path)
	defer os.Remove(path)

	defer onSignal(func(syscall.Signal) { c.stop() })()
	if err = c.start(path); err != nil && c.stop() {
		err = nil // a signal came first
	}
	c.running.Wait()
	if !c.stop() {
		return errors.New("all nodes have ended")
	}
	return err
}

// stop signals the nodes, and reports whether it had been called before.
func (c *localCluster) stop() (again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.nodes {
		_ = p.Signal(syscall.SIGTERM)
	}
	again, c.stopping = c.stopping, true
	return again
}

func (c *localCluster) start(path string) (err error) {
	var file clusterFile
	if file.Token, err = rpc.EnvToken(); err != nil {
		return err
	}
	var env []string
	for i := range c.size {
		entry, err := c.startNode(i, file.Address, env)
		if err != nil {
			return err
		}
		file.Address, file.Nodes = cmp.Or(file.Address, entry.Address), append(file.Nodes, entry)
		if file.Token == "" {
			tokenFile := node.TokenFile(c.nodeDir(0))
			env = []string{rpc.TokenFileVariable + "=" + tokenFile}
			if file.Token, err = rpc.ReadToken(tokenFile); err != nil {
				return err
			}
		}
	}
	gate, err := rpc.NewGate(file.Token)
	if err != nil {
		return err
	}
	file.UI = web.Link(file.Nodes[0].UI, gate.ViewKey())
	text, err := json.MarshalIndent(file, "", "  ")
	if err == nil {
		err = rpc.WriteSecret(path, string(text))
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "The cluster is ready. Try: brasa run --cluster %s PKG\nWatch it with: brasa ui --cluster %[1]s\n", file.Address)
		fmt.Println(file.Address)
	}
	return err
}

func (c *localCluster) nodeDir(i int) string { return filepath.Join(c.dir, "node-"+strconv.Itoa(i+1)) }

func (c *localCluster) nodeArgs(i int, join string) []string {
	// The first nodes take the processors that are left over.
	slots := max((runtime.GOMAXPROCS(0)+c.size-1-i)/c.size, 1)
	args := []string{
		"node", "--until-stdin-ends", "--listen", "127.0.0.1:0", "--dir", c.nodeDir(i),
		"--slots", strconv.Itoa(cmp.Or(c.slots, slots)),
		"--memory", strconv.FormatInt(cmp.Or(c.memory, node.DefaultMemory()/int64(c.size)), 10),
		"--timeout", cmp.Or(c.timeout, rpc.DefaultTimeout).String(),
	}
	if join != "" {
		args = append(args, "--join", join)
	}
	return append(args, storeArgs(c.store)...)
}

// startNode returns when node i is ready.
func (c *localCluster) startNode(i int, join string, env []string) (nodeEntry, error) {
	self, err := os.Executable()
	if err != nil {
		return nodeEntry{}, err
	}
	cmd := exec.Command(self, c.nodeArgs(i, join)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	// Ctrl-C must reach a node once, through this process.
	cmd.SysProcAttr = node.OwnGroup()
	// The pipe ends when this process does, however it does, and the node then stops.
	if _, err := cmd.StdinPipe(); err != nil {
		return nodeEntry{}, err
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = c.launch(cmd)
	}
	if err != nil {
		return nodeEntry{}, err
	}
	entry := nodeEntry{PID: cmd.Process.Pid}
	_, err = fmt.Fscanln(stdout, &entry.Address, &entry.RESP, &entry.RESPCluster, &entry.UI)
	c.running.Go(func() {
		if err := cmd.Wait(); err != nil {
			fmt.Fprintf(os.Stderr, "brasa: node %d ended: %v\n", i+1, err)
		}
	})
	if err != nil {
		return nodeEntry{}, fmt.Errorf("node %d did not start", i+1)
	}
	return entry, nil
}

func (c *localCluster) launch(cmd *exec.Cmd) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		return context.Canceled
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.nodes = append(c.nodes, cmd.Process)
	return nil
}
