// Package rpc owns what drivers, nodes and executors say to each other, and
// who may say it.
//
// Every call is a [Stream]: bytes in both directions over gRPC, beginning with
// a request. What must always hold:
//
//   - No handler runs before the caller's token and protocol version have been
//     checked, in one place. A route cannot opt out.
//   - Bytes travel in clear only on loopback. Any other connection is TLS, with
//     a key that only a holder of the token can have.
//   - No read waits for ever on a silent peer, and a process blames a peer only
//     for time in which it was itself running and listening.
//   - Errors that callers act on keep their kind across a call.
package rpc
