package scenario

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
)

// QueueFairness is what each queue used of some nodes, beside its fair share. Both are
// in percent of the pods that the nodes can hold.
type QueueFairness struct {
	Capacity int `json:"capacity_pods"`
	// Shortfall is what the queues below their shares lacked together, on average.
	Shortfall float64      `json:"shortfall_percent"`
	Seconds   []float64    `json:"seconds"`
	Queues    []QueueShare `json:"queues"`
}

// QueueShare is one queue's part of a QueueFairness.
type QueueShare struct {
	Name     string    `json:"name"`
	Weight   int       `json:"weight"`
	MeanUsed float64   `json:"mean_used_percent"`
	MeanFair float64   `json:"mean_fair_percent"`
	Used     []float64 `json:"used_percent"`
	Fair     []float64 `json:"fair_percent"`
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func queueFairnessJob(c config.QueueFairnessCase, j *job) {
	j.Description = c.Description
	j.plan = func(ctx context.Context, b *bench.Bench) (*plan, error) {
		nodes, err := b.NodesWith(ctx, c.ResourceName)
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(nodes, func(a, b bench.Node) int { return cmp.Compare(b.Free(), a.Free()) })
		nodes = nodes[:min(c.NumNodes, len(nodes))]
		size := nodes[0].Free() / int64(c.NumPodsPerNode)
		kind, err := kindOfSize(c.ResourceName, size)
		if err != nil {
			return nil, err
		}
		contest := contest{QueueFairnessCase: c}
		for _, node := range nodes {
			contest.capacity += int(node.Free() / size)
		}
		for i, queue := range c.Queues {
			contest.kinds = append(contest.kinds, &bench.Kind{
				Application: fmt.Sprint("-", i), Queue: queue.Name, Requests: kind.Requests, Limits: kind.Limits, Nodes: nodes,
			})
		}
		return &plan{kinds: contest.kinds, needs: Needs{Contest: c}, drive: contest.drive,
			analyse: func(pods []bench.Pod, run *Run) {
				if contest.end > 0 {
					run.QueueFairness = contest.result(pods)
				}
			}}, nil
	}
}

// contest keeps each queue's demand steady: it deletes a pod that has run its time, and creates another.
type contest struct {
	config.QueueFairnessCase
	capacity int
	kinds    []*bench.Kind // One for each queue.
	// start is when, by the trial's clock, the first pods existed and the scheduler had bound one.
	// end is how far the contest got.
	start, end time.Duration
}

func (c *contest) drive(ctx context.Context, trial *bench.Trial) error {
	if err := trial.Create(ctx, c.missing(0, nil)); err != nil {
		return err
	}
	if err := cmp.Or(trial.Await(ctx, bench.Created), trial.AwaitOne(ctx, bench.Scheduled)); err != nil {
		return err
	}
	c.start = trial.Elapsed()
	ended := map[string]bool{}
	for now := c.start; now < c.start+duration(c.DurationSeconds); now = trial.Elapsed() {
		var due []bench.Pod
		alive := map[*bench.Kind]int{}
		for i, pod := range trial.Pods() {
			switch {
			case ended[pod.Name] || pod.Reached(bench.Gone):
			case pod.Reached(bench.Scheduled) && now > pod.At[bench.Scheduled]+c.runTime(i):
				due, ended[pod.Name] = append(due, pod), true
			default:
				alive[pod.Kind]++
			}
		}
		if err := cmp.Or(trial.Create(ctx, c.missing(now-c.start, alive)), trial.Delete(ctx, due)); err != nil {
			return err
		}
		c.end = now
		sleep(ctx, 50*time.Millisecond)
	}
	c.end = c.start + duration(c.DurationSeconds)
	return nil
}

// missing lists the pods that would bring each queue that has joined up to its demand.
func (c *contest) missing(now time.Duration, alive map[*bench.Kind]int) (pods []*bench.Kind) {
	for i, queue := range c.Queues {
		if now >= duration(queue.StartSeconds) {
			demand := (c.capacity*queue.DemandPercentage + 99) / 100
			pods = append(pods, slices.Repeat(c.kinds[i:i+1], demand-alive[c.kinds[i]])...)
		}
	}
	return pods
}

// runTime is from half to one and a half times the mean, so that pods do not end in waves.
// Multiples of the golden ratio fill that range evenly, and alike for each scheduler.
func (c *contest) runTime(pod int) time.Duration {
	_, fraction := math.Modf(float64(pod) * math.Phi)
	return duration(c.PodSeconds * (0.5 + fraction))
}

func (c *contest) result(pods []bench.Pod) *QueueFairness {
	times, inSeconds := timeline(c.end - c.start)
	result := &QueueFairness{Capacity: c.capacity, Seconds: inSeconds}
	weights := make([]float64, len(c.Queues))
	for i, queue := range c.Queues {
		result.Queues, weights[i] = append(result.Queues, QueueShare{Name: queue.Name, Weight: queue.Weight}), float64(queue.Weight)
	}
	onePod, oneSample := 100/float64(c.capacity), 1/float64(len(times))
	for _, t := range times {
		demand, used := make([]float64, len(c.Queues)), make([]float64, len(c.Queues))
		for i := range pods {
			if pod := &pods[i]; isAt(pod, bench.Created, c.start+t) {
				queue := slices.Index(c.kinds, pod.Kind)
				demand[queue] += onePod
				if isAt(pod, bench.Scheduled, c.start+t) {
					used[queue] += onePod
				}
			}
		}
		for i, fair := range fairShares(100, demand, weights) {
			q := &result.Queues[i]
			q.Used, q.Fair = append(q.Used, tenths(used[i])), append(q.Fair, tenths(fair))
			q.MeanUsed, q.MeanFair = q.MeanUsed+used[i]*oneSample, q.MeanFair+fair*oneSample
			result.Shortfall += max(0, fair-used[i]) * oneSample
		}
	}
	result.Shortfall = tenths(result.Shortfall)
	for i := range result.Queues {
		q := &result.Queues[i]
		q.MeanUsed, q.MeanFair = tenths(q.MeanUsed), tenths(q.MeanFair)
	}
	return result
}

// isAt reports whether a pod had reached a stage by a time, and was not yet gone.
func isAt(pod *bench.Pod, stage bench.Stage, t time.Duration) bool {
	return pod.Reached(stage) && pod.At[stage] <= t && (!pod.Reached(bench.Gone) || pod.At[bench.Gone] > t)
}

// fairShares divides a total by weight. What one does not want is divided among the others.
func fairShares(total float64, demand, weights []float64) []float64 {
	order := make([]int, len(demand))
	var weight float64
	for i := range order {
		order[i], weight = i, weight+weights[i]
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(demand[a]/weights[a], demand[b]/weights[b]) })
	shares := make([]float64, len(demand))
	for _, i := range order {
		shares[i] = min(demand[i], total*weights[i]/weight)
		total, weight = total-shares[i], weight-weights[i]
	}
	return shares
}
