package progress

import (
	"os"

	"golang.org/x/term"
)

// defaultColumns is assumed of a terminal that reports no size.
const defaultColumns = 80

// prepare reports whether f is a terminal that understands escape sequences.
func prepare(f *os.File) (ok bool) {
	withDescriptor(f, func(fd int) { ok = term.IsTerminal(fd) && enableEscapes(fd) })
	return ok
}

// columns returns the terminal's present width, or 0 if this process runs in
// the background, where a bar would overwrite the shell's prompt.
func columns(f *os.File) (width int) {
	withDescriptor(f, func(fd int) {
		if inBackground(fd) {
			return
		}
		if width, _, _ = term.GetSize(fd); width <= 0 {
			width = defaultColumns
		}
	})
	return width
}

// withDescriptor calls use unless f is nil or closed. Unlike [os.File.Fd], it
// does not put the file in blocking mode.
func withDescriptor(f *os.File, use func(fd int)) {
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { use(int(fd)) })
	}
}
