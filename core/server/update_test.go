package server_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
)

// verbatim returns a message that is encoded as data.
func verbatim[M proto.Message](message M, data []byte) M {
	message.ProtoReflect().SetUnknown(data)
	return message
}

func TestABadUpdateIsRejectedByItself(t *testing.T) {
	long := strings.Repeat("x", server.MaxNameBytes+1)
	with := func(p *pb.Pod, change func(*pb.Pod)) *pb.Pod {
		change(p)
		return p
	}
	invalidText, err := proto.Marshal(update(with(pod("bad", "job"), func(p *pb.Pod) { p.Name = "mangle" })))
	check(t, err)
	invalidText = bytes.Replace(invalidText, []byte("mangle"), []byte("\xff\xfe\xff\xfe\xff\xfe"), 1)
	selector := func(operator pb.Operator) *pb.Shape {
		return &pb.Shape{Id: 9, Resources: cores(1), Constraints: &pb.Constraints{NodeSelectors: []*pb.NodeSelector{{
			Terms: []*pb.NodeSelectorTerm{{Labels: []*pb.Requirement{{Key: "k", Operator: operator, Values: []string{"v"}}}}},
		}}}}
	}
	gang := func(groups ...*pb.TaskGroup) *pb.Application {
		return &pb.Application{Id: "gang", Gang: &pb.Gang{TaskGroups: groups}}
	}
	core := start(t, server.Options{})
	s := ready(t, core.Addr, &pb.Hello{}, node("n", 100), app("job"))
	for i, c := range []struct {
		bad            protoreflect.ProtoMessage
		kind, id, says string
	}{
		{pod("", "job"), "pod", "", "key is empty"},
		{pod("bad", "nobody's"), "pod", "bad", "not declared"},
		{with(pod("bad", "job"), func(p *pb.Pod) { p.ShapeId = 7 }), "pod", "bad", "shape"},
		{with(pod("bad", "job"), func(p *pb.Pod) { p.Namespace = long }), "pod", "bad", "namespace has 4097 bytes"},
		{with(pod("bad", "job"), func(p *pb.Pod) { p.Labels = []string{"a=", "b"} }), "pod", "bad", `label "b"`},
		{with(pod("bad", "job"), func(p *pb.Pod) { p.BlockedReason = strings.Repeat("x", server.MaxUpdateBytes) }), "pod", "bad", "limit"},
		{verbatim(&pb.Update{}, invalidText), "pod", "bad", "UTF-8"},
		{node("bad", -1), "node", "bad", "quantity"},
		{&pb.Node{Name: "bad", Capacity: map[string]int64{long: 1}}, "node", "bad", "resource's name"},
		{&pb.Node{Name: "bad", Taints: []*pb.Taint{{Key: "k", Effect: 257}}}, "node", "bad", "effect"},
		{shape(0, 1), "shape", "0", "id is 0"},
		{shape(1, 2), "shape", "1", "already defined"},
		{selector(257), "shape", "9", "operator"},
		{&pb.Application{Id: "bad", Queue: long}, "application", "bad", "queue has"},
		{gang(&pb.TaskGroup{Name: "g", ShapeId: 1}), "application", "gang", "FEATURE_GANGS"},
		{gang(&pb.TaskGroup{Name: "g", ShapeId: 1, MinMembers: server.MaxGangMembers + 1}), "application", "gang", "members"},
		{gang(slices.Repeat([]*pb.TaskGroup{{}}, server.MaxTaskGroups+1)...), "application", "gang", "task groups"},
		{&pb.Credit{Placements: 1}, "credit", "", "FEATURE_CREDIT"},
		{&pb.DisruptionBudget{}, "disruption_budget", "", "name is empty"},
		{&pb.Hello{ShimId: "again"}, "hello", "again", "only one"},
		{&pb.Update{}, "0", "", "empty"},
		{verbatim(&pb.Update{}, []byte{0xfa, 0x01, 0}), "31", "", "does not know"},
	} {
		good := fmt.Sprint("good", i)
		s.send(c.bad, pod(good, "job"))
		s.wantPlaced(good)
		got := all(s, (*pb.Decision).GetRejection)
		if len(got) != 1 || got[0].Kind != c.kind || got[0].Id != c.id || !strings.Contains(got[0].Reason, c.says) {
			t.Errorf("got %v, want the %s %q rejected with %q", got, c.kind, c.id, c.says)
		}
	}
	if _, found := explain(t, core, "bad"); found {
		t.Error("a rejected pod exists")
	}
	check(t, s.stream.Send(verbatim(&pb.SessionRequest{}, []byte{0x0a, 0x7f})))
	s.wantEnd(codes.InvalidArgument, "not a SessionRequest")
}

func TestTooManyResourceNamesOrSettingsAreRefused(t *testing.T) {
	capacity, settings := map[string]int64{}, map[string]string{}
	for i := range 2*engine.MaxResourceNames + 1 {
		capacity[fmt.Sprint("example.com/", i)] = 1
	}
	for i := range server.MaxSettings + 1 {
		settings[fmt.Sprint("key", i)] = "value"
	}
	s := ready(t, start(t, server.Options{}).Addr, &pb.Hello{}, app("job"))
	s.send(&pb.Node{Name: "varied", Capacity: capacity})
	contains(t, next(s, (*pb.Decision).GetRejection).Reason, "resource names")
	contains(t, s.configure(&pb.Configuration{Settings: settings}).Error, "the limit is 1024")

	// What was refused has used up nothing.
	s.send(&pb.Node{Name: "n", Capacity: map[string]int64{"vcore": 1000, "example.com/new": 1}}, pod("p", "job"))
	s.wantPlaced("p")
}

func TestALongTextIsCutAndNeverRefused(t *testing.T) {
	core := start(t, server.Options{})
	blocked := pod("p", "job")
	blocked.BlockedReason = strings.Repeat("é", 100_000)
	s := ready(t, core.Addr, &pb.Hello{Features: []pb.Feature{pb.Feature_FEATURE_WAITS}}, app("job"), blocked)
	if got := next(s, (*pb.Decision).GetWait); got.Reason != pb.WaitReason_WAIT_REASON_BLOCKED || len(got.Message) > 4096 || !strings.Contains(got.Message, "éé") {
		t.Errorf("got %v with %d bytes", got.Reason, len(got.Message))
	}
}

func TestPodsThatShareMemoryKeepTheirOwnLabels(t *testing.T) {
	repelled := shape(2, 1)
	repelled.Constraints = &pb.Constraints{AntiAffinity: []*pb.PodAffinityTerm{{
		TopologyKey: "host",
		Pods:        &pb.PodSelector{AllNamespaces: true, Labels: []*pb.Requirement{{Key: "role", Operator: pb.Operator_OPERATOR_IN, Values: []string{"db"}}}},
	}}}
	snapshot := []protoreflect.ProtoMessage{app("job")}
	for _, on := range []struct{ node, role string }{{"n1", "db"}, {"n2", "web"}, {"n3", "db"}} {
		host, running := node(on.node, 2), pod(on.node, "job")
		host.Labels, running.Node, running.Labels = map[string]string{"host": on.node}, on.node, []string{"app=job", "role=" + on.role}
		snapshot = append(snapshot, host, running)
	}
	snapshot = append(snapshot, repelled, &pb.Pod{Key: "p", ApplicationId: "job", ShapeId: 2})
	s := ready(t, start(t, server.Options{}).Addr, &pb.Hello{}, snapshot...)
	if got := next(s, (*pb.Decision).GetPlacement); got.Node != "n2" {
		t.Errorf("got %v, want n2", got)
	}
}

func TestCreditPacesPlacements(t *testing.T) {
	s := ready(t, start(t, server.Options{}).Addr, &pb.Hello{Features: []pb.Feature{pb.Feature_FEATURE_CREDIT}}, node("n", 9), app("job"))
	s.send(pods("job", 0, 3)...)
	s.wantNoPlacement()
	s.send(&pb.Credit{Placements: 2})
	s.wantPlaced("job-0", "job-1")
	s.wantNoPlacement()
}

func TestWaitsGoOnlyToAShimThatAsks(t *testing.T) {
	core := start(t, server.Options{})
	asks := ready(t, core.Addr, &pb.Hello{Features: []pb.Feature{pb.Feature_FEATURE_WAITS}}, app("job"))
	asks.send(pods("job", 0, 3000)...)
	told := map[string]bool{}
	for len(told) < 3000 {
		wait := next(asks, (*pb.Decision).GetWait)
		if wait.Reason != pb.WaitReason_WAIT_REASON_NODES || !wait.NeedsNodes || wait.Message == "" {
			t.Fatalf("got %v, %v, %q", wait.Reason, wait.NeedsNodes, wait.Message)
		}
		for _, key := range wait.PodKeys {
			told[key] = true
		}
	}
	simple := ready(t, core.Addr, &pb.Hello{}, app("job"), pod("p", "job"))
	if simple.settle(); len(all(simple, (*pb.Decision).GetWait)) > 0 {
		t.Error("a shim without the feature got a Wait")
	}
}

func TestAGangIsReportedInNeedAndThenPlacedWhole(t *testing.T) {
	job, driver := app("job"), pod("driver", "job")
	job.Gang, driver.TaskGroup = &pb.Gang{TaskGroups: []*pb.TaskGroup{{Name: "g", MinMembers: 3, ShapeId: 1}}}, "g"
	s := ready(t, start(t, server.Options{}).Addr, &pb.Hello{Features: []pb.Feature{pb.Feature_FEATURE_GANGS}}, job, driver)
	missing := map[string]uint32{"g": 2}
	if got := next(s, (*pb.Decision).GetGangStatus); !got.NeedsNodes || !maps.Equal(got.MissingMembers, missing) {
		t.Errorf("got %v", got)
	}
	s.send(node("n", 3))
	if got := next(s, (*pb.Decision).GetGangPlacement); len(got.Placements) != 1 || got.Placements[0].PodKey != "driver" || !maps.Equal(got.MissingMembers, missing) {
		t.Errorf("got %v", got)
	}
}

func TestAMemoKeepsAnApplicationInItsQueue(t *testing.T) {
	core := start(t, server.Options{})
	memo := next(ready(t, core.Addr, &pb.Hello{}, node("n", 1), app("job"), pod("p", "job")), (*pb.Decision).GetMemo)
	if memo.ApplicationId != "job" || memo.Queue != "root.a" {
		t.Fatalf("got %v", memo)
	}
	// Memos stay on pods through upgrades, so these bytes must be understood for ever.
	firstVersion, err := hex.DecodeString("0807" + "1208726f6f742e6f6c64" + "1801" + "2203616e61" + "2a036f7073")
	check(t, err)
	for want, data := range map[string][]byte{"root.a": memo.Data, "root.old": firstVersion, "root.elsewhere": []byte("not a memo")} {
		job := app("job")
		job.Tags["namespace"], job.Memo = "elsewhere", data
		ready(t, core.Addr, &pb.Hello{}, job, pod("p", "job"))
		if got, _ := explain(t, core, "p"); got.Queue != want {
			t.Errorf("the application is in %q, want %s", got.Queue, want)
		}
	}
}

func TestAMemoKeepsAGangsDeadline(t *testing.T) {
	clock := servertest.NewClock()
	core := start(t, server.Options{Clock: clock})
	job, member := app("job"), pod("p", "job")
	job.Gang, member.TaskGroup = &pb.Gang{Hard: true, TimeoutSeconds: 60, TaskGroups: []*pb.TaskGroup{{Name: "g", MinMembers: 2, ShapeId: 1}}}, "g"
	features := []pb.Feature{pb.Feature_FEATURE_GANGS, pb.Feature_FEATURE_WAITS}
	s := ready(t, core.Addr, &pb.Hello{Features: features}, job, member)
	s.settle()
	clock.Advance(5 * time.Second)
	next(s, (*pb.Decision).GetGangStatus)
	s.settle()
	memos := all(s, (*pb.Decision).GetMemo)
	before, _ := explain(t, core, "p")

	clock.Advance(40 * time.Second)
	job.Memo = memos[len(memos)-1].Data
	ready(t, core.Addr, &pb.Hello{Features: features}, job, member)
	if after, _ := explain(t, core, "p"); before.Gang.Deadline == 0 || after.Gang.GangMemo != before.Gang.GangMemo || after.Gang.Phase != engine.GangWaiting {
		t.Errorf("the gang was %+v, and is %+v", before.Gang, after.Gang)
	}
}

func TestAnApplicationWithoutAUserIsNobodys(t *testing.T) {
	s := ready(t, start(t, server.Options{}).Addr, configured(queues(1)), node("n", 1), &pb.Application{Id: "job", Queue: "root.a"}, pod("p", "job"))
	s.wantPlaced("p")
	var stored pb.StoredMemo
	if check(t, proto.Unmarshal(next(s, (*pb.Decision).GetMemo).Data, &stored)); stored.User != "nobody" {
		t.Errorf("got %v", &stored)
	}
}
