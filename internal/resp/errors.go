package resp

import (
	"errors"
	"fmt"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A refusal is an error as the client sees it, beginning with its code.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

const (
	errSyntax    refusal = "ERR syntax error"
	errInteger   refusal = "ERR value is not an integer or out of range"
	errNoAuth    refusal = "NOAUTH Authentication required."
	errCrossSlot refusal = "CROSSSLOT Keys in request don't hash to the same slot"
	errNeedsTLS  refusal = "DENIED beyond loopback this port needs TLS: connect with --tls and the cluster's certificate as " +
		"the authority (server name brasa), or start the node with --resp-clear and use the data token"
)

// codeErrors are the codes of operations that Redis reports as errors.
var codeErrors = [proto.Failed + 1]error{
	proto.NotInteger: errInteger,
	proto.NotFloat:   refusal("ERR value is not a valid float"),
	proto.Overflow:   refusal("ERR increment or decrement would overflow"),
	proto.TooLarge:   refusal("ERR string exceeds maximum allowed size (4 MiB)"),
}

func errArity(name string) error {
	return refusef("ERR wrong number of arguments for '%s' command", name)
}

// partly marks the failure of a command that has written something.
func partly(err error) error {
	if errors.Is(err, proto.ErrUnknown) {
		return err
	}
	return fmt.Errorf("%w: only a part of the command took effect: %w", proto.ErrUnknown, err)
}

// word gives an error its code. No stock client knows UNKNOWN or UNAVAILABLE, so none sends the
// command again. The proxy port avoids CLUSTERDOWN although nothing was written: after it, a
// plain go-redis client repeats its whole pipeline, with the commands that succeeded.
func (c *conn) word(err error) refusal {
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	code, unavailable := "ERR ", errors.Is(err, proto.ErrUnavailable) || errors.Is(err, errStopping)
	switch {
	case errors.Is(err, proto.ErrUnknown):
		code = "UNKNOWN "
	case unavailable && c.cluster:
		code = "CLUSTERDOWN "
	case unavailable:
		code = "UNAVAILABLE "
	case errors.Is(err, proto.ErrSpansShards) && c.cluster:
		return errCrossSlot
	case errors.Is(err, proto.ErrSpansShards):
		err = fmt.Errorf("%w; nothing was written: keys that change together need the same {tag}", err)
	}
	return refusal(code + err.Error())
}
