package query_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func failure[T any](_ T, err error) codes.Code { return status.Code(err) }

// chunks reads a stream to its end.
func chunks[T any](stream grpc.ServerStreamingClient[T], err error) (all []*T, _ error) {
	for err == nil {
		var chunk *T
		if chunk, err = stream.Recv(); err == nil {
			all = append(all, chunk)
		}
	}
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return nil, err
}

// listed writes the names in a list and then its total, as in "a b /5".
func listed[C interface{ GetTotal() int64 }, T any](all []C, items func(C) []T, name func(T) string) string {
	var text strings.Builder
	for _, chunk := range all {
		for _, item := range items(chunk) {
			text.WriteString(name(item) + " ")
		}
	}
	return fmt.Sprintf("%s/%d", &text, all[0].GetTotal())
}

func applications(t *testing.T, c *qt.Core, request *allotv1.ListApplicationsRequest) string {
	t.Helper()
	return listed(qt.Must(chunks(c.Client.ListApplications(t.Context(), request)))(t),
		(*allotv1.ListApplicationsResponse).GetApplications, (*allotv1.ApplicationInfo).GetId)
}

func nodes(t *testing.T, c *qt.Core, request *allotv1.ListNodesRequest) string {
	t.Helper()
	return listed(qt.Must(chunks(c.Client.ListNodes(t.Context(), request)))(t), (*allotv1.ListNodesResponse).GetNodes, (*allotv1.NodeInfo).GetName)
}

func TestApplicationsAreFilteredSortedAndPaged(t *testing.T) {
	c := qt.Start(t, server.Options{})
	old := qt.Job{ID: "c", Queue: "root.p.x", Pods: 1, Millicores: 1000}
	shim := c.Connect(t, qt.OpenQueues("{name: p, queues: [{name: x}]}, {name: px}"), qt.Node("n", 4), old.Updates())
	shim.Apply(old.End(), old.Updates())
	shim.Apply(qt.Job{ID: "a", Queue: "root.px", User: "Ben", Pods: 1, Millicores: 9000}.Updates())
	shim.Apply(qt.Job{ID: "b", Queue: "root.none", Pods: 1, Millicores: 1000}.Updates())

	type request = allotv1.ListApplicationsRequest
	for r, want := range map[*request]string{
		{}:                                      "a c /2",
		{State: "all"}:                          "a b c c /4",
		{State: "all", Order: "newest"}:         "b a c c /4",
		{State: "all", Offset: 1, Limit: 2}:     "b c /4",
		{Offset: 9}:                             "/2",
		{State: "Completed"}:                    "c /1",
		{State: "rejected", Status: "ignored"}:  "b /1",
		{Status: "RUNNING"}:                     "c /1",
		{Queue: "root.p"}:                       "/0",
		{Queue: "root.P", Subtree: true}:        "c /1",
		{User: "Ben"}:                           "a /1",
		{Search: "bEN"}:                         "a /1",
		{Search: "p.x"}:                         "c /1",
		{State: "all", Waiting: true, Limit: 9}: "a b /2",
	} {
		equal(t, r.String(), applications(t, c, r), want)
	}
	equal(t, "a bad order", failure(chunks(c.Client.ListApplications(t.Context(), &request{Order: "size"}))), codes.InvalidArgument)
}

func TestAnApplicationsPodsArePaged(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "", qt.Node("n", 3), qt.Job{ID: "j", Pods: 7, Millicores: 1000}.Updates())
	got := qt.Must(c.Client.GetApplication(t.Context(), &allotv1.GetApplicationRequest{Id: "j", MaxPods: new(uint32(2)), PodOffset: 2}))(t).GetApplication()
	var keys []string
	for _, pod := range got.GetAllocations() {
		keys = append(keys, pod.GetKey())
	}
	for _, pod := range got.GetRequests() {
		keys = append(keys, pod.GetKey())
	}
	equal(t, "pods", keys, []string{"j-3", "j-6", "j-7"})
	equal(t, "counts", []int64{got.GetPlacedPods(), got.GetWaitingPods()}, []int64{3, 4})
	equal(t, "reason", got.GetWaitMessage(), "0/1 nodes are available: 1 short of vcore")
}

func TestAPodsTagsAreInTheOrderOfTheirKeys(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "", qt.Node("n", 1), qt.Job{ID: "j", Millicores: 1}.Updates(), qt.Updates(`
		pod {key: "p" application_id: "j" shape_id: 1 labels: "b=1" labels: "a=" labels: "a.b=2"}`))
	pods := qt.Must(c.Client.GetNode(t.Context(), &allotv1.GetNodeRequest{Node: "n"}))(t).GetNode().GetAllocations()
	equal(t, "labels", pods[0].GetTags()[1:], []*allotv1.Tag{
		{Key: "kubernetes.io/label/a"}, {Key: "kubernetes.io/label/a.b", Value: "2"}, {Key: "kubernetes.io/label/b", Value: "1"},
	})
}

func TestEveryRequestHasAReasonThoughThereIsNoTimeToCountNodesForAll(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "", qt.Job{ID: "j", Millicores: 1}.Updates())
	var updates []*allotv1.Update
	for i := range uint64(400) {
		updates = append(append(updates, qt.Node(fmt.Sprint("n", i), 1)...), qt.Shape(2000+i)...)
		updates = append(updates, qt.Updates(`pod {key: "p%d" application_id: "j" shape_id: %d}`, i, 2000+i)...)
	}
	shim.Apply(updates)
	qt.Eventually(t, "each has a reason, with figures or without", func() bool {
		shim.Apply()
		messages := map[string]int{}
		for _, r := range qt.Must(c.Client.GetApplication(t.Context(), &allotv1.GetApplicationRequest{Id: "j"}))(t).GetApplication().GetRequests() {
			for _, entry := range r.GetAllocationLog() {
				messages[entry.GetMessage()]++
			}
		}
		full, plain := messages["0/400 nodes are available: 400 short of vcore"], messages["no node is available"]
		return full > 0 && plain > 0 && full+plain == 400
	})
}

func TestLongListsComeWholeAndInOrder(t *testing.T) {
	c := qt.Start(t, server.Options{})
	var snapshot []*allotv1.Update
	var names strings.Builder
	for i := range 2100 {
		name := fmt.Sprintf("x%04d", i)
		snapshot = append(append(snapshot, qt.Node(name, 1)...), qt.Job{ID: name, User: name, Pods: 1, Millicores: 1, Node: name}.Updates()...)
		names.WriteString(name + " ")
	}
	c.Connect(t, "", snapshot)
	want := names.String() + "/2100"
	equal(t, "nodes", nodes(t, c, &allotv1.ListNodesRequest{}), want)
	equal(t, "applications", applications(t, c, &allotv1.ListApplicationsRequest{}), want)
	users := qt.Must(chunks(c.Client.ListUsers(t.Context(), &allotv1.ListUsersRequest{})))(t)
	equal(t, "users", listed(users, (*allotv1.ListUsersResponse).GetUsers, (*allotv1.UserUsage).GetName), want)
	if len(users) < 2 {
		t.Error("the users came in one chunk")
	}
	for _, offset := range []uint32{0, 1, 70, 1000, 2098} {
		want := strings.Join(strings.Fields(names.String())[offset:min(offset+3, 2100)], " ") + " /2100"
		equal(t, "a page of nodes", nodes(t, c, &allotv1.ListNodesRequest{Offset: offset, Limit: 3}), want)
		equal(t, "a page of applications", applications(t, c, &allotv1.ListApplicationsRequest{Offset: offset, Limit: 3}), want)
	}
}

func TestNodesAreFilteredAndBucketed(t *testing.T) {
	c := qt.Start(t, server.Options{})
	dominant := func() *allotv1.Distribution {
		return qt.Must(c.Client.GetNodeUtilization(t.Context(), &allotv1.GetNodeUtilizationRequest{}))(t).GetDistribution()
	}
	shim := c.Connect(t, "")
	equal(t, "without nodes", dominant(), nil)
	shim.Apply(qt.Node("a", 10, "zone=east"), qt.Node("b", 10, "zone=west"), qt.Node("over", 10), qt.Updates(`node {name: "gpu" cordoned: true capacity {key: "gpu" value: 1}}`))
	if d := dominant(); d.GetResource() != "" || len(d.GetBuckets()) != 10 || d.GetBuckets()[0].GetNodes() != 0 {
		t.Errorf("with nothing allocated: %v", d)
	}

	// 10.9% is cut to 10, which is in the first bucket.
	for node, millicores := range map[string]uint64{"a": 1090, "b": 1100, "over": 15000} {
		shim.Send(qt.Job{ID: node, Pods: 1, Millicores: millicores, Node: node}.Updates())
	}
	d := dominant()
	equal(t, "dominant resource", d.GetResource(), "vcore")
	for bucket, want := range map[int][]string{0: {"a"}, 1: {"b"}, 2: nil, 9: {"over"}} {
		equal(t, d.GetBuckets()[bucket].GetName(), d.GetBuckets()[bucket].GetNodeNames(), want)
	}
	type request = allotv1.ListNodesRequest
	for r, want := range map[*request]string{
		{Offset: 1, Limit: 2}:                   "b gpu /4",
		{Search: "V"}:                           "over /1",
		{State: "cordoned"}:                     "gpu /1",
		{Labels: []string{"zone"}}:              "a b /2",
		{Labels: []string{"zone", "zone=west"}}: "b /1",
		{Labels: []string{"zone==west"}}:        "b /1",
		{Labels: []string{" zone = west"}}:      "b /1",
		{Labels: []string{"zone!=west"}}:        "a gpu over /3",
		{Labels: []string{"!zone"}}:             "gpu over /2",
		{Resource: "cpu", Bucket: 9}:            "over /1",
		{Resource: "gpu"}:                       "gpu /1",
		{Resource: "unknown"}:                   "/0",
	} {
		equal(t, r.String(), nodes(t, c, r), want)
	}
	for _, label := range []string{"zone in (east)", "=east", "!zone=east"} {
		equal(t, label, failure(chunks(c.Client.ListNodes(t.Context(), &request{Labels: []string{label}}))), codes.InvalidArgument)
	}
	equal(t, "a bad state", failure(chunks(c.Client.ListNodes(t.Context(), &request{State: "up"}))), codes.InvalidArgument)
}

func TestQueuesAsRows(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, qt.OpenQueues("{name: a-b}, {name: a, queues: [{name: y}, {name: x}]}"), qt.Job{ID: "j", Queue: "root.a.y", Pods: 1, Millicores: 1}.Updates())
	type request = allotv1.ListQueuesRequest
	for r, want := range map[*request]string{
		{}:                              "root root.a root.a.x root.a.y root.a-b /5",
		{Depth: 1, Offset: 1}:           "root.a root.a-b /3",
		{Collapsed: []string{"root.a"}}: "root root.a root.a-b /3",
		{Queue: "root.a", Search: ".X"}: "root.a.x /1",
		{Waiting: true}:                 "root root.a root.a.y /3",
	} {
		rows := []*allotv1.ListQueuesResponse{qt.Must(c.Client.ListQueues(t.Context(), r))(t)}
		equal(t, r.String(), listed(rows, (*allotv1.ListQueuesResponse).GetQueues, (*allotv1.QueueInfo).GetPath), want)
	}
}

func TestAConfigurationFileAloneShowsItselfButNoEmptyCluster(t *testing.T) {
	file := filepath.Join(t.TempDir(), "queues.yaml")
	if err := os.WriteFile(file, []byte(qt.OpenQueues("{name: a}")), 0o600); err != nil {
		t.Fatal(err)
	}
	c := qt.Start(t, server.Options{ConfigFile: file})
	equal(t, "a queue", failure(c.Client.GetQueue(t.Context(), &allotv1.GetQueueRequest{Queue: "root.a"})), codes.Unavailable)
	equal(t, "partitions", failure(c.Client.ListPartitions(t.Context(), &allotv1.ListPartitionsRequest{})), codes.Unavailable)
	equal(t, "the configuration", qt.Must(c.Client.GetConfig(t.Context(), &allotv1.GetConfigRequest{}))(t).GetConfig().GetQueuesYaml(), qt.OpenQueues("{name: a}"))
	equal(t, "nodes", failure(chunks(c.Client.ListNodes(t.Context(), &allotv1.ListNodesRequest{}))), codes.Unavailable)
	metrics := string(bytes.Join(qt.Must(c.Client.GetMetrics(t.Context(), &allotv1.GetMetricsRequest{}))(t).GetFamilies(), nil))
	equal(t, "metrics of the session", strings.Contains(metrics, "allot_session_synced"), true)
	equal(t, "metrics of a queue", strings.Contains(metrics, "root.a"), false)
	equal(t, "another partition", failure(c.Client.GetQueueTree(t.Context(), &allotv1.GetQueueTreeRequest{Partition: "b"})), codes.NotFound)
}

func TestAConfiguredPartitionIsUnavailableUntilItsShimComes(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "partitions: [{name: default, queues: [{name: root}]}, {name: gpu, queues: [{name: root}]}]")
	equal(t, "its queues", failure(c.Client.GetQueueTree(t.Context(), &allotv1.GetQueueTreeRequest{Partition: "GPU"})), codes.Unavailable)
}
