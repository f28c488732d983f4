package transport_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
)

// doorman ends each session as soon as it knows whether the partition is allowed.
type doorman struct {
	allotv1.UnimplementedSchedulerServiceServer
}

func (doorman) Session(stream allotv1.SchedulerService_SessionServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	return transport.AuthorizePartition(stream.Context(), request.GetUpdates()[0].GetHello().GetPartition())
}

func serveGRPC(t *testing.T, options transport.GRPCOptions, address string) *transport.GRPCServer {
	t.Helper()
	server, err := options.Listen(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	allotv1.RegisterSchedulerServiceServer(server, doorman{})
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	inBackground(t, server.Serve)
	return server
}

func connect(t *testing.T, options transport.DialOptions, address string) *grpc.ClientConn {
	t.Helper()
	conn, err := options.Dial(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func openSession(ctx context.Context, conn *grpc.ClientConn, partition string) codes.Code {
	stream, err := allotv1.NewSchedulerServiceClient(conn).Session(ctx)
	if err == nil {
		// If this fails, Recv says why.
		_ = stream.Send(&allotv1.SessionRequest{Updates: []*allotv1.Update{{Kind: &allotv1.Update_Hello{Hello: &allotv1.Hello{Partition: partition}}}}})
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return codes.OK
	}
	return status.Code(err)
}

// read makes a call that needs a reader's rights.
func read(ctx context.Context, conn *grpc.ClientConn) codes.Code {
	_, err := grpc_health_v1.NewHealthClient(conn).List(ctx, &grpc_health_v1.HealthListRequest{})
	return status.Code(err)
}

func probe(ctx context.Context, conn *grpc.ClientConn) codes.Code {
	_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return status.Code(err)
}

func wantCode(t *testing.T, what string, got, want codes.Code) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachCredentialHasItsRightsAndNoMore(t *testing.T) {
	ca := newAuthority()
	own, caFile := ca.server(), file(t, ca.certPEM)
	server := serveGRPC(t, transport.GRPCOptions{
		CertFile: file(t, own.certPEM), KeyFile: file(t, own.keyPEM), ClientCAFile: caFile,
		ShimTokenFiles:   []string{file(t, shimToken), "tpu, GPU=" + file(t, gpuToken)},
		ReaderTokenFiles: []string{file(t, readerToken)},
	}, "127.0.0.1:0")
	token := func(text string) transport.DialOptions {
		return transport.DialOptions{CAFile: caFile, TokenFile: file(t, text)}
	}
	certificate := func(id identity) transport.DialOptions {
		return transport.DialOptions{CAFile: caFile, CertFile: file(t, id.certPEM), KeyFile: file(t, id.keyPEM)}
	}
	const ok, unknown, denied, down = codes.OK, codes.Unauthenticated, codes.PermissionDenied, codes.Unavailable
	for _, c := range []struct {
		name                          string
		client                        transport.DialOptions
		probe, read, standard, onGPUs codes.Code
	}{
		{"no credential", transport.DialOptions{CAFile: caFile}, ok, unknown, unknown, unknown},
		{"a wrong token", token(otherToken), ok, unknown, unknown, unknown},
		{"the start of a token", token(shimToken[:len(shimToken)-1]), ok, unknown, unknown, unknown},
		{"a reader's token", token(readerToken), ok, ok, denied, denied},
		{"a shim's token", token(shimToken), ok, ok, ok, ok},
		{"one partition's token", token(gpuToken), ok, denied, denied, ok},
		{"a reader's certificate", certificate(ca.client(transport.ReaderOrganization, "gpu")), ok, ok, denied, denied},
		{"a shim's certificate", certificate(ca.client(transport.ShimOrganization)), ok, ok, ok, ok},
		{"one partition's certificate", certificate(ca.client(transport.ShimOrganization, "gpu")), ok, denied, denied, ok},
		{"a certificate without a role", certificate(ca.client("accounts")), ok, denied, denied, denied},
		{"another authority's certificate", certificate(newAuthority().client(transport.ShimOrganization)), ok, unknown, unknown, unknown},
		{"no TLS", transport.DialOptions{TokenFile: file(t, shimToken)}, down, down, down, down},
		{"a core that is not vouched for", transport.DialOptions{CAFile: file(t, newAuthority().certPEM)}, down, down, down, down},
		{"the core's name", transport.DialOptions{CAFile: caFile, ServerName: "core.test"}, ok, unknown, unknown, unknown},
		{"another name", transport.DialOptions{CAFile: caFile, ServerName: "other.test"}, down, down, down, down},
	} {
		t.Run(c.name, func(t *testing.T) {
			conn := connect(t, c.client, server.Addr())
			wantCode(t, "probe", probe(t.Context(), conn), c.probe)
			wantCode(t, "read", read(t.Context(), conn), c.read)
			wantCode(t, "session of default", openSession(t.Context(), conn, "default"), c.standard)
			wantCode(t, "session of gpu", openSession(t.Context(), conn, "gpu"), c.onGPUs)
		})
	}
	t.Run("inside the process", func(t *testing.T) {
		conn := must(server.Local())
		defer conn.Close()
		wantCode(t, "read", read(t.Context(), conn), ok)
		wantCode(t, "session", openSession(t.Context(), conn, "default"), denied)
	})
}

func TestGRPCBeyondLoopbackNeedsTLSAndCredentials(t *testing.T) {
	own := newAuthority().server()
	for name, options := range map[string]transport.GRPCOptions{
		"neither":      {},
		"only a token": {ShimTokenFiles: []string{file(t, shimToken)}},
		"only TLS":     {CertFile: file(t, own.certPEM), KeyFile: file(t, own.keyPEM)},
	} {
		t.Run(name, func(t *testing.T) {
			for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
				_, err := options.Listen(t.Context(), address)
				wantError(t, err, "--insecure-grpc")
			}
		})
	}
}

func TestInsecureGRPCStillChecksTheTokensItHas(t *testing.T) {
	server := serveGRPC(t, transport.GRPCOptions{Insecure: true, ShimTokenFiles: []string{file(t, shimToken)}}, "0.0.0.0:0")
	_, port, _ := net.SplitHostPort(server.Addr())
	// This reaches the server above by an address that is not a loopback one.
	address := "0.0.0.0:" + port
	token := file(t, shimToken)
	wantCode(t, "no token", read(t.Context(), connect(t, transport.DialOptions{Insecure: true}, address)), codes.Unauthenticated)
	wantCode(t, "a token", read(t.Context(), connect(t, transport.DialOptions{Insecure: true, TokenFile: token}, address)), codes.OK)
	wantCode(t, "a client that insists on TLS", read(t.Context(), connect(t, transport.DialOptions{TokenFile: token}, address)), codes.Unavailable)
}

func TestTokensRotateWithoutARestart(t *testing.T) {
	accepted, sent := file(t, shimToken), file(t, shimToken)
	server := serveGRPC(t, transport.GRPCOptions{ShimTokenFiles: []string{accepted}}, "127.0.0.1:0")
	conn := connect(t, transport.DialOptions{TokenFile: sent}, server.Addr())
	for _, step := range []struct {
		name, path, text string
		want             codes.Code
	}{
		{"both are accepted", accepted, otherToken + "\n" + shimToken, codes.OK},
		{"the old one is withdrawn", accepted, otherToken, codes.Unauthenticated},
		{"the client has the new one", sent, otherToken, codes.OK},
		{"the file is emptied", accepted, "", codes.Unauthenticated},
		{"saved on Windows", accepted, "\ufeff# ours\r\n " + otherToken + " \r\n\r\n", codes.OK},
		{"saved as UTF-16", accepted, "\xff\xfe" + strings.Join(strings.Split(otherToken+"\r\n", ""), "\x00") + "\x00", codes.OK},
	} {
		write(t, step.path, step.text)
		wantCode(t, step.name, read(t.Context(), conn), step.want)
	}
	if err := os.Remove(accepted); err != nil {
		t.Fatal(err)
	}
	wantCode(t, "the file is gone", read(t.Context(), conn), codes.Unauthenticated)
}

func TestCertificatesRotateWithoutARestart(t *testing.T) {
	oldCA, newCA := newAuthority(), newAuthority()
	before, after := oldCA.server(), newCA.server()
	options := transport.GRPCOptions{CertFile: file(t, before.certPEM), KeyFile: file(t, before.keyPEM)}
	server := serveGRPC(t, options, "127.0.0.1:0")
	trusting := func(ca identity) codes.Code {
		return read(t.Context(), connect(t, transport.DialOptions{CAFile: file(t, ca.certPEM)}, server.Addr()))
	}
	trusted := file(t, oldCA.certPEM)
	dialledEarly := connect(t, transport.DialOptions{CAFile: trusted}, server.Addr())

	write(t, options.CertFile, after.certPEM)
	wantCode(t, "the certificate is new and the key is not", trusting(oldCA), codes.OK)
	write(t, options.KeyFile, after.keyPEM)
	wantCode(t, "the old authority", trusting(oldCA), codes.Unavailable)
	wantCode(t, "the new authority", trusting(newCA), codes.OK)
	write(t, trusted, newCA.certPEM)
	wantCode(t, "a client whose file changed", read(t.Context(), dialledEarly), codes.OK)
}

func TestBadCredentialFilesStopTheStart(t *testing.T) {
	own := newAuthority().server()
	cert, key := file(t, own.certPEM), file(t, own.keyPEM)
	for says, options := range map[string]transport.GRPCOptions{
		"holds no token":           {ReaderTokenFiles: []string{file(t, "\n")}},
		":2: a token is at least":  {ReaderTokenFiles: []string{file(t, shimToken+"\nshort")}},
		"no such file":             {ShimTokenFiles: []string{t.TempDir() + "/a=b"}},
		"name is empty":            {ShimTokenFiles: []string{"=" + file(t, shimToken)}},
		"given together":           {CertFile: cert},
		"needs --tls-cert-file":    {ClientCAFile: cert},
		"holds no PEM certificate": {CertFile: cert, KeyFile: key, ClientCAFile: key},
	} {
		_, err := options.Listen(t.Context(), "127.0.0.1:0")
		wantError(t, err, says)
	}
	_, err := transport.DialOptions{Insecure: true, CAFile: cert}.Dial("127.0.0.1:0")
	wantError(t, err, "turns TLS off")
}

func TestAnOversizedMessageIsRefused(t *testing.T) {
	conn := connect(t, transport.DialOptions{}, serveGRPC(t, transport.GRPCOptions{}, "127.0.0.1:0").Addr())
	wantCode(t, "a small one", openSession(t.Context(), conn, "default"), codes.OK)
	wantCode(t, "a large one", openSession(t.Context(), conn, strings.Repeat("x", transport.MaxRequestBytes)), codes.ResourceExhausted)
}

func TestReadersCannotCrowdOutShims(t *testing.T) {
	conn := connect(t, transport.DialOptions{}, serveGRPC(t, transport.GRPCOptions{}, "127.0.0.1:0").Addr())
	for i := range transport.MaxOpenRequests {
		stream := must(grpc_health_v1.NewHealthClient(conn).Watch(t.Context(), &grpc_health_v1.HealthCheckRequest{}))
		if _, err := stream.Recv(); err != nil {
			t.Fatalf("stream %d: %v", i, err)
		}
	}
	wantCode(t, "one more reader", read(t.Context(), conn), codes.ResourceExhausted)
	wantCode(t, "a probe", probe(t.Context(), conn), codes.OK)
	wantCode(t, "a shim", openSession(t.Context(), conn, "default"), codes.OK)
}
