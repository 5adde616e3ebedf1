package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"
	"golang.org/x/term"
)

// A reader gives the lines of input.
type reader interface {
	// read returns the line with a number. pending are those before it of the same input.
	read(number int, pending []string) (string, error)
	interactive() bool
	close()
}

// errDiscarded says that the user gave up the input.
var errDiscarded = liner.ErrPromptAborted

func openReader(s *session) reader {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return script{bufio.NewReader(os.Stdin)}
	}
	e := &editor{State: liner.NewLiner()}
	e.SetCtrlCAborts(true)
	e.SetMultiLineMode(true)
	e.SetTabCompletionStyle(liner.TabPrints)
	e.SetWordCompleter(func(line string, at int) (string, []string, string) {
		head, tail := string([]rune(line)[:at]), string([]rune(line)[at:])
		word, names := s.complete(context.Background(), e.pending+head)
		return strings.TrimSuffix(head, word), names, tail
	})
	e.openHistory()
	return e
}

type script struct{ in *bufio.Reader }

func (s script) read(int, []string) (string, error) {
	line, err := s.in.ReadString('\n')
	if line != "" {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}

func (script) interactive() bool { return false }
func (script) close()            {}

type editor struct {
	*liner.State
	pending string
	history *os.File // nil if it cannot be written
}

// openHistory loads the latest lines, and keeps the file to those. A shell works without it.
func (e *editor) openHistory() {
	dir, err := os.UserCacheDir()
	if err != nil {
		return
	}
	if e.history, err = os.OpenFile(filepath.Join(dir, "brasa", "shell-history"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return
	}
	lines := 0
	for in := bufio.NewReader(e.history); ; lines++ {
		line, err := in.ReadString('\n')
		if err != nil {
			break
		}
		e.AppendHistory(strings.TrimSuffix(line, "\n"))
	}
	if lines > 2*liner.HistoryLimit && e.history.Truncate(0) == nil {
		_, _ = e.WriteHistory(e.history)
	}
}

func (e *editor) read(number int, pending []string) (string, error) {
	prompt := fmt.Sprintf("%d> ", number)
	if e.pending = ""; len(pending) > 0 {
		prompt, e.pending = fmt.Sprintf("%d| ", number), strings.Join(pending, "\n")+"\n"
	}
	line, err := e.Prompt(prompt)
	if err != nil && !errors.Is(err, errDiscarded) {
		fmt.Println()
	}
	if strings.TrimSpace(line) != "" {
		e.AppendHistory(line)
		_, _ = e.history.WriteString(line + "\n")
	}
	return line, err
}

func (*editor) interactive() bool { return true }

func (e *editor) close() { _, _ = e.Close(), e.history.Close() }
