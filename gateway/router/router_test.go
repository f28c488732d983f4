package router_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/gateway/router"
	"github.com/allot-scheduler/allot/internal/merge"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func twoCores(t *testing.T) (a, b *qt.Core, client allotv1.QueryServiceClient) {
	a, b = qt.Start(t, server.Options{}), qt.Start(t, server.Options{})
	return a, b, router.NewWithPatience([]router.Core{{Address: "a", Conn: a.Conn}, {Address: "b", Conn: b.Conn}}, time.Minute)
}

// serve syncs a partition that has one node, with one pod on it.
func serve(t *testing.T, c *qt.Core, partition string, epoch uint64, node string) *qt.Shim {
	t.Helper()
	queues := "partitions: [{name: " + partition + ", queues: [{name: root, submitacl: '*', queues: [{name: q}]}]}]"
	shim := c.Open(t, &allotv1.Hello{Partition: partition, Epoch: epoch, Configuration: &allotv1.Configuration{QueuesYaml: queues}})
	shim.Apply(qt.Node(node, 1), qt.Job{ID: "on-" + node, Queue: "root.q", Pods: 1, Millicores: 1}.Updates(), qt.Synced())
	return shim
}

// awaitNode waits until a partition answers with a node, or with the code of an error.
func awaitNode(t *testing.T, client allotv1.QueryServiceClient, partition, want string) {
	t.Helper()
	qt.Eventually(t, partition+" answers "+want, func() bool {
		stream, err := client.ListNodes(t.Context(), &allotv1.ListNodesRequest{Partition: partition})
		var chunk *allotv1.ListNodesResponse
		if err == nil {
			chunk, err = stream.Recv()
		}
		return want == status.Code(err).String() || err == nil && chunk.GetNodes()[0].GetName() == want
	})
}

func TestAPartitionIsReadFromTheCoreWithItsBestSession(t *testing.T) {
	t.Parallel()
	a, b, client := twoCores(t)
	awaitNode(t, client, "", "Unavailable")
	serve(t, a, "default", 1, "old")
	awaitNode(t, client, "", "old")
	awaitNode(t, client, "none", "NotFound")

	stream := qt.Must(client.StreamEvents(t.Context(), &allotv1.StreamEventsRequest{}))(t)
	qt.Must(stream.Recv())(t)
	newer := serve(t, b, "default", 2, "new")
	awaitNode(t, client, "DEFAULT", "new")
	if _, err := stream.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("a stream from the old core ended with %v", err)
	}

	newer.Close()
	awaitNode(t, client, "", "old")
	b.Clock.Advance(time.Minute)
	serve(t, b, "default", 1, "later")
	awaitNode(t, client, "", "later")
}

func TestALostCoresPartitionIsUnavailableAndNotStale(t *testing.T) {
	t.Parallel()
	a, b, client := twoCores(t)
	serve(t, a, "default", 1, "stale").Close()
	serve(t, a, "other", 1, "fine")
	serve(t, b, "default", 2, "current")
	awaitNode(t, client, "", "current")
	b.Stop()
	qt.Eventually(t, "the router knows", func() bool {
		return !qt.Must(client.ListSessions(t.Context(), &allotv1.ListSessionsRequest{}))(t).GetSessions()[0].GetLive()
	})
	awaitNode(t, client, "", "Unavailable")
	awaitNode(t, client, "other", "fine")
	health := qt.Must(client.GetHealth(t.Context(), &allotv1.GetHealthRequest{}))(t)
	if health.GetHealthy() || !strings.Contains(health.String(), "default: core b") {
		t.Errorf("health: %v", health)
	}
}

func TestAHungCoreDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	a, b := qt.Start(t, server.Options{}), qt.Start(t, server.Options{})
	proxy := testprocess.NewProxy(t, a.Addr)
	conn := qt.Must(transport.DialOptions{}.Dial(proxy.Addr()))(t)
	defer conn.Close()
	client := router.New([]router.Core{{Address: "a", Conn: conn}, {Address: "b", Conn: b.Conn}})
	serve(t, a, "default", 1, "first")
	awaitNode(t, client, "", "first")
	proxy.Set(testprocess.Faults{StallReplies: true})
	b.Clock.Advance(time.Minute)
	serve(t, b, "default", 1, "second")
	qt.Eventually(t, "the other core answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := client.GetNode(ctx, &allotv1.GetNodeRequest{Node: "second"})
		return err == nil
	})
}

func TestCallsWithoutAPartitionMergeTheCores(t *testing.T) {
	t.Parallel()
	a, b, client := twoCores(t)
	serve(t, a, "x", 1, "stale").Close()
	y, x := serve(t, a, "y", 1, "ny"), serve(t, b, "x", 2, "nx")
	ctx := t.Context()
	expect := func(what string, got any, want string) {
		t.Helper()
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", what, got, want)
		}
	}

	var seen []string
	for _, p := range qt.Must(client.ListPartitions(ctx, &allotv1.ListPartitionsRequest{}))(t).GetPartitions() {
		seen = append(seen, p.GetName())
	}
	for _, p := range qt.Must(client.GetConfig(ctx, &allotv1.GetConfigRequest{}))(t).GetConfig().GetPartitions() {
		seen = append(seen, p.GetName())
	}
	for _, p := range qt.Must(client.ListNodeUtilizations(ctx, &allotv1.ListNodeUtilizationsRequest{}))(t).GetPartitions() {
		seen = append(seen, p.GetUtilizations()[0].GetBuckets()[4].GetNodeNames()...)
	}
	expect("partitions, configuration and utilisation", seen, "[x y x y nx ny]")
	health := qt.Must(client.GetHealth(ctx, &allotv1.GetHealthRequest{}))(t)
	expect("health", []any{health.GetHealthy(), len(health.GetChecks())}, "[true 11]")

	seen = nil
	pieces := qt.Must(client.DumpState(ctx, &allotv1.DumpStateRequest{}))(t)
	for message, err := pieces.Recv(); !errors.Is(err, io.EOF); message, err = pieces.Recv() {
		piece := qt.Must(message, err)(t).GetPiece()
		for _, q := range piece.GetQueues() {
			seen = append(seen, q.GetPartition())
		}
		for _, application := range piece.GetApplications() {
			seen = append(seen, application.GetId())
		}
		for _, nodes := range piece.GetNodes() {
			seen = append(seen, nodes.GetNodes()[0].GetName())
		}
	}
	expect("dump", seen, "[y x on-ny on-nx ny nx]")

	seen = nil
	for _, family := range qt.Must(merge.Families(qt.Must(client.GetMetrics(ctx, &allotv1.GetMetricsRequest{}))(t)))(t) {
		for i := 0; family.GetName() == "allot_session_epoch" && i < len(family.GetMetric()); i++ {
			labels := family.GetMetric()[i].GetLabel()
			seen = append(seen, labels[0].GetValue()+"@"+labels[1].GetValue())
		}
	}
	expect("metrics", seen, "[y@a x@b]")

	before := qt.Must(client.ListEvents(ctx, &allotv1.ListEventsRequest{}))(t)
	stream := qt.Must(client.StreamEvents(ctx, &allotv1.StreamEventsRequest{}))(t)
	expect("the stream's instance", qt.Must(stream.Recv())(t).GetInstanceUuid(), before.GetInstanceUuid())
	for _, shim := range []*qt.Shim{x, y} {
		shim.Send(qt.Updates(`node {name: "new"}`))
		expect("a live event", qt.Must(stream.Recv())(t).GetEvents()[0].GetObjectId(), "new")
	}
	seen = nil
	for _, event := range qt.Must(client.ListEvents(ctx, &allotv1.ListEventsRequest{Start: before.GetHighestId() + 1}))(t).GetEvents() {
		seen = append(seen, event.GetPartition())
	}
	expect("later events", seen, "[x y]")

	x.Pass(time.Minute)
	y.Pass(time.Minute)
	qt.Eventually(t, "the histories add up", func() bool {
		samples := qt.Must(client.GetApplicationHistory(ctx, &allotv1.GetApplicationHistoryRequest{}))(t).GetSamples()
		return len(samples) == 1 && samples[0].GetApplications() == 2
	})
}
