// Package transport is the one place where Allot's programs listen and dial.
//
// [GRPCOptions], [HTTPOptions] and [DialOptions] each have flags, and each one's
// zero value suits loopback.
package transport

import "time"

// The sizes of the largest messages.
const (
	// MaxRequestBytes bounds a message to the core, such as one batch of updates.
	MaxRequestBytes = 16 << 20
	// MaxResponseBytes bounds a message from the core.
	MaxResponseBytes = 256 << 20
)

const (
	// A fixed window spares the pings by which gRPC would size it, and bounds what
	// a peer can queue ahead of a slow reader.
	streamWindow     = 1 << 20
	connectionWindow = 4 << 20
	socketBuffer     = 128 << 10

	// shutdownGrace is how long a stopping server waits for calls to end.
	shutdownGrace = 2 * time.Second
)
