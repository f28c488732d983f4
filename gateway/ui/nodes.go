package ui

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

const nodesPerPage = 50

type nodesPage struct {
	Histograms []histogram
	// Bucket names the bucket that the list keeps to, if any.
	Bucket    string
	Resources []string
	Rows      []nodeRow
	Pager     Pager
}

type nodeRow struct {
	*allotv1.NodeInfo
	Gauges []present.Gauge
}

func newNodeRow(n *allotv1.NodeInfo, resources []string) nodeRow {
	return nodeRow{n, present.Gauges(resources, func(name string) present.Gauge { return present.NodeGauge(n, name) })}
}

type histogram struct {
	Resource string
	Nodes    int64
	Columns  []column
}

type column struct {
	*allotv1.Bucket
	// Height is in percent of the tallest.
	Height  int
	Address string
	Chosen  bool
}

func loadNodes(v *visit) (p nodesPage, err error) {
	capacity, err := v.capacity()
	if err != nil {
		return p, err
	}
	w := v.window(nodesPerPage)
	request := &allotv1.ListNodesRequest{
		Partition: v.Partition, Search: v.typed("search"), State: v.Param("state"), Resource: v.Param("resource"),
		Limit: w.size, Offset: w.offset(), MaxPods: new(uint32(0)),
	}
	if label := v.Param("label"); label != "" {
		request.Labels = []string{label}
	}
	if request.GetResource() != "" {
		bucket, err := strconv.ParseUint(v.Param("bucket"), 10, 32)
		if err != nil {
			return p, badRequest(fmt.Errorf("bucket %q is not a number from 0 to 9", v.Param("bucket")))
		}
		request.Bucket, p.Bucket = uint32(bucket), fmt.Sprintf("%s %d-%d%%", request.GetResource(), 10*bucket, 10*bucket+10)
	}
	nodes, err := present.Collect(v.client.ListNodes(v.ctx, request))
	if err != nil {
		return p, err
	}
	p.Resources, p.Pager = present.Columns(capacity), v.pager(w, nodes.GetTotal())
	for _, n := range nodes.GetNodes() {
		p.Rows = append(p.Rows, newNodeRow(n, p.Resources))
	}
	p.Histograms, err = v.histograms(p.Resources)
	return p, err
}

func (v *visit) histograms(resources []string) (histograms []histogram, err error) {
	response, err := v.client.ListNodeUtilizations(v.ctx, &allotv1.ListNodeUtilizationsRequest{Partition: v.Partition, CountsOnly: true})
	for _, partition := range response.GetPartitions() {
		for _, d := range partition.GetUtilizations() {
			if slices.Contains(resources, d.GetResource()) {
				histograms = append(histograms, v.histogram(d))
			}
		}
	}
	slices.SortFunc(histograms, func(a, b histogram) int { return present.CompareResources(a.Resource, b.Resource) })
	return histograms, err
}

func (v *visit) histogram(d *allotv1.Distribution) histogram {
	h, tallest := histogram{Resource: d.GetResource()}, int64(0)
	for _, b := range d.GetBuckets() {
		h.Nodes, tallest = h.Nodes+b.GetNodes(), max(tallest, b.GetNodes())
	}
	for i, b := range d.GetBuckets() {
		c := column{
			Bucket: b, Height: present.Gauge{Used: b.GetNodes(), Scale: tallest}.Marks(100).Used,
			Address: v.With("resource", h.Resource, "bucket", strconv.Itoa(i)),
			Chosen:  v.Param("resource") == h.Resource && v.Param("bucket") == strconv.Itoa(i),
		}
		if c.Chosen {
			c.Address = v.With("resource", "", "bucket", "")
		}
		h.Columns = append(h.Columns, c)
	}
	return h
}

type nodePage struct {
	Node   nodeRow
	Events []present.Event
}

func loadNode(v *visit) (p nodePage, err error) {
	const mostPods = 256 // Kubernetes allows a node 110 by default.
	response, err := v.client.GetNode(v.ctx, &allotv1.GetNodeRequest{Partition: v.Partition, Node: v.Param("name"), MaxPods: new(uint32(mostPods))})
	if err != nil {
		return p, err
	}
	n := response.GetNode()
	present.ByName(n.GetAllocations())
	present.ByName(n.GetForeignAllocations())
	v.Title, p.Node = n.GetName(), newNodeRow(n, present.Resources(n.GetCapacity(), n.GetAllocated(), n.GetOccupied()))
	p.Events, err = v.eventsOf(n.GetName())
	return p, err
}
