//go:build linux && !race

package shell_test

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brasa-engine/brasa/internal/ptytest"
)

func inTerminal(t *testing.T) *process {
	display, terminal := ptytest.Open(t)
	if err := unix.IoctlSetWinsize(int(display.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 250}); err != nil {
		t.Fatal(err)
	}
	p := command(t, module, "shell")
	p.in, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = display, terminal, terminal, terminal
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.start()
	_ = terminal.Close()
	go io.Copy(p, display) //nolint:errcheck // it ends with an error when the terminal is closed
	p.await("1> ")
	return p
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	const left, up, ctrlA, ctrlC, ctrlD = "\x1b[D", "\x1b[A", "\x01", "\x03", "\x04"
	p := inTerminal(t)

	p.send("limit := 40; limit + 2" + left + "1" + ctrlA + "my\r") // mylimit := 40; limit + 12
	p.await(`undefined: limit(.|\n)*2> `)
	p.send(up + strings.Repeat(left, len("limit + 12")) + "my\r")
	p.await(`\n52\r\n(.|\n)*3> `)

	// Several lines, indented with a tab, with completion of a package, its member and a parameter's field.
	p.send("type row struct{ weight int }\r")
	p.await("4> ")
	p.send("func show(r row) string {\r")
	p.await(`5\| `)
	p.send("\treturn strcon\t.Ito\t(r.wei\t + myl\t)\r")
	p.await(`6\| `)
	p.send("}\r")
	p.await("7> ")
	p.send("unfinished(\r")
	p.await(`8\| `)
	p.send(ctrlC)
	p.await("7> ")
	p.send(`nums := e.Range(100, 2).Cache(); nums.Collect(ctx); show(row{2}) + "\x1b[2J"` + "\r")
	p.await(`\n39\r\n\(40 of 100 rows\)\r\n"42\\x1b\[2J"\r\n(.|\n)*8> `)

	// Ctrl-C cancels the job, and a second one leaves a line that ignores it.
	p.send(`nums.MapPart` + "\t" + `(func(t *brasa.Task, _ iter.Seq[int], _ func(int)) error { fmt.Println(6 * 111); <-t.Context().Done(); return nil }).Count(ctx); select {}` + "\r")
	p.await("666")
	p.send(ctrlC)
	p.await("error: interrupted")
	p.send(ctrlC)
	p.await(`goes on in the background(.|\n)*9> `)
	p.send(`nums.Count(ctx); go func() { panic(mylimit + 1) }()` + "\r")
	p.await(`\n100\r\n(.|\n)*panic: 41`)
	p.send(":cac\t\r")
	p.await(`nums +shell:7 +2 of 2 partitions(.|\n)*11> `)
	p.send(ctrlD)
	p.exits(0)

	p = inTerminal(t)
	p.send(up)
	p.await(":cache")
	p.send("\r")
	p.await(`Nothing is cached(.|\n)*2> `)
	p.send(":quit\r")
	p.exits(0)
}
