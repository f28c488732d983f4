package query_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
)

func explain(t *testing.T, c *qt.Core, name string) *allotv1.Explanation {
	t.Helper()
	return qt.Must(c.Client.Explain(t.Context(), &allotv1.ExplainRequest{Name: name}))(t).GetExplanation()
}

func TestFollowingARemedyLiftsTheLimit(t *testing.T) {
	c := qt.Start(t, server.Options{})
	queues := func(cores string) string { return qt.OpenQueues("{name: q, resources: {max: {vcore: " + cores + "}}}") }
	shim := c.Connect(t, queues("4"), qt.Node("n", 16), qt.Job{ID: "first", Queue: "root.q", Pods: 3, Millicores: 1500}.Updates())
	shim.Apply(qt.Job{ID: "huge", Queue: "root.q", Pods: 1, Millicores: 9000}.Updates())

	x := explain(t, c, "first")
	equal(t, "limit", x.GetLimit(), &allotv1.BlockingLimit{
		Queue: "root.q", Shortfalls: []*allotv1.Shortfall{{Resource: "vcore", Need: 1500, Used: 3000, Max: 4000, ShortBy: 500}},
	})
	equal(t, "remedies", x.GetRemedies(), []string{"Wait for pods of queue root.q to free vcore=500m.", "Raise max of queue root.q to at least vcore=4.5."})
	x = explain(t, c, "huge")
	equal(t, "place in line", x.GetLine(), &allotv1.PlaceInLine{ApplicationsAhead: 1, PodsAhead: 1})
	equal(t, "remedy", x.GetRemedies()[1], "Ask for at most vcore=4: it is larger than the whole limit, so waiting cannot help.")

	shim.Apply(qt.Configure(queues("4.5")))
	equal(t, "afterwards", explain(t, c, "first-3").GetMessage(), "the pod is placed on node n")
}

func TestFreeingRoomIsARemedyOnlyIfANodeIsLargeEnough(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "", qt.Node("small", 2), qt.Node("large", 4), qt.Job{ID: "running", Pods: 1, Millicores: 1000, Node: "large"}.Updates())
	shim.Apply(qt.Job{ID: "whole", Pods: 1, Millicores: 4000}.Updates(), qt.Job{ID: "huge", Pods: 1, Millicores: 4001}.Updates())
	for id, want := range map[string]string{
		"whole": "Ask for less vcore, or free some on one of the 2 nodes short of it.",
		"huge":  "Ask for less vcore: no node that is short of it would have enough even if it were empty.",
	} {
		remedies := explain(t, c, id).GetRemedies()
		equal(t, id, remedies[len(remedies)-1], want)
	}
}

func TestAGangThatLacksNodesSaysHowManyMembersFit(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "", qt.Node("n", 4), qt.Shape(2000), qt.Updates(`
		application {id: "g" user: "u" tags {key: "namespace" value: "x"} gang {hard: true task_groups {name: "w" min_members: 3 shape_id: 2000}}}
		pod {key: "g-1" application_id: "g" shape_id: 2000 task_group: "w"}`))
	shim.Pass(time.Second)
	x := explain(t, c, "g")
	equal(t, "nodes", x.GetNodes(), &allotv1.BlockingNodes{Total: 1, FittedMembers: 2, Members: 3, Causes: []*allotv1.NodeCause{{Resource: "vcore", Nodes: 1}}})
	equal(t, "members", x.GetGang().GetGroups(), []*allotv1.GangGroupInfo{{Name: "w", MinMembers: 3, Missing: 2}})
	equal(t, "remedy", x.GetRemedies()[0], "Add nodes with room for the rest of the gang: 1 of its 3 members.")

	shim.Apply(qt.Node("m", 2))
	x = explain(t, c, "g")
	if x.GetWaiting() || x.GetGang().GetPhase() != "Started" || len(x.GetHeldNodes()) == 0 {
		t.Errorf("with room for all: %v", x)
	}
}

func TestPreemptionIsForetoldAndShown(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, qt.OpenQueues("{name: low}, {name: high, resources: {guaranteed: {vcore: 2}}}"),
		qt.Node("n", 2), qt.Job{ID: "low", Queue: "root.low", Pods: 1, Millicores: 2000}.Updates())
	shim.Apply(qt.Job{ID: "high", Queue: "root.high", Pods: 1, Millicores: 2000}.Updates())
	if x := explain(t, c, "high"); !x.GetPreemption().GetCouldHelp() || !strings.HasPrefix(x.GetRemedies()[len(x.GetRemedies())-1], "Wait for preemption") {
		t.Errorf("before the delay: %v", x)
	}

	shim.Pass(time.Minute)
	x := explain(t, c, "high")
	equal(t, "reason", x.GetReason(), allotv1.WaitReason_WAIT_REASON_PREEMPTING)
	equal(t, "held nodes", x.GetHeldNodes(), []string{"n"})
	equal(t, "victim", explain(t, c, "low-1").GetMessage(), "the pod is being preempted from node n")
	root := qt.Must(c.Client.GetQueueTree(t.Context(), &allotv1.GetQueueTreeRequest{}))(t).GetRoot()
	equal(t, "preempting", root.GetPreemptingResource()["vcore"], 2000)
	equal(t, "held", root.GetHeldResource()["vcore"], 2000)
	equal(t, "gathering", root.GetAllocatingAcceptedApps(), []string{"high"})
	equal(t, "reserved nodes", nodes(t, c, &allotv1.ListNodesRequest{State: "reserved"}), "n /1")
}

func TestAPodIsFoundByKeyOrName(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "", qt.Job{ID: "j", Pods: 200, Millicores: 1}.Updates(), qt.Updates(`
		pod {key: "twin" name: "pod-j-1" namespace: "other" application_id: "j" shape_id: 1 blocked_reason: "no volume"}
		pod {key: "foreign" shape_id: 1 node: "n"}`))
	for name, key := range map[string]string{"j-2": "j-2", "pod-j-200": "j-200", "team/pod-j-1": "j-1", "other/pod-j-1": "twin", "foreign": "foreign"} {
		equal(t, name, explain(t, c, name).GetPod().GetKey(), key)
	}
	equal(t, "a blocked pod", explain(t, c, "twin").GetMessage(), "no volume")
	type request = allotv1.ExplainRequest
	for r, want := range map[*request]codes.Code{
		{Pod: "pod-j-1"}: codes.InvalidArgument, {}: codes.InvalidArgument, {Pod: "j-1", Application: "j"}: codes.InvalidArgument,
		{Pod: "j"}: codes.NotFound, {Application: "j-1"}: codes.NotFound, {Name: "team/"}: codes.NotFound,
	} {
		equal(t, r.String(), failure(c.Client.Explain(t.Context(), r)), want)
	}
}
