package brasatest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/internal/node"
)

// nodeArgument makes a test binary a node.
const nodeArgument = "-brasatest.node"

// Node returns the number of the node that the calling task runs on, or -1 in the test's own process.
func Node() int {
	// Variables, also those of the environment, have the driver's values in a task. But an
	// executor runs its node's copy of the binary.
	path, _ := os.Executable() // without one, the loop finds nothing
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		number, ok := strings.CutPrefix(filepath.Base(path), nodePrefix)
		if i, err := strconv.Atoi(number); ok && err == nil && strings.HasPrefix(filepath.Base(filepath.Dir(path)), clusterPrefix) {
			return i
		}
	}
	return -1
}

// serveNode is the main function of a node. Standard input brings the settings, which hold the
// token, and ends when the test does.
func serveNode() error {
	var config node.Config
	if err := json.NewDecoder(os.Stdin).Decode(&config); err != nil {
		return err
	}
	config.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	// Both may come when the test's process dies, and there is cleaning up to do then.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)

	test, endTest := context.WithCancel(context.Background())
	go func() { // nothing can interrupt the read, so this ends with the process
		_, _ = io.Copy(io.Discard, os.Stdin)
		endTest()
	}()
	defer func() {
		if test.Err() != nil {
			_ = os.RemoveAll(filepath.Dir(config.Dir)) // the cluster's; the last node to go succeeds
		}
	}()
	serving, stop := signal.NotifyContext(test, syscall.SIGTERM)
	defer stop()
	n, err := node.StartContext(serving, config)
	if err != nil {
		return err
	}
	fmt.Println(n.Address())
	<-serving.Done()
	if err := n.Drain(test); test.Err() == nil {
		return err
	}
	return nil
}

// A process is one life of a node.
type process struct {
	cmd      *exec.Cmd
	address  string
	lifeline io.Closer
	ended    chan struct{}
	err      error // of its exit, once it has ended

	// Guarded by the Cluster's mu.
	killed, frozen  bool
	frozenExecutors []int // their numbers stay theirs, since a frozen node reaps nothing
}

// startNode returns once the node has joined.
func startNode(config node.Config, log io.Writer) (*process, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(binary, nodeArgument), ended: make(chan struct{})}
	p.cmd.Stderr, p.cmd.SysProcAttr = log, nodeAttributes()
	stdin, inErr := p.cmd.StdinPipe()
	stdout, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.lifeline = stdin
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = json.NewEncoder(stdin).Encode(config) // a node that has died gives no address

	// TestMain may print before it calls Main.
	lines := bufio.NewScanner(stdout)
	for !strings.HasPrefix(p.address, loopback) {
		if !lines.Scan() {
			return nil, fmt.Errorf("it ended before it was ready: %w", errors.Join(lines.Err(), p.cmd.Wait()))
		}
		p.address = lines.Text()
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// wait kills a node that does not end in time.
func (p *process) wait() error {
	select {
	case <-p.ended:
		return p.err
	case <-time.After(patience):
		_ = p.cmd.Process.Kill() // it may just have ended
		<-p.ended
		return fmt.Errorf("it had not ended after %v", patience)
	}
}

// wake ends a freeze with sig.
func (p *process) wake(sig syscall.Signal) error {
	for _, pid := range p.frozenExecutors {
		_ = signalGroup(pid, sig) // it may have died before the freeze
	}
	p.frozen, p.frozenExecutors = false, nil
	return p.cmd.Process.Signal(sig)
}

// A logBuffer collects what all nodes print.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
