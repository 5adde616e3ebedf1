package brasatest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/ship"
)

// rebuiltVariable tells a test binary that Main has built and started it.
const rebuiltVariable = "BRASATEST_REBUILT"

// mainRuns is set before any test starts.
var mainRuns bool

// Main runs the tests in a binary whose functions can travel, and exits with their status. Call
// it from TestMain. Whatever TestMain does before that is also done by each node.
func Main(m *testing.M) {
	var (
		status int
		err    error
	)
	rebuilt := os.Getenv(rebuiltVariable) != ""
	switch {
	case slices.Contains(os.Args[1:], nodeArgument):
		err = serveNode()
	case ship.Lifted() || !supported:
		if mainRuns = true; rebuilt {
			_ = os.Unsetenv(rebuiltVariable) // it is not true of the processes that tests start
			go exitWithParent()
		}
		status = m.Run()
	case rebuilt:
		err = errors.New("the tests were built again, and their functions still cannot travel")
	default:
		status, err = rebuildAndRun()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "brasatest:", err)
		status = 1
	}
	os.Exit(status)
}

// exitWithParent relies on the parent to hold standard input open, and to write nothing.
func exitWithParent() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func rebuildAndRun() (status int, err error) {
	dir := scratch.Open("")
	defer dir.Close()
	binary, err := dir.NewPath()
	if err != nil {
		return 0, err
	}
	if err := project.BuildTest(".", binary, race); err != nil {
		return 0, fmt.Errorf("building the tests for a cluster: %w", err)
	}

	cmd := exec.Command(binary, withoutCoverage(os.Args[1:])...)
	cmd.Args[0], cmd.Env = os.Args[0], append(os.Environ(), rebuiltVariable+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			_ = cmd.Process.Signal(sig) // it may have ended
		case err := <-ended:
			if status := cmd.ProcessState.ExitCode(); status >= 0 {
				return status, nil
			}
			return 0, err
		}
	}
}

// withoutCoverage drops the flags that a binary without counters would refuse.
func withoutCoverage(args []string) []string {
	if testing.CoverMode() != "" {
		fmt.Fprintln(os.Stderr, "brasatest: coverage is not measured in tests that use a cluster")
	}
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "-test.coverprofile=") || strings.HasPrefix(arg, "-test.gocoverdir=")
	})
}

// requireMain stops a test that cannot have a cluster.
func requireMain(t testing.TB) {
	t.Helper()
	if !mainRuns {
		t.Fatal("brasatest: a cluster needs this in one of the package's test files:\n\n" +
			"\tfunc TestMain(m *testing.M) { brasatest.Main(m) }")
	}
	if !supported {
		t.Skipf("brasatest: nodes do not run on %s", runtime.GOOS)
	}
}
