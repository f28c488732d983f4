package console

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/internal/present"
)

const (
	queuesAdvice = "`allot get queues` lists the queues."
	barWidth     = 20
)

// Queues draws the tree of queues. Each shows the given resource or, for none, the one that is nearest its max.
func (c *Console) Queues(ctx context.Context, request *allotv1.ListQueuesRequest, resource string) error {
	if err := c.readable(); err != nil {
		return err
	}
	request.Partition, request.Queue = c.partition, present.QueuePath(request.GetQueue())
	response, err := c.Client.ListQueues(ctx, request)
	if err != nil {
		return c.failed(err, queuesAdvice)
	}
	if c.forPrograms() {
		return c.document(response)
	}
	capacity, err := c.capacity(ctx)
	if err != nil {
		return c.failed(err, partitionsAdvice)
	}
	resource = quantity.CanonicalName(resource)
	if _, known := capacity[resource]; resource != "" && !known {
		c.note(fmt.Sprintf("No node has %q. They have %v.", resource, slices.Sorted(maps.Keys(capacity))))
	}
	queues := response.GetQueues()
	t := newTable("queue", "use", "resource", "used", "guaranteed", "max", "pending", "apps", "pods", "waiting")
	for i, b := range branches(queues, request.GetSearch() == "") {
		q := queues[i]
		gauges := present.QueueGauges(q, capacity)
		if resource != "" {
			gauges = []present.Gauge{present.QueueGauge(q, capacity, resource)}
		} else if c.Format != Wide {
			gauges = []present.Gauge{present.Fullest(gauges)}
		}
		if q.GetStatus() == "Draining" {
			b.name += " (draining)"
		}
		t.add(append(quotaRow(b.name, gauges[0]), number(q.GetApplications()), number(q.GetPlacedPods()), waiting(q.GetWaitingPods()))...)
		for _, g := range gauges[1:] {
			t.add(quotaRow(b.below+" ", g)...)
		}
	}
	return c.showList(t, "queue", len(queues), response.GetTotal())
}

func quotaRow(name string, g present.Gauge) []cell {
	ifSet := func(set bool, amount int64) cell {
		if !set {
			return text("")
		}
		return text(g.Format(amount))
	}
	return []cell{
		text(name), bar(g, barWidth), text(g.Resource), text(g.Format(g.Used)),
		ifSet(g.Guaranteed > 0, g.Guaranteed), ifSet(g.Limited, g.Scale), ifSet(g.Pending > 0, g.Pending),
	}
}

// branch is a queue's name with the lines that lead to it, and the lines that pass below it.
type branch struct {
	name, below string
}

// branches draws queues, which come depth first. Unless they form a tree, it gives their paths.
func branches(queues []*allotv1.QueueInfo, tree bool) []branch {
	lastChild := map[string]string{}
	for _, q := range queues {
		lastChild[q.GetParent()] = q.GetPath()
	}
	drawn, below := make([]branch, len(queues)), map[string]string{}
	for i, q := range queues {
		path, above := q.GetPath(), below[q.GetParent()]
		switch {
		case i == 0 || !tree:
			drawn[i] = branch{name: path}
		case lastChild[q.GetParent()] == path:
			drawn[i] = branch{above + "└─ " + present.QueueName(path), above + "   "}
		default:
			drawn[i] = branch{above + "├─ " + present.QueueName(path), above + "│  "}
		}
		below[path] = drawn[i].below
		if _, parent := lastChild[path]; parent && tree {
			drawn[i].below += "│"
		}
	}
	return drawn
}
