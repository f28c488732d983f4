package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/test/bufconn"

	"github.com/allot-scheduler/allot/internal/logging"
)

// GRPCOptions say who may call a gRPC server.
type GRPCOptions struct {
	CertFile, KeyFile string
	// ClientCAFile holds the authorities whose client certificates are credentials.
	ClientCAFile string
	// ShimTokenFiles are paths, each optionally after "PARTITION,...=".
	ShimTokenFiles   []string
	ReaderTokenFiles []string
	// Insecure allows any address without TLS or credentials.
	Insecure bool
}

// AddFlags binds the options to flags. The address is the caller's flag.
func (o *GRPCOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.CertFile, "tls-cert-file", "", "PEM certificate `file` for gRPC")
	flags.StringVar(&o.KeyFile, "tls-key-file", "", "PEM key `file` for gRPC")
	flags.StringVar(&o.ClientCAFile, "client-ca-file", "", "PEM `file` of authorities whose client certificates (O="+ShimOrganization+" or O="+ReaderOrganization+") are accepted")
	flags.StringArrayVar(&o.ShimTokenFiles, "shim-token-file", nil, "`[partition,...=]file` of tokens that may open sessions; repeatable")
	flags.StringArrayVar(&o.ReaderTokenFiles, "reader-token-file", nil, "`file` of tokens that may query; repeatable")
	flags.BoolVar(&o.Insecure, "insecure-grpc", false, "serve gRPC beyond loopback though TLS or credentials are missing")
}

// GRPCServer is a gRPC server with its listeners. Register services, then call [GRPCServer.Serve].
type GRPCServer struct {
	*grpc.Server
	network net.Listener
	local   *bufconn.Listener
}

// Listen opens address. The server logs to the logs that ctx carries.
func (o GRPCOptions) Listen(ctx context.Context, address string) (*GRPCServer, error) {
	log := logging.Sampled(logging.From(ctx).Named("transport"))
	gate, err := o.gate(log)
	if err != nil {
		return nil, err
	}
	security, err := o.security(log)
	if err != nil {
		return nil, err
	}
	network, err := listen(ctx, address, func(loopback bool) error {
		if !loopback && !o.Insecure && (o.CertFile == "" || gate.open) {
			return errors.New("beyond loopback it needs TLS (--tls-cert-file, --tls-key-file) and credentials " +
				"(--shim-token-file, --reader-token-file or --client-ca-file), or else --insecure-grpc")
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("serving gRPC on %s: %w", address, err)
	}
	local := bufconn.Listen(socketBuffer)
	server := grpc.NewServer(
		grpc.Creds(exceptLocal{TransportCredentials: security, local: local.Addr()}),
		grpc.UnaryInterceptor(gate.unary),
		grpc.StreamInterceptor(gate.stream),
		grpc.ConnectionTimeout(handshakeLimit),
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		// Above the readers' limit, which refuses a call where this one would make it wait.
		grpc.MaxConcurrentStreams(2*MaxOpenRequests),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(socketBuffer),
		grpc.WriteBufferSize(socketBuffer),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
	)
	return &GRPCServer{Server: server, network: network, local: local}, nil
}

func (o GRPCOptions) gate(log *zap.Logger) (*gate, error) {
	g := &gate{readers: newLimiter(), log: log}
	for _, file := range o.ReaderTokenFiles {
		g.grants = append(g.grants, grant{tokenFile(file), rights{read: true}})
	}
	for _, value := range o.ShimTokenFiles {
		file, partitions := value, []string(nil)
		if list, rest, bound := strings.Cut(value, "="); bound && !strings.Contains(list, "/") {
			if file, partitions = rest, strings.Split(strings.ReplaceAll(list, " ", ""), ","); slices.Contains(partitions, "") {
				return nil, fmt.Errorf("--shim-token-file %s: a partition's name is empty", value)
			}
		}
		g.grants = append(g.grants, grant{tokenFile(file), shimRights(partitions)})
	}
	for _, grant := range g.grants {
		if _, err := grant.file.read(); err != nil {
			return nil, err
		}
	}
	g.open = len(g.grants) == 0 && o.ClientCAFile == ""
	return g, nil
}

func (o GRPCOptions) security(log *zap.Logger) (credentials.TransportCredentials, error) {
	files := tlsFiles{cert: o.CertFile, key: o.KeyFile, authorities: o.ClientCAFile}
	switch {
	case files == tlsFiles{}:
		return insecure.NewCredentials(), nil
	case o.CertFile == "":
		return nil, errors.New("TLS for gRPC needs --tls-cert-file")
	}
	rotating, err := files.rotating(log)
	if err != nil {
		return nil, err
	}
	return credentials.NewTLS(rotating.server("h2")), nil
}

// Addr returns the address that the server listens on.
func (s *GRPCServer) Addr() string { return s.network.Addr().String() }

// Serve serves until ctx ends, and gives calls a moment to finish.
func (s *GRPCServer) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, listener := range []net.Listener{s.network, s.local} {
		group.Go(func() error {
			if err := s.Server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
				return err
			}
			return nil
		})
	}
	<-ctx.Done()
	defer time.AfterFunc(shutdownGrace, s.Stop).Stop()
	s.GracefulStop()
	return group.Wait()
}
