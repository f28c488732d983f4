package transport

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// The organisations by which a client certificate's subject names its role. A
// shim's organisational units, if it has any, are the partitions that it may serve.
const (
	ShimOrganization   = "allot:shim"
	ReaderOrganization = "allot:reader"
)

// rights are what a caller may do.
type rights struct {
	read, serveAll bool
	partitions     []string
}

// shimRights lets a shim serve the partitions, or all if none is named. Queries
// span partitions, so only the second kind may read.
func shimRights(partitions []string) rights {
	return rights{read: len(partitions) == 0, serveAll: len(partitions) == 0, partitions: partitions}
}

func (r *rights) add(more rights) {
	r.read, r.serveAll = r.read || more.read, r.serveAll || more.serveAll
	r.partitions = slices.Concat(r.partitions, more.partitions)
}

func (r *rights) isShim() bool { return r.serveAll || len(r.partitions) > 0 }

func certificateRights(certificate *x509.Certificate) rights {
	granted := rights{read: slices.Contains(certificate.Subject.Organization, ReaderOrganization)}
	if slices.Contains(certificate.Subject.Organization, ShimOrganization) {
		granted.add(shimRights(certificate.Subject.OrganizationalUnit))
	}
	return granted
}

type rightsKey struct{}

// AuthorizePartition returns a PERMISSION_DENIED status unless the caller of the
// session with this context may serve a partition. A call that did not come through
// a [GRPCServer] may serve none.
func AuthorizePartition(ctx context.Context, partition string) error {
	granted, _ := ctx.Value(rightsKey{}).(rights)
	if granted.serveAll || slices.ContainsFunc(granted.partitions, func(own string) bool { return strings.EqualFold(own, partition) }) {
		return nil
	}
	return status.Errorf(codes.PermissionDenied, "this credential is for the partitions %q, not for %q", granted.partitions, partition)
}

// grant gives rights to whoever shows a token of a file.
type grant struct {
	file   tokenFile
	rights rights
}

// gate decides who may make each gRPC call.
type gate struct {
	// open is set if no credential is asked for.
	open    bool
	grants  []grant
	readers *limiter
	log     *zap.Logger
}

// identify returns the sum of the rights of a caller's certificate and token.
func (g *gate) identify(ctx context.Context, caller *peer.Peer) (granted rights, known bool) {
	switch info := caller.AuthInfo.(type) {
	case localInfo:
		return rights{read: true}, true
	case credentials.TLSInfo:
		if chains := info.State.VerifiedChains; len(chains) > 0 {
			granted, known = certificateRights(chains[0][0]), true
		}
	}
	if g.open {
		return shimRights(nil), true
	}
	headers := metadata.ValueFromIncomingContext(ctx, "authorization")
	if len(headers) == 0 {
		return granted, known
	}
	for _, grant := range g.grants {
		held, err := grant.file.holds(bearer(headers[0]))
		if err != nil {
			g.log.Error("a token file admits nobody", zap.Error(err))
		}
		if held {
			granted.add(grant.rights)
			known = true
		}
	}
	return granted, known
}

// pass runs call if the caller may use the method, with its rights in the context.
// A call that lasts can ask whether those rights are unchanged.
func (g *gate) pass(ctx context.Context, method string, call func(ctx context.Context, unchanged func() bool) error) error {
	if method == grpc_health_v1.Health_Check_FullMethodName {
		return call(ctx, func() bool { return true })
	}
	caller, _ := peer.FromContext(ctx)
	refuse := func(code codes.Code, why string) error {
		g.log.Warn("refused a call", zap.String("method", method), zap.Stringer("from", caller.Addr), zap.String("reason", why))
		return status.Error(code, why)
	}
	granted, known := g.identify(ctx, caller)
	unchanged := func() bool {
		now, _ := g.identify(ctx, caller)
		return now.read == granted.read && now.serveAll == granted.serveAll && slices.Equal(now.partitions, granted.partitions)
	}
	switch session := method == allotv1.SchedulerService_Session_FullMethodName; {
	case !known:
		return refuse(codes.Unauthenticated, "the core needs a valid token (--core-token-file) or client certificate (--core-cert-file)")
	case session && !granted.isShim():
		return refuse(codes.PermissionDenied, "this is not a shim's credential, so it cannot open a session")
	case session:
		return call(context.WithValue(ctx, rightsKey{}, granted), unchanged)
	case !granted.read:
		return refuse(codes.PermissionDenied, "this is not a reader's credential, so it cannot query")
	}
	if err := g.readers.enter(caller.Addr.String()); err != nil {
		return refuse(codes.ResourceExhausted, err.Error())
	}
	defer g.readers.leave()
	return call(ctx, unchanged)
}

func (g *gate) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = g.pass(ctx, info.FullMethod, func(ctx context.Context, _ func() bool) error {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (g *gate) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return g.pass(stream.Context(), info.FullMethod, func(ctx context.Context, unchanged func() bool) error {
		if len(g.grants) > 0 {
			var stop context.CancelFunc
			ctx, stop = whileAdmitted(ctx, unchanged)
			defer stop()
		}
		err := handler(service, streamWithContext{ServerStream: stream, ctx: ctx})
		if errors.Is(context.Cause(ctx), errWithdrawn) {
			return errWithdrawn
		}
		return err
	})
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }
