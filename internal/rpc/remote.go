package rpc

import (
	"context"
	"io"
)

// A Remote follows a [Driver] on a node.
type Remote struct {
	ID     string
	stream *Stream
}

// Run starts d on the node at address. ctx governs only this call. Unless d is
// detached, the node kills it if the Remote is closed or lost.
func (c *Client) Run(ctx context.Context, address string, d Driver) (*Remote, error) {
	var r Remote
	var err error
	r.stream, err = c.openLasting(ctx, address, RouteRun, d, func(s *Stream) error {
		return c.sendBinary(s, d.Binary, &r.ID)
	})
	if err != nil {
		return nil, err
	}
	return &r, nil
}

// Logs follows a detached driver from the start of its output.
func (c *Client) Logs(ctx context.Context, address, id string) (*Remote, error) {
	stream, err := c.Open(ctx, address, RouteLogs, id)
	if err != nil {
		return nil, err
	}
	stream.closeSend()
	return &Remote{ID: id, stream: stream}, nil
}

// Stop ends a driver and returns its exit status.
func (c *Client) Stop(ctx context.Context, address, id string) (int, error) {
	return Ask[int](ctx, c, address, RouteStop, id)
}

// Signal sends a signal to a driver that was started by Run and not detached.
func (r *Remote) Signal(number int) error {
	return r.stream.Send(Frame{Kind: Signal, Task: int64(number)})
}

// Relay copies the driver's output until it exits, and returns its exit status.
func (r *Remote) Relay(stdout, stderr io.Writer) (int, error) {
	for {
		f, err := r.stream.Recv()
		switch f.Kind {
		case Stdout:
			_, err = stdout.Write(f.Data)
		case Stderr:
			_, err = stderr.Write(f.Data)
		case Exited:
			return int(f.Task), nil
		}
		if err != nil {
			return 0, unexpected(err)
		}
	}
}

// Close ends the call.
func (r *Remote) Close() { r.stream.Close() }
