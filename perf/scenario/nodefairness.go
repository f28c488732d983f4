package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
)

// Buckets is the number of ranges into which a node's use is divided.
const Buckets = 10

// NodeFairness is how evenly the nodes filled. Use counts every pod on a node, in percent of what it offers.
type NodeFairness struct {
	Resource string `json:"resource"`
	Nodes    int    `json:"nodes"`
	Pods     int    `json:"pods"`
	// The use of the emptiest and the fullest node at the end.
	LeastUsed float64 `json:"least_used_percent"`
	MostUsed  float64 `json:"most_used_percent"`
	// WidestGap is the most by which the two ever differed.
	WidestGap float64 `json:"widest_gap_percent"`

	Seconds []float64 `json:"seconds"`
	// NodesInBucket[b] counts the nodes whose use is from 10b to below 10(b+1). The last has the full ones too.
	NodesInBucket [Buckets][]int `json:"nodes_in_bucket"`
}

func nodeFairnessJob(c config.NodeFairnessCase, j *job) {
	j.Description = c.Description
	j.plan = func(ctx context.Context, b *bench.Bench) (*plan, error) {
		nodes, err := b.NodesWith(ctx, c.ResourceName)
		if err != nil {
			return nil, err
		}
		var free float64
		for _, node := range nodes {
			free += float64(node.Free())
		}
		count := c.NumPodsPerNode * len(nodes)
		size := int64(free * float64(c.AllocatePercentage) / 100 / float64(count))
		kind, err := kindOfSize(c.ResourceName, size)
		if err != nil {
			return nil, err
		}
		return &plan{
			kinds: []*bench.Kind{kind},
			drive: submit(slices.Repeat([]*bench.Kind{kind}, count), bench.Scheduled),
			analyse: func(pods []bench.Pod, run *Run) {
				run.NodeFairness = nodeFairnessOf(pods, nodes, size)
				run.NodeFairness.Resource = string(c.ResourceName)
			},
		}, nil
	}
}

// kindOfSize sets the limit too, as Kubernetes demands of devices and huge pages.
func kindOfSize(name corev1.ResourceName, size int64) (*bench.Kind, error) {
	if size < 1 {
		return nil, fmt.Errorf("too little %s is free to divide among so many pods; lower numPodsPerNode", name)
	}
	amount := resource.NewQuantity(size, resource.DecimalSI)
	if name == corev1.ResourceCPU {
		amount = resource.NewMilliQuantity(size, resource.DecimalSI)
	}
	list := corev1.ResourceList{name: *amount}
	return &bench.Kind{Requests: list, Limits: list}, nil
}

func nodeFairnessOf(pods []bench.Pod, nodes []bench.Node, size int64) *NodeFairness {
	result := &NodeFairness{Nodes: len(nodes), Pods: len(pods)}
	bound := slices.DeleteFunc(slices.Clone(pods), func(pod bench.Pod) bool { return !pod.Reached(bench.Scheduled) })
	slices.SortFunc(bound, func(a, b bench.Pod) int { return cmp.Compare(a.At[bench.Scheduled], b.At[bench.Scheduled]) })
	times, inSeconds := timeline(momentsOf(pods, bench.Scheduled).last() * 11 / 10) // Or the last state would have no width in a chart.
	result.Seconds = inSeconds

	added := map[string]int64{}
	for _, t := range times {
		for ; len(bound) > 0 && bound[0].At[bench.Scheduled] <= t; bound = bound[1:] {
			added[bound[0].Node] += size
		}
		var counts [Buckets]int
		use := make([]float64, len(nodes))
		for i, node := range nodes {
			used := node.Used + added[node.Name]
			counts[min(Buckets*used/node.Capacity, Buckets-1)]++
			use[i] = 100 * float64(used) / float64(node.Capacity)
		}
		for b, count := range counts {
			result.NodesInBucket[b] = append(result.NodesInBucket[b], count)
		}
		result.LeastUsed, result.MostUsed = tenths(slices.Min(use)), tenths(slices.Max(use))
		result.WidestGap = max(result.WidestGap, tenths(result.MostUsed-result.LeastUsed))
	}
	return result
}
