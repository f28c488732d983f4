package transport

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// recheckPeriod is how often the token of a call that is still open is looked up again.
const recheckPeriod = time.Second

// errWithdrawn invites another try, since after a rotation the caller has a new token to show.
var errWithdrawn = status.Error(codes.Unavailable, "the token that opened this call has been withdrawn, or its rights have changed")

// whileAdmitted returns a context that ends with [errWithdrawn] once admitted has failed
// twice in a row. Once may be a token file in the middle of being saved.
func whileAdmitted(ctx context.Context, admitted func() bool) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		for failures := 0; failures < 2; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckPeriod):
			}
			if failures++; admitted() {
				failures = 0
			}
		}
		end(errWithdrawn)
	}()
	return ctx, func() { end(nil) }
}
