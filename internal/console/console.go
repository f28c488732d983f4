// Package console is the terminal's view of a core: what allot get, explain and watch print.
//
// [Open] finds out which partition is meant and whether it can be read. Each listing then
// asks the query service and prints a table, or the REST API's own JSON or YAML. The words
// and the arithmetic come from package present.
//
// Every character that came from the core passes through screen.go or document.go, which
// escape what a terminal would act on.
package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// Options describe a console.
type Options struct {
	Client allotv1.QueryServiceClient
	// Address names the core in errors.
	Address string
	// Partition is empty for the default one.
	Partition string
	Format    Format
	NoHeaders bool
	Colour    bool
	// Out gets the answer, and Notes what is said about it.
	Out, Notes io.Writer
}

// Console prints the answers of one core.
type Console struct {
	Options
	sessions []*allotv1.SessionInfo
	// partition is the one that is read, whether named or not.
	partition string
}

// Open reaches the core. It waits for a slow one until ctx ends.
func Open(ctx context.Context, o Options) (*Console, error) {
	response, err := o.Client.ListSessions(ctx, &allotv1.ListSessionsRequest{})
	// One attempt to connect is short, for the sake of shims that have other cores to try. A person says how long to wait.
	for isSlowToConnect(err) && pause(ctx) {
		response, err = o.Client.ListSessions(ctx, &allotv1.ListSessionsRequest{})
	}
	if err != nil {
		return nil, unreachable(o.Address, err)
	}
	c := &Console{Options: o, sessions: response.GetSessions(), partition: o.Partition}
	if o.Partition == "" {
		c.partition = present.DefaultPartition(c.sessions)
	}
	return c, nil
}

func isSlowToConnect(err error) bool {
	cause := status.Convert(err).Message()
	return status.Code(err) == codes.Unavailable && slices.ContainsFunc(
		[]string{"deadline exceeded", "i/o timeout", "use of closed network connection", "does not answer"},
		func(sign string) bool { return strings.Contains(cause, sign) })
}

// pause waits before another try, and reports false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(500 * time.Millisecond):
		return true
	}
}

// unreachable explains why the first call failed.
func unreachable(address string, err error) error {
	cause := status.Convert(err).Message()
	// A server that cannot read our first bytes hangs up. How that shows depends on timing.
	hungUp := strings.Contains(cause, "broken pipe") || strings.Contains(cause, "reset by peer") || strings.Contains(cause, "EOF")
	switch code := status.Code(err); {
	case code == codes.Unauthenticated, code == codes.PermissionDenied:
		return advise("Give a reader's token with --core-token-file, or a certificate with --core-cert-file and --core-key-file.",
			"the core at %s refused the credential: %s", address, cause)
	case strings.Contains(cause, "x509:"):
		return advise("Name the authority that signed it with --core-ca-file, and the name in it with --core-server-name.",
			"the certificate of the core at %s is not trusted: %s", address, cause)
	case strings.Contains(cause, "authentication handshake failed") && (hungUp || strings.Contains(cause, "does not look like a TLS handshake")):
		return advise("If it is meant to run without, add --insecure-core.", "the core at %s does not speak TLS", address)
	case code == codes.Unimplemented, strings.Contains(cause, "server preface"), hungUp:
		return advise("--core takes the core's gRPC address (port 9090 by default), not its web address. If the core has TLS, add --core-ca-file.",
			"%s does not answer as a core does: %s", address, cause)
	default:
		return advise("Name the core with --core HOST:PORT or ALLOT_CORE, or start one with `allot demo`.",
			"cannot reach a core at %s: %s", address, cause)
	}
}

// advise returns an error of two lines: what is wrong, and what to do next.
func advise(next, format string, args ...any) error {
	return fmt.Errorf("%s\n%s", present.Plain(fmt.Sprintf(format, args...)), present.Plain(next))
}

// readable fails unless the partition has synced, and warns if its shim has gone since.
func (c *Console) readable() error {
	session := present.Session(c.sessions, c.partition)
	switch {
	case len(c.sessions) == 0:
		return advise("Start one: `allot-k8s shim` on Kubernetes, or `allot mock` for a simulation.", "no shim has connected to the core at %s yet", c.Address)
	case session == nil:
		return c.noSuchPartition()
	case !session.GetSynced():
		return advise("Try again in a moment; `allot get partitions` shows the state of its shim.", "partition %s has not synced yet", c.partition)
	}
	c.note(present.Stale(session))
	return nil
}

func (c *Console) noSuchPartition() error {
	return advise("Choose one with --partition: "+strings.Join(c.PartitionNames(), ", ")+".", "there is no partition %q", c.partition)
}

// failed adds to the error of a call what to do next. ifMissing is for an object that does not exist.
func (c *Console) failed(err error, ifMissing string) error {
	if _, fromCore := status.FromError(err); !fromCore {
		return err
	}
	next := "The core's log may say more."
	switch status.Code(err) {
	case codes.NotFound:
		next = ifMissing
		if len(c.sessions) > 1 {
			next += fmt.Sprintf(" This was partition %s; --partition chooses another.", c.partition)
		}
	case codes.InvalidArgument:
		next = "See --help for what the command takes."
	case codes.FailedPrecondition:
		next = present.EventsOffAdvice
	case codes.DeadlineExceeded:
		next = "Allow more time with --timeout, or ask for less."
	case codes.Unavailable, codes.ResourceExhausted, codes.Canceled:
		next = "Try again in a moment."
	}
	return advise(next, "%s", status.Convert(err).Message())
}

// note says something beside the answer, unless it is empty.
func (c *Console) note(text string) {
	if text != "" {
		fmt.Fprintln(c.Notes, present.Plain(text))
	}
}

// capacity is the sum of the partition's nodes.
func (c *Console) capacity(ctx context.Context) (map[string]int64, error) {
	response, err := c.Client.ListPartitions(ctx, &allotv1.ListPartitionsRequest{Partition: c.partition})
	if err != nil || len(response.GetPartitions()) == 0 {
		return nil, err
	}
	return response.GetPartitions()[0].GetCapacity().GetCapacity(), nil
}
