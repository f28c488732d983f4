package metrics_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/merge"
)

// expect scrapes the core. Each line of want must be in the text, or must start none if it begins with "no ".
func expect(t *testing.T, c *qt.Core, want string) {
	t.Helper()
	var text strings.Builder
	for _, family := range qt.Must(merge.Families(qt.Must(c.Client.GetMetrics(t.Context(), &allotv1.GetMetricsRequest{}))(t)))(t) {
		qt.Must(expfmt.MetricFamilyToText(&text, family))(t)
	}
	for line := range strings.Lines(strings.TrimSpace(want)) {
		line = strings.TrimSpace(line)
		if part, absent := strings.CutPrefix(line, "no "); absent && strings.Contains(text.String(), part) {
			t.Errorf("a series has %s", part)
		} else if !absent && !strings.Contains(text.String(), "\n"+line+"\n") {
			t.Errorf("no series is %s", line)
		}
	}
	if t.Failed() {
		t.Fatal(&text)
	}
}

func TestQueueGaugesFollowNodesAndReloads(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, qt.OpenQueues(`{name: q, maxapplications: 3, resources: {guaranteed: {vcore: "25%"}, max: {vcore: "50%"}}}, {name: spare}`),
		qt.Node("a", 4), qt.Job{ID: "j", Queue: "root.q", Pods: 5, Millicores: 1000}.Updates())
	expect(t, c, `
		yunikorn_queue_resource{queue="root",resource="vcore",state="max"} 4000
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="guaranteed"} 1000
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="max"} 2000
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="allocated"} 2000
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="pending"} 3000
		yunikorn_queue_resource{queue="root.q",resource="apps",state="maxRunningApps"} 3
		yunikorn_queue_resource{queue="root.spare",resource="vcore",state="allocated"} 0
		yunikorn_scheduler_vcore_node_usage_total{range="(40%,50%]"} 1
		allot_waiting_pods{partition="default",queue="root.q",reason="queue_quota"} 3
		allot_pods_needing_nodes{partition="default"} 3`)
	shim.Pass(9 * time.Second)
	shim.Apply(qt.Node("b", 8))
	expect(t, c, `
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="guaranteed"} 3000
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="max"} 6000
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="pending"} 0
		allot_queue_wait_seconds_bucket{partition="default",queue="root.q",le="5"} 2
		allot_queue_wait_seconds_bucket{partition="default",queue="root.q",le="15"} 5
		allot_queue_wait_seconds_sum{partition="default",queue="root.q"} 30
		yunikorn_scheduler_scheduling_latency_milliseconds_count 5
		no allot_waiting_pods`)
	shim.Apply(qt.Updates(`remove_node {name: "a"}`), qt.Configure(qt.OpenQueues(`{name: q, resources: {max: {vcore: "75%"}}}`)))
	expect(t, c, `
		yunikorn_queue_resource{queue="root.q",resource="vcore",state="max"} 6000
		yunikorn_scheduler_node{state="active"} 1
		yunikorn_scheduler_node{state="decommissioned"} 1
		allot_configuration_reloads_total{partition="default",result="applied"} 2
		no state="guaranteed"
		no root.spare`)
}

func TestSeriesGoWithTheirQueue(t *testing.T) {
	c := qt.Start(t, server.Options{})
	first, second := qt.Job{ID: "a", Pods: 2, Millicores: 1}, qt.Job{ID: "b", Pods: 1, Millicores: 1}
	shim := c.Connect(t, "", qt.Node("n", 1), first.Updates(), second.Updates())
	shim.Apply(first.End())
	expect(t, c, `
		yunikorn_queue_app{queue="root.team",state="running"} 1
		yunikorn_queue_app{queue="root.team",state="accepted"} 0
		yunikorn_queue_app_total{queue="root.team",state="completed"} 1
		yunikorn_root_team_queue_container{state="allocated"} 3
		yunikorn_root_team_queue_container{state="released"} 2`)
	shim.Apply(second.End())
	expect(t, c, `
		yunikorn_scheduler_application_total{state="completed"} 2
		yunikorn_scheduler_application_submission_total{result="accepted"} 2
		yunikorn_scheduler_container_allocation_attempt_total{state="released"} 3
		no team`)
}

func TestSeriesThatCollideAreSummed(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, qt.OpenQueues("{name: a-b}, {name: a_b}"), qt.Node("n", 2),
		qt.Job{ID: "x", Queue: "root.a-b", Pods: 1, Millicores: 1}.Updates(), qt.Job{ID: "y", Queue: "root.a_b", Pods: 2, Millicores: 1}.Updates())
	c.Open(t, &allotv1.Hello{Partition: "other"}).Apply(qt.Node("m", 2), qt.Synced())
	expect(t, c, `
		yunikorn_root_a_b_queue_container{state="allocated"} 3
		yunikorn_queue_resource{queue="root",resource="vcore",state="max"} 4000`)
}

func TestPreemptionAndSessionsAreCounted(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, qt.OpenQueues("{name: low}, {name: high, resources: {guaranteed: {vcore: 2}}}"),
		qt.Node("n", 2), qt.Job{ID: "low", Queue: "root.low", Pods: 1, Millicores: 2000}.Updates())
	shim.Apply(qt.Job{ID: "high", Queue: "root.high", Pods: 1, Millicores: 2000}.Updates(), qt.Configure("bad"))
	shim.Pass(time.Minute)
	expect(t, c, `
		allot_preemptions_total{cause="guarantee",partition="default"} 1
		allot_queue_preempted_total{partition="default",queue="root.low"} 1
		allot_queue_held_resource{partition="default",queue="root.high",resource="vcore"} 2000
		yunikorn_queue_resource{queue="root",resource="vcore",state="preempting"} 2000
		allot_health_check_failing{check="Configuration",partition="default"} 1
		allot_session_synced{partition="default"} 1`)
	c.Open(t, &allotv1.Hello{Epoch: 7})
	expect(t, c, `
		allot_session_connected{partition="default"} 1
		allot_session_synced{partition="default"} 0
		allot_session_epoch{partition="default"} 7
		allot_sessions_total{partition="default"} 2
		no yunikorn_queue_resource`)
}

func TestACoreThatItsShimHasLeftStopsReportingQueues(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "", qt.Node("n", 1)).Close()
	expect(t, c, `yunikorn_scheduler_node{state="active"} 1`)
	c.Clock.Advance(time.Minute)
	expect(t, c, `
		allot_session_connected{partition="default"} 0
		no yunikorn_scheduler_node
		no yunikorn_queue`)
}
