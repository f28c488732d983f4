package console

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// Nodes lists those that match the request.
func (c *Console) Nodes(ctx context.Context, request *allotv1.ListNodesRequest) error {
	if err := c.readable(); err != nil {
		return err
	}
	capacity, err := c.capacity(ctx)
	if err != nil {
		return c.failed(err, partitionsAdvice)
	}
	resources := present.Columns(capacity)
	if c.Format == Wide {
		resources = present.Resources(capacity)
	}
	request.Partition, request.MaxPods = c.partition, c.podsToList()
	stream, err := c.Client.ListNodes(ctx, request)
	return list(c, stream, err, partitionsAdvice, func(whole *allotv1.ListNodesResponse) error {
		return c.showList(c.nodeTable(whole.GetNodes(), resources), "node", len(whole.GetNodes()), whole.GetTotal())
	})
}

func (c *Console) nodeTable(nodes []*allotv1.NodeInfo, resources []string) *table {
	t := newTable("name", "state", "pods", "foreign")
	for _, resource := range resources {
		if resource == present.PodSlots {
			resource = "pod-slots"
		}
		t.header = append(t.header, resource)
	}
	if c.Format == Wide {
		t.header = append(t.header, "labels")
	}
	for _, n := range nodes {
		row := []cell{text(n.GetName()), state(present.NodeState(n)), number(n.GetPlacedPods()), number(n.GetForeignPods())}
		for _, resource := range resources {
			row = append(row, smallBar(present.NodeGauge(n, resource)))
		}
		if c.Format == Wide {
			row = append(row, text(strings.Join(labels(n), ",")))
		}
		t.add(row...)
	}
	return t
}

func labels(n *allotv1.NodeInfo) []string {
	pairs := slices.Sorted(maps.Keys(n.GetLabels()))
	for i, key := range pairs {
		pairs[i] += "=" + n.GetLabels()[key]
	}
	return pairs
}

// Node shows one node with its pods.
func (c *Console) Node(ctx context.Context, name string) error {
	if err := c.readable(); err != nil {
		return err
	}
	response, err := c.Client.GetNode(ctx, &allotv1.GetNodeRequest{Partition: c.partition, Node: name})
	if err != nil {
		return c.failed(err, "`allot get nodes --search TEXT` finds one by a part of its name.")
	}
	if c.forPrograms() {
		return c.document(response)
	}
	n, s := response.GetNode(), c.screen()
	s.table(c.nodeTable([]*allotv1.NodeInfo{n}, present.Resources(n.GetCapacity())))
	pods := newTable("pod", "state", "application", "priority", "age", "size")
	for _, p := range present.ByName(n.GetAllocations()) {
		pods.add(text(present.PodName(p)), state(present.PodState(p)), text(p.GetApplicationId()),
			number(int64(p.GetPriority())), text(present.Age(p.GetRequestTime())), text(present.Amounts(p.GetResource())))
	}
	for _, p := range present.ByName(n.GetForeignAllocations()) {
		pods.add(text(present.PodName(p)), state("Foreign"), text(""),
			number(int64(p.GetPriority())), text(present.Age(p.GetAllocationTime())), text(present.Amounts(p.GetResource())))
	}
	s.section("", pods)
	held := newTable()
	for _, key := range n.GetReservations() {
		held.add(text(key))
	}
	s.section("Room is held for", held)
	return c.show(s)
}
