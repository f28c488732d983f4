package scenario

import (
	"context"
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
)

// Throughput is how fast pods were scheduled. Times count from the first request to create a pod.
type Throughput struct {
	Pods      int `json:"pods"`
	Scheduled int `json:"scheduled"`
	// PodsPerSecond runs from the first bind to the last. Without a backlog, CreatedPerSecond bounds it in a long run.
	PodsPerSecond    float64 `json:"pods_per_second"`
	PeakPerSecond    int     `json:"peak_per_second"`
	CreatedPerSecond float64 `json:"created_per_second"`
	LastBindSeconds  float64 `json:"last_bind_seconds"`
	// Wait is from a pod's creation to its bind.
	Wait Spread `json:"wait_seconds"`

	Seconds        []float64 `json:"seconds"`
	CreatedSoFar   []int     `json:"created_so_far"`
	ScheduledSoFar []int     `json:"scheduled_so_far"`
}

func throughputJob(c config.PodsCase, j *job) {
	podsJob(c, j, bench.Scheduled, func(pods []bench.Pod, run *Run) { run.Throughput = throughputOf(pods) })
}

func podsJob(c config.PodsCase, j *job, until bench.Stage, analyse func([]bench.Pod, *Run)) {
	j.Description = c.Description
	if c.SchedulerName != "" {
		j.schedulers = []string{c.SchedulerName}
	}
	j.plan = func(ctx context.Context, b *bench.Bench) (*plan, error) {
		nodes, err := b.Nodes(ctx)
		if err != nil {
			return nil, err
		}
		p := &plan{needs: Needs{Kubelets: until > bench.Scheduled}, analyse: analyse}
		var pods []*bench.Kind
		for i, r := range c.RequestConfigs {
			size := r.NumPods + r.NumPodsPerNode*len(nodes)
			if len(pods)+size*r.Repeat > config.MaxPods {
				return nil, fmt.Errorf("a case may have at most %d pods", config.MaxPods)
			}
			for group := range r.Repeat {
				kind := &bench.Kind{PriorityClass: r.PriorityClass, Requests: r.RequestResources, Limits: r.LimitResources}
				if r.SeparateApplications {
					kind.Application = fmt.Sprintf("-%d-%d", i, group)
				}
				pods = append(pods, slices.Repeat([]*bench.Kind{kind}, size)...)
			}
			p.kinds = append(p.kinds, pods[len(pods)-1])
		}
		if c.Backlog {
			p.backlog, pods = pods, nil
		}
		p.drive = submit(pods, until)
		return p, nil
	}
}

func throughputOf(pods []bench.Pod) *Throughput {
	created, scheduled := momentsOf(pods, bench.Created), momentsOf(pods, bench.Scheduled)
	times, inSeconds := timeline(max(created.last(), scheduled.last()))
	return &Throughput{
		Pods: len(pods), Scheduled: len(scheduled),
		PodsPerSecond: scheduled.rate(), PeakPerSecond: scheduled.peak(), CreatedPerSecond: created.rate(), LastBindSeconds: seconds(scheduled.last()),
		Wait:    spreadOf(pods, bench.Created, bench.Scheduled),
		Seconds: inSeconds, CreatedSoFar: created.sampled(times), ScheduledSoFar: scheduled.sampled(times),
	}
}
