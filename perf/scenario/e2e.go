package scenario

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
)

// E2E is where the time goes between a pod's creation and its being ready.
type E2E struct {
	Pods  int    `json:"pods"`
	Steps []Step `json:"steps"`
	// Total is the whole way in one step.
	Total   Step      `json:"total"`
	Slowest []SlowPod `json:"slowest"`
	// The pods on each node that got any.
	LeastPerNode int     `json:"least_per_node"`
	MeanPerNode  float64 `json:"mean_per_node"`
	MostPerNode  int     `json:"most_per_node"`
}

// Step is the way from one stage to another. The rates are those of pods arriving at To.
type Step struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Pods    int    `json:"pods"`
	Seconds Spread `json:"seconds"`
	// Share is its part of the time from creation to ready, for the pods that got that far.
	Share         float64 `json:"share_percent"`
	PodsPerSecond float64 `json:"pods_per_second"`
	PeakPerSecond int     `json:"peak_per_second"`
}

// SlowPod has the time that one pod took for each of E2E.Steps.
type SlowPod struct {
	Name         string    `json:"name"`
	Node         string    `json:"node"`
	TotalSeconds float64   `json:"total_seconds"`
	StepSeconds  []float64 `json:"step_seconds"`
}

func e2eJob(c config.PodsCase, slowest int, j *job) {
	podsJob(c, j, bench.Ready, func(pods []bench.Pod, run *Run) { run.E2E = e2eOf(pods, slowest) })
}

func stepOf(pods []bench.Pod, from, to bench.Stage) Step {
	var part, whole time.Duration
	for i := range pods {
		if pod := &pods[i]; pod.Reached(bench.Ready) {
			part, whole = part+pod.At[to]-pod.At[from], whole+pod.At[bench.Ready]-pod.At[bench.Created]
		}
	}
	arrivals := momentsOf(pods, to)
	return Step{
		From: from.String(), To: to.String(), Pods: len(arrivals), Seconds: spreadOf(pods, from, to),
		Share: tenths(100 * float64(part) / float64(max(whole, 1))), PodsPerSecond: arrivals.rate(), PeakPerSecond: arrivals.peak(),
	}
}

func e2eOf(pods []bench.Pod, slowest int) *E2E {
	result := &E2E{Pods: len(pods), Total: stepOf(pods, bench.Created, bench.Ready), Slowest: []SlowPod{}}
	for stage := bench.Created; stage < bench.Ready; stage++ {
		result.Steps = append(result.Steps, stepOf(pods, stage, stage+1))
	}

	ready := slices.DeleteFunc(slices.Clone(pods), func(pod bench.Pod) bool { return !pod.Reached(bench.Ready) })
	slices.SortStableFunc(ready, func(a, b bench.Pod) int {
		return cmp.Compare(b.At[bench.Ready]-b.At[bench.Created], a.At[bench.Ready]-a.At[bench.Created])
	})
	for _, pod := range ready[:min(slowest, len(ready))] {
		slow := SlowPod{Name: pod.Name, Node: pod.Node, TotalSeconds: seconds(pod.At[bench.Ready] - pod.At[bench.Created])}
		for stage := bench.Created; stage < bench.Ready; stage++ {
			slow.StepSeconds = append(slow.StepSeconds, seconds(pod.At[stage+1]-pod.At[stage]))
		}
		result.Slowest = append(result.Slowest, slow)
	}

	perNode := map[string]int{}
	for _, pod := range pods {
		if pod.Node != "" {
			perNode[pod.Node]++
		}
	}
	if counts := slices.Sorted(maps.Values(perNode)); len(counts) > 0 {
		result.LeastPerNode, result.MostPerNode = counts[0], counts[len(counts)-1]
		result.MeanPerNode = tenths(float64(result.Steps[0].Pods) / float64(len(counts)))
	}
	return result
}
