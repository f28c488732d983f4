package mock

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func playOn(t *testing.T, core string, w *workload.Workload) (summary Summary) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := New(w, Options{Session: session.Options{Cores: []string{core}}, Finished: func(s Summary) { summary = s }}).Run(ctx)
	if err != nil || ctx.Err() != nil {
		t.Fatalf("the run did not end well by itself: %v, %v, %+v", err, summary.Counts, summary.Reasons)
	}
	summary.Notices = 0
	return summary
}

func parse(t *testing.T, text string) *workload.Workload {
	t.Helper()
	w, err := workload.Parse("w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func play(t *testing.T, text string) Summary {
	t.Helper()
	return playOn(t, servertest.Start(t, server.Options{}).Addr, parse(t, text))
}

const guarantee = `
queues: {partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [
  {name: low}, {name: high, resources: {guaranteed: {vcore: 4}}, properties: {preemption.delay: 700ms}}]}]}]}
`

func TestWorkloadsEndByThemselvesWithTheRightCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text string
		want Counts
	}{
		"pods take turns": {`
timeScale: 3600
nodes: [{resources: {cpu: 2}}]
jobs: [{count: 3, every: 10s, pods: 2, resources: {cpu: 1}, runFor: 10s..1m}]`,
			Counts{Submitted: 6, Placed: 6, Finished: 6}},
		"a node that joins is used, and a cordoned one is not": {`
nodes: [{name: a, resources: {cpu: 4}, cordon: 0s}, {name: b, resources: {cpu: 1}, join: 50ms}]
jobs: [{at: 10ms, pods: 2, resources: {cpu: 1}}]`,
			Counts{Submitted: 2, Placed: 1, Running: 1, Waiting: 1}},
		"constraints hold": {`
nodes: [{name: a, count: 3, resources: {cpu: 8}, labels: {disk: [ssd, ssd, hdd]}, taints: slow}]
jobs:
  - {name: apart, pods: 3, resources: {cpu: 1}, tolerations: "*", nodeSelector: {disk: ssd}, antiAffinity: {}}
  - {name: port, pods: 4, resources: {cpu: 1}, tolerations: slow, hostPorts: 80}
  - {name: intolerant, resources: {cpu: 1}}`,
			Counts{Submitted: 8, Placed: 5, Running: 5, Waiting: 3}},
		"the run waits out a preemption delay, and victims come back": {guarantee + `
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: low, background: true, queue: root.low, pods: 4, resources: {cpu: 1}, grace: 20ms}
  - {name: high, queue: root.high, resources: {cpu: 2}}`,
			Counts{Submitted: 7, Background: 4, Placed: 1, Running: 3, Waiting: 2, Evicted: 2}},
		"a driver makes its executors and ends after them": {`
nodes: [{resources: {cpu: 4}}]
jobs:
  - gang: {style: hard}
    resources: {cpu: 1}
    tasks: [{name: driver}, {name: executor, afterDriver: 10ms, pods: 5, minMembers: 3, runFor: 10ms}]`,
			Counts{Submitted: 6, Placed: 6, Finished: 6}},
		"a hard gang fails at its timeout, and a soft one goes on": {`
timeScale: 900
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: hard, gang: {style: hard}, pods: 3, resources: {cpu: 1}}
  - {name: soft, gang: {}, pods: 3, resources: {cpu: 1}}`,
			Counts{Submitted: 6, Placed: 2, Running: 2, Waiting: 1, Failed: 3}},
		"the clock starts while background pods still run": {`
stopAt: 50ms
nodes: [{resources: {cpu: 2}}]
jobs: [{name: old, background: true, resources: {cpu: 1}, runFor: 1h}, {name: new, resources: {cpu: 2}}]`,
			Counts{Submitted: 2, Background: 1, Running: 1, Waiting: 1}},
		"a job gives up": {`
nodes: [{resources: {cpu: 1}}]
jobs: [{pods: 2, resources: {cpu: 2}, giveUpAfter: 20ms}]`,
			Counts{Submitted: 2, Withdrawn: 2}},
		"a time limit ends an endless series": {`
stopAt: 250ms
jobs: [{count: endless, every: 100ms, resources: {cpu: 1}}]`,
			Counts{Submitted: 3, Waiting: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff(c.want, play(t, c.text).Counts); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func TestTheSummaryNamesTheQueueThatTheRulesChose(t *testing.T) {
	t.Parallel()
	summary := play(t, `
nodes: [{resources: {cpu: 3}}]
jobs: [{queue: root.ignored, namespace: team, pods: 2, resources: {cpu: 2}}]`)
	if len(summary.Queues) != 1 || summary.Queues[0].Name != "root.team" || summary.Queues[0].Use["vcore"] != 2000 || summary.Queues[0].Waiting != 1 {
		t.Errorf("the queues are %+v", summary.Queues)
	}
	if r := summary.Reasons; len(r) != 1 || r[0].Reason != "nodes" || r[0].Example != "job1-worker-1" || !strings.Contains(r[0].Message, "vcore") {
		t.Errorf("the reasons are %+v", r)
	}
}

func TestPodsOutliveTheirNodesThoughRepliesAreSlow(t *testing.T) {
	t.Parallel()
	link := testprocess.NewProxy(t, servertest.Start(t, server.Options{}).Addr)
	link.Set(testprocess.Faults{ReplyDelay: 100 * time.Millisecond})
	summary := playOn(t, link.Addr(), parse(t, `
nodes:
  - {name: brief, count: 50, resources: {cpu: 4}, leave: 400ms}
  - {name: lasting, count: 150, resources: {cpu: 4}, join: 100ms}
jobs: [{count: 60, every: 10ms, pods: 10, resources: {cpu: 1}}]`))
	if summary.Nodes != 150 || summary.Running != 600 || summary.Waiting != 0 || summary.Submitted != 600+summary.Lost {
		t.Errorf("on %d nodes, the outcome is %v", summary.Nodes, summary.Counts)
	}
}

func TestEveryBuiltinIsPlacedInFull(t *testing.T) {
	t.Parallel()
	for _, builtin := range workload.Builtins {
		t.Run(builtin.Name, func(t *testing.T) {
			t.Parallel()
			w := builtin.Build(workload.Scale{Nodes: 0.05, Asks: 0.01})
			s := playOn(t, servertest.Start(t, server.Options{}).Addr, w)
			want := Counts{Placed: 500}
			switch builtin.Name {
			case "constrained", "churn-constrained":
				want.Placed = 1000
			case "reclaim", "reclaim-wide":
				want.Placed, want.Evicted = 5, 5
			case "backlog":
				want.Waiting = 400 // The last round is not made up for.
			}
			if got := (Counts{Placed: s.Placed, Waiting: s.Waiting, Evicted: s.Evicted}); got != want || s.PlacementsPerSecond <= 0 {
				t.Errorf("got %v at %v a second, and wanted %v", got, s.PlacementsPerSecond, want)
			}
		})
	}
}

func TestAnOverfullNodeIsReported(t *testing.T) {
	s := New(parse(t, "nodes: [{resources: {cpu: 3}}]\njobs: [{pods: 2, resources: {cpu: 2}}]"), Options{})
	s.setUp()
	s.submit(s.workload.Series[0].Job(0), 0)
	for p := range s.pods.all {
		s.start(p, s.nodes["node"], time.Now())
	}
	if err := s.tally.verdict(); err == nil || !strings.Contains(err.Error(), "no room for the vcore of pod job1-worker-1") {
		t.Errorf("the verdict is %v", err)
	}
}

func TestQuantilesAreWithinAHundredth(t *testing.T) {
	var h histogram
	for i := range 1000 {
		h.add(time.Duration(i+1) * time.Second)
	}
	if got := h.quantile(0.9).Seconds(); got < 891 || got > 909 || h.mean() != 500500*time.Millisecond {
		t.Errorf("the 90th percentile of 1 to 1,000 s is %v, and the mean %v", got, h.mean())
	}
}
