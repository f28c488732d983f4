package engine

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/resource"
)

// QueueView is a queue. Its amounts cover the queues below it.
type QueueView struct {
	Path, Parent            string
	Leaf, Managed, Draining bool
	Properties              config.Properties
	// Template is what a parent gives its dynamic children. Its percentages are of the two bases.
	Template               *config.Settings
	MaxBase, GuaranteeBase resource.Limit

	// Max is the sum of the nodes at root.
	Max, Guaranteed          resource.Limit
	MaxApplications          int
	Allocated, Pending, Held resource.Amount
	Waiting                  int
	Priority                 int32

	// Own and Counts are about the applications directly in the queue.
	Own    Tally
	Counts QueueCounts
	// Tally covers the queues below too. [SumUp] fills it in.
	Tally
}

// Tally sums up applications.
type Tally struct {
	States StateCounts
	Placed int
	// Preempting is what pods that are being evicted still use.
	Preempting resource.Amount
	// Gathering are those that count as running because room is held for them.
	Gathering []string
}

// Applications returns how many there are.
func (t *Tally) Applications() (n int) {
	for _, count := range t.States {
		n += count
	}
	return n
}

func (t *Tally) add(other *Tally) {
	for state, count := range other.States {
		t.States[state] += count
	}
	t.Placed += other.Placed
	t.Preempting.Add(other.Preempting)
	t.Gathering = append(t.Gathering, other.Gathering...)
}

// SumUp fills in the tallies of what [Engine.ViewQueues] yielded. It needs no engine.
func SumUp(views []*QueueView) {
	byPath := make(map[string]*QueueView, len(views))
	for _, v := range views {
		byPath[v.Path] = v
	}
	for _, v := range slices.Backward(views) {
		v.add(&v.Own)
		if parent := byPath[v.Parent]; parent != nil {
			parent.add(&v.Tally)
		}
	}
}

// HasQueue reports whether there is a queue at path.
func (e *Engine) HasQueue(path string) bool { return e.queues[path] != nil }

// ViewQueues yields the queue at path, if there is one, with those above and below it, parents first.
func (e *Engine) ViewQueues(path string) iter.Seq[*QueueView] {
	return func(yield func(*QueueView) bool) {
		top := e.queues[path]
		if top == nil {
			return
		}
		queues := slices.Clone(top.lineage[:len(top.lineage)-1])
		top.walk(func(q *queue) { queues = append(queues, q) })
		for _, q := range queues {
			if e.refresh(); e.queues[q.path] == q && !yield(e.viewQueue(q)) {
				return
			}
		}
	}
}

func (e *Engine) viewQueue(q *queue) *QueueView {
	v := &QueueView{
		Path: q.path, Leaf: !q.isParent, Managed: q.origin != dynamic, Draining: q.isDraining(), Properties: q.properties,
		MaxBase: q.maxBase, GuaranteeBase: q.guaranteeBase, Max: q.max, Guaranteed: q.guaranteed, MaxApplications: q.maxApps,
		Allocated: q.allocated(), Pending: slices.Clone(q.pending), Held: slices.Clone(q.held),
		Waiting: q.pendingAsks, Priority: q.priority(), Counts: q.counts,
	}
	if q.parent == nil {
		v.Max = q.shareBase
	} else {
		v.Parent = q.parent.path
	}
	if q.isParent {
		v.Template = q.template
	}
	v.Own.States, v.Own.Placed = q.totals.states, q.totals.placed
	if q.totals.gathering == 0 && q.departing.IsZero() {
		return v
	}
	for _, app := range q.apps {
		if v.Own.Preempting.Add(app.preempting); app.isGathering() {
			v.Own.Gathering = append(v.Own.Gathering, app.ID)
		}
	}
	return v
}
