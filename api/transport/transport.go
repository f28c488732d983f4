// Package transport is the one place where Allot's programs listen and dial, so
// that none of them can forget TLS, credentials or limits.
//
// [GRPCOptions], [HTTPOptions] and [DialOptions] each have flags. Their zero values
// work on loopback and nowhere else: any other address needs credentials, or an
// Insecure field. Credentials that are given are enforced on every address. Their
// files are read again at each use, so rotating one needs no restart.
package transport

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"time"
)

// The sizes of the largest messages.
const (
	// MaxRequestBytes bounds a message to the core, such as one batch of updates,
	// and the body of an HTTP request.
	MaxRequestBytes = 16 << 20
	// MaxResponseBytes bounds a message from the core.
	MaxResponseBytes = 256 << 20
)

const (
	maxHeaderBytes = 64 << 10
	// handshakeLimit is how long a new connection may take to say what it wants.
	handshakeLimit = 10 * time.Second

	// A fixed window spares the pings by which gRPC would size it, and bounds what
	// a peer can queue ahead of a slow reader.
	streamWindow     = 1 << 20
	connectionWindow = 4 << 20
	socketBuffer     = 128 << 10

	// shutdownGrace is how long a stopping server waits for calls to end.
	shutdownGrace = 2 * time.Second
)

// listen opens address if admit, which is told whether it is on loopback, agrees.
func listen(ctx context.Context, address string, admit func(loopback bool) error) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if err := admit(resolved.IP.IsLoopback()); err != nil {
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
}

// hostOf strips the port from an address, if it has one.
func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}

// namesLoopback reports whether an address means this machine without asking DNS.
func namesLoopback(address string) bool {
	host := hostOf(address)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
