package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/resource"
)

// The views in view*.go are what queries and metrics see. A view shares no memory that
// the engine will change, so it may be read on any goroutine. One that is a sequence
// may be paused while the engine works: it yields what exists throughout exactly
// once, and may or may not yield what comes or goes meanwhile.

// ResourceNames returns the names by which the amounts in views are read.
func (e *Engine) ResourceNames() []string { return e.names.List() }

// StateCounts counts applications by [State].
type StateCounts [stateCount]int

// PartitionView is the totals of the partition.
type PartitionView struct {
	// Config is nil until there has been a configuration.
	Config *config.Partition
	// Closed says that the partition takes no new applications.
	Closed bool

	Capacity, Allocated, Pending, Held resource.Amount
	// Cordoned is a part of Nodes. Absent nodes are not: only their pods are known.
	Nodes, Cordoned, Absent int
	// Placed and Waiting count the pods of applications.
	Placed, Waiting int
	Live, Finished  StateCounts
	Counts          Counts
}

// ViewPartition takes time in proportion to the nodes.
func (e *Engine) ViewPartition() PartitionView {
	e.refresh()
	v := PartitionView{
		Config: e.partition, Closed: e.closed != "", Counts: e.history.Counts,
		Live: e.totals.states, Placed: e.totals.placed, Waiting: e.totals.waiting,
		Capacity: slices.Clone(e.capacity), Allocated: e.root.allocated(), Pending: slices.Clone(e.root.pending), Held: slices.Clone(e.root.held),
	}
	for h := range e.presentHosts {
		if v.Nodes++; h.cordoned {
			v.Cordoned++
		}
	}
	v.Absent = len(e.hosts) - v.Nodes
	for record := range e.history.Finished {
		v.Finished[record.State]++
	}
	return v
}
