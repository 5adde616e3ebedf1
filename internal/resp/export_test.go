package resp

import (
	"cmp"
	"net"
	"time"
)

const (
	StrangerCommands = strangerCommands
	ChunkSize        = chunkSize
	ErrNeedsTLS      = errNeedsTLS
)

var Encode = encode

// Limits replace the defaults where they are not zero.
type Limits struct {
	Connections int
	Auth, Stall time.Duration
	Backlog     int64
}

func ServeLimited(proxy, cluster net.Listener, c Config, l Limits) *Server {
	d := defaultLimits
	return serve(proxy, cluster, c, limits{
		cmp.Or(l.Connections, d.connections), cmp.Or(l.Auth, d.auth), cmp.Or(l.Backlog, d.backlog), cmp.Or(l.Stall, d.stall),
	})
}

func (s *Server) Backlog() int64 { return s.backlog.Load() }

func (s *Server) Connections() (n int) {
	s.each(func(*conn) { n++ })
	return n
}

// Queueable reports whether a command can be in a transaction.
func Queueable(name string) bool { return byName[name] != nil && byName[name].plan != nil }
