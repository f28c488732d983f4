package scenario

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
)

// pod has the times of its first stages, in milliseconds.
func pod(name, node string, millis ...int) bench.Pod {
	p := bench.Pod{Name: name, Node: node}
	for stage, ms := range millis {
		p.At[stage] = time.Duration(ms) * time.Millisecond
	}
	return p
}

func expect[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func last[T any](all []T) T { return all[len(all)-1] }

func TestThroughputRunsFromTheFirstBindToTheLast(t *testing.T) {
	got := throughputOf([]bench.Pod{pod("a", "n", 10, 1010), pod("b", "n", 20, 1260), pod("c", "n", 30, 1510), pod("waits", "", 40)})
	expect(t, &Throughput{
		Pods: 4, Scheduled: 3, PodsPerSecond: 4, PeakPerSecond: 3, CreatedPerSecond: 100, LastBindSeconds: 1.51,
		Wait: Spread{Mean: 1.24, Median: 1.24, P99: 1.48, Max: 1.48},
	}, got, cmpopts.IgnoreFields(Throughput{}, "Seconds", "CreatedSoFar", "ScheduledSoFar"))
	expect(t, []int{0, 3, 4}, []int{got.ScheduledSoFar[0], last(got.ScheduledSoFar), last(got.CreatedSoFar)})
}

func TestE2EFindsTheSlowestPodsAndTheBusiestSecond(t *testing.T) {
	got := e2eOf([]bench.Pod{
		pod("quick", "n1", 1, 11, 21, 31, 41, 51), pod("slow", "n1", 100, 200, 400, 700, 1100, 1600), pod("stuck", "n2", 5, 1300),
	}, 1)
	expect(t, []SlowPod{{Name: "slow", Node: "n1", TotalSeconds: 1.5, StepSeconds: []float64{0.1, 0.2, 0.3, 0.4, 0.5}}}, got.Slowest)
	expect(t, []float64{7.1, 100}, []float64{got.Steps[0].Share, got.Total.Share})
	expect(t, []int{3, 2, 2, 1, 2}, []int{got.Steps[0].Pods, got.Steps[0].PeakPerSecond, got.Total.Pods, got.LeastPerNode, got.MostPerNode})
}

func TestNodeBucketsIncludeTheirLowerEdgeAndOtherPods(t *testing.T) {
	nodes := []bench.Node{{Name: "full", Capacity: 100, Used: 80}, {Name: "edge", Capacity: 100}, {Name: "idle", Capacity: 100, Used: 9}}
	got := nodeFairnessOf([]bench.Pod{pod("a", "full", 1, 100), pod("b", "edge", 1, 200), pod("c", "elsewhere", 1, 300)}, nodes, 20)
	var before, after [Buckets]int
	for b, counts := range got.NodesInBucket {
		before[b], after[b] = counts[0], last(counts)
	}
	expect(t, [Buckets]int{0: 2, 8: 1}, before)
	expect(t, [Buckets]int{0: 1, 2: 1, 9: 1}, after)
	expect(t, []float64{9, 100, 100}, []float64{got.LeastUsed, got.MostUsed, got.WidestGap})
}

func TestWhatAQueueDoesNotWantGoesToTheOthersByWeight(t *testing.T) {
	expect(t, []float64{20, 60, 20, 0}, fairShares(100, []float64{200, 90, 20, 0}, []float64{1, 3, 4, 9}))
	expect(t, []float64{10, 30}, fairShares(100, []float64{10, 30}, []float64{5, 1}))
}

func TestAStarvedQueueShowsAsShortfall(t *testing.T) {
	c := contest{capacity: 2, end: 10 * time.Second, kinds: []*bench.Kind{{}, {}}, QueueFairnessCase: config.QueueFairnessCase{
		Queues: []config.Queue{{Name: "fed", Weight: 1}, {Name: "starved", Weight: 1}},
	}}
	pods := []bench.Pod{pod("a", "n", 1, 1), pod("b", "n", 1, 1), pod("waits for the second half", "", 5000)}
	pods[0].Kind, pods[1].Kind, pods[2].Kind = c.kinds[0], c.kinds[0], c.kinds[1]
	got := c.result(pods)
	fed, starved := got.Queues[0], got.Queues[1]
	expect(t, []float64{25, 100, 75, 0, 25}, []float64{got.Shortfall, fed.MeanUsed, fed.MeanFair, starved.MeanUsed, starved.MeanFair}, cmpopts.EquateApprox(0, 1))
}
