//go:build unix

package brasatest_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/brasatest"
)

// roleVariable makes TestInAnotherProcess play a part for another test.
const roleVariable = "BRASATEST_TEST_ROLE"

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func TestTasksRunOnEveryNodeAndAllGoesWithTheTest(t *testing.T) {
	var pids []int
	var dir string
	t.Run("cluster", func(t *testing.T) {
		c, offset := brasatest.Start(t, 2, brasatest.Timeout(time.Minute)), 10
		nodes, err := c.Engine().Range(2, 2).Map(func(int) int { return offset + brasatest.Node() }).Collect(t.Context())
		if slices.Sort(nodes); !slices.Equal(nodes, []int{10, 11}) || brasatest.Node() != -1 {
			t.Errorf("tasks gave %v, %v, and the test is on node %d", nodes, err, brasatest.Node())
		}
		pids, dir = append(c.Executors(0), c.Executors(1)...), c.Dir(0)
	})
	if len(pids) != 2 {
		t.Errorf("the executors were %v", pids)
	}
	for _, pid := range pids {
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("executor %d is still there: %v", pid, err)
		}
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s is still there: %v", dir, err)
	}
}

// recorder keeps the failures that a Cluster reports.
type recorder struct {
	testing.TB
	errors []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestAFaultThatCannotHappenFailsTheTest(t *testing.T) {
	r := &recorder{TB: t}
	c := brasatest.Start(r, 1)
	c.Kill(1)
	c.Kill(0)
	c.Freeze(0)
	want := []string{
		"brasatest: killing node 1: the cluster's nodes are numbered from 0 to 0",
		"brasatest: freezing node 0: it has ended",
	}
	if !slices.Equal(r.errors, want) {
		t.Errorf("got %q, want %q", r.errors, want)
	}
}

func TestInAnotherProcess(t *testing.T) {
	if os.Getenv(roleVariable) == "" {
		t.Skip("another test runs this one")
	}
	c := brasatest.Start(t, 2)
	c.Engine()
	c.Freeze(1)
	fmt.Println("ready", c.Address(0), c.Address(1), c.Dir(0), c.Dir(1))
	time.Sleep(time.Minute)
	t.Fatal("nobody killed this process")
}

func TestNodesGoWhenTheTestProcessIsKilled(t *testing.T) {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(binary, "-test.run=^TestInAnotherProcess$")
	cmd.Env = append(os.Environ(), roleVariable+"=victim")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	_ = cmd.Process.Kill() // it may have failed by itself
	fields := strings.Fields(line)
	if err := cmd.Wait(); len(fields) != 5 || fields[0] != "ready" {
		t.Fatalf("it printed %q and ended with %v", line, err)
	}
	for _, address := range fields[1:3] {
		await(t, "the node at "+address+" has ended", func() bool { return !listens(address) })
	}
	for _, dir := range fields[3:] {
		await(t, dir+" is gone", func() bool {
			_, err := os.Stat(dir)
			return errors.Is(err, os.ErrNotExist)
		})
	}
}

func TestAForgottenMainIsExplained(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a test binary")
	}
	output, err := exec.Command("go", "test", "./testdata/forgotten").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "func TestMain(m *testing.M) { brasatest.Main(m) }") {
		t.Errorf("go test ended with %v:\n%s", err, output)
	}
}
