package ui

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

const queuesPerPage = 50

type queueTable struct {
	Resources []string
	Rows      []queueRow
}

type queueRow struct {
	*allotv1.QueueInfo
	Name string
	// Indent has an entry for each level that the queue is below the table's top.
	Indent []struct{}
	Gauges []present.Gauge
	// Toggle is the address that folds or unfolds the queue, if it can be.
	Toggle string
	Folded bool
}

// newQueueTable indents queues below top. With no top, it shows their whole paths.
func newQueueTable(queues []*allotv1.QueueInfo, capacity map[string]int64, top string) queueTable {
	t := queueTable{Resources: present.Columns(capacity)}
	for _, q := range queues {
		row := queueRow{QueueInfo: q, Name: q.GetPath()}
		row.Gauges = present.Gauges(t.Resources, func(name string) present.Gauge { return present.QueueGauge(q, capacity, name) })
		if top != "" {
			row.Name, row.Indent = present.QueueName(q.GetPath()), make([]struct{}, max(0, present.QueueLevel(q.GetPath())-present.QueueLevel(top)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

type queueTree struct {
	Table queueTable
	Pager Pager
}

func loadQueues(v *visit) (queueTree, error) {
	capacity, err := v.capacity()
	if err != nil {
		return queueTree{}, err
	}
	return v.queueTree("root", capacity)
}

// queueTree loads a page of the queues from top down. Which are folded is in the address.
func (v *visit) queueTree(top string, capacity map[string]int64) (queueTree, error) {
	w, search := v.window(queuesPerPage), v.typed("search")
	request := &allotv1.ListQueuesRequest{
		Partition: v.Partition, Queue: top, Search: search, Waiting: v.Param("show") == "waiting", Limit: w.size, Offset: w.offset(),
	}
	if search != "" {
		top = ""
	} else {
		for _, path := range v.query["fold"] {
			request.Collapsed = append(request.Collapsed, validText(path))
		}
	}
	response, err := v.client.ListQueues(v.ctx, request)
	tree := queueTree{newQueueTable(response.GetQueues(), capacity, top), v.pager(w, response.GetTotal())}
	for i := range tree.Table.Rows {
		if row := &tree.Table.Rows[i]; row.GetChildCount() > 0 && search == "" {
			row.Toggle, row.Folded = v.toggle(row.GetPath())
		}
	}
	return tree, err
}

func (v *visit) toggle(path string) (address string, folded bool) {
	query := maps.Clone(v.query)
	others := slices.DeleteFunc(slices.Clone(query["fold"]), func(other string) bool { return other == path })
	if folded = len(others) < len(query["fold"]); !folded {
		others = append(others, path)
	}
	if query["fold"] = others; len(others) == 0 {
		query.Del("fold")
	}
	return v.address(query), folded
}

type queuePage struct {
	Queue *allotv1.QueueInfo
	// Above are its ancestors, from root down.
	Above  []Link
	Gauges []present.Gauge
	// A parent has Tree, and a leaf Applications.
	Tree         queueTree
	Applications applicationList
	Events       []present.Event
}

func loadQueue(v *visit) (p queuePage, err error) {
	capacity, err := v.capacity()
	if err != nil {
		return p, err
	}
	// Unlike GetQueue, this does not name each of what may be thousands of children.
	found, err := v.client.ListQueues(v.ctx, &allotv1.ListQueuesRequest{Partition: v.Partition, Queue: v.Param("name"), Depth: 1, Limit: 1})
	if err != nil {
		return p, err
	}
	p.Queue = found.GetQueues()[0]
	path := p.Queue.GetPath()
	v.Title, p.Gauges = path, present.QueueGauges(p.Queue, capacity)
	names := strings.Split(path, ".")
	for i, name := range names[:len(names)-1] {
		p.Above = append(p.Above, Link{Text: name, Address: strings.Join(names[:i+1], ".")})
	}
	if p.Queue.GetIsLeaf() {
		p.Applications, err = v.applicationList(&allotv1.ListApplicationsRequest{Queue: path, Order: "newest"})
	} else {
		p.Tree, err = v.queueTree(path, capacity)
	}
	if err != nil {
		return p, err
	}
	p.Events, err = v.eventsOf(path)
	return p, err
}
