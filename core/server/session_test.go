package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
)

func TestASessionRunsFromWelcomeToPlacement(t *testing.T) {
	s := greet(t, start(t, server.Options{}).Addr, &pb.Hello{})
	s.send(node("n", 1), shape(1, 1), app("job"), pod("p", "job"), &pb.Synced{})
	check(t, s.stream.CloseSend())
	err := s.receive()
	for err == nil {
		err = s.receive()
	}
	if !errors.Is(err, io.EOF) {
		t.Fatalf("a shim that closed its side got %v", err)
	}
	all(s, (*pb.Decision).GetHeartbeat)
	var kinds []string
	for _, decision := range s.unread {
		kinds = append(kinds, strings.TrimPrefix(fmt.Sprintf("%T", decision.Kind), "*allotv1.Decision_"))
	}
	if kinds[0] != "Welcome" || kinds[len(kinds)-1] != "Placement" || !slices.Contains(kinds, "Memo") || !slices.Contains(kinds, "Ready") {
		t.Fatalf("got %v", kinds)
	}
	if got := next(s, (*pb.Decision).GetWelcome); len(got.Features) != len(pb.Feature_name)-1 || got.SilenceLimitMillis != 3600_000 {
		t.Errorf("got %v, want every feature and the silence limit", got)
	}
}

func TestABadStartIsRefused(t *testing.T) {
	core := start(t, server.Options{})
	for name, c := range map[string]struct {
		first *pb.Update
		code  codes.Code
		says  string
	}{
		"no Hello":         {update(node("n", 1)), codes.InvalidArgument, "Hello"},
		"another version":  {update(&pb.Hello{ProtocolVersion: 2}), codes.FailedPrecondition, "protocol_version 1"},
		"a future feature": {update(&pb.Hello{ProtocolVersion: 1, Features: []pb.Feature{99}}), codes.FailedPrecondition, "feature 99"},
		"a slash":          {update(&pb.Hello{ProtocolVersion: 1, Partition: "a/b"}), codes.InvalidArgument, "a/b"},
		"a long ID":        {update(&pb.Hello{ProtocolVersion: 1, ShimId: strings.Repeat("x", 5000)}), codes.InvalidArgument, "shim_id"},
	} {
		t.Run(name, func(t *testing.T) {
			s := dial(t, core.Addr, transport.DialOptions{})
			s.send(c.first)
			s.wantEnd(c.code, c.says)
		})
	}
	if left := core.Partitions(); len(left) > 0 {
		t.Errorf("the refused sessions left %d partitions", len(left))
	}
}

func TestOnlyAnEqualOrHigherEpochTakesOver(t *testing.T) {
	core := start(t, server.Options{})
	first := ready(t, core.Addr, &pb.Hello{ShimId: "first", Epoch: 5}, node("n", 2), app("job"))
	greet(t, core.Addr, &pb.Hello{Epoch: 4}).wantEnd(codes.FailedPrecondition, `"first" in epoch 5`)
	ready(t, core.Addr, &pb.Hello{Partition: "other"})
	first.send(pod("p", "job"))
	first.wantPlaced("p")

	second := ready(t, core.Addr, &pb.Hello{ShimId: "second", Partition: "DEFAULT", Epoch: 5})
	first.wantEnd(codes.Aborted, `"second" took over`)
	if _, found := explain(t, core, "p"); found {
		t.Error("the new session has the old one's pod")
	}

	second.cancel()
	eventually(t, "the session is over", func() bool { return !partition(t, core, "default").Status().Connected })
	ready(t, core.Addr, &pb.Hello{ShimId: "third", Epoch: 1})
	if got := partition(t, core, "default").Status(); got.Shim != "third" || got.Epoch != 1 || got.Counters.Sessions != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAWholeSnapshotIsScheduledOrRead(t *testing.T) {
	core := start(t, server.Options{})
	s := greet(t, core.Addr, &pb.Hello{})
	s.send(node("n", 1), shape(1, 1), app("job"), pod("p", "job"), &pb.Configuration{Revision: "last"})
	for next(s, (*pb.Decision).GetConfigurationResult).Revision != "last" {
		continue
	}
	p := partition(t, core, "default")
	read := func() error { return p.Read(t.Context(), func(*engine.Engine, *event.Ring) {}) }
	if err := read(); !errors.Is(err, server.ErrNotSynced) || p.Status().Counters.Placements > 0 {
		t.Fatalf("before Synced: %v, %+v", err, p.Status().Counters)
	}
	s.send(&pb.Synced{})
	s.wantPlaced("p")

	s.cancel()
	eventually(t, "the session is over", func() bool { return !p.Status().Connected })
	if got, _ := explain(t, core, "p"); got.Node != "n" {
		t.Errorf("the last state has %+v", got)
	}

	next(greet(t, core.Addr, &pb.Hello{}), (*pb.Decision).GetWelcome)
	if err := read(); !errors.Is(err, server.ErrNotSynced) {
		t.Errorf("after the next Hello: %v", err)
	}
}

func TestSilenceEndsASession(t *testing.T) {
	t.Parallel()
	core := start(t, server.Options{SilenceLimit: 200 * time.Millisecond})
	dial(t, core.Addr, transport.DialOptions{}).wantEnd(codes.DeadlineExceeded, "silent")
	s := greet(t, core.Addr, &pb.Hello{})
	s.wantEnd(codes.DeadlineExceeded, "silent for 200ms")
}

func TestHeartbeatsKeepASessionAndTellOfRest(t *testing.T) {
	t.Parallel()
	const limit = 2 * time.Second
	s := ready(t, start(t, server.Options{SilenceLimit: limit}).Addr, &pb.Hello{}, node("n", 1), app("job"), pod("p", "job"))
	for began := time.Now(); time.Since(began) < limit*3/2; {
		s.send(&pb.Heartbeat{})
		next(s, (*pb.Decision).GetHeartbeat)
	}
	for next(s, (*pb.Decision).GetHeartbeat).IdleAfter != s.sent {
		continue
	}
	// An application without pods has a timer running.
	s.send(&pb.RemovePod{Key: "p"})
	s.settle()
	all(s, (*pb.Decision).GetHeartbeat)
	if got := next(s, (*pb.Decision).GetHeartbeat); got.IdleAfter != 0 {
		t.Errorf("got %v while a timer runs", got)
	}
}

func TestAStoppingCoreTellsShimsAndReaders(t *testing.T) {
	core := start(t, server.Options{})
	s := ready(t, core.Addr, &pb.Hello{})
	core.Stop()
	s.wantEnd(codes.Unavailable, "stopping")
	if err := partition(t, core, "default").Read(t.Context(), nil); !errors.Is(err, server.ErrStopped) {
		t.Errorf("a reader got %v", err)
	}
}

func TestTheEngineIsWokenAtTheTimeItAsks(t *testing.T) {
	clock := servertest.NewClock()
	s := ready(t, start(t, server.Options{Clock: clock}).Addr, &pb.Hello{}, node("n", 1), app("job"), pod("p", "job"))
	s.send(&pb.Refusal{PodKey: "p", PlacementId: next(s, (*pb.Decision).GetPlacement).Id, Reason: "not now"})
	s.settle()
	clock.Advance(999 * time.Millisecond)
	s.wantNoPlacement()
	clock.Advance(time.Millisecond)
	s.wantPlaced("p")
}

func TestPartitionsAreLimited(t *testing.T) {
	// So many full rings of events would make this slow.
	core := start(t, server.Options{SettingsFile: newFile(t, "event.ringBufferCapacity: 10")})
	for i := range server.MaxPartitions {
		s := greet(t, core.Addr, &pb.Hello{Partition: fmt.Sprint("p", i)})
		next(s, (*pb.Decision).GetWelcome)
		s.cancel()
	}
	greet(t, core.Addr, &pb.Hello{Partition: "more"}).wantEnd(codes.ResourceExhausted, "limit")
	ready(t, core.Addr, &pb.Hello{Partition: "p0"})
}

func TestAShimCannotClaimAnotherPartition(t *testing.T) {
	token := newFile(t, "the-token-of-the-gpu-shim")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	core, err := server.Start(ctx, server.Options{})
	check(t, err)
	listener, err := transport.GRPCOptions{ShimTokenFiles: []string{"gpu=" + token}}.Listen(ctx, "127.0.0.1:0")
	check(t, err)
	core.Register(listener)
	served := make(chan error, 1)
	go func() { served <- listener.Serve(ctx) }()
	claim := func(partition string) *shim {
		s := dial(t, listener.Addr(), transport.DialOptions{TokenFile: token})
		s.send(&pb.Hello{ProtocolVersion: 1, Partition: partition})
		return s
	}
	claim("").wantEnd(codes.PermissionDenied, `not for "default"`)
	next(claim("GPU"), (*pb.Decision).GetWelcome)
	if listed := core.Partitions(); len(listed) != 1 || listed[0].Name() != "gpu" {
		t.Errorf("there are %d partitions, want gpu alone", len(listed))
	}
	stop()
	check(t, errors.Join(<-served, core.Wait()))
}

func TestHealthAndReflectionAreServed(t *testing.T) {
	conn, err := transport.DialOptions{}.Dial(start(t, server.Options{}).Addr)
	check(t, err)
	defer conn.Close()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", health, err)
	}
	stream, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	check(t, err)
	check(t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	services, err := stream.Recv()
	check(t, err)
	contains(t, services.String(), "allot.v1.SchedulerService")
}
