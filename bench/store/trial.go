//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// A trial is the run of one part. It owns processes and files, and ctx is their time limit.
type trial struct {
	*benchmark
	ctx      context.Context
	data     string
	log      *os.File
	cleanups []func()
}

func (b *benchmark) try(ctx context.Context, p part) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.limit, fmt.Errorf("over the time limit of %v", b.limit))
	defer cancel()
	t := &trial{benchmark: b, ctx: ctx, data: filepath.Join(b.dir, p.name)}
	if t.log, err = os.CreateTemp("", "brasa-bench-*.log"); err != nil {
		return err
	}
	defer t.log.Close()
	err = p.run(t)
	if t.clear(); err != nil {
		return fmt.Errorf("%w\nthe log of its processes is %s", err, t.log.Name())
	}
	return os.Remove(t.log.Name())
}

// clear ends all processes and removes their data, so that nothing disturbs the next measurement.
func (t *trial) clear() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	t.cleanups = nil
	_ = os.RemoveAll(t.data)
}

func (t *trial) onClear(f func()) { t.cleanups = append(t.cleanups, f) }

// command returns a process that ends with the trial, or with this one.
func (t *trial) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "BRASA_") || strings.HasPrefix(entry, "ETCD_")
	})
	cmd.Stderr, cmd.SysProcAttr = t.log, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs a server until clear. The channel is closed when it has ended.
func (t *trial) start(cmd *exec.Cmd) (<-chan struct{}, error) {
	cmd.Stdout = t.log
	if err := os.MkdirAll(t.data, 0o700); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	t.onClear(func() {
		_ = cmd.Process.Kill()
		<-ended
	})
	return ended, nil
}

// await polls until a server is ready.
func (t *trial) await(ended <-chan struct{}, ready func() bool) error {
	for !ready() {
		if closed(ended) {
			return errors.New("a server has ended")
		}
		if err := rpc.Sleep(t.ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// build builds a package of the module in dir, from the repository's root, unless binary is set.
func (t *trial) build(binary *string, dir, pkg string) error {
	if *binary != "" {
		return nil
	}
	root, err := t.command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return err
	}
	dir = filepath.Join(string(bytes.TrimSpace(root)), dir)
	path := filepath.Join(t.dir, "bin", filepath.Base(filepath.Join(dir, pkg)))
	if err := t.command("go", "build", "-C", dir, "-o", path, pkg).Run(); err != nil {
		return fmt.Errorf("building %s: %w", filepath.Join(dir, pkg), err)
	}
	*binary = path
	return nil
}

// freeAddresses returns loopback addresses for servers that cannot pick their own.
func freeAddresses(n int) (addresses []string, _ error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses, nil
}
