package deploy

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const (
	// hang is how long anything may take before it is taken to hang.
	hang  = 2 * time.Minute
	token = "a-token-that-is-long-enough"
	// rightSum begins the output of the program's sum job.
	rightSum = "sum=4999950000 "
	module   = "../.."
)

// bin holds the binaries that the tests build.
var bin string

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == containerArgument {
		fmt.Fprintln(os.Stderr, runContainer(os.Args[2]))
		os.Exit(1)
	}
	var err error
	if bin, err = os.MkdirTemp("", "brasa-deploy-"); err == nil {
		err = os.Chmod(bin, 0o755)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

// built returns the path of a binary, which command makes at OUT unless it is there.
func built(t *testing.T, name string, command ...string) string {
	t.Helper()
	path := filepath.Join(bin, name)
	if _, err := os.Stat(path); err != nil {
		command[slices.Index(command, "OUT")] = path
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = module
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
	return path
}

func brasa(t *testing.T) string {
	return built(t, "brasa", "go", "build", "-ldflags=-s -w", "-o", "OUT", "./cmd/brasa")
}

const programPackage = "./test/deploy/testdata/program"

func program(t *testing.T) string {
	return built(t, "program", brasa(t), "build", "-o", "OUT", programPackage)
}

// needs skips a test unless the programs are there.
func needs(t *testing.T, programs ...string) {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip("it needs", name)
		}
	}
}

func slow(t *testing.T) {
	if os.Getenv("BRASA_SOAK") != "1" {
		t.Skip("it needs BRASA_SOAK=1")
	}
}

// network returns hosts that can reach only each other.
func network(t *testing.T, hosts int) *testbed.Network {
	if err := testbed.CanIsolate(); err != nil {
		t.Skip(err)
	}
	n, err := testbed.NewNetwork(hosts)
	must(t, err)
	t.Cleanup(func() { must(t, n.Remove()) })
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline, pause := time.Now().Add(hang), 10*time.Millisecond; !done(); pause = min(pause*3/2, time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
		time.Sleep(pause)
	}
}

// A buffer is safe for concurrent use.
type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A process ends with its test at the latest.
type process struct {
	t        *testing.T
	cmd      *exec.Cmd
	out, log buffer
	ended    chan struct{}
}

// environment has the token, and none of this machine's settings for Brasa or the programs around it.
func environment(more []string) []string {
	return slices.Concat(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasSuffix(name, "_PROXY") || slices.ContainsFunc([]string{"BRASA_", "AWS_", "SLURM_", "KUBE", "HELM_"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}), []string{"BRASA_TOKEN=" + token, "BRASA_LOCAL_READS=0", "AWS_EC2_METADATA_DISABLED=true"}, more)
}

func start(t *testing.T, env []string, command ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.Command(command[0], command[1:]...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = module, environment(env), &p.out, &p.log
	p.cmd.SysProcAttr, p.cmd.WaitDelay = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, time.Second
	must(t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // status tells
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if log := p.log.String(); t.Failed() && log != "" {
			t.Logf("%.200s:\n%s", p.cmd, log[max(len(log)-2500, 0):])
		}
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// status waits for the end.
func (p *process) status() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(hang):
		p.t.Fatalf("%v hangs", p.cmd)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) stop(sig syscall.Signal) (status int) {
	_ = p.cmd.Process.Signal(sig) // it may have ended
	return p.status()
}

// output waits for success.
func (p *process) output() string {
	p.t.Helper()
	if status := p.status(); status != 0 {
		p.t.Fatalf("%v ended with status %d:\n%s%s", p.cmd, status, &p.out, &p.log)
	}
	return p.out.String()
}

// says waits for text in the log or the output.
func (p *process) says(text string) *process {
	p.t.Helper()
	await(p.t, fmt.Sprintf("%q from %v", text, p.cmd), func() bool {
		running := p.running()
		said := strings.Contains(p.log.String()+p.out.String(), text)
		if !said && !running {
			p.t.Fatalf("%v ended without %q", p.cmd, text)
		}
		return said
	})
	return p
}

// ready waits for a node.
func (p *process) ready() *process {
	p.t.Helper()
	await(p.t, "a node", func() bool { return p.out.String() != "" || !p.running() })
	return p.says("node is ready")
}
