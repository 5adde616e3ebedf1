package rpc

import (
	"errors"
	"io"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brasa-engine/brasa/internal/blockfile"
)

// Errors that keep their kind across a call, as [blockfile.ErrDamaged] does.
var (
	// ErrToken means that the two sides have different tokens.
	ErrToken = errors.New("wrong token")
	// ErrVersion means that the two sides have different protocol versions.
	ErrVersion = errors.New("incompatible protocol versions")
	// ErrRefused means that the node will not do what was asked, however often.
	ErrRefused = errors.New("refused")
	// ErrUnreachable means that the peer is gone, silent or leaving.
	ErrUnreachable = errors.New("unreachable")
)

var kinds = [...]struct {
	code codes.Code
	err  *error
}{
	{codes.Unauthenticated, &ErrToken},
	{codes.FailedPrecondition, &ErrVersion},
	{codes.InvalidArgument, &ErrRefused},
	{codes.Unavailable, &ErrUnreachable},
	{codes.DataLoss, &blockfile.ErrDamaged},
}

// A remoteError has the text that the peer or the transport gave it.
type remoteError struct {
	text string
	kind error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.kind }

func toStatus(err error) error {
	if err == nil {
		return nil
	}
	for _, k := range kinds {
		if errors.Is(err, *k.err) {
			return status.Error(k.code, err.Error())
		}
	}
	return status.Error(codes.Unknown, err.Error())
}

func fromStatus(err error) error {
	s, ok := status.FromError(err)
	if !ok || errors.Is(err, io.EOF) {
		return err
	}
	e := &remoteError{text: s.Message()}
	for _, k := range kinds {
		if s.Code() == k.code {
			e.kind = *k.err
		}
	}
	// Of an error in dialling or in the handshake, gRPC keeps only the text.
	if strings.Contains(e.text, errUnpinned.Error()) {
		return errUnpinned
	}
	if _, cause, ok := strings.Cut(e.text, "Error while dialing: "); ok {
		e.text = "cannot connect: " + strings.TrimSuffix(cause, `"`)
	}
	return e
}
