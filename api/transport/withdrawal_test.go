package transport_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/transport"
)

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestAWithdrawnTokenEndsItsStreamsAndNoOthers(t *testing.T) {
	t.Parallel()
	accepted := file(t, readerToken+"\n"+otherToken)
	server := serveGRPC(t, transport.GRPCOptions{ReaderTokenFiles: []string{accepted}}, "127.0.0.1:0")
	watch := func(ctx context.Context, token string) (end func() error) {
		conn := connect(t, transport.DialOptions{TokenFile: file(t, token)}, server.Addr())
		stream := must(grpc_health_v1.NewHealthClient(conn).Watch(ctx, &grpc_health_v1.HealthCheckRequest{}))
		must(stream.Recv())
		return func() error { _, err := stream.Recv(); return err }
	}
	// The stream that stays is the older, so it is looked at first.
	ctx, hangUp := context.WithCancel(t.Context())
	kept, withdrawn := watch(ctx, otherToken), watch(patiently(t), readerToken)
	write(t, accepted, otherToken)
	wantError(t, withdrawn(), "has been withdrawn")
	hangUp()
	wantCode(t, "the other token's stream", status.Code(kept()), codes.Canceled)
}

func TestAWithdrawnTokenEndsAnHTTPStream(t *testing.T) {
	t.Parallel()
	accepted := file(t, readerToken)
	server := must(transport.HTTPOptions{TokenFiles: []string{accepted}}.Listen(t.Context(), "127.0.0.1:0"))
	inBackground(t, func(ctx context.Context) error {
		return server.Serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			write(t, accepted, otherToken)
			<-r.Context().Done()
			_, _ = io.WriteString(w, context.Cause(r.Context()).Error())
		}))
	})
	got := request(t, nil, server.URL(), func(r *http.Request) {
		*r = *r.WithContext(patiently(t))
		withBearer(readerToken)(r)
	})
	if !strings.Contains(got.body, "has been withdrawn") {
		t.Errorf("got %+v", got)
	}
}
