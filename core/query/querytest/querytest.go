// Package querytest runs a core with its query service inside a test, and fills it through a real session.
package querytest

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/metrics"
	"github.com/allot-scheduler/allot/core/query"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
)

// Epoch is where the clock of a core stands at its start.
var Epoch = time.Unix(1_800_000_000, 0)

// Core is a running core. Its clock moves only when it is told to.
type Core struct {
	*servertest.Core
	Clock  *servertest.Clock
	Conn   *grpc.ClientConn
	Client allotv1.QueryServiceClient
}

// Start runs a core until the test ends.
func Start(tb testing.TB, options server.Options) *Core {
	tb.Helper()
	c, observer := &Core{Clock: servertest.NewClock()}, metrics.New()
	c.Clock.Advance(Epoch.Sub(c.Clock.Now()))
	options.Clock, options.Observer, options.SilenceLimit = c.Clock, observer, 100*time.Hour
	c.Core = servertest.Start(tb, options, func(core *server.Server, registrar grpc.ServiceRegistrar) {
		service := query.New(core, observer)
		service.Register(registrar)
		done := make(chan error, 1)
		go func() { done <- service.Run(tb.Context()) }()
		tb.Cleanup(func() {
			if err := <-done; err != nil {
				tb.Error(err)
			}
		})
	})
	c.Conn = Must(transport.DialOptions{}.Dial(c.Addr))(tb)
	tb.Cleanup(func() { _ = c.Conn.Close() })
	c.Client = allotv1.NewQueryServiceClient(c.Conn)
	return c
}

// Must returns a function that gives the value, or fails the test with the error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// Eventually waits for something that happens on another goroutine.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("timed out waiting until %s", what)
		}
	}
}

// Shim is an open session.
type Shim struct {
	tb        testing.TB
	core      *Core
	partition *server.Partition
	stream    allotv1.SchedulerService_SessionClient
	end       context.CancelFunc
	// rejections has each Rejection, and is closed at the end of the session.
	rejections chan *allotv1.Rejection
}

// Open begins a session with gangs and preemption, and does not sync.
func (c *Core) Open(tb testing.TB, hello *allotv1.Hello) *Shim {
	tb.Helper()
	ctx, end := context.WithCancel(tb.Context())
	s := &Shim{tb: tb, core: c, end: end, rejections: make(chan *allotv1.Rejection, 1)}
	s.stream = Must(allotv1.NewSchedulerServiceClient(c.Conn).Session(ctx))(tb)
	go s.receive(ctx)
	hello.ShimId, hello.ClusterId, hello.ProtocolVersion = "test-shim", "test-cluster", 1
	hello.Features = []allotv1.Feature{allotv1.Feature_FEATURE_GANGS, allotv1.Feature_FEATURE_EVICTION}
	s.Send([]*allotv1.Update{{Kind: &allotv1.Update_Hello{Hello: hello}}})
	s.partition, _ = c.Partition(cmp.Or(hello.GetPartition(), "default"))
	return s
}

// Connect opens a session of the default partition, and applies a snapshot.
func (c *Core) Connect(tb testing.TB, queues string, snapshot ...[]*allotv1.Update) *Shim {
	tb.Helper()
	s := c.Open(tb, &allotv1.Hello{Configuration: &allotv1.Configuration{QueuesYaml: queues}})
	s.Apply(append(snapshot, Synced())...)
	return s
}

func (s *Shim) receive(ctx context.Context) {
	defer close(s.rejections)
	for batch, err := s.stream.Recv(); err == nil; batch, err = s.stream.Recv() {
		for _, decision := range batch.GetDecisions() {
			if rejection := decision.GetRejection(); rejection != nil {
				select {
				case s.rejections <- rejection:
				case <-ctx.Done():
				}
			}
		}
	}
}

// Send returns once the core has taken in the updates, and fails the test if it rejects one.
// They travel in one request, so that the core cannot schedule between them.
func (s *Shim) Send(updates ...[]*allotv1.Update) {
	s.tb.Helper()
	// The core answers a bad update in its turn, which makes one a barrier.
	const barrier = "barrier"
	batch := append(slices.Concat(updates...), &allotv1.Update{Kind: &allotv1.Update_Pod{Pod: &allotv1.Pod{Key: barrier, ShapeId: 1 << 60, Node: barrier}}})
	if err := s.stream.Send(&allotv1.SessionRequest{Updates: batch}); err != nil {
		s.tb.Fatal(err)
	}
	if rejection := <-s.rejections; rejection.GetId() != barrier {
		s.tb.Fatalf("the core rejected an update or ended the session: %v", rejection)
	}
}

// Apply is [Shim.Send], and lets one second pass, by when the core has placed the pods or said why not.
func (s *Shim) Apply(updates ...[]*allotv1.Update) {
	s.tb.Helper()
	s.Send(updates...)
	s.settle()
	s.Pass(time.Second)
}

// Pass lets time pass, and waits for the core to act on it.
func (s *Shim) Pass(d time.Duration) {
	s.tb.Helper()
	s.core.Clock.Advance(d)
	s.settle()
}

// settle waits for the core to come to rest. How much a slice of scheduling gets done depends on the
// machine, but each Send is followed by one. Three cover the timers, the review, and what that frees.
func (s *Shim) settle() {
	s.tb.Helper()
	for quiet := 0; quiet < 3; quiet++ {
		events, placements := s.partition.NextEvent(), s.Placements()
		if s.Send(); events != s.partition.NextEvent() || placements != s.Placements() {
			quiet = 0
		}
	}
}

// Placements returns how many placements the partition has made.
func (s *Shim) Placements() int { return int(s.partition.Status().Counters.Placements) }

// Close ends the session, and waits for the core to know.
func (s *Shim) Close() {
	s.tb.Helper()
	s.end()
	Eventually(s.tb, "the session has ended", func() bool { return !s.partition.Status().Connected })
}
