package ui

import (
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

type overview struct {
	Partition *allotv1.PartitionInfo
	Gauges    []present.Gauge
	Charts    []Chart
	Queues    queueTable
	// MoreQueues counts those that the overview has no room for.
	MoreQueues int64
	Waiting    *allotv1.ListApplicationsResponse
	Failed     []*allotv1.HealthCheck
}

func loadOverview(v *visit) (o overview, err error) {
	const queues, waiting = 12, 5
	if o.Partition, err = v.partitionInfo(); err != nil {
		return o, err
	}
	capacity := o.Partition.GetCapacity().GetCapacity()
	o.Gauges = present.Gauges(present.Columns(capacity), func(name string) present.Gauge { return present.PartitionGauge(o.Partition, name) })
	if o.Charts, err = v.charts(o.Partition); err != nil {
		return o, err
	}
	// The whole tree if it is small, and else its top.
	request := &allotv1.ListQueuesRequest{Partition: v.Partition, Limit: queues}
	tree, err := v.client.ListQueues(v.ctx, request)
	total := tree.GetTotal()
	if total > queues {
		request.Depth = 1
		tree, err = v.client.ListQueues(v.ctx, request)
	}
	if err != nil {
		return o, err
	}
	o.Queues, o.MoreQueues = newQueueTable(tree.GetQueues(), capacity, "root"), total-int64(len(tree.GetQueues()))
	if o.Waiting, err = v.applications(&allotv1.ListApplicationsRequest{Waiting: true, Order: "newest", Limit: waiting}); err != nil {
		return o, err
	}
	health, err := v.client.GetHealth(v.ctx, &allotv1.GetHealthRequest{Partition: v.Partition})
	o.Failed = failedChecks(health)
	return o, err
}

func (v *visit) charts(p *allotv1.PartitionInfo) ([]Chart, error) {
	span, recent := 15*time.Minute, false
	switch v.Param("range") {
	case "day":
		span = 24 * time.Hour
	case "hours":
		span = 3 * time.Hour
	default:
		recent = true
	}
	history, err := v.client.GetContainerHistory(v.ctx, &allotv1.GetContainerHistoryRequest{Partition: v.Partition, Recent: recent})
	samples := history.GetSamples()
	return []Chart{
		Chart{Title: "Running applications", Class: "applications", Address: "applications?state=running", Now: p.GetApplications()["Running"]}.
			draw(samples, (*allotv1.ContainerSample).GetApplications, span),
		Chart{Title: "Placed pods", Class: "placed", Address: "nodes", Now: p.GetTotalContainers()}.
			draw(samples, (*allotv1.ContainerSample).GetContainers, span),
		Chart{Title: "Waiting pods", Class: "waiting", Address: "applications?state=waiting", Now: p.GetWaitingPods()}.
			draw(samples, (*allotv1.ContainerSample).GetWaitingPods, span),
	}, err
}
