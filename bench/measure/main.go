//go:build linux

// Command measure runs one command and writes its wall time and peak memory to
// a JSON file. When it exits, nothing in the command's process group is left.
//
//	measure REPORT SECONDS COMMAND [ARG...]
//
// It is a program of its own because Linux starts a child's ru_maxrss at the
// size of the parent, which for the Python harness would hide a small process.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type report struct {
	Seconds   float64 `json:"seconds"`
	PeakRSSMB float64 `json:"peak_rss_mb"`
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "measure:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 {
		return errors.New("usage: measure REPORT SECONDS COMMAND [ARG...]")
	}
	limit, err := time.ParseDuration(args[1] + "s")
	if err != nil {
		return err
	}
	r, err := measure(args[2:], limit)
	if err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(args[0], data, 0o666)
}

func measure(argv []string, limit time.Duration) (report, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return report{}, err
	}
	// Orphans become children of this process, so that it can wait for them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return report{}, err
	}
	runtime.LockOSThread() // Pdeathsig follows the thread that forks.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	attr := &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}

	// os/exec would add a trial fork of its own to the timed span.
	start := time.Now()
	pid, err := syscall.ForkExec(path, argv, attr)
	if err != nil {
		return report{}, fmt.Errorf("%s: %w", path, err)
	}
	defer endGroup(pid)

	var (
		r      report
		status syscall.WaitStatus
		exited = make(chan error, 1)
	)
	go func() {
		var usage syscall.Rusage
		err := wait(pid, &status, &usage)
		r = report{Seconds: time.Since(start).Seconds(), PeakRSSMB: float64(usage.Maxrss) / 1024}
		exited <- err
	}()
	select {
	case err = <-exited:
	case sig := <-signals:
		return report{}, fmt.Errorf("stopped: %v", sig)
	case <-time.After(limit):
		return report{}, fmt.Errorf("stopped at the time limit of %v", limit)
	}
	switch {
	case err != nil:
		return r, err
	case status.Signaled():
		return r, fmt.Errorf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return r, fmt.Errorf("exit status %d", status.ExitStatus())
	}
	return r, nil
}

// endGroup kills a process group and waits until all its members are gone.
func endGroup(pgid int) {
	_ = syscall.Kill(-pgid, syscall.SIGKILL) // fails if none is left
	for wait(-pgid, nil, nil) == nil {
	}
}

func wait(pid int, status *syscall.WaitStatus, usage *syscall.Rusage) error {
	for {
		if _, err := syscall.Wait4(pid, status, 0, usage); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
