package transport

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Local returns a connection from inside the process, with a reader's rights. It
// uses no socket, and so needs no credential.
func (s *GRPCServer) Local() (*grpc.ClientConn, error) {
	return dial("passthrough:///local",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.local.DialContext(ctx) }))
}

// exceptLocal applies credentials to every connection but those of the local listener.
type exceptLocal struct {
	credentials.TransportCredentials
	local net.Addr
}

func (c exceptLocal) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if conn.LocalAddr().Network() == c.local.Network() {
		return conn, localInfo{}, nil
	}
	return c.TransportCredentials.ServerHandshake(conn)
}

// localInfo marks a connection from inside the process.
type localInfo struct{}

func (localInfo) AuthType() string { return "local" }
