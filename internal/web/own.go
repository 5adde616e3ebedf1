package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"

	"github.com/brasa-engine/brasa/internal/history"
)

// ServeOwn serves a program's own page. It has no certificate, and so keeps to loopback.
func ServeOwn(address string) (watch func(*history.Run), link string, stop func(), _ error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", nil, err
	}
	if !at.IP.IsLoopback() {
		return nil, "", nil, fmt.Errorf("%s is not on loopback: give an address such as 127.0.0.1:0, and forward the port", address)
	}
	l, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, "", nil, err
	}
	archive, key := new(history.Archive), rand.Text()
	s := Serve(l, Config{
		Accept: func(c net.Conn) (net.Conn, bool, error) { return c, true, nil },
		Key:    key, History: own{archive}, Ready: func() bool { return true }, Log: slog.New(slog.DiscardHandler),
	})
	return archive.Merge, Link(l.Addr().String(), key), s.Close, nil
}

type own struct{ archive *history.Archive }

func (o own) Programs(context.Context) []history.Program          { return o.archive.Programs() }
func (o own) Run(_ context.Context, q history.Query) *history.Run { return o.archive.Run(q) }
