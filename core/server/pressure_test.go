package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
)

func TestAShimThatWritesEverythingFirstStopsSchedulingAndLosesNothing(t *testing.T) {
	t.Parallel()
	// The long name makes a few placements fill the network's buffers.
	const count = 16_000
	core := start(t, server.Options{})
	s := ready(t, core.Addr, &pb.Hello{}, node(strings.Repeat("n", 1000), count), app("job"))
	for first := 0; first < count; first += 1000 {
		s.send(pods("job", first, 1000)...)
	}
	p := partition(t, core, "default")
	eventually(t, "all input is applied and scheduling has stopped", func() bool {
		before := p.Status().Counters
		time.Sleep(50 * time.Millisecond)
		return before.Updates > count && before == p.Status().Counters
	})
	if placed := p.Status().Counters.Placements; placed == count {
		t.Errorf("all %d pods were placed for a shim that read none", placed)
	}
	if _, found := explain(t, core, "job-0"); !found {
		t.Error("readers cannot see the pods")
	}
	for i := range count {
		s.wantPlaced(fmt.Sprint("job-", i))
	}
}

func TestAShimThatNeverReadsLosesItsSessionInsteadOfDeadlocking(t *testing.T) {
	t.Parallel()
	core := start(t, server.Options{SilenceLimit: 2 * time.Second})
	s := ready(t, core.Addr, &pb.Hello{})
	// Each answer repeats the revision.
	flood := request(slices.Repeat([]protoreflect.ProtoMessage{&pb.Configuration{Revision: strings.Repeat("r", 4000)}}, 50)...)
	for s.stream.Context().Err() == nil && partition(t, core, "default").Status().Connected {
		if s.stream.Send(flood) != nil {
			break
		}
		if applied := partition(t, core, "default").Status().Counters.Updates; applied > 5000 {
			t.Fatalf("%d answers wait, and input is still taken", applied)
		}
	}
	s.wantEnd(codes.DeadlineExceeded, "read no decision")
}

func TestOnlyNoticesAreDroppedAndTheyAreCounted(t *testing.T) {
	const gangs, capacity = 20, 5
	core := start(t, server.Options{})
	snapshot := []protoreflect.ProtoMessage{node("n", 100), shape(2, 2)}
	for i := range gangs {
		// A member of another size than its group's is worth a notice.
		job, member := app(fmt.Sprint("job", i)), pod(fmt.Sprint("p", i), fmt.Sprint("job", i))
		job.Gang, member.TaskGroup = &pb.Gang{TaskGroups: []*pb.TaskGroup{{Name: "g", MinMembers: 1, ShapeId: 2}}}, "g"
		snapshot = append(snapshot, job, member)
	}
	counts := func(capacity int) (notices, dropped uint64) {
		s := ready(t, core.Addr, &pb.Hello{
			Features:      []pb.Feature{pb.Feature_FEATURE_GANGS, pb.Feature_FEATURE_NOTICES},
			Configuration: &pb.Configuration{Settings: map[string]string{"event.requestCapacity": fmt.Sprint(capacity)}},
		}, snapshot...)
		for range gangs {
			next(s, (*pb.Decision).GetGangPlacement)
		}
		s.settle()
		return uint64(len(all(s, (*pb.Decision).GetNotice))), partition(t, core, "default").Status().Counters.DroppedNotices
	}
	every, none := counts(1000)
	if some, dropped := counts(capacity); every < gangs || none != 0 || dropped == 0 || some+dropped != every {
		t.Errorf("with room, %d came and %d were dropped; without, %d and %d", every, none, some, dropped)
	}
}
