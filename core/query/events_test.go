package query_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
)

// joins makes one event for each number from first to last. The nodes have no capacity, which would make more.
func joins(first, last int) (updates []*allotv1.Update) {
	for i := first; i <= last; i++ {
		updates = append(updates, &allotv1.Update{Kind: &allotv1.Update_Node{Node: &allotv1.Node{Name: fmt.Sprint("n", i)}}})
	}
	return updates
}

func objects(events []*allotv1.EventRecord) string {
	var ids []string
	for _, event := range events {
		ids = append(ids, event.GetObjectId())
	}
	return strings.Join(ids, " ")
}

func TestEventsArePagedOnAWrappedRing(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "")
	list := func(r *allotv1.ListEventsRequest) *allotv1.ListEventsResponse {
		return qt.Must(c.Client.ListEvents(t.Context(), r))(t)
	}
	next := int(list(&allotv1.ListEventsRequest{}).GetHighestId()) + 1
	shim.Apply(qt.Configure("", "event.ringBufferCapacity", "10", "event.RESTResponseSize", "4"))
	shim.Send(joins(next, 24))

	type request = allotv1.ListEventsRequest
	for r, want := range map[*request]string{
		{}:                                  "",
		{Start: 25}:                         "",
		{Start: 15, Count: new(uint64(2))}:  "n15 n16",
		{Start: 18, Count: new(uint64(99))}: "n18 n19 n20 n21",
		{Start: 23}:                         "n23 n24",
		{Latest: true}:                      "n21 n22 n23 n24",
		{Latest: true, Before: 17}:          "n15 n16",
		{Latest: true, Object: "n16"}:       "n16",

		{Latest: true, Type: allotv1.EventType_EVENT_TYPE_QUEUE}: "",
	} {
		page := list(r)
		equal(t, r.String(), objects(page.GetEvents()), want)
		equal(t, "bounds", []uint64{page.GetLowestId(), page.GetHighestId()}, []uint64{15, 24})
	}

	shim.Apply(qt.Configure("", "event.trackingEnabled", "false"))
	equal(t, "batch without tracking", failure(c.Client.ListEvents(t.Context(), &request{})), codes.FailedPrecondition)
	equal(t, "stream without tracking", failure(chunks(c.Client.StreamEvents(t.Context(), &allotv1.StreamEventsRequest{}))), codes.FailedPrecondition)
}

func TestRootIsAddedOnce(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "")
	equal(t, "events", objects(qt.Must(c.Client.ListEvents(t.Context(), &allotv1.ListEventsRequest{}))(t).GetEvents()), "root")
}

func openPartition(t *testing.T, c *qt.Core, name string) *qt.Shim {
	t.Helper()
	shim := c.Open(t, &allotv1.Hello{Partition: name, Configuration: &allotv1.Configuration{QueuesYaml: "partitions: [{name: " + name + ", queues: [{name: root}]}]"}})
	shim.Apply(qt.Synced())
	return shim
}

func TestEventsOfSeveralPartitionsShareOneNumbering(t *testing.T) {
	c := qt.Start(t, server.Options{})
	a := openPartition(t, c, "a")
	alone := qt.Must(c.Client.ListEvents(t.Context(), &allotv1.ListEventsRequest{}))(t)
	b := openPartition(t, c, "b")
	merged := qt.Must(c.Client.ListEvents(t.Context(), &allotv1.ListEventsRequest{}))(t)
	if merged.GetInstanceUuid() == alone.GetInstanceUuid() {
		t.Error("the numbering changed under the same instance")
	}
	b.Apply(joins(1, 1))
	a.Apply(joins(2, 2))
	b.Apply(joins(3, 3))
	for range 2 {
		page := qt.Must(c.Client.ListEvents(t.Context(), &allotv1.ListEventsRequest{Start: merged.GetHighestId() + 1}))(t)
		equal(t, "later events", objects(page.GetEvents()), "n1 n2 n3")
	}
}

// follow opens a stream, and returns once it has begun.
func follow(ctx context.Context, c *qt.Core, request *allotv1.StreamEventsRequest) (allotv1.QueryService_StreamEventsClient, error) {
	stream, err := c.Client.StreamEvents(ctx, request)
	if err == nil {
		_, err = stream.Recv()
	}
	return stream, err
}

func expectEvents(t *testing.T, stream allotv1.QueryService_StreamEventsClient, want string) {
	t.Helper()
	var got []*allotv1.EventRecord
	for len(got) < len(strings.Fields(want)) {
		got = append(got, qt.Must(stream.Recv())(t).GetEvents()...)
	}
	equal(t, "events", objects(got), want)
}

func TestAStreamFollowsPartitionsAndSessionsAsTheyCome(t *testing.T) {
	c := qt.Start(t, server.Options{})
	ofNodes := allotv1.EventType_EVENT_TYPE_NODE
	early := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{Type: ofNodes}))(t)
	c.Connect(t, "", joins(1, 3))
	expectEvents(t, early, "n1 n2 n3")

	late := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{Count: 2, Type: ofNodes}))(t)
	one := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{Count: 1 << 60, Object: "n1"}))(t)
	c.Connect(t, "", joins(4, 4))
	expectEvents(t, early, "n4")
	expectEvents(t, late, "n2 n3 n4")
	expectEvents(t, one, "n1")
}

func TestAFilteredStreamBeginsWithTheLatestEventsThatMatch(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "", joins(1, 2500))
	shim.Apply(qt.Job{ID: "job", Millicores: 1}.Updates())
	ofNodes := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{Count: 2, Type: allotv1.EventType_EVENT_TYPE_NODE}))(t)
	old := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{Count: 10, Object: "n7"}))(t)
	future := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{Count: 10, Object: "n2501"}))(t)
	shim.Apply(joins(2501, 2501), qt.Updates(`remove_node {name: "n7"}`))
	expectEvents(t, ofNodes, "n2499 n2500 n2501 n7")
	expectEvents(t, old, "n7 n7")
	expectEvents(t, future, "n2501")
}

func TestASlowReaderIsDroppedAndToldSo(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "")
	shim.Apply(qt.Configure("", "event.ringBufferCapacity", "3000"))
	stream := qt.Must(follow(t.Context(), c, &allotv1.StreamEventsRequest{}))(t)
	// Several times what fits between the core and a reader that takes nothing. The session is not held up.
	name := strings.Repeat("n", 200)
	for batch := range 20 {
		nodes := joins(1000*batch, 1000*batch+999)
		for _, node := range nodes {
			node.GetNode().Name += name
		}
		shim.Send(nodes)
	}
	for next := 0; ; {
		message, err := stream.Recv()
		if err != nil {
			equal(t, "the end", status.Code(err), codes.ResourceExhausted)
			return
		}
		for _, event := range message.GetEvents() {
			if event.GetObjectId() != fmt.Sprint("n", next, name) {
				t.Fatalf("after %d events came %.10s", next, event.GetObjectId())
			}
			next++
		}
	}
}

func TestStreamsAreCappedInAllAndByReader(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "").Apply(qt.Configure("", "event.maxStreams", "3", "event.maxStreamsPerHost", "2"))
	ctx, hangUp := context.WithCancel(t.Context())
	open := func(ctx context.Context, host string) codes.Code {
		return failure(follow(metadata.AppendToOutgoingContext(ctx, "x-forwarded-for", host), c, &allotv1.StreamEventsRequest{}))
	}
	equal(t, "results", []codes.Code{open(ctx, "a"), open(ctx, "a"), open(ctx, "a"), open(ctx, "b"), open(ctx, "c")},
		[]codes.Code{codes.OK, codes.OK, codes.Unavailable, codes.OK, codes.Unavailable})
	hangUp()
	qt.Eventually(t, "a closed stream makes room", func() bool { return open(t.Context(), "a") == codes.OK })
}
