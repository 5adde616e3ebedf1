package web

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
)

func TestClearTextBeyondLoopbackGetsOnlyProbes(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := Serve(l, Config{
		Accept: func(c net.Conn) (net.Conn, bool, error) { return c, false, nil },
		Key:    "key", Ready: func() bool { return false }, Log: slog.New(slog.DiscardHandler),
	})
	defer s.Close()
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/?key=key": 403, "/api/programs": 403} {
		r, err := http.Get("http://user:key@" + l.Addr().String() + path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(r.Body)
		if _ = r.Body.Close(); r.StatusCode != want {
			t.Errorf("%s: status %d, want %d: %s", path, r.StatusCode, want, body)
		}
	}
}

func TestOwnPageKeepsToLoopback(t *testing.T) {
	if _, _, stop, err := ServeOwn(":0"); err == nil {
		stop()
		t.Error("it listens on all addresses")
	}
}
