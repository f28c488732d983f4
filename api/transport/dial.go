package transport

import (
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// DialOptions say how to reach a core.
type DialOptions struct {
	// Insecure speaks without TLS to any address.
	Insecure bool
}

// AddFlags binds the options to flags. The address is the caller's flag.
func (o *DialOptions) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Insecure, "insecure-core", false, "speak to a core beyond loopback without TLS")
}

// Dial returns a connection to the core at address. It connects on first use, and
// again whenever the connection is lost.
func (o DialOptions) Dial(address string, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	return dial(address, append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}, extra...)...)
}

func dial(address string, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient(address, append([]grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxResponseBytes)),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithReadBufferSize(socketBuffer),
		grpc.WithWriteBufferSize(socketBuffer),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
		// gRPC's own back-off grows to two minutes, for which nothing would be scheduled.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 2 * time.Second,
		}),
		// A lookup of service configuration in DNS can hold up a connection for seconds.
		grpc.WithDisableServiceConfig(),
	}, extra...)...)
}
