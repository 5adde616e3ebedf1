//go:build unix

package browser

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const markup = `<img src=x onerror="document.title='broken'">`

var tools Tools

func TestMain(m *testing.M) {
	if Find() == "" {
		fmt.Println("skipped: there is no Chromium")
		return
	}
	dir, err := os.MkdirTemp("", "brasa-browser-")
	if err == nil {
		defer os.RemoveAll(dir)
		tools, err = Build(filepath.Join("..", ".."), dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// A page is a tab whose console must stay free of errors, such as a breach of the page's policy.
type page struct {
	*testing.T
	tab context.Context
}

func open(t *testing.T, link string) page {
	tab, stop, err := Open(context.Background())
	if err != nil {
		stop()
		t.Fatal(err)
	}
	messages, done := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleException || m.Type == "error") && !strings.Contains(m.Text, "net::ERR_") {
				t.Errorf("the console says: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-done })
	p := page{t, tab}
	p.must(chromedp.Do(tab, chromedp.Navigate(link)))
	return p
}

func (p page) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// see waits until the text of the first element that matches has each of texts.
func (p page) see(selector string, texts ...string) {
	p.Helper()
	for _, text := range texts {
		p.must(Await(p.tab, fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text)))
	}
}

func (p page) click(selector string) {
	p.Helper()
	p.must(Await(p.tab, fmt.Sprintf("(e => e && (e.click(), true))(document.querySelector(%q))", selector)))
}

// shoot saves a light and a dark screenshot, if BRASA_SHOTS names a directory for them.
func (p page) shoot(name string) {
	dir := os.Getenv("BRASA_SHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(p.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		p.must(err)
		time.Sleep(100 * time.Millisecond)
		image, err := chromedp.Run(p.tab, chromedp.FullScreenshot(100))
		p.must(err)
		p.must(os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), image, 0o644))
	}
}

func up(t *testing.T, flags ...string) Cluster {
	c, err := tools.Up(t.Context(), t.TempDir(), append([]string{"--nodes", "3", "--slots", "2", "--memory", "256MiB"}, flags...)...)
	t.Cleanup(func() { _ = c.Wait() })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c Cluster) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), c.Env()...)
	return cmd
}

func TestJobThatLosesItsCoordinator(t *testing.T) {
	t.Parallel()
	c := up(t)
	link, err := c.command(t, tools.Brasa, "ui", "--cluster", c.Nodes[2].Address).Output()
	if err != nil || strings.Contains(string(link), c.Token) {
		t.Fatalf("brasa ui printed %q: %v", link, err)
	}
	p := open(t, strings.TrimSpace(string(link)))
	p.see("main", "No programs yet")
	p.must(Await(p.tab, "location.search === '' && document.cookie === ''"))
	p.shoot("empty")

	gate := filepath.Join(t.TempDir(), "gate")
	orders := c.command(t, tools.Tour, "orders", gate)
	p.must(orders.Start())
	p.click("#programs a")
	p.see("#job", "Collect", "running", "Repartition", "main.go:")
	p.must(Await(p.tab, "[...document.querySelectorAll('.stage')].at(-1)?.matches('.running')"))
	p.see("#caches", "24 of 24")
	p.see("#counters", "orders parsed240,000")

	p.must(syscall.Kill(c.Nodes[0].PID, syscall.SIGKILL))
	p.see("#errors", "The node was lost", c.Nodes[0].Address)
	p.see("#timeline", "failed")
	p.shoot("losing")
	p.must(os.WriteFile(gate, nil, 0o600))
	p.must(orders.Wait())
	p.see("#state", "done")
	p.see("#timeline", "recomputed", "retry")
	p.see("#counters", "240,000")
	p.shoot("job")

	p.click(`a[href="#/nodes"]`)
	p.see("#nodes", c.Nodes[0].Address+"unreachable", "coordinator")
	p.shoot("nodes")

	trouble := c.command(t, tools.Tour, "trouble", "")
	trouble.Env = append(trouble.Env, "BRASA_MEMORY=32MiB", "BRASA_CLUSTER="+c.Nodes[1].Address)
	if out, err := trouble.CombinedOutput(); !strings.Contains(string(out), "panic") {
		t.Fatalf("the program did not panic: %v\n%s", err, out)
	}
	p.click(`a.tab[href="#/programs"]`)
	p.see("#programs", "2 ended", "failed")
	p.shoot("programs")
	p.click("#programs a")
	p.see("main", "One key seems hot in GroupByKey", "Heavy spilling in", "was computed twice")
	p.see("#job", "The job failed", markup, "main.trouble")
	p.must(Await(p.tab, "!document.querySelector('#job').textContent.includes('Spilled')"))
	p.see("#counters", markup)
	p.see("#output", "printed "+markup)
	p.must(Await(p.tab, "!document.querySelector('main img') && document.title === 'Brasa'"))
	p.shoot("trouble")
}

func TestRebalance(t *testing.T) {
	t.Parallel()
	c := up(t, "--move-rate", "1MiB")
	p := open(t, c.UI+"#/store")
	p.see("#heat", "The store is empty")
	p.shoot("store-empty")
	p.must(chromedp.Do(p.tab, chromedp.Navigate(strings.Replace(c.UI, "http:", "https:", 1)+"#/store")))
	p.must(Await(p.tab, "location.protocol === 'https:' && document.querySelector('#ring')"))

	conn, err := net.Dial("tcp", c.Nodes[0].RESP)
	p.must(err)
	defer conn.Close()
	replies := bufio.NewReader(conn)
	call := func(commands ...[]string) (err error) {
		var text strings.Builder
		for _, words := range commands {
			fmt.Fprintf(&text, "*%d\r\n", len(words))
			for _, word := range words {
				fmt.Fprintf(&text, "$%d\r\n%s\r\n", len(word), word)
			}
		}
		_, err = io.WriteString(conn, text.String())
		for i := 0; i < len(commands) && err == nil; i++ {
			var reply string
			if reply, err = replies.ReadString('\n'); strings.HasPrefix(reply, "-") {
				err = fmt.Errorf("%s: %s", commands[i][0], reply)
			}
		}
		return err
	}
	commands := [][]string{{"AUTH", c.Token}}
	for i := range 2000 {
		commands = append(commands, []string{"SET", fmt.Sprint("user:", i), strings.Repeat(fmt.Sprint(i*7919), 400)})
	}
	p.must(call(commands...))
	p.see("#heat", "default")
	p.must(Await(p.tab, "document.querySelectorAll('.heat div').length === 64 && document.querySelectorAll('.ring g').length === 65"))

	commands = nil
	for range 5000 {
		commands = append(commands, []string{"EXISTS", markup})
	}
	p.must(call(commands...))
	p.see("#hot", markup)
	p.see(".advice", "One key is hot in default")

	node, _, err := Start(t.Context(), append(c.Env(), "XDG_CONFIG_HOME="+t.TempDir()), (*exec.Cmd).StdoutPipe,
		tools.Brasa, "node", "--join", c.Address, "--dir", t.TempDir(), "--move-rate", "1MiB")
	t.Cleanup(func() { _ = node.Wait() })
	p.must(err)
	p.see("#moves", "n4")
	p.shoot("store")
	p.see("#moves", "Every shard is where it should be")
	p.must(Await(p.tab, "document.querySelector('#holders tr:nth-child(4) td:nth-child(5)').textContent >= 45"))
	p.must(Await(p.tab, "!document.querySelector('main img')"))
}

func TestProgramsOwnPage(t *testing.T) {
	t.Parallel()
	tour, line, err := Start(t.Context(), []string{"BRASA_UI=127.0.0.1:0"}, (*exec.Cmd).StderrPipe,
		tools.Tour, "tasks", "5000")
	t.Cleanup(func() { _ = tour.Wait() })
	_, link, found := strings.Cut(line, "watch it at ")
	if !found {
		t.Fatalf("the program said %q: %v", line, err)
	}
	p := open(t, link)
	p.see("#state", "done")
	p.must(Await(p.tab, "document.querySelector('canvas').dataset.tasks === '5000'"))
	p.shoot("own")
	p.must(tour.Process.Signal(os.Interrupt))
	p.must(tour.Wait())
	p.see("header", "offline")
	p.see("#job", "5,000 of 5,000 tasks")
}
