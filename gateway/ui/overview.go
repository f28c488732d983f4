package ui

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

type overview struct {
	Partition *allotv1.PartitionInfo
	Gauges    []present.Gauge
	Charts    []Chart
	Queues    queueTable
	AllQueues bool
	Waiting   *allotv1.ListApplicationsResponse
	Health    health
}

func loadOverview(v *visit) (*overview, error) {
	const waiting = 5
	p, err := v.partitionInfo()
	if err != nil {
		return nil, err
	}
	capacity := p.GetCapacity().GetCapacity()
	o := &overview{Partition: p, Gauges: present.Gauges(present.Columns(capacity), func(name string) present.Gauge { return present.PartitionGauge(p, name) })}
	var parts errgroup.Group
	parts.Go(func() (err error) {
		o.Charts, err = v.charts(p)
		return err
	})
	parts.Go(func() (err error) {
		o.Queues, o.AllQueues, err = v.topQueues(capacity)
		return err
	})
	parts.Go(func() (err error) {
		o.Waiting, err = v.applications(&allotv1.ListApplicationsRequest{Waiting: true, State: "all", Order: "newest", Limit: waiting})
		return err
	})
	parts.Go(func() (err error) {
		o.Health, err = v.health(&allotv1.GetHealthRequest{Partition: v.Partition, NoRecount: true})
		return err
	})
	return o, parts.Wait()
}

// topQueues returns root and the first of its children, and whether those are all the queues there are.
func (v *visit) topQueues(capacity map[string]int64) (queueTable, bool, error) {
	const most = 10
	top, err := v.client.ListQueues(v.ctx, &allotv1.ListQueuesRequest{Partition: v.Partition, Depth: 1, Limit: most})
	all := int64(1)
	for _, q := range top.GetQueues() {
		all += q.GetChildCount()
	}
	return newQueueTable(top.GetQueues(), capacity, "root"), all == int64(len(top.GetQueues())), err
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
