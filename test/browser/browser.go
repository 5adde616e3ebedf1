//go:build unix

// Package browser drives the web page in headless Chromium, against the real command. It is a
// module of its own, so that the library does not depend on a browser's protocol.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/chromedp/chromedp"
)

// patience bounds each wait.
const patience = 30 * time.Second

// Tools are the paths of the command, and of the program that gives the page something to show.
type Tools struct{ Brasa, Tour string }

// Build builds the tools of the checkout at root into dir.
func Build(root, dir string) (Tools, error) {
	t := Tools{filepath.Join(dir, "brasa"), filepath.Join(dir, "tour")}
	for _, cmd := range []*exec.Cmd{
		exec.Command("go", "build", "-o", t.Brasa, "./cmd/brasa"),
		exec.Command(t.Brasa, "build", "-o", t.Tour, "./internal/web/testdata/tour"),
	} {
		cmd.Dir, cmd.Env = root, append(os.Environ(), "BRASA_UI=127.0.0.1:0") // links the page
		if out, err := cmd.CombinedOutput(); err != nil {
			return t, fmt.Errorf("%v: %w\n%s", cmd, err, out)
		}
	}
	return t, nil
}

// Start starts a process that gets SIGTERM when ctx ends, and returns its first line on the
// stream that pipe opens. The caller waits for it.
func Start(ctx context.Context, env []string, pipe func(*exec.Cmd) (io.ReadCloser, error), args ...string) (*exec.Cmd, string, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), env...), patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	out, err := pipe(cmd)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return cmd, "", err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	return cmd, strings.TrimSpace(line), err
}

// A Cluster is what brasa up has started.
type Cluster struct {
	Address, Token, UI string
	Nodes              []struct {
		PID               int
		Address, RESP, UI string
	}
	// Wait returns once it has stopped.
	Wait func() error `json:"-"`
}

// Up starts a cluster that stops when ctx ends.
func (t Tools) Up(ctx context.Context, dir string, flags ...string) (c Cluster, _ error) {
	cmd, _, err := Start(ctx, []string{"XDG_CONFIG_HOME=" + dir}, (*exec.Cmd).StdoutPipe, append([]string{t.Brasa, "up", "--dir", dir}, flags...)...)
	if c.Wait = cmd.Wait; err != nil {
		return c, fmt.Errorf("brasa up: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "cluster.json"))
	return c, errors.Join(err, json.Unmarshal(text, &c))
}

// Env makes a program use the cluster.
func (c Cluster) Env() []string {
	return []string{"BRASA_CLUSTER=" + c.Address, "BRASA_TOKEN=" + c.Token}
}

// Find returns the path of Chromium: BRASA_CHROMIUM, or else one on the PATH, or else "".
func Find() string {
	for _, name := range []string{os.Getenv("BRASA_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// Open starts a browser with an empty profile, and returns the context of its tab.
func Open(ctx context.Context) (tab context.Context, stop func(), _ error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Find()), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.IgnoreCertErrors, // a cluster signs its own
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	tab, _ = chromedp.NewContext(ctx) // it ends with its parent
	return tab, stop, chromedp.Do(tab, chromedp.Navigate("about:blank"))
}

// Await returns once a JavaScript expression is true.
func Await(tab context.Context, expression string) error {
	for late := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		ok, err := chromedp.Run(tab, chromedp.Evaluate[bool]("!!("+expression+")"))
		if ok {
			return nil
		}
		if time.Now().After(late) || tab.Err() != nil {
			text, _ := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
			return errors.Join(fmt.Errorf("never true: %s\nThe page says:\n%.3000s", expression, text), err)
		}
	}
}
