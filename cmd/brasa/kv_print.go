package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/store/coding"
)

// A printer writes results as tables or as JSON. A failed write shows when out is flushed.
type printer struct {
	out     *bufio.Writer
	json    bool
	printed bool
}

// result prints v as JSON, or else a line of text.
func (p *printer) result(v any, format string, args ...any) error {
	if p.json {
		return p.encode(v)
	}
	_, err := fmt.Fprintf(p.out, format+"\n", args...)
	return err
}

// encode prints one line of JSON, in which nothing can drive a terminal.
func (p *printer) encode(v any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	safe := p.out.AvailableBuffer()
	for _, r := range line.String() {
		if r == '\n' || strconv.IsPrint(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	_, err := p.out.Write(safe)
	return err
}

// A table is printed when it ends, unless it has no rows.
type table struct {
	p      *printer
	header string
	w      *tabwriter.Writer
}

// table begins one, with tabs between the names in its header.
func (p *printer) table(header string) *table { return &table{p: p, header: header} }

// gap parts what follows from what was printed before.
func (p *printer) gap() {
	if p.printed {
		fmt.Fprintln(p.out)
	}
	p.printed = true
}

func (t *table) row(cells ...any) {
	if t.w == nil {
		t.p.gap()
		t.w = tabwriter.NewWriter(t.p.out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(t.w, t.header)
	}
	for i, cell := range cells {
		if i > 0 {
			fmt.Fprint(t.w, "\t")
		}
		if text, ok := cell.(string); ok && text != "" {
			cell = coding.Bytes(text)
		}
		fmt.Fprint(t.w, cell)
	}
	fmt.Fprintln(t.w)
}

func (t *table) end() {
	if t.w != nil {
		_ = t.w.Flush()
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// amount prints a count or a rate, with a decimal only where that matters.
func amount(x float64) string {
	if x < 10 {
		return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64)
	}
	return humanize.Comma(int64(math.Round(x)))
}

func size(x float64) string { return host.FormatSize(int64(x)) }

func percent(x float64) string { return fmt.Sprintf("%.1f%%", 100*x) }

// times prints how many times the mean something is.
func times(x, mean float64) string {
	if mean == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", x/mean)
}
