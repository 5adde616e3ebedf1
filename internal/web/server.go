// Package web serves the web page, the same data as JSON, and the probes.
//
// What must always hold:
//
//   - Only the probes answer without a credential, in clear text beyond loopback, or under a
//     name that is not this server's. They tell nothing but their status.
//   - Nothing here changes anything, and a browser is given only a key that can do no more.
//   - The page loads nothing from elsewhere, and cannot turn text into markup.
package web

import (
	"context"
	"embed"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// patience is how long a client may take over its request.
const patience = 10 * time.Second

//go:embed page
var page embed.FS

// Config describes a Server.
type Config struct {
	Accept Accept
	// Key lets its holder see all. So does a password for which Admits, if set, is true.
	Key    string
	Admits func(password string) bool
	// Names are the server's, besides localhost and numeric addresses.
	Names   []string
	History History
	// More has further handlers for holders of the key, by pattern.
	More map[string]http.Handler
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
	files, _ := fs.Sub(page, "page") // the name is valid
	inner := http.NewServeMux()
	inner.Handle("GET /", http.FileServerFS(files))
	inner.Handle("GET /api/programs", JSON(func(r *http.Request) (Programs, error) { return programs(r, c) }))
	inner.Handle("GET /api/programs/{id}", serveRun(c.History))
	for pattern, handler := range c.More {
		inner.Handle(pattern, handler)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() bool { return true }))
	mux.Handle("GET /readyz", probe(c.Ready))
	mux.Handle("/", guard(c, inner))

	s := &Server{http: http.Server{
		Handler: mux, ReadHeaderTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, accepted net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, accepted)
		},
	}}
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
