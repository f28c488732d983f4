package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/test/bufconn"
)

// GRPCOptions say who may call a gRPC server.
type GRPCOptions struct {
	// Insecure lets anyone call, on any address.
	Insecure bool
}

// AddFlags binds the options to flags.
func (o *GRPCOptions) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Insecure, "insecure-grpc", false, "serve gRPC beyond loopback without TLS or credentials")
}

// GRPCServer is a gRPC server with its listeners. Register services, then call [GRPCServer.Serve].
type GRPCServer struct {
	*grpc.Server
	network net.Listener
	local   *bufconn.Listener
}

// Listen opens address.
func (o GRPCOptions) Listen(ctx context.Context, address string) (*GRPCServer, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving gRPC: %w", err)
	}
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(socketBuffer),
		grpc.WriteBufferSize(socketBuffer),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
	)
	return &GRPCServer{Server: server, network: listener, local: bufconn.Listen(socketBuffer)}, nil
}

// Addr returns the address that the server listens on.
func (s *GRPCServer) Addr() string { return s.network.Addr().String() }

// Local returns a connection from inside the process, with a reader's rights.
func (s *GRPCServer) Local() (*grpc.ClientConn, error) {
	return dial("passthrough:///local",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.local.DialContext(ctx) }))
}

// Serve serves until ctx ends, and gives calls a moment to finish.
func (s *GRPCServer) Serve(ctx context.Context) error {
	results := make(chan error, 2)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, listener := range []net.Listener{s.network, s.local} {
		go func() {
			defer stop()
			if err := s.Server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
				results <- err
				return
			}
			results <- nil
		}()
	}
	<-ctx.Done()
	defer time.AfterFunc(shutdownGrace, s.Stop).Stop()
	s.GracefulStop()
	return errors.Join(<-results, <-results)
}
