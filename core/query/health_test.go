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

// failing returns the checks that fail, each with its diagnosis.
func failing(t *testing.T, c *qt.Core) string {
	t.Helper()
	health := qt.Must(c.Client.GetHealth(t.Context(), &allotv1.GetHealthRequest{}))(t)
	var failed []string
	for _, check := range health.GetChecks() {
		if !check.GetSucceeded() {
			failed = append(failed, check.GetName()+": "+check.GetDiagnosis())
		}
	}
	equal(t, "healthy", health.GetHealthy(), len(failed) == 0)
	return strings.Join(failed, "\n")
}

func TestARefusedConfigurationFailsHealthUntilAGoodOneComes(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "")
	openPartition(t, c, "other")
	equal(t, "at first", failing(t, c), "")
	shim.Apply(qt.Configure("partitons: []"))
	if got := failing(t, c); !strings.HasPrefix(got, "Configuration: default: ") || !strings.Contains(got, "partitons") {
		t.Errorf("after the refusal: %s", got)
	}
	shim.Apply(qt.Configure(""))
	equal(t, "afterwards", failing(t, c), "")

	shim.Apply(qt.Configure("", "health.checkInterval", "0s"))
	equal(t, "with checks off", failure(c.Client.GetHealth(t.Context(), &allotv1.GetHealthRequest{})), codes.NotFound)
}

func TestTheRecountRunsAtItsInterval(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "", qt.Node("n", 1))
	equal(t, "at first", failing(t, c), "")
	tooLarge := qt.Job{ID: "j", Pods: 1, Millicores: 1500, Node: "n"}
	shim.Apply(tooLarge.Updates())
	equal(t, "within the interval", failing(t, c), "")
	shim.Pass(30 * time.Second)
	qt.Eventually(t, "the node is found out", func() bool { return failing(t, c) == "Negative resources: default: the room on n is -500 vcore" })
	shim.Apply(tooLarge.End())
	shim.Pass(30 * time.Second)
	qt.Eventually(t, "the core is healthy again", func() bool { return failing(t, c) == "" })
}

func TestHealthNeedNotWaitForTheFirstRecount(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, "")
	count := func(request *allotv1.GetHealthRequest) int {
		return len(qt.Must(c.Client.GetHealth(t.Context(), request))(t).GetChecks())
	}
	hasty := &allotv1.GetHealthRequest{NoRecount: true}
	equal(t, "checks", []int{count(hasty), count(&allotv1.GetHealthRequest{}), count(hasty)}, []int{2, 11, 11})
}

func TestAMissingShimFailsHealthAfterAGrace(t *testing.T) {
	c := qt.Start(t, server.Options{})
	equal(t, "at the start", failing(t, c), "")
	c.Clock.Advance(time.Minute)
	equal(t, "with no shim", failing(t, c), "Shim session: no shim has connected")
	c.Connect(t, "").Close()
	equal(t, "just after it has gone", failing(t, c), "")
	c.Clock.Advance(time.Minute)
	equal(t, "later", failing(t, c), "Shim session: default: shim test-shim has gone")
	sessions := qt.Must(c.Client.ListSessions(t.Context(), &allotv1.ListSessionsRequest{}))(t).GetSessions()
	equal(t, "sessions", sessions, []*allotv1.SessionInfo{{Partition: "default", ShimId: "test-shim", Synced: true, StartTime: qt.Epoch.Add(time.Minute).UnixNano()}})
}

func TestHistoryHasASampleAMinuteSummedOverPartitions(t *testing.T) {
	c := qt.Start(t, server.Options{})
	shim, other := c.Connect(t, "", qt.Job{ID: "a", Pods: 2, Millicores: 1, Node: "n"}.Updates()), openPartition(t, c, "other")
	other.Apply(qt.Job{ID: "b", Pods: 3, Millicores: 1, Node: "n"}.Updates())
	history := func(request *allotv1.GetContainerHistoryRequest) []*allotv1.ContainerSample {
		return qt.Must(c.Client.GetContainerHistory(t.Context(), request))(t).GetSamples()
	}
	var want []*allotv1.ContainerSample
	for minute, waiting := range []int64{0, 0, 1} {
		shim.Send(qt.Job{ID: "c", Pods: int(waiting), Millicores: 1}.Updates())
		shim.Pass(time.Minute)
		qt.Eventually(t, "the minute is sampled", func() bool { return len(history(&allotv1.GetContainerHistoryRequest{Partition: "other"})) > minute })
		want = append(want, &allotv1.ContainerSample{Time: qt.Epoch.Add(time.Duration(minute+1) * time.Minute).UnixNano(), Containers: 5, Applications: 2, WaitingPods: waiting})
	}
	equal(t, "the day", history(&allotv1.GetContainerHistoryRequest{}), want)
	recent := history(&allotv1.GetContainerHistoryRequest{Partition: "default", Recent: true})
	equal(t, "the latest", recent[len(recent)-1], &allotv1.ContainerSample{Time: c.Clock.Now().Truncate(2 * time.Second).UnixNano(), Containers: 2, Applications: 1, WaitingPods: 1})
}
