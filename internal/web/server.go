// Package web serves the web page and the probes.
package web

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// patience is how long a client may take over its request.
const patience = 10 * time.Second

// Config describes a Server.
type Config struct {
	Accept Accept
	// Ready answers the readiness probe.
	Ready func() bool
	Log   *slog.Logger
}

// A Server serves the page.
type Server struct {
	http http.Server
	wg   sync.WaitGroup
}

// Serve starts a Server that owns l.
func Serve(l net.Listener, c Config) *Server {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() bool { return true }))
	mux.Handle("GET /readyz", probe(c.Ready))
	s := &Server{http: http.Server{Handler: mux, ReadHeaderTimeout: patience, ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelDebug)}}
	sorted := listen(&s.wg, l, c.Accept)
	s.wg.Go(func() { _ = s.http.Serve(sorted) })
	return s
}

// Close ends all requests.
func (s *Server) Close() {
	_ = s.http.Close()
	s.wg.Wait()
}

func probe(ok func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ok() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}
