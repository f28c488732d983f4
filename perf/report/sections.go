package report

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/perf/scenario"
)

func secs(s float64) string    { return fmt.Sprintf("%.3f s", s) }
func percent(p float64) string { return fmt.Sprintf("%.1f%%", p) }
func rate(r float64) string    { return fmt.Sprintf("%.0f", r) }

func floats(counts []int) []float64 {
	all := make([]float64, len(counts))
	for i, n := range counts {
		all[i] = float64(n)
	}
	return all
}

func throughput(c scenario.Case) section {
	t := table{Head: []string{"scheduler", "scheduled", "pods/s", "peak/s", "created/s", "last bind", "median wait", "p99 wait"}}
	lines := chart{Title: "Scheduling throughput", x: "seconds", y: "pods scheduled (dashed: created)"}
	for i, run := range c.Runs {
		if r := run.Throughput; r != nil {
			t.add(run.Scheduler, fmt.Sprintf("%d of %d", r.Scheduled, r.Pods), rate(r.PodsPerSecond), r.PeakPerSecond, rate(r.CreatedPerSecond),
				secs(r.LastBindSeconds), secs(r.Wait.Median), secs(r.Wait.P99))
			lines.series = append(lines.series, series{name: run.Scheduler, color: distinct(i), x: r.Seconds, y: floats(r.ScheduledSoFar), target: floats(r.CreatedSoFar)})
		}
	}
	return section{
		About: "The rate runs from the first bind to the last. Where a solid line follows its dashed one, " +
			"the scheduler kept up with the pods as they came.",
		Tables: []table{t}, Charts: nonEmpty(lines),
	}
}

func nonEmpty(c chart) []chart {
	if len(c.series) == 0 {
		return nil
	}
	return []chart{c}
}

func nodeFairness(c scenario.Case) section {
	t := table{Head: []string{"scheduler", "nodes", "pods", "emptiest node", "fullest node", "widest gap"}}
	var charts []chart
	for _, run := range c.Runs {
		r := run.NodeFairness
		if r == nil {
			continue
		}
		t.add(run.Scheduler, r.Nodes, r.Pods, percent(r.LeastUsed), percent(r.MostUsed), percent(r.WidestGap))
		areas := chart{Title: "Nodes by " + r.Resource + " in use: " + run.Scheduler, File: "-" + run.Scheduler, x: "seconds", y: "nodes", form: stackedAreas}
		for b, counts := range r.NodesInBucket {
			areas.series = append(areas.series, series{name: fmt.Sprintf("%d to %d%%", 10*b, 10*b+10), color: graded[b], x: r.Seconds, y: floats(counts)})
		}
		charts = append(charts, areas)
	}
	return section{
		About:  "A scheduler that fills nodes evenly moves them from one colour to the next together. The widest gap is the most by which the fullest node ever led the emptiest.",
		Tables: []table{t}, Charts: charts,
	}
}

func e2e(c scenario.Case) section {
	steps := table{Head: []string{"scheduler", "from", "to", "pods", "mean", "median", "p99", "max", "share", "pods/s", "peak/s"}}
	slowest := table{Head: []string{"scheduler", "slowest pods", "node", "total"}}
	nodes := table{Head: []string{"scheduler", "least pods a node", "mean", "most"}}
	bars := chart{Title: "Mean time on the way to each stage", x: "seconds", form: stackedBars}
	for _, run := range c.Runs {
		r := run.E2E
		if r == nil {
			continue
		}
		for _, s := range append(slices.Clip(r.Steps), r.Total) {
			steps.add(run.Scheduler, s.From, s.To, s.Pods, secs(s.Seconds.Mean), secs(s.Seconds.Median), secs(s.Seconds.P99), secs(s.Seconds.Max),
				percent(s.Share), rate(s.PodsPerSecond), s.PeakPerSecond)
		}
		for _, pod := range r.Slowest {
			row := []any{run.Scheduler, pod.Name, pod.Node, secs(pod.TotalSeconds)}
			for _, s := range pod.StepSeconds {
				row = append(row, secs(s))
			}
			slowest.add(row...)
		}
		nodes.add(run.Scheduler, r.LeastPerNode, r.MeanPerNode, r.MostPerNode)
		bars.bars = append(bars.bars, run.Scheduler)
		for i, s := range r.Steps {
			if i == len(bars.series) {
				bars.series, slowest.Head = append(bars.series, series{name: s.To, color: distinct(i)}), append(slowest.Head, s.To)
			}
			bars.series[i].y = append(bars.series[i].y, s.Seconds.Mean)
		}
	}
	return section{
		About:  "The first step is the scheduler's, and the others are the kubelet's. Stages that a kubelet reports in one write take no time here.",
		Tables: []table{steps, slowest, nodes}, Charts: nonEmpty(bars),
	}
}

func queueFairness(c scenario.Case) section {
	overall := table{Head: []string{"scheduler", "room for", "shortfall"}}
	queues := table{Head: []string{"scheduler", "queue", "weight", "mean use", "mean fair share"}}
	var charts []chart
	for _, run := range c.Runs {
		r := run.QueueFairness
		if r == nil {
			continue
		}
		overall.add(run.Scheduler, fmt.Sprint(r.Capacity, " pods"), percent(r.Shortfall))
		lines := chart{Title: "Queue fairness: " + run.Scheduler, File: "-" + run.Scheduler, x: "seconds", y: "% used (dashed: fair share)"}
		for i, q := range r.Queues {
			queues.add(run.Scheduler, q.Name, q.Weight, percent(q.MeanUsed), percent(q.MeanFair))
			lines.series = append(lines.series, series{name: q.Name, color: distinct(i), x: r.Seconds, y: q.Used, target: q.Fair})
		}
		charts = append(charts, lines)
	}
	return section{
		About:  "A fair share follows the queue's weight, up to what it asks for. The shortfall is the part of the nodes that queues were due and did not have, on average.",
		Tables: []table{overall, queues}, Charts: charts,
	}
}
