package transport

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// DialOptions say how to reach a core. TLS is used if any TLS field is set or the
// address is not on loopback, so a token never crosses a network in the clear by accident.
type DialOptions struct {
	// CAFile holds the authorities that vouch for the core. The system's are the default.
	CAFile string
	// ServerName is the name in the core's certificate, if it is not that in the address.
	ServerName        string
	CertFile, KeyFile string
	// TokenFile is a file whose first token is sent.
	TokenFile string
	// Insecure speaks without TLS to any address.
	Insecure bool
}

// AddFlags binds the options to flags. The address is the caller's flag.
func (o *DialOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.CAFile, "core-ca-file", "", "PEM `file` of the authorities that vouch for the core")
	flags.StringVar(&o.ServerName, "core-server-name", "", "`name` in the core's certificate, if not that in its address")
	flags.StringVar(&o.CertFile, "core-cert-file", "", "PEM client certificate `file` to show the core")
	flags.StringVar(&o.KeyFile, "core-key-file", "", "PEM key `file` of the client certificate")
	flags.StringVar(&o.TokenFile, "core-token-file", "", "`file` with the token to show the core")
	flags.BoolVar(&o.Insecure, "insecure-core", false, "speak to a core beyond loopback without TLS")
}

// Dial returns a connection to the core at address. It connects on first use, and
// again whenever the connection is lost.
func (o DialOptions) Dial(address string, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	security, err := o.security(address)
	if err != nil {
		return nil, err
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(security)}
	if o.ServerName != "" {
		options = append(options, grpc.WithAuthority(o.ServerName))
	}
	if o.TokenFile != "" {
		if _, err := tokenFile(o.TokenFile).read(); err != nil {
			return nil, err
		}
		options = append(options, grpc.WithPerRPCCredentials(clientToken{tokenFile(o.TokenFile)}))
	}
	return dial(address, append(options, extra...)...)
}

func (o DialOptions) security(address string) (credentials.TransportCredentials, error) {
	files := tlsFiles{cert: o.CertFile, key: o.KeyFile, authorities: o.CAFile}
	wantsTLS := files != tlsFiles{} || o.ServerName != ""
	switch {
	case wantsTLS && o.Insecure:
		return nil, errors.New("--insecure-core turns TLS off, so it cannot go with --core-ca-file, --core-cert-file or --core-server-name")
	// An address of only a port means this machine.
	case !wantsTLS && (o.Insecure || namesLoopback(address) || hostOf(address) == ""):
		return insecure.NewCredentials(), nil
	}
	rotating, err := files.rotating(zap.NewNop())
	if err != nil {
		return nil, err
	}
	return clientTLS{TransportCredentials: credentials.NewTLS(nil), rotating: rotating}, nil
}

// clientTLS makes each handshake with the current files.
type clientTLS struct {
	credentials.TransportCredentials
	rotating *rotatingTLS
}

func (c clientTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(c.rotating.current()).ClientHandshake(ctx, authority, conn)
}

func (c clientTLS) Clone() credentials.TransportCredentials { return c }

// clientToken sends the current token with each call.
type clientToken struct {
	file tokenFile
}

func (c clientToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	tokens, err := c.file.read()
	if err != nil {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + tokens[0]}, nil
}

// RequireTransportSecurity is false because [DialOptions] has already chosen where TLS may be absent.
func (clientToken) RequireTransportSecurity() bool { return false }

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
