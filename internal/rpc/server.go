package rpc

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
)

const (
	service = "brasa.Node"

	credentialKey = "brasa-credential"
	versionKey    = "brasa-version"
	timeoutKey    = "brasa-timeout"
)

// A Handler serves one call. Its error reaches the caller.
type Handler func(*Stream) error

// Handle makes a Handler that first reads the request.
func Handle[Request any](serve func(*Stream, Request) error) Handler {
	return func(s *Stream) error {
		var request Request
		if err := s.Get(&request); err != nil {
			return err
		}
		return serve(s, request)
	}
}

// A Server serves routes to holders of a token.
type Server struct {
	grpc    *grpc.Server
	keys    *keys
	timeout time.Duration
	wg      sync.WaitGroup
}

// Serve starts a Server that owns listener. A caller may be silent for timeout.
func Serve(listener net.Listener, token string, timeout time.Duration, routes map[Route]Handler) (*Server, error) {
	keys, err := newKeys(token)
	if err != nil {
		return nil, err
	}
	if keys.private == nil {
		return nil, ErrDataToken
	}
	s := &Server{keys: keys, timeout: timeout}
	s.grpc = grpc.NewServer(
		grpc.Creds(transport{keys}),
		grpc.UnaryInterceptor(s.guardUnary), grpc.StreamInterceptor(s.guardStream),
		// Without this, gRPC would answer for unknown routes ahead of the guards.
		grpc.UnknownServiceHandler(func(_ any, raw grpc.ServerStream) error {
			if others := routes[RouteOthers]; others != nil {
				return toStatus(s.serve(raw, others))
			}
			return toStatus(fmt.Errorf("%w: no such route", ErrRefused))
		}),
		grpc.ForceServerCodecV2(chunkCodec{}), grpc.WaitForHandlers(true),
		grpc.ConnectionTimeout(handshakeTimeout), grpc.MaxHeaderListSize(16<<10),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(8*window),
		grpc.ReadBufferSize(ioBufferSize), grpc.WriteBufferSize(ioBufferSize))
	desc := grpc.ServiceDesc{ServiceName: service}
	for route, handler := range routes {
		desc.Streams = append(desc.Streams, grpc.StreamDesc{
			StreamName: string(route), ClientStreams: true, ServerStreams: true,
			Handler: func(_ any, raw grpc.ServerStream) error { return toStatus(s.serve(raw, handler)) },
		})
	}
	s.grpc.RegisterService(&desc, nil)
	s.wg.Go(func() { _ = s.grpc.Serve(newClosingListener(listener)) })
	return s, nil
}

// Methods returns the gRPC name of every registered route.
func (s *Server) Methods() (names []string) {
	for name, info := range s.grpc.GetServiceInfo() {
		for _, method := range info.Methods {
			names = append(names, "/"+name+"/"+method.Name)
		}
	}
	return names
}

// Close ends all calls and waits for their handlers.
func (s *Server) Close() {
	s.grpc.Stop()
	s.wg.Wait()
}

func (s *Server) guardUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if err := s.admit(ctx, ""); err != nil {
		return nil, toStatus(err)
	}
	return next(ctx, request)
}

func (s *Server) guardStream(server any, raw grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	if err := s.admit(raw.Context(), info.FullMethod); err != nil {
		return toStatus(err)
	}
	return next(server, raw)
}

// admit is the one check that every call passes.
func (s *Server) admit(ctx context.Context, method string) error {
	switch s.keys.access(header(ctx, credentialKey)) {
	case NoAccess:
		return fmt.Errorf("%w: %s", ErrToken, tokenAdvice)
	case DataAccess:
		if !slices.Contains(dataRoutes, Route(strings.TrimPrefix(method, "/"+service+"/"))) {
			return ErrDataToken
		}
	}
	if version := header(ctx, versionKey); version != Version {
		return fmt.Errorf("%w: the node speaks %q and its caller %q; build both from one release of Brasa", ErrVersion, Version, version)
	}
	return nil
}

func header(ctx context.Context, key string) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",")
}

// serve runs handler on a goroutine of its own. A gRPC server can interrupt a
// blocked send or receive only by returning from the call, as this does on Abort.
func (s *Server) serve(raw grpc.ServerStream, handler Handler) error {
	stream := newStream(raw.Context(), s.timeout)
	if d, err := time.ParseDuration(header(raw.Context(), timeoutKey)); err == nil {
		stream.peerTimeout = max(d, 10*time.Millisecond)
	}
	stream.access = s.keys.access(header(raw.Context(), credentialKey))
	stream.start(raw)
	result := make(chan error, 1)
	s.wg.Go(func() {
		result <- handler(stream)
		stream.Close()
	})
	<-stream.ctx.Done()
	select {
	case err := <-result:
		return err
	default:
		return context.Cause(stream.ctx)
	}
}

// Access is what the token of the caller of a server's Stream allows.
func (s *Stream) Access() Access { return s.access }

// FromLoopback reports whether the caller of a server's Stream is on loopback.
func (s *Stream) FromLoopback() bool {
	p, ok := peer.FromContext(s.ctx)
	return ok && isLoopback(p.Addr)
}
